"""The finding about spikes whose cause is known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from trtview.analysis.findings.rule import Finding, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.phases import total_of
from trtview.analysis.timing.spike_causes import CURES, Cause, Explanation
from trtview.wording.quantities import counted, duration_text


class Slowdown(NamedTuple):
    """One spike, of an inference or of a frame."""

    ms: float
    why: Explanation
    place: str = ""  # as in " in decode"


def advice_on(slowdowns: Iterable[Slowdown], usual_ms: float, finding_id: str) -> Finding | None:
    """Advises on the cause that cost the most time in all."""
    by_cause = defaultdict[Cause, list[Slowdown]](list)
    for slowdown in slowdowns:
        by_cause[slowdown.why.cause].append(slowdown)
    total = sum(map(len, by_cause.values()))
    by_cause.pop(Cause.UNEXPLAINED, None)
    if not by_cause:
        return None
    cause = max(by_cause, key=lambda cause: sum(slowdown.ms - usual_ms for slowdown in by_cause[cause]))
    worst = max(by_cause[cause], key=lambda slowdown: slowdown.ms)
    count = f"{len(by_cause[cause]):,} of {counted(total, 'spike')}"
    took = f"{duration_text(worst.ms)}{worst.place}"
    return Finding(
        id=finding_id,
        title=CURES[cause].title,
        message=f"This would fix {count}. The worst took {took}: {worst.why.text}.",
        advice=CURES[cause].advice,
        scope=Scope.TAIL,
        cost_ms=max(median(slowdown.ms for slowdown in by_cause[cause]) - usual_ms, 0),
    )


def spike_cause(analysis: RunAnalysis) -> Finding | None:
    if not analysis.run.measured_by_trtview:  # a file's spikes are only its first runs and pauses
        return None
    slowdowns = [Slowdown(spike.ms, spike.why) for spike in analysis.spikes.listed]
    return advice_on(slowdowns, total_of(analysis.warm), "spike-cause")


RULES = (spike_cause,)
