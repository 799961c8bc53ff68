"""The gate on an absolute time. It passes or trips only where the whole interval is on one side of the budget."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from trtview.analysis.compare.comparison import flaw_in_sum, shared_basis
from trtview.analysis.compare.gate import PASSED, TRIPPED, UNJUDGED, GateResult, flaws_of_runs
from trtview.analysis.compare.intervals import LAUNCH_BOUND_NOISE
from trtview.analysis.compare.verdict import (
    LAYER_SUM,
    Metric,
    default_metric,
    estimate_within_runs,
    parse_metric,
    process_values,
)
from trtview.analysis.timing.accounting import total_ms
from trtview.analysis.timing.launch_limit import seems_launch_bound
from trtview.model.intervals import Estimate, Interval
from trtview.model.paired_timing import margin_of_mean
from trtview.model.run import Run
from trtview.wording.quantities import counted, duration_text

# With fewer runs than these, the slowest of them is under the true percentile more than 5% of the time.
_FEWEST_RUNS = {"p90": 29, "p95": 59, "p99": 299}
_MOST_DIGITS = 6
_LAUNCH_BOUND_MARGIN = 2 * LAUNCH_BOUND_NOISE


class _Figure(NamedTuple):
    """The time that a budget is held against."""

    metric: Metric | None  # None for the sum of the layers
    ms: float | None
    interval_ms: Interval | None

    @property
    def name(self) -> str:
        if self.metric is None:
            return "the sum of the layers' times"
        return f"{self.metric.statistic} {self.metric.column.removesuffix('_ms').replace('_', ' ')} time"


def check_budget(side: Sequence[Run], budget_ms: float, metric: str | None = None, owner: str = "") -> GateResult:
    """Judges one run, or the processes that measured one engine. `owner` names it among others, as "B" does."""
    figure = _figure_of(side, parse_metric(metric) if metric else default_metric([side]))
    record = {
        "metric": figure.metric.id if figure.metric else LAYER_SUM,
        "budget_ms": budget_ms,
        "ms": figure.ms,
        "interval_ms": figure.interval_ms,
    }
    if reasons := _reasons_not_to_judge(side, figure, owner or side[0].name, is_metric_chosen=bool(metric)):
        return GateResult(UNJUDGED, f"The budget cannot be judged. {' '.join(reasons)}", budget=record)
    return _judge(side, figure, budget_ms, owner)._replace(budget=record)


def estimate_of(side: Sequence[Run], metric: Metric) -> Estimate | None:
    """Returns a side's figure, with the noise between its processes, or else within its one run."""
    values = process_values(side, metric)
    if not values:
        return None
    if len(values) == 1:
        return estimate_within_runs(values[0], side, metric)
    margin_ms = margin_of_mean(values)
    return Estimate(fmean(values), margin_ms, margin_ms, len(values))


def _figure_of(side: Sequence[Run], metric: Metric | None) -> _Figure:
    if metric is None:
        return _Figure(None, total_ms(side[0].layer_ms(shared_basis(side[:1]))), None)
    estimate = estimate_of(side, metric)
    if estimate is None:
        return _Figure(metric, None, None)
    if not estimate.units:
        return _Figure(metric, estimate.ms, None)
    least_margin_ms = _LAUNCH_BOUND_MARGIN * estimate.ms if _is_one_launch_bound_process(side) else 0.0
    low_ms = estimate.ms - max(estimate.below_ms, least_margin_ms)
    high_ms = estimate.ms + max(estimate.above_ms, least_margin_ms)
    return _Figure(metric, estimate.ms, Interval(max(low_ms, 0.0), high_ms))


def _is_one_launch_bound_process(side: Sequence[Run]) -> bool:
    """Says whether the time follows the host's speed, which differs between processes by more than one can show."""
    return len(side) == 1 and seems_launch_bound(side[0])


