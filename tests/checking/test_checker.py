"""The verdict, the cause and the fix, on models whose FP16 is computed by NumPy."""

import numpy as np
import onnx
import pytest

from tests.checking import models
from trtview.checking.checker import Checker, Request
from trtview.collect.worker_session import Job
from trtview.model.check import Cause, Change, Size, Verdict
from trtview.protocol.settings import EngineSettings, Settings


@pytest.fixture
def checked(engines, tmp_path, monkeypatch):
    """A function from a model to its finished checker. Nothing is timed."""
    monkeypatch.setattr(Checker, "_time", lambda *_: None)
    monkeypatch.setattr(Checker, "_measure_layers", lambda *_: None)

    def check(model, switches=("fp16",), real=None, engine=None, traces=False, progress=lambda _text: None, **build):
        settings = Settings(EngineSettings(str(model), is_onnx=True)).with_build(switches=list(switches), **build)
        given = [{}]
        if real is not None:
            np.save(tmp_path / "real.npy", real)
            given = [{"*": str(tmp_path / "real.npy")}]
        named = Job("named.engine", Settings(EngineSettings(engine))) if engine else None
        request = Request(Job("m.onnx", settings), named, given, 0.01, is_typed=True, always_traces=traces)
        check.checker = Checker(request, tmp_path, None, lambda _check: None, progress)
        check.checker.run()
        return check.checker.check

    return check


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.onnx"


def blamed(check):
    return [(fault.node, fault.cause) for fault in check.faults]


def test_a_sound_model_is_right_and_is_not_taken_apart(checked, path, engines):
    check = checked(models.chain(path))
    assert check.verdict is Verdict.RIGHT
    assert len(check.cases) == 4
    assert len(engines.builds) == 1


def test_a_right_model_is_traced_on_request(checked, path):
    check = checked(models.chain(path, 3), traces=True)
    assert list(check.node_errors) == ["/t0/Tanh", "/t1/Add", "/t2/Add", "/y/MatMul"]
    assert max(check.node_errors.values()) < 0.01


@pytest.mark.parametrize("dtype", ["float", "float16"])
def test_an_overflow_is_named_with_its_value_and_only_its_nodes_are_kept(checked, path, dtype):
    check = checked(models.norm(path, 400, dtype), real=np.linspace(-1, 1, 256).reshape(4, 64))
    assert check.verdict is Verdict.WRONG
    assert blamed(check) == [("/square/Mul", Cause.OVERFLOW)]
    assert check.faults[0].value == pytest.approx(160_000)
    assert check.mend.change.fp32_nodes == ("/square/Mul", "/mean/ReduceMean", "/root/Sqrt")


@pytest.mark.parametrize("dtype", ["float", "float16"])
def test_the_mended_model_is_valid_and_keeps_its_interface(checked, path, dtype):
    checked(models.norm(path, 400, dtype), real=np.ones((4, 64)))
    mended = onnx.load(checked.checker.mended.engine.source.settings.engine.path)
    onnx.checker.check_model(mended, full_check=True)
    assert list(mended.graph.input) == list(onnx.load(path).graph.input)
    assert list(mended.graph.output) == list(onnx.load(path).graph.output)


def test_the_error_sets_in_at_the_overflow(checked, path):
    errors = checked(models.norm(path, 400), real=np.ones((4, 64))).node_errors
    assert errors["/scaled/Mul"] < 0.001
    assert errors["/square/Mul"] == 1


def test_one_value_that_overflows_shows_though_the_sample_misses_it(checked, path):
    real = np.ones((512, 64))
    real[0, 1] = 300
    model = models.norm(path, 1, shape="512,64")
    assert checked(model, real=real).node_errors["/square/Mul"] == 1


