"""The CI gate. It passes only where both sides are sound and the whole interval is under the limit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.launch_bound import LaunchBound
from trtview.analysis.compare.verdict import LAYER_SUM, Judgement
from trtview.model.check import Verdict
from trtview.model.intervals import Interval
from trtview.model.notice import NoticeKind
from trtview.model.run import Run
from trtview.wording.quantities import percent_span_text

# Exit statuses.
PASSED = 0
TRIPPED = 1
UNJUDGED = 2

_IF_MEANT = "If they are meant to differ, add --different-outputs."
_FLAWS = {
    NoticeKind.FAILED: "{side}'s run failed",
    NoticeKind.ERROR_LOGGED: "{side} logged an error",
    NoticeKind.NOT_A_NUMBER: "{side} holds nan",
    NoticeKind.CUT_SHORT: "{side} is incomplete",
    NoticeKind.LOST_LATENCY: "{side} lost a file that the verdict would have used",
    NoticeKind.LOST_LAYER_TIMES: "{side} lost a file that the verdict would have used",
}


class GateResult(NamedTuple):
    """The gate's answer to a script, and to its reader."""

    exit_status: int
    message: str
    counts_launches: bool = False  # it went by the GPU's work and the launches, and not by the plain timing
    budget: dict[str, Any] | None = None  # what an absolute budget was held against


def check_gate(comparison: Comparison, limit: float, may_outputs_differ: bool = False) -> GateResult:
    return with_outputs_judged(comparison, _judge_speed(comparison, limit), may_outputs_differ)


def with_outputs_judged(comparison: Comparison, by_speed: GateResult, may_outputs_differ: bool) -> GateResult:
    """Judges the outputs first, as an engine that is wrong has no speed worth knowing."""
    verdict = comparison.outputs.verdict if comparison.outputs else Verdict.RIGHT
    if verdict is Verdict.WRONG:
        return GateResult(TRIPPED, f"The gate tripped: B's outputs are not A's. {_IF_MEANT}")
    if by_speed.exit_status != PASSED or may_outputs_differ:
        return by_speed
    if doubt := _doubt_on_outputs(comparison):
        return GateResult(UNJUDGED, f"The gate cannot be judged: {doubt} {_IF_MEANT}")
    return by_speed


def all_of(results: Sequence[GateResult]) -> GateResult:
    """Trips where any gate does, and passes only where all do."""
    statuses = {result.exit_status for result in results}
    status = next((status for status in (TRIPPED, UNJUDGED) if status in statuses), PASSED)
    message = " ".join(dict.fromkeys(result.message for result in results))
    budget = next((result.budget for result in results if result.budget), None)
    return GateResult(status, message, any(result.counts_launches for result in results), budget)


def flaws_of_runs(runs: Sequence[Run], name: str, *, is_on_layers: bool) -> list[str]:
    """Returns every reason not to trust the figure of a side that is judged by itself."""
    unused = NoticeKind.LOST_LATENCY if is_on_layers else NoticeKind.LOST_LAYER_TIMES
    notices = _notice_of_each_kind(runs)
    kinds = [kind for kind in _FLAWS if kind in notices and kind is not unused]
    return [f"{_FLAWS[kind].format(side=name)}: {notices[kind]}" for kind in kinds]


def _doubt_on_outputs(comparison: Comparison) -> str | None:
    """Returns why B's outputs cannot be taken as right: by a live check, or by the one that was recorded with it."""
    check = comparison.outputs
    if check is None:
        _, b_runs = comparison.sides
        recorded = _notice_of_each_kind(b_runs).get(NoticeKind.OTHER_OUTPUTS)
        if recorded is None:
            return None
        return f"B's outputs did not pass when it was recorded. {recorded}"
    if not check.cases:
        return "the outputs could not be compared."
    if check.verdict is Verdict.UNDECIDED:
        return "B's outputs may not be A's. Give real inputs with --loadInputs."
    return None


def _judge_speed(comparison: Comparison, limit: float) -> GateResult:
    judgement = comparison.judgement
    if reasons := _flaws(comparison) or comparison.obstacles:
        return GateResult(UNJUDGED, f"The gate cannot be judged. {' '.join(reasons)}")
    if judgement.change is None:
        return GateResult(UNJUDGED, f"The gate cannot be judged: {comparison.why_unknown}.")
    launch_bound = comparison.launch_bound
    if launch_bound and (by_parts := _judge_parts(judgement, launch_bound, limit)):
        return by_parts
    interval = _relative_interval(judgement)
    figures = f"{judgement.change:+.1%} against a limit of {limit * 100:g}%"
    caveat = ""
    if not judgement.is_noise_known:
        caveat = " This goes by the point estimate, as the noise is unknown."
    if interval.high <= limit:
        return GateResult(PASSED, f"The gate passed: {figures}.{caveat}")
    if _reads_as_a_regression(judgement, limit):
        return GateResult(TRIPPED, f"The gate tripped: {figures}.{caveat}")
    a_runs, _ = comparison.sides
    advice = "Measure for longer."
    if len(a_runs) > 1:  # the engines were measured live
        advice = "Measure for longer (--time-limit)."
    return GateResult(
        UNJUDGED,
        f"The gate cannot be judged: {figures}, but within the noise, as the interval runs from "
        f"{percent_span_text(interval.low, interval.high)}. {advice}",
    )


