"""The real command calibrates with ONNX Runtime, and the stand-in builder makes the quantised engine twice as fast."""

import struct
import sys

import numpy as np
import onnx
import pytest

from tests.cli.test_tune import by_step, timed, tuning_of
from tests.edits.graphs import node, random, save_model
from tests.helpers import write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("simulated_workers")]
FAR = [1, 2, 3, 4.2]


@pytest.fixture
def model(tmp_path):
    return save_model(tmp_path / "m.onnx", [node("Conv", "x w", "y")], [1, 16, 8, 8], {"w": random(16, 16, 3, 3)})


def test_a_model_is_calibrated_on_some_inputs_and_wins_on_the_others(model, tmp_path):
    (tmp_path / "inputs").mkdir()
    for seed in range(4):
        np.save(tmp_path / f"inputs/{seed}.npy", random(1, 16, 8, 8, seed=seed))
    tuning = tuning_of(model, "int8", {"INT8": timed(4)}, "--loadInputs=inputs", "-o", "out")
    assert tuning["best"] == "int8"
    assert by_step(tuning)["int8"]["quantization"]["calibration_sets"] == 3
    assert "--int8" in (tmp_path / "out/trtexec.txt").read_text()
    onnx.checker.check_model(tmp_path / "out/m.tuned.onnx", full_check=True)


@pytest.mark.parametrize(("max_drop", "best"), [("2", "int8"), ("0.5", None)])
def test_the_users_own_test_decides_on_a_model_with_a_calibration_cache(model, tmp_path, max_drop, best):
    write(tmp_path, "m.cache", f"TRT-8503-EntropyCalibration2\nx: {struct.pack('>f', 0.03).hex()}\n")
    write(tmp_path, "score.py", "import sys; print('top-1:', 75 if 'tuned' in sys.argv[1] else 76)")
    flags = ("--calib=m.cache", f"--accuracy={sys.executable} score.py", f"--max-drop={max_drop}")
    tuning = tuning_of(model, "int8", {"INT8": timed(4, FAR)}, *flags)
    assert [variant["score"] for variant in tuning["variants"]] == [76, 75]
    assert tuning["best"] == best
