import os
import subprocess

import pytest

from tests.helpers import SAMPLES, report

pytestmark = pytest.mark.gpu
SAME_RESULT = """
import sys, torch, torch.nn.functional as F
size, stride, padding = map(int, sys.argv[1:4])
conv, x = torch.nn.Conv2d(3, 8, size, stride, padding), torch.randn(2, 3, 32, 64)
expected = conv(x)
exec(sys.argv[4])
torch.testing.assert_close(y, expected, atol=1e-4, rtol=1e-4)
"""


@pytest.mark.parametrize(
    ("name", "shapes", "gflop"),
    [("resnet50-batch32", "input:32x3x224x224", 261.7), ("bert", "input_ids:8x128,attention_mask:8x128", 59.59)],
)
def test_flops_are_pytorchs_at_the_shape_that_ran_and_no_floor_is_above_its_time(engine, name, shapes, gflop):
    if name == "bert":
        pytest.importorskip("onnx")
    run = report(engine(name), f"--shapes={shapes}", "--duration=1", "--no-probes")
    assert run["work"]["flops"] == pytest.approx(gflop * 1e9, rel=0.03)
    floors = [layer for layer in run["layers"] if layer["floor_ms"]]
    assert floors and all(layer["floor_ms"] <= layer["kernel_ms"] for layer in floors)


@pytest.mark.parametrize(("sample", "geometry"), [("resnet50-b32", "7 2 3"), ("vit", "16 16 0")])
def test_the_code_for_a_stem_gives_the_same_result(engine, sample, geometry):
    code = report(SAMPLES / "recordings" / f"{sample}.trtview")["findings"][0]["code"]
    python = os.environ.get("TRTVIEW_TORCH_PYTHON", "python3")
    assert subprocess.run([python, "-c", SAME_RESULT, *geometry.split(), code]).returncode == 0
