"""How a tuning's variants are judged, with ONNX Runtime as the reference and engines that NumPy runs."""

import numpy as np
import onnx
import pytest

from tests.checking import models
from tests.checking.numpy_engines import NumpyEngines
from tests.edits.graphs import random
from tests.tuning.simulated import recipe
from trtview.checking import engine_runs
from trtview.checking.precision import Precision
from trtview.collect.worker_session import Job
from trtview.edits.plan import Quantising
from trtview.model.check import ONNX_RUNTIME, Cause, Verdict
from trtview.model.tuning import BASELINE
from trtview.protocol.settings import EngineSettings, Settings
from trtview.tuning.output_judge import OutputJudge
from trtview.tuning.quantising.calibrator import Calibrator
from trtview.tuning.variant_builder import BuiltVariant

FP16 = Precision("FP16", is_typed=True)


@pytest.fixture(autouse=True)
def engines_in_numpy(tmp_path, monkeypatch):
    (tmp_path / "engines").mkdir()
    monkeypatch.setattr(engine_runs, "_Session", NumpyEngines(tmp_path / "engines").session)


def quiet(_text):
    pass


def job_of(model):
    return Job(model.name, Settings(EngineSettings(str(model), is_onnx=True)))


def variant(job, *steps):
    return BuiltVariant(recipe(steps), job.settings, job, None)


def judge_of(job, folder, given=({},)):
    return OutputJudge(job, given, 0.01, Calibrator(job.settings.engine.path, given, None, folder), folder)


def scaled(folder, gain):
    """A model whose outputs are off by `gain`, from those at a gain of 1."""
    nodes = "bent = Tanh (x)\n y = Mul (bent, gain)"
    return job_of(models.save(folder / f"{gain}.onnx", nodes, gain=gain))


def test_a_right_baseline_is_judged_by_onnx_runtime_without_a_warning(tmp_path):
    model = scaled(tmp_path, 1)
    start = judge_of(model, tmp_path).start(variant(model), quiet)
    assert start.reference == ONNX_RUNTIME
    assert start.baseline.verdict is Verdict.RIGHT
    assert start.warnings == []


def test_a_baseline_that_is_wrong_is_reported(tmp_path):
    start = judge_of(scaled(tmp_path, 1), tmp_path).start(variant(scaled(tmp_path, 1.03)), quiet)
    assert "The baseline is itself wrong" in start.warnings[0]


@pytest.mark.parametrize(("gain", "verdict"), [(1, Verdict.RIGHT), (0.97, Verdict.RIGHT), (1.06, Verdict.WRONG)])
def test_a_variant_is_right_where_it_is_as_near_as_the_baseline(tmp_path, gain, verdict):
    judge = judge_of(scaled(tmp_path, 1), tmp_path)
    judge.start(variant(scaled(tmp_path, 1.03)), quiet)
    assert judge.judge(variant(scaled(tmp_path, gain), "level-5"), quiet).verdict is verdict


def test_a_baseline_that_is_nothing_like_the_model_is_its_own_reference(tmp_path):
    start = judge_of(scaled(tmp_path, 1), tmp_path).start(variant(scaled(tmp_path, -1)), quiet)
    assert start.reference == BASELINE
    assert "The baseline is itself wrong" in start.warnings[0]


def test_a_range_that_breaks_the_baseline_is_left_out_of_its_error(tmp_path):
    model = job_of(models.norm(tmp_path / "m.onnx", scale=10))
    start = judge_of(model, tmp_path).start(variant(FP16.plain_job(model, tmp_path)), quiet)
    assert "pixels" in start.warnings[0]
    assert start.case_count == 3
    assert start.baseline.error < 0.01


def in_fp16(folder, scale):
    """Returns a norm, a judge that has started on it, and how its FP16 does."""
    model = job_of(models.norm(folder / "m.onnx", scale))
    judge = judge_of(model, folder)
    judge.start(variant(model), quiet)
    return model, judge, judge.judge(variant(FP16.plain_job(model, folder), "fp16"), quiet)


def test_a_precision_that_fails_on_one_random_range_is_not_right(tmp_path):
    _, _, outputs = in_fp16(tmp_path, scale=10)
    assert outputs.verdict is Verdict.UNDECIDED
    assert not outputs.are_right(0.01)


def test_a_precision_that_fails_gets_a_cure_that_is_right(tmp_path):
    model, judge, outputs = in_fp16(tmp_path, scale=1000)
    assert outputs.verdict is Verdict.WRONG
    cure = judge.find_cure(recipe(["fp16"]), FP16, model, quiet)
    assert "/square/Mul" in cure.change.fp32_nodes
    assert cure.fault.cause is Cause.OVERFLOW
    mended = variant(FP16.job_with(cure.change, model, tmp_path), "fp16-mixed")
    assert judge.judge(mended, quiet).verdict is Verdict.RIGHT


def test_a_calibrated_variant_is_checked_only_on_the_inputs_that_were_kept_back(tmp_path):
    model = scaled(tmp_path, 1)
    shape = onnx.load(model.settings.engine.path).graph.input[0].type.tensor_type.shape
    given = []
    for number in range(8):
        given.append({"x": str(tmp_path / f"{number}.npy")})
        np.save(given[-1]["x"], random(*(size.dim_value for size in shape.dim), seed=number))
    judge = judge_of(model, tmp_path, given)
    assert judge.start(variant(model), quiet).baseline.input_sets == 8
    calibrated = variant(model, "int8")._replace(quantising=Quantising(is_fp8=False))
    assert judge.judge(calibrated, quiet).input_sets == 2