def _reasons_not_to_judge(side: Sequence[Run], figure: _Figure, name: str, *, is_metric_chosen: bool) -> list[str]:
    if flaws := flaws_of_runs(side, name, is_on_layers=figure.metric is None and is_metric_chosen):
        return flaws
    if figure.ms is None:
        return [f"{name} does not have {figure.name}." if is_metric_chosen else f"{name} has no times."]
    if figure.ms == 0:
        return [f"{name}'s time is 0, so nothing was measured."]
    if figure.metric is None:
        if not is_metric_chosen:
            return [f"{name} has no end-to-end times. Add them, or give --metric layers."]
        if flaw_in_sum(side[0], shared_basis(side[:1])):
            return [f"{name}'s layer times are incomplete, or hold the cold first inference."]
    elif figure.metric.column == "enqueue_ms" and not is_metric_chosen:
        return ["Only the enqueue is timed. To gate on that, give --metric enqueue."]
    return []


def _judge(side: Sequence[Run], figure: _Figure, budget_ms: float, owner: str) -> GateResult:
    assert figure.ms is not None
    interval = figure.interval_ms or Interval(figure.ms, figure.ms)
    subject = f"{figure.name} of {owner}" if owner else figure.name
    figures = f"{subject} is {_text_beside(figure.ms, budget_ms)}, against a budget of {budget_ms:g} ms"
    noise = _noise_text(side, figure, budget_ms)
    if interval.high <= budget_ms:
        if doubt := _doubt_on_a_pass(side, figure):
            return GateResult(UNJUDGED, f"The budget cannot be judged: {figures}, but {doubt}")
        return GateResult(PASSED, f"The gate passed: {figures}. {noise}")
    if interval.low > budget_ms:
        if figure.metric and side[0].may_be_timed_under_profiler:
            doubt = "the profiler may have slowed it. Run trtexec with --separateProfileRun."
            return GateResult(UNJUDGED, f"The budget cannot be judged: {figures}, but {doubt}")
        return GateResult(TRIPPED, f"The gate tripped: {figures}. {noise}")
    advice = _advice(side)
    return GateResult(UNJUDGED, f"The budget cannot be judged: {figures}, which is within the noise. {noise} {advice}")


def _advice(side: Sequence[Run]) -> str:
    if len(side) > 1:
        return "Measure in more processes (--processes)."
    if _is_one_launch_bound_process(side):
        return "A CUDA graph (--useCudaGraph) is steadier."
    return "Measure for longer (--duration)."


def _doubt_on_a_pass(side: Sequence[Run], figure: _Figure) -> str | None:
    statistic = figure.metric.statistic if figure.metric else ""
    fewest = _FEWEST_RUNS.get(statistic, 0)
    count = sum(run.iterations or int(run.warm.sum()) for run in side)
    if 0 < count < fewest:
        return f"a {statistic} needs {fewest} runs, and this has {count}. Measure for longer."
    return None


def _noise_text(side: Sequence[Run], figure: _Figure, budget_ms: float) -> str:
    if figure.interval_ms is None:
        return "This goes by the point estimate, as the noise is unknown."
    low, high = (_text_beside(ms, budget_ms, least_digits=4) for ms in figure.interval_ms)
    if len(side) > 1:
        text = f"The 95% interval over {counted(len(side), 'process', 'processes')} is {low} to {high}."
    elif _is_one_launch_bound_process(side):
        text = f"It is launch-bound, so another process could take {low} to {high}."
    else:
        text = f"The 95% interval within this run is {low} to {high}, and another process can differ by more."
    if any(run.shared_gpu_share for run in side):
        text += " Another process shared the GPU."
    return text


def _text_beside(ms: float, budget_ms: float, least_digits: int = 3) -> str:
    """Returns a time in the budget's unit, with enough digits to show which side of the budget it is on."""
    if ms >= 1000:
        return f"{ms:,.1f} ms"
    for digits in range(least_digits, _MOST_DIGITS + 1):
        text = f"{ms:#.{digits}g}".rstrip(".")
        if (float(text) - budget_ms) * (ms - budget_ms) > 0:
            return f"{text} ms"
    return duration_text(ms)
