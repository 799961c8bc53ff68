"""What the tuner tries and keeps, with a simulated builder, bench and clock."""

import pytest

from tests.tuning.simulated import Behaviour, Simulation, baseline_of
from trtview.model.check import Cause, Change, Fault
from trtview.model.errors import GpuError
from trtview.report.studies.tuning_outcomes import outcome_text
from trtview.tuning.output_judge import Cure
from trtview.tuning.steps.baseline import ModelFacts

TWO_GAINS = {"fp16": Behaviour(5), "fp16+space-to-depth": Behaviour(3)}


def names(tuning):
    return [variant.name for variant in tuning.variants]


def test_each_step_is_tried_on_what_has_won():
    tuning = Simulation("fp16 space-to-depth level-5", TWO_GAINS).run()
    assert names(tuning) == ["baseline", "fp16", "fp16+space-to-depth", "fp16+space-to-depth+level-5"]
    assert tuning.best.name == "fp16+space-to-depth"
    assert tuning.best.against_parent.before_ms == 5
    assert tuning.best.against_baseline.before_ms == 8
    assert tuning.confirmation.after_ms == 3


def test_every_variant_is_published_as_soon_as_it_is_judged():
    simulation = Simulation("fp16 space-to-depth", TWO_GAINS)
    simulation.run()
    assert [tuning.untried for tuning in simulation.published[:3]] == [
        ["fp16", "space-to-depth"],
        ["space-to-depth"],
        [],
    ]


def test_only_the_baseline_and_the_leader_stay_loaded():
    simulation = Simulation("fp16 space-to-depth level-5 aux-streams", TWO_GAINS)
    simulation.run()
    assert simulation.workshop.loaded_at_each_build[-1] == ["baseline", "fp16+space-to-depth"]
    assert simulation.workshop.loaded() == []


def test_one_precision_takes_the_place_of_another():
    assert Simulation("fp16 bf16", {"fp16": Behaviour(5), "bf16": Behaviour(4)}).run().best.name == "bf16"


def test_a_fast_and_wrong_fp16_is_tried_again_with_norms_in_fp32():
    tuning = Simulation("fp16 fp16-mixed", {"fp16": Behaviour(2, error=0.5), "fp16-mixed": Behaviour(4)}).run()
    assert tuning.best.name == "fp16-mixed"


def test_a_right_fp16_needs_no_norms_in_fp32():
    assert names(Simulation("fp16 fp16-mixed", TWO_GAINS).run()) == ["baseline", "fp16"]


@pytest.mark.parametrize(("may_change_interface", "best"), [(False, "fp16"), (True, "fp16+fp16-io")])
def test_fp16_inputs_win_only_where_the_user_allows(may_change_interface, best):
    behaviours = {"fp16": Behaviour(5), "fp16+fp16-io": Behaviour(4)}
    assert Simulation("fp16 fp16-io", behaviours, may_change_interface=may_change_interface).run().best.name == best


@pytest.mark.parametrize(
    ("behaviour", "turns"),
    [
        (Behaviour(4), 4),
        (Behaviour(8), 4),
        (Behaviour(7.9, noise_ms=2), 16),
        (Behaviour(7.9, noise_ms=2, error=0.5), 8),
    ],
    ids=["a clear gain", "clearly none", "undecided", "undecided and wrong"],
)
def test_the_turns_double_only_where_they_could_decide(behaviour, turns):
    simulation = Simulation("fp16", {"fp16": behaviour})
    simulation.run()
    assert simulation.workshop.sessions[-1].turns == turns


def test_an_engine_that_equals_its_parent_is_not_run():
    simulation = Simulation("level-5", {"baseline": Behaviour(engine="a"), "level-5": Behaviour(engine="a")})
    assert simulation.run().variants[1].is_same_engine
    assert len(simulation.workshop.sessions) == 1


def test_a_run_time_step_is_measured_on_the_same_engine_in_its_own_metric():
    behaviours = {"baseline": Behaviour(engine="a"), "spin-wait": Behaviour(wall_ms=6, engine="a")}
    tuning = Simulation("spin-wait", behaviours).run()
    assert tuning.best.build_s is None
    assert tuning.confirmation.metric == "wall_ms"


def test_a_graph_that_gained_too_little_is_tried_once_more_on_a_later_winner():
    tuning = Simulation("graph fp16", {"fp16": Behaviour(5), "fp16+graph": Behaviour(5)}).run()
    assert names(tuning) == ["baseline", "graph", "fp16", "fp16+graph"]


def test_a_graph_that_cannot_be_captured_is_a_problem_and_is_not_tried_again():
    tuning = Simulation("graph fp16", {"graph": Behaviour(1, lacks_its_cuda_graph=True), "fp16": Behaviour(5)}).run()
    assert tuning.variants[1].problem == "It cannot be captured in a CUDA graph."
    assert names(tuning) == ["baseline", "graph", "fp16"]