def test_an_overflow_that_does_no_harm_is_not_blamed(checked, path):
    nodes = """huge = Mul (x, gain)
        huger = Mul (huge, gain)
        gate = Tanh (huger)
        scaled = Mul (gate, gain)
        square = Mul (scaled, scaled)
        y = Sqrt (square)"""
    check = checked(models.save(path, nodes, gain=400), real=np.ones((4, 64)))
    assert blamed(check) == [("/square/Mul", Cause.OVERFLOW)]


def test_the_cause_is_found_where_the_fp32_engine_cannot_be_built(checked, path, engines):
    def is_all_fp32(model):
        casts = [node for node in model.graph.node if node.op_type == "Cast"]
        return all(node.attribute[0].i != onnx.TensorProto.FLOAT16 for node in casts)

    engines.cannot_build = is_all_fp32
    check = checked(models.positions(path), real=np.zeros(4096), shape_ranges={"opt": {"x": [4096]}})
    assert "could not be tried" in check.warnings[-1]
    assert check.mend.change.fp32_nodes == ("/waves/Sin",)


def test_an_underflow_is_named(checked, path):
    check = checked(models.norm(path, 1e-4), real=np.linspace(-1, 1, 256).reshape(4, 64))
    assert blamed(check) == [("/square/Mul", Cause.UNDERFLOW)]


def test_a_failure_on_pixels_alone_is_undecided_and_real_inputs_decide(checked, path):
    model = models.norm(path, 2)
    assert checked(model).verdict is Verdict.UNDECIDED
    assert checked(model, real=np.ones((4, 64))).verdict is Verdict.RIGHT
    assert checked(model, real=np.full((4, 64), 255)).verdict is Verdict.WRONG


def test_the_largest_shape_is_run_too(checked, path):
    ranges = {"min": {"x": [1]}, "opt": {"x": [512]}, "max": {"x": [4096]}}
    check = checked(models.positions(path), real=np.zeros(512), shape_ranges=ranges)
    assert [case.size for case in check.cases if not case.is_right] == [Size.LARGEST]
    assert check.mend.change.fp32_nodes == ("/waves/Sin",)


def test_a_scale_that_clips_is_named(checked, path):
    check = checked(models.clipped(path), switches=(), real=np.linspace(-1, 1, 256).reshape(4, 64))
    assert blamed(check) == [("/q/QuantizeLinear", Cause.CLIPPING)]
    assert check.faults[0].limit == pytest.approx(1.27)
    assert check.mend.error < 1e-4


@pytest.mark.parametrize("tensors", [("t7",), ("t2", "t9")])
def test_faulty_fusions_are_found_until_none_is_left(checked, path, engines, tensors):
    engines.badly_fused = dict.fromkeys(tensors, 2)
    check = checked(models.chain(path), real=np.ones((4, 64)))
    assert sorted(blamed(check)) == [(f"/{tensor}/Add", Cause.FUSION) for tensor in tensors]
    assert check.mend.change.fp32_nodes == tuple(f"/{tensor}/Add" for tensor in tensors)


@pytest.mark.parametrize("marked_at_once", [3, 20])
@pytest.mark.parametrize(("large", "small"), [("t9", "t2"), ("t2", "t9")])
def test_a_large_fault_is_named_before_the_small_one_that_it_hides(
    checked, path, engines, monkeypatch, marked_at_once, large, small
):
    monkeypatch.setattr("trtview.checking.subject._MOST_MARKED_VALUES", marked_at_once * 256)
    engines.badly_fused = {large: 2, small: 1.06}
    check = checked(models.chain(path), real=np.ones((4, 64)))
    assert blamed(check) == [(f"/{large}/Add", Cause.FUSION), (f"/{small}/Add", Cause.FUSION)]
    assert check.mend.change == Change(fp32_nodes=("/t2/Add", "/t9/Add"))


