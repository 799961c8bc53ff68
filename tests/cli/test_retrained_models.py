"""Nothing of an earlier model or tuning is left in the cache or the results."""

import json
import os
import subprocess

import numpy as np
import onnx
import pytest

from tests.edits.awkward_models import parsed
from tests.helpers import COMMAND, in_process, wait_for, write
from tests.synthetic import write_onnx
from tests.worker.commands import CLEAN, RUN_MS

BRIEF = ("--steps=fp16", "--warmUp=0", "--passes=clean", "--no-telemetry")
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("simulated_workers")]


@pytest.fixture(autouse=True)
def builds(tmp_path, monkeypatch):
    """The log of builds. Every engine is as fast as any other."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOUBLE_BUILDS", str(tmp_path / "builds"))
    monkeypatch.setenv("DOUBLE_PLANS", json.dumps({"": {"run_ms": RUN_MS}}))
    return write(tmp_path, "builds", "")


def save_with_external_constant(value):
    model = parsed(17, "k = Constant <value = float[1] {0}> ()\n y = Mul (x, k)", shape="1,3,4,4")
    weight = model.graph.node[0].attribute[0].t
    weight.CopyFrom(onnx.numpy_helper.from_array(np.float32([value])))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0, convert_attribute=True)


def test_a_changed_external_constant_gets_a_new_engine(tmp_path, builds):
    save_with_external_constant(2)
    in_process("report", "m.onnx", *CLEAN)
    write(tmp_path, "w.bin", np.float32([3]).tobytes())
    in_process("report", "m.onnx", *CLEAN)
    assert len(builds.read_text().splitlines()) == 2


def test_a_tuning_in_which_nothing_wins_replaces_the_earlier_engine(tmp_path):
    write_onnx("m.onnx", [("r", "Relu")])
    os.mkdir("out")
    engine = write(tmp_path / "out", "m.tuned.engine", "earlier")
    printed = in_process("tune", "m.onnx", *BRIEF, "-o", "out", "--force", "--json").stdout
    assert json.loads(printed)["tuning"]["best"] is None
    assert engine.read_bytes() != b"earlier"


def test_the_next_tuning_clears_the_folder_of_one_that_was_killed(tmp_path, builds):
    write_onnx("m.onnx", [("r", "Relu")])
    cache = tmp_path / "cache/trtview/engines"
    hanging = {**os.environ, "DOUBLE_PLANS": json.dumps({"": {"hangs_s": 99}})}
    with subprocess.Popen([*COMMAND, "tune", "m.onnx", *BRIEF], env=hanging) as killed:
        (abandoned,) = wait_for(lambda: list(cache.glob("tuning-*")))
        killed.kill()
    assert abandoned.exists()
    in_process("tune", "m.onnx", *BRIEF, "--time-limit=0")
    assert not abandoned.exists()
