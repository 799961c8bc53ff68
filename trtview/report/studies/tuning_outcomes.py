"""How a variant of a tuning came out, and the figures that the table and the answer share."""

from __future__ import annotations

import math
from enum import Enum

from trtview.model.check import Verdict
from trtview.model.paired_timing import PairedTiming
from trtview.model.tuning import Outputs, Tuning, Variant

_MOST_QUANTISED_ERROR = 0.5
_SMALLEST_PLAIN_ERROR = 1e-4  # a smaller one is written with an exponent


class Outcome(Enum):
    """Each value is what the table says."""

    NONE = ""
    FAILED = "failed"
    SAME_ENGINE = "the same engine"
    NON_FINITE = "NaN or infinity"
    UNSTEADY_BASELINE = "cannot be judged"
    INCOMPARABLE = "cannot be compared"
    PAST_TOLERANCE = "past tolerance"
    PAST_TOLERANCE_IN_PART = "past tolerance in its small channels"
    WRONG_ON_SOME = "wrong on some random inputs"
    FAILS_OWN_TEST = "fails your test"
    KEPT = "kept"
    OFFERED = "offered"
    UNDECIDED = "too noisy to tell"
    SLOWER = "slower"
    NO_GAIN = "no gain"


def outcome_of(variant: Variant, tuning: Tuning) -> Outcome:
    timing = variant.against_parent
    if not timing or not variant.outputs or variant.problem:
        return _why_not_measured(variant)
    if variant.has_failed_its_check(tuning):
        if variant.score is not None:
            return Outcome.FAILS_OWN_TEST
        if not is_a_choice(variant):
            return _how_wrong(variant.outputs, tuning)
    if timing.is_won(tuning.min_effect):
        return Outcome.KEPT if variant.was_kept else Outcome.OFFERED
    if timing.is_undecided(tuning.min_effect):
        return Outcome.UNDECIDED
    if timing.verdict(tuning.min_effect) == "slower":
        return Outcome.SLOWER
    return Outcome.NO_GAIN


def is_a_choice(variant: Variant) -> bool:
    """Says whether it has an error that a user may well accept, as any quantised engine is past 1%."""
    is_near = variant.outputs is not None and variant.outputs.are_within(_MOST_QUANTISED_ERROR)
    return variant.quantisation is not None and is_near


def _why_not_measured(variant: Variant) -> Outcome:
    if variant.problem:
        return Outcome.FAILED
    if variant.is_same_engine:
        return Outcome.SAME_ENGINE
    return Outcome.NONE


def _how_wrong(outputs: Outputs, tuning: Tuning) -> Outcome:
    if outputs.verdict is Verdict.UNDECIDED and not tuning.has_real_inputs and not tuning.is_baseline_unsteady:
        return Outcome.WRONG_ON_SOME
    if tuning.is_baseline_unsteady and not outputs.non_finite:
        return Outcome.UNSTEADY_BASELINE
    if outputs.error is not None and outputs.error <= tuning.tolerance < outputs.small_part_error:
        return Outcome.PAST_TOLERANCE_IN_PART
    if outputs.non_finite:
        return Outcome.NON_FINITE
    if outputs.error is None:
        return Outcome.INCOMPARABLE
    return Outcome.PAST_TOLERANCE


def outcome_text(variant: Variant, tuning: Tuning) -> str:
    outcome = outcome_of(variant, tuning)
    if outcome in (Outcome.KEPT, Outcome.OFFERED) and variant.changes_interface:
        return f"{outcome.value}, changes the interface"
    if outcome is Outcome.OFFERED and variant.is_wrong(tuning.tolerance):
        return f"{outcome.value}, past tolerance"
    if outcome is Outcome.KEPT and variant.is_wrong(tuning.tolerance):
        return f"{outcome.value} by your test"
    if outcome is Outcome.OFFERED and variant.costs_accuracy:
        return f"{outcome.value}, costs accuracy"
    return outcome.value


def change_text(timing: PairedTiming) -> str:
    """Returns the change in percent, with the longer of the two reaches of its interval."""
    interval = timing.change_interval
    reach = max(timing.change - interval.low, interval.high - timing.change, 0.0)
    if math.isinf(reach):
        return f"{timing.change:+.1%} ±?"
    return f"{timing.change:+.1%} ±{100 * reach:.1f}"


def error_text(error: float | None) -> str:
    if error is None:
        return ""
    if 0 < error < _SMALLEST_PLAIN_ERROR:
        return f"{error:.0e}"
    return f"{error:.2g}"
