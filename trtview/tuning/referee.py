"""Times a challenger against the leader, and decides whether it takes the lead."""

from __future__ import annotations

from dataclasses import replace

from trtview.collect.turns import Progress, TimedTurns
from trtview.model.errors import InputError
from trtview.model.paired_timing import PairedTiming
from trtview.model.tuning import Outputs, Tuning, Variant
from trtview.tuning.bench import LoadedVariant
from trtview.tuning.goal import Goal

FIRST_TURNS = 4  # they double where that leaves a doubt, and again where the variant could still win
_SMALL_GAIN = 0.05
_DEAR_ERROR_RATIO = 10


def timed(
    variant: Variant,
    turns: TimedTurns,
    tuning: Tuning,
    metric: str,
    *,
    original: LoadedVariant,
    leader: LoadedVariant,
    challenger: LoadedVariant,
) -> Variant:
    """Returns the variant with its times, after as few turns as settle them."""

    def against_leader() -> PairedTiming:
        return turns.timing(leader.session, challenger.session, metric)

    turns.take(FIRST_TURNS)
    if not against_leader().is_clear(tuning.min_effect):
        turns.take(FIRST_TURNS)
    could_win = not variant.is_wrong(tuning.tolerance) or tuning.least_score is not None
    if could_win and against_leader().is_undecided(tuning.min_effect):
        turns.take(2 * FIRST_TURNS)
    against_baseline = turns.timing(original.session, challenger.session, "compute_ms")
    return replace(variant, against_baseline=against_baseline, against_parent=against_leader())


def decided(variant: Variant, engine_path: str, tuning: Tuning, goal: Goal, progress: Progress) -> Variant:
    """Returns the timed variant with whether it is kept. The user's own test is run only on one that could be."""
    timing = variant.against_parent
    outputs = variant.outputs
    assert timing and outputs
    variant = replace(variant, costs_accuracy=_costs_accuracy(outputs, timing, tuning))
    if not timing.is_won(tuning.min_effect):
        return variant
    if variant.changes_interface and not goal.may_change_interface:
        return variant
    if variant.costs_accuracy and not goal.may_cost_accuracy and not goal.own_test:
        return variant
    if goal.own_test and not outputs.non_finite:
        try:
            variant = replace(variant, score=goal.own_test.score(engine_path, progress))
        except InputError as error:
            return replace(variant, problem=str(error))
    return replace(variant, was_kept=not variant.has_failed_its_check(tuning))


def _costs_accuracy(outputs: Outputs, timing: PairedTiming, tuning: Tuning) -> bool:
    """Says whether a step buys a few percent with many times the leader's error, and an error that matters."""
    leading = (tuning.leader or tuning.variants[0]).outputs or Outputs()
    least_error = max(_DEAR_ERROR_RATIO * (leading.error or 0), tuning.tolerance / _DEAR_ERROR_RATIO)
    return -timing.change < _SMALL_GAIN and (outputs.error or 0) >= least_error
