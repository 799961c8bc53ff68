"""A trend in words: whether it changed, where, and what a reader should be warned of."""

from __future__ import annotations

from trtview.analysis.compare.trend import FEWEST_RECORDINGS, Change, Trend
from trtview.report.diff_phrases import metric_text
from trtview.wording.quantities import counted, duration_text

_NOISES_THAT_CAN_HIDE = 6  # a smaller step is often missed in a short series, or at the end of a long one
_FEW_RECORDINGS = 6  # with fewer, the noise is more assumed than measured
_MOST_NAMED = 3


def trend_sentence(trend: Trend) -> str:
    """Says whether the time changed, and where it changed most."""
    if trend.noise is None:
        return f"The trend is unknown: it needs {FEWEST_RECORDINGS} sound recordings, and has {len(trend.judged)}."
    subject = f"Over {counted(len(trend.judged), 'recording')}, {metric_text(trend.metric)}"
    if not trend.changes:
        times_ms = trend.judged_ms
        span = f"{duration_text(min(times_ms))} to {duration_text(max(times_ms))}"
        lasting = "for good" if trend.outliers else "beyond the noise"
        return f"{subject} did not change {lasting}. It ranges from {span}."
    largest = max(trend.changes, key=size_of)
    if len(trend.changes) == 1:
        return f"{subject} {_movement(trend, largest)}."
    first_ms = trend.changes[0].shift.before_ms
    last_ms = trend.changes[-1].shift.after_ms
    return (
        f"{subject} changed {len(trend.changes)} times, by {last_ms / first_ms - 1:+.1%} in all. "
        f"The largest: it {_movement(trend, largest)}."
    )


def size_of(change: Change) -> float:
    return abs(change.shift.after_ms - change.shift.before_ms)


def _movement(trend: Trend, change: Change) -> str:
    shift = change.shift
    verb = "rose" if shift.change > 0 else "fell"
    figures = f"from {duration_text(shift.before_ms)} to {duration_text(shift.after_ms)}"
    text = f"{verb} {abs(shift.change):.1%} {place_text(trend, change)}, {figures}"
    if change.other_causes:
        text += ", but these were not measured alike"
    return text


def place_text(trend: Trend, change: Change) -> str:
    before = trend.points[change.shift.last_before].label
    after = trend.points[change.shift.first_after].label
    if change.is_between_neighbours:
        return f"between {before} and {after}"
    return f"somewhere from {before} to {after}"


def noise_sentence(trend: Trend) -> str | None:
    if trend.noise is None:
        return None
    hidden = max(_NOISES_THAT_CAN_HIDE * trend.noise, trend.min_effect)
    text = f"Run-to-run noise is about {trend.noise:.1%}, so a change under {hidden:.0%} can be missed."
    if len(trend.judged) < _FEW_RECORDINGS:
        text += " With so few recordings, that is partly assumed."
    if trend.is_launch_bound:
        text += " These runs are launch-bound: --metric layers sees past the host."
    return text


def outliers_sentence(trend: Trend) -> str | None:
    if not trend.outliers:
        return None
    largest = sorted(trend.outliers, key=lambda outlier: -abs(outlier.change))
    names = ", ".join(f"{trend.points[each.run].label} ({each.change:+.1%})" for each in largest[:_MOST_NAMED])
    if more := largest[_MOST_NAMED:]:
        names += f" and {len(more)} more"
    return f"Off for one recording only: {names}. That is a disturbed run, or a change that the next commit undid."


def doubts_on(trend: Trend, change: Change) -> list[str]:
    """Returns why a change may not be the doing of the commit at which it shows."""
    if change.other_causes:
        return [f"It may not be the engine. {' '.join(change.other_causes)}"]
    before = trend.points[change.shift.last_before].run
    after = trend.points[change.shift.first_after].run
    if before.commit and before.commit == after.commit:
        return ["Both are of one commit, so look at the build and the machine."]
    if not change.is_between_neighbours:
        return ["The change is gradual, or noisy or missing runs hide its place."]
    if change.lone_place is not None:
        return [f"Only {trend.points[change.lone_place].label} is on its side of the change. Record it again."]
    return []


def trend_warnings(trend: Trend) -> list[str]:
    warnings = []
    if trend.is_out_of_order:
        warnings.append("These were recorded in another order. Check that they are named from the oldest commit on.")
    for before, after, text in trend.differences:
        warnings.append(f"From {trend.points[before].label} to {trend.points[after].label}: {text}")
    for point in trend.points:
        if point.flaw:
            warnings.append(f"A recording is left out, as {point.flaw}")
        elif point.run.shared_gpu_share:
            warnings.append(f"{point.label} shared the GPU with another process, which can inflate its time.")
    return warnings