@pytest.mark.parametrize("stage", ["build", "run"])
def test_a_variant_that_fails_is_listed_and_the_rest_go_on(stage):
    tuning = Simulation("fp16 bf16", {"fp16": Behaviour(fails_at=stage), "bf16": Behaviour(4)}).run()
    assert tuning.variants[1].problem == f"It failed in its {stage}."
    assert tuning.best.name == "bf16"


def test_a_baseline_that_fails_ends_the_tuning_and_its_worker():
    simulation = Simulation("fp16", {"baseline": Behaviour(fails_at="run")})
    with pytest.raises(GpuError):
        simulation.run()
    assert simulation.workshop.loaded() == []


def test_the_search_ends_where_the_baselines_worker_has_died():
    simulation = Simulation("fp16 bf16", {})
    simulation.workshop.on_build = lambda name: simulation.workshop.end_workers()
    assert simulation.run().untried == ["bf16"]


def test_a_model_that_cannot_be_edited_is_warned_of():
    baseline = baseline_of(model=ModelFacts(problem="The graph cannot be edited."))
    assert Simulation("fp16", {}, baseline).run().warnings == ["The graph cannot be edited."]


def test_a_leader_that_does_not_win_again_gives_way_to_the_baseline():
    simulation = Simulation("fp16", {"fp16": Behaviour(5, fresh_ms=8)})
    assert simulation.run().best is None
    assert simulation.tuner.best.recipe.name == "baseline"


def test_a_winner_that_cannot_be_measured_again_is_kept_with_a_warning():
    tuning = Simulation("fp16", {"fp16": Behaviour(5, fails_at="fresh processes")}).run()
    assert tuning.best.name == "fp16"
    assert "could not be measured again" in tuning.warnings[0]


def test_the_search_leaves_time_to_confirm_the_winner():
    """The third build would end at 30 s, and a quarter of the 36 s is kept back."""
    tuning = Simulation("fp16 space-to-depth", TWO_GAINS, time_limit_s=36).run()
    assert tuning.untried == ["space-to-depth"]
    assert tuning.confirmation.after_ms == 5


def test_the_time_limit_never_stops_the_baseline():
    tuning = Simulation("fp16", TWO_GAINS, time_limit_s=0).run()
    assert names(tuning) == ["baseline"]
    assert tuning.untried == ["fp16"]


def stopped_at(variant_name):
    simulation = Simulation("fp16 space-to-depth", TWO_GAINS)

    def stop_at_that_build(name):
        if name == variant_name:
            simulation.tuner.stop.set()

    simulation.workshop.on_build = stop_at_that_build
    simulation.run()
    return simulation.tuner


def test_a_stop_keeps_the_best_so_far_unconfirmed():
    tuner = stopped_at("fp16+space-to-depth")
    assert tuner.best.recipe.name == "fp16"
    assert tuner.tuning.confirmation is None


def test_a_stop_before_the_baseline_leaves_nothing():
    assert not stopped_at("baseline").has_baseline


@pytest.mark.parametrize("name", ["baseline", "fp16"])
def test_a_stop_before_its_layers_are_timed_keeps_the_variant(name):
    simulation = Simulation("fp16 space-to-depth", TWO_GAINS)

    def stop_at_those_layers(profiled):
        if profiled == name:
            simulation.tuner.stop.set()

    simulation.workshop.on_profile = stop_at_those_layers
    assert names(simulation.run())[-1] == name
    assert simulation.tuner.best.recipe.name == name


def test_a_precision_that_fails_is_built_again_with_its_cure():
    fault = Fault("/norm/Pow", "Pow", "squares", Cause.OVERFLOW)
    simulation = Simulation("fp16 fp16-mixed", {"fp16": Behaviour(2, error=0.5), "fp16-mixed": Behaviour(4)})
    simulation.workshop.cure = Cure(Change(fp32_nodes=("/norm/Pow",)), fault)
    assert simulation.run().best.mended_fault == fault
    tuner = simulation.tuner
    assert tuner.best.recipe.edit_plan(tuner.baseline).fp32_nodes == ("/norm/Pow",)


@pytest.mark.parametrize(
    ("behaviour", "may_cost_accuracy", "outcome"),
    [
        (Behaviour(7.7, error=0.006), False, "offered, costs accuracy"),
        (Behaviour(7.7, error=0.006), True, "kept"),
        (Behaviour(7.7, error=0.002), False, "kept"),
        (Behaviour(6, error=0.006), False, "kept"),
    ],
    ids=["dear", "dear and allowed", "little more error", "a large gain"],
)
def test_a_few_percent_for_ten_times_the_error_is_only_offered(behaviour, may_cost_accuracy, outcome):
    behaviours = {"baseline": Behaviour(error=0.0005), "bf16": behaviour}
    tuning = Simulation("bf16", behaviours, may_cost_accuracy=may_cost_accuracy).run()
    assert outcome_text(tuning.variants[1], tuning) == outcome
    assert (tuning.best is not None) == (outcome == "kept")