@pytest.mark.parametrize("marked_at_once", [6, 20])
def test_marks_that_only_hide_a_fault_together_are_not_blamed(checked, path, engines, monkeypatch, marked_at_once):
    monkeypatch.setattr("trtview.checking.subject._MOST_MARKED_VALUES", marked_at_once * 256)
    engines.badly_fused = {"t9": 2}
    engines.hiding_together = ("t2", "t3", "t4")
    check = checked(models.chain(path), real=np.ones((4, 64)))
    assert blamed(check) == [("/t9/Add", Cause.FUSION)]


def test_equal_faults_in_two_batches_of_marks_are_both_found(checked, path, engines, monkeypatch):
    monkeypatch.setattr("trtview.checking.subject._MOST_MARKED_VALUES", 3 * 256)
    engines.badly_fused = {"t2": np.nan, "t9": np.nan}
    check = checked(models.chain(path), real=np.ones((4, 64)))
    assert sorted(blamed(check)) == [("/t2/Add", Cause.FUSION), ("/t9/Add", Cause.FUSION)]


def test_a_fusion_that_no_type_parts_leaves_the_rest_in_fp16(checked, path, engines):
    engines.badly_fused = {"t4": 2}
    engines.faults_in_fp32 = True
    check = checked(models.chain(path), real=np.ones((4, 64)))
    assert check.mend.change == Change(extra_outputs=("t4",))


def test_many_small_faults_are_not_mended_with_as_many_outputs(checked, path, engines):
    engines.badly_fused = {f"t{number}": 1.003 for number in range(30)}
    check = checked(models.chain(path, 30), real=np.ones((4, 64)))
    assert check.mend.change.fp32_nodes
    assert not check.mend.change.extra_outputs


def test_a_fusion_is_found_at_a_transpose_which_is_never_marked(checked, path, engines):
    model = models.save(path, "t = Tanh (x)\n moved = Transpose (t)\n back = Transpose (moved)\n y = Abs (back)")
    engines.badly_fused = {"moved": 2}
    check = checked(model, real=np.ones((4, 64)))
    assert {cause for _, cause in blamed(check)} == {Cause.FUSION}


def test_a_fusion_that_is_wrong_in_fp32_is_parted_by_an_output(checked, path, engines):
    engines.badly_fused = {"t4": 2}
    engines.faults_in_fp32 = True
    check = checked(models.chain(path), switches=(), real=np.ones((4, 64)))
    assert blamed(check) == [("/t4/Add", Cause.FUSION)]
    assert check.mend.change.extra_outputs == ("t4",)


def test_error_that_builds_up_is_told_from_a_fault(checked, path):
    nodes = "t0 = Abs (x)\n" + "\n".join(f"t{n} = Add (t{n - 1}, step)" for n in range(1, 40))
    model = models.save(path, f"{nodes}\n y = Abs (t39)", step=0.00045)
    check = checked(model, real=np.full((4, 64), 1.01))
    assert [cause for _, cause in blamed(check)] == [Cause.ROUNDING]
    assert len(check.mend.change.fp32_nodes) < 30


def test_tensors_are_marked_in_batches(checked, path, engines, monkeypatch):
    monkeypatch.setattr("trtview.checking.subject._MOST_MARKED_VALUES", 3 * 256)
    check = checked(models.chain(path), traces=True)
    assert len(check.node_errors) == 13
    assert max(len(model.graph.output) for model in engines.builds) == 1 + 3


def test_a_named_engine_of_other_weights_blames_no_node(checked, path, engines, tmp_path):
    other = engines.build(models.chain(tmp_path / "other.onnx", length=5))
    check = checked(models.chain(path), switches=(), engine=other)
    assert check.verdict is Verdict.WRONG
    assert not check.faults
    assert "other weights" in check.warnings[0]


def test_what_was_found_outlasts_an_interruption(checked, path):
    def stop_at_the_trace(text):
        if text.startswith("Tracing"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        checked(models.norm(path, 400), real=np.ones((4, 64)), progress=stop_at_the_trace)
    assert blamed(checked.checker.check) == [("/square/Mul", Cause.OVERFLOW)]
    assert not checked.checker.check.is_complete