def _reads_as_a_regression(judgement: Judgement, limit: float) -> bool:
    return (judgement.change or 0) > limit and _relative_interval(judgement).low > 0


def status_by_parts(judgement: Judgement, launch_bound: LaunchBound, limit: float) -> int | None:
    """Returns what the GPU's work and the launches say, or None where they are unsure or the plain timing disagrees."""
    if launch_bound.is_over(limit) and _relative_interval(judgement).high > limit:
        return TRIPPED
    if launch_bound.is_under(limit) and not _reads_as_a_regression(judgement, limit):
        return PASSED
    return None


def _judge_parts(judgement: Judgement, launch_bound: LaunchBound, limit: float) -> GateResult | None:
    """Returns None where the plain timing decides, or the parts do not."""
    status = status_by_parts(judgement, launch_bound, limit)
    if status is None or is_settled(judgement, limit):
        return None
    outcome = "passed" if status == PASSED else "tripped"
    message = (
        f"The gate {outcome} at a limit of {limit * 100:g}%. The host's speed varies too much, so it judged the "
        f"GPU's work ({launch_bound.work.estimate:+.1%}) and the number of launches "
        f"({launch_bound.launches_change:+.1%})."
    )
    return GateResult(status, message, counts_launches=True)


def is_settled(judgement: Judgement, limit: float, launch_bound: LaunchBound | None = None) -> bool:
    """Says whether more measuring could no longer change the gate's answer."""
    if launch_bound and status_by_parts(judgement, launch_bound, limit) is not None:
        return True
    interval = _relative_interval(judgement)
    return interval.high <= limit or interval.low > limit


def _relative_interval(judgement: Judgement) -> Interval:
    """Returns the change's interval, which is a single point where the noise is unknown."""
    if judgement.change_interval:
        return judgement.change_interval
    change = judgement.change or 0
    return Interval(change, change)


def _flaws(comparison: Comparison) -> list[str]:
    """Returns every reason not to trust a side's figure."""
    judgement = comparison.judgement
    a, b = comparison.sides
    flaws = _flaws_of_side(comparison, "A", a, ms=judgement.a_ms, other=comparison.b)
    flaws += _flaws_of_side(comparison, "B", b, ms=judgement.b_ms, other=comparison.a)
    if judgement.is_on_enqueue and not comparison.is_metric_chosen:
        flaws.append("Only the enqueue is timed on both sides. To gate on that, give --metric enqueue.")
    if not comparison.are_traced_alike and not comparison.is_metric_chosen:
        flaws.append("Nsight Systems did not trace the two sides alike. To gate on the kernels, give --metric layers.")
    return flaws


def _flaws_of_side(
    comparison: Comparison, name: str, runs: Sequence[Run], *, ms: float | None, other: Run
) -> list[str]:
    notices = _notice_of_each_kind(runs)
    flaws = []
    for kind, pattern in _FLAWS.items():
        if kind in notices and _bears_on_the_verdict(kind, comparison):
            flaws.append(f"{pattern.format(side=name)}: {notices[kind]}")
    if ms == 0:
        flaws.append(f"{name}'s time is 0, so nothing was measured.")
    if flaws or not comparison.are_traced_alike:
        return flaws
    if _fell_back_to_layers(comparison) and comparison.judgement.delta_ms is not None and other.latency("compute_ms"):
        return [f"{name} lacks the end-to-end times that the other side has. Add them, or give --metric layers."]
    return []


def _notice_of_each_kind(runs: Sequence[Run]) -> dict[NoticeKind, str]:
    """Returns the text of each kind's first notice, from the last run that has one."""
    texts = {}
    for run in runs:
        for notice in reversed(run.notices):
            texts[notice.kind] = notice.text
    return texts


def _fell_back_to_layers(comparison: Comparison) -> bool:
    return comparison.judgement.metric == LAYER_SUM and not comparison.is_metric_chosen


def _bears_on_the_verdict(kind: NoticeKind, comparison: Comparison) -> bool:
    """Says whether a notice matters. A lost file does only if the verdict would have used it."""
    is_on_layers = comparison.judgement.metric == LAYER_SUM
    if kind is NoticeKind.LOST_LAYER_TIMES:
        return is_on_layers
    if kind is NoticeKind.LOST_LATENCY:
        return not is_on_layers or _fell_back_to_layers(comparison)
    return True
