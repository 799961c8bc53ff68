"""When a quantised variant wins, is offered or is refined, with a simulated builder and bench."""

import sys

import pytest

from tests.tuning.simulated import Behaviour, Simulation, calibrated_baseline
from trtview.model.errors import InputError
from trtview.report.studies.tuning_answer import final_answer
from trtview.report.studies.tuning_outcomes import outcome_text
from trtview.tuning.own_test import MaxDrop, OwnTest
from trtview.tuning.quantising.choices import costly_products, fragile_products

STEPS = "int8 int8-trimmed int8-mixed"
ONE_PERCENT = MaxDrop(0.01, is_a_share=True)


def simulation(behaviours, steps=STEPS, **goal):
    return Simulation(steps, behaviours, calibrated_baseline(), **goal)


def outcomes(tuning):
    return {variant.step: outcome_text(variant, tuning) for variant in tuning.variants[1:]}


def answer(tuning):
    return " ".join(block.text for block in final_answer(tuning))


class Scores:
    """Stands in for the user's test, by the steps of the engine."""

    max_drop = ONE_PERCENT

    def __init__(self, **scores):
        self._scores = {"": 70.0, **scores}

    def score(self, engine_path, progress):
        if engine_path not in self._scores:
            raise InputError("It crashed.")
        return self._scores[engine_path]


def test_within_the_tolerance_it_wins():
    assert outcomes(simulation({"int8": Behaviour(5, error=0.005)}).run()) == {"int8": "kept"}


def test_past_the_tolerance_it_is_offered_with_the_flag_that_takes_it():
    tuning = simulation({"int8": Behaviour(4, error=0.123)}).run()
    assert tuning.best is None
    assert outcomes(tuning) == {"int8": "offered, past tolerance"}
    assert "int8 takes a further 50% off, with an error of 0.12. --tolerance=13% keeps it" in answer(tuning)


def test_outputs_that_are_mostly_error_are_not_offered():
    assert outcomes(simulation({"int8": Behaviour(4, error=0.9)}).run()) == {"int8": "past tolerance"}


def test_fragile_layers_are_widened_where_it_was_fast_and_wrong():
    tuned = simulation({"int8": Behaviour(4, error=0.05), "int8-mixed": Behaviour(5, error=0.008)})
    tuned.workshop.fragile_products = ["stem"]
    assert tuned.run().best.name == "int8-mixed"
    assert tuned.tuner.best.recipe.edit_plan(tuned.tuner.baseline).quantising.unquantised == ["stem"]


def test_costly_layers_are_trimmed_and_that_takes_the_plain_steps_place():
    plain = Behaviour(6, gains_ms={"body": 3, "costly": -1})
    assert simulation({"int8": plain, "int8-trimmed": Behaviour(5)}).run().best.name == "int8-trimmed"


def test_where_it_is_slower_throughout_one_build_says_so():
    tuning = simulation({"int8": Behaviour(12, error=0.05, gains_ms={"a": -2, "b": -2})}).run()
    assert list(outcomes(tuning)) == ["int8"]
    assert "int8 is 50% slower." in answer(tuning)


def test_a_runtime_that_cannot_build_it_is_named():
    tuning = simulation({"int8": Behaviour(fails_at="build")}).run()
    assert tuning.variants[1].problem.startswith("TensorRT 10.3.0 cannot build this model in INT8.")


@pytest.mark.parametrize(
    ("error", "scores", "outcome"),
    [
        (0.2, Scores(int8=69.5), "kept by your test"),
        (0.2, Scores(int8=69.2), "fails your test"),
        (0.001, Scores(int8=60), "fails your test"),
        (0.001, Scores(), "failed"),
    ],
)
def test_the_users_own_test_decides_in_place_of_the_tolerance(error, scores, outcome):
    tuning = simulation({"int8": Behaviour(4, error=error)}, own_test=scores).run()
    assert outcomes(tuning) == {"int8": outcome}
    assert (tuning.best is not None) == outcome.startswith("kept")


def test_the_answer_gives_both_scores():
    tuning = simulation({"int8": Behaviour(4, error=0.2)}, own_test=Scores(int8=69.5)).run()
    assert "Your test gives it 69.5, where the baseline has 70 and 69.3 passes." in answer(tuning)


def test_a_variant_that_is_no_faster_is_not_scored():
    assert simulation({"int8": Behaviour(8)}, own_test=Scores()).run().variants[1].problem is None


def score_of(code):
    return OwnTest([sys.executable, "-S", "-c", code], ONE_PERCENT).score("0.25", lambda _text: None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "score"),
    [
        ("import sys; print('loading 3 files'); print(sys.argv[1])", 0.25),
        ("print('top-1: 69.7%\\n')", 69.7),
        ("print('mAP@50=0.61')", 0.61),
        ("print('10%\\r100%\\rloss -2e-3')", -0.002),
    ],
)
def test_the_score_is_the_number_that_ends_the_output(code, score):
    assert score_of(code) == score


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("print('69.7 done')", "its last line was '69.7 done'"),
        ("print('nan')", "must end its output with a score"),
        ("print(1); raise SystemExit('no labels')", "ended with status 1. no labels"),
    ],
)
def test_a_test_that_gives_no_score_says_what_it_gave(code, words):
    with pytest.raises(InputError, match=words):
        score_of(code)


@pytest.mark.parametrize(("drop", "least"), [(MaxDrop(0.1, True), -2.2), (MaxDrop(0.5, False), -2.5)])
def test_a_negative_score_may_fall_too(drop, least):
    assert drop.least_score(-2) == pytest.approx(least)


@pytest.mark.parametrize(
    ("gains_ms", "after_ms", "costly"),
    [
        ({"a": 3, "b": -1, "c": -0.001}, 8, ["b"]),
        ({"a": 3, "b": -0.05}, 7, []),
        ({"a": 3, "b": -4}, 11, ["b"]),
        ({"a": 0.1, "b": -4}, 14, []),
    ],
    ids=["a gain with a loss in it", "too small a loss", "a loss with a gain in it", "a loss throughout"],
)
def test_products_are_trimmed_only_where_that_promises_a_win(gains_ms, after_ms, costly):
    assert costly_products(gains_ms, 10, after_ms, min_effect=0.02) == costly


@pytest.mark.parametrize(
    ("errors", "fragile"),
    [
        ({"a": 0.001, "b": 0.1, "c": 0.002, "d": 0.001}, ["b"]),
        ({"a": 0.03, "b": 0.03, "c": 0.08, "d": 0.03}, ["c"]),
        ({"a": 0.05, "b": 0.05, "c": 0.05, "d": 0.05}, []),
        ({}, []),
    ],
    ids=["one holds it all", "a compromise", "spread evenly", "unmeasured"],
)
def test_the_products_with_most_error_are_widened(errors, fragile):
    gains_ms = dict.fromkeys(errors, 1.0)
    assert fragile_products(errors, gains_ms, error=0.1, tolerance=0.01, gain_ms=4, least_gain_ms=0.4) == fragile


def test_of_two_with_one_error_the_one_that_gains_less_is_widened():
    errors = {"dear": 0.07, "cheap": 0.07, "exact": 0}
    gains_ms = {"dear": 3, "cheap": 0.1, "exact": 1}
    assert fragile_products(errors, gains_ms, error=0.1, tolerance=0.08, gain_ms=4, least_gain_ms=0.4) == ["cheap"]
