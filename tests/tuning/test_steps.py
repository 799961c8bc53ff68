"""Where each step applies, and what it does to the graph and the settings."""

from types import SimpleNamespace

import pytest

from tests.tuning.simulated import baseline_of, calibrated_baseline, recipe, untuned
from trtview.edits.plan import EditPlan, Quantising
from trtview.model.check import Change
from trtview.tuning.steps.agenda import Agenda
from trtview.tuning.steps.baseline import ModelFacts, survey
from trtview.tuning.steps.catalogue import STEPS, graph_rewrites
from trtview.tuning.steps.step import Recipe

QUANTISED = SimpleNamespace(nodes=[SimpleNamespace(type="QuantizeLinear")])
ALWAYS = {"graph", "spin-wait"}


def due(baseline):
    return {step.name for step in Agenda(baseline, STEPS.values()).left(Recipe(), untuned())}


@pytest.mark.parametrize(
    ("baseline", "expected"),
    [
        (baseline_of(), "fp16 bf16 space-to-depth level-5 aux-streams"),
        (baseline_of(is_onnx=False), ""),
        (baseline_of("8.5.3"), "fp16 space-to-depth"),
        (baseline_of(switches=["fp16"], aux_streams=2), "space-to-depth level-5 no-aux-streams fp16-io"),
        (baseline_of("RTX 1.6.1", model=ModelFacts(), switches=["fp16"]), "level-5 aux-streams"),
        (baseline_of("8.5.3", model=ModelFacts(), workspace_mib=64), "fp16 workspace"),
    ],
    ids=["FP32", "engine", "old", "FP16 by a flag", "FP16 model", "limited workspace"],
)
def test_the_steps_that_are_due_at_the_start(baseline, expected):
    assert due(baseline) == ALWAYS | set(expected.split())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"int8"}),
        ({"model": ModelFacts(is_quantised_to_fp8=True)}, {"fp8"}),
        ({"switches": ["best"]}, set()),
        ({"tensorrt": "8.6.1"}, set()),
        ({"tensorrt": "11.0.0"}, set()),
    ],
)
def test_a_quantised_model_gets_its_flag_where_the_builder_needs_one(options, expected):
    assert due(baseline_of(graph=QUANTISED, **options)) & {"int8", "fp8"} == expected


def test_the_steps_that_need_no_build_go_first_and_the_builders_options_last():
    steps = Agenda(calibrated_baseline(), STEPS.values()).left(Recipe(), untuned())
    expected = "graph spin-wait fp16 space-to-depth bf16 int8 fp8 level-5 aux-streams"
    assert [step.name for step in steps] == expected.split()


def test_a_forecast_builds_on_the_steps_that_usually_win():
    attempts = Agenda(baseline_of(), [STEPS[name] for name in ("fp16", "bf16", "level-5", "fp16-io")]).forecast(
        Recipe(), untuned()
    )
    assert [attempt.recipe.name for attempt in attempts] == ["fp16", "bf16", "fp16+level-5", "fp16+fp16-io"]


@pytest.mark.parametrize(
    ("baseline", "ruled_out"),
    [
        (calibrated_baseline(), {}),
        (baseline_of(), {"int8": "No inputs.", "fp8": "No inputs."}),
        (calibrated_baseline("8.5.3"), {"fp8": "TensorRT 8.5.3 cannot build FP8."}),
    ],
)
def test_a_quantisation_that_cannot_be_tried_says_why(baseline, ruled_out):
    assert Agenda(baseline, STEPS.values()).ruled_out == ruled_out


def test_a_weakly_typed_builder_gets_q_dq_in_fp32_and_both_flags():
    steps = recipe(["fp16", "int8"])
    assert steps.edit_plan(calibrated_baseline()) == EditPlan(quantising=Quantising(is_fp8=False, unquantised=[]))
    assert steps.settings(calibrated_baseline()).build.switches == ["fp16", "int8"]


def test_nodes_that_need_fp32_are_not_quantised():
    baseline = calibrated_baseline("11.0.0")._replace(cures={"fp16-mixed": Change(fp32_nodes=("fc",))})
    assert recipe(["fp16-mixed", "fp8"]).edit_plan(baseline).quantising.unquantised == ["fc"]


def test_a_weakly_typed_builder_gets_flags_and_the_model_as_it_is():
    baseline = baseline_of()
    steps = recipe(["fp16", "fp16-io"])
    assert not steps.edit_plan(baseline).needs_a_copy
    assert steps.settings(baseline).build.switches == ["fp16"]
    assert steps.settings(baseline).build.io_formats == {
        "inputIOFormats": ["fp16:chw"],
        "outputIOFormats": ["fp16:chw"],
    }


def test_a_strongly_typed_builder_gets_a_converted_model_and_no_flags():
    baseline = baseline_of("11.0.0")
    steps = recipe(["fp16-mixed", "fp16-io"])
    assert steps.edit_plan(baseline) == EditPlan(narrow_type="FLOAT16", narrows_io=True, keeps_fragile_nodes=True)
    assert steps.settings(baseline, ["norm"]) == baseline.settings


def test_a_weakly_typed_builder_is_told_which_layers_stay_in_fp32():
    build = recipe(["fp16-mixed"]).settings(baseline_of(), ["norm"]).build
    assert build.layer_types["layerPrecisions"] == {"norm": "fp32"}
    assert build.precision_constraints == "obey"


def test_options_are_added_to_the_users_own():
    baseline = baseline_of(numbers={"avgTiming": 4}, workspace_mib=64)
    settings = recipe(["level-5", "aux-streams", "workspace", "graph", "spin-wait"]).settings(baseline)
    expected = baseline.settings.with_method(cuda_graph=True, spin_wait=True)
    numbers = {"avgTiming": 4, "builderOptimizationLevel": 5, "maxAuxStreams": 4}
    assert settings == expected.with_build(numbers=numbers, workspace_mib=None)


def test_rewrites_are_made_in_one_order_however_they_were_kept():
    plan = recipe(list(reversed(graph_rewrites()))).edit_plan(baseline_of())
    assert plan.rewrites == list(graph_rewrites().values())


def test_without_the_extra_only_the_builders_flags_are_tried(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    baseline = baseline_of(model=survey("m.onnx", graph_rewrites()))
    assert "trtview[tune]" in baseline.model.problem
    assert due(baseline) == ALWAYS | {"fp16", "bf16", "level-5", "aux-streams"}
