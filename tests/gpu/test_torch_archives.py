"""Archives that Torch-TensorRT itself wrote."""

import importlib.util
import subprocess
import sys

import pytest

from tests.helpers import report, trtview

pytestmark = pytest.mark.gpu
BRIEF = ("--duration=0.2", "--warmUp=20", "--no-probes")
# In a process of its own, as Torch-TensorRT holds on to the GPU. The pooling stays in PyTorch and splits the module.
SAVE = """
import sys, torch, torch_tensorrt
from torch import nn
model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(16, 4, 1)).eval().cuda()
inputs = [torch.zeros(2, 3, 32, 32).cuda()]
for name, left_out in (("whole", set()), ("split", {"torch.ops.aten.max_pool2d.default"})):
    module = torch_tensorrt.compile(model, ir="dynamo", inputs=inputs, min_block_size=1, torch_executed_ops=left_out)
    for ending, kind in (("ep", "exported_program"), ("ts", "torchscript")):
        torch_tensorrt.save(module, f"{sys.argv[1]}/{name}.{ending}", output_format=kind, inputs=inputs, retrace=False)
"""


@pytest.fixture(scope="module")
def archives(engine, tmp_path_factory):
    if not importlib.util.find_spec("torch_tensorrt"):
        pytest.skip("needs Torch-TensorRT")
    folder = tmp_path_factory.mktemp("archives")
    subprocess.run([sys.executable, "-c", SAVE, folder], check=True)
    return folder


@pytest.mark.parametrize("ending", ["ep", "ts"])
def test_an_archives_engines_are_listed_and_run(archives, ending):
    run = report(archives / f"whole.{ending}", *BRIEF)
    assert list(run["environment"]["shapes"].values()) == [[2, 3, 32, 32]] and run["accounting"]["kernels_ms"] > 0
    assert "holds 2 engines" in trtview("report", archives / f"split.{ending}", status=2).stderr
    shapes = [
        report(archives / f"split.{ending}", f"--run={number}", *BRIEF)["environment"]["shapes"] for number in (1, 2)
    ]
    assert sorted(shape for each in shapes for shape in each.values()) == [[2, 3, 32, 32], [2, 16, 15, 15]]
