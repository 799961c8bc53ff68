"""Two launch-bound engines, compared by what the host's speed does not touch: their GPU work and their launches.

The host's speed differs between processes by far more than a gate's limit. The GPU's work is timed on a held stream,
and the launches are counted. A count stands for their cost only while the timed enqueues bear it out.
"""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple

import numpy as np

from trtview.model.intervals import Interval
from trtview.model.paired_timing import change_interval_by_ratios
from trtview.model.run import Run
from trtview.model.samples import is_held

Side = Sequence[Run]  # a run for each process

_MAY_WAIT_ABOVE = 0.5  # the enqueue's share of the compute time
_WAITS_ABOVE = 1.05  # the plain compute time over the held one
_FEWEST_HELD = 4
_QUICK_QUANTILE = 0.02  # the host's noise only ever adds time
_SPREADS_EXCUSED = 2
_MOST_EXCUSED = 0.15


class Change(NamedTuple):
    """B less A, as a share of A."""

    estimate: float
    interval: Interval


class Parts(NamedTuple):
    """What one process shows of an inference."""

    compute_ms: float
    work_ms: float  # the compute time on a held stream
    enqueue_ms: float
    quick_enqueue_ms: float

    def compute_ms_with(self, enqueue_ms: float) -> float:
        """Returns the compute time with another enqueue: the longer part, and what it was seen to take beyond that."""
        beyond_ms = self.compute_ms - max(self.work_ms, self.enqueue_ms)
        return max(max(self.work_ms, enqueue_ms) + beyond_ms, self.work_ms)


class SideParts(NamedTuple):
    """One engine's launches, and the parts of its time in each process."""

    launches: int
    processes: list[Parts]

    @property
    def work_ms(self) -> float:
        return fmean(parts.work_ms for parts in self.processes)

    @property
    def waits_for_the_host(self) -> bool:
        return fmean(parts.compute_ms for parts in self.processes) > _WAITS_ABOVE * self.work_ms

    @property
    def quickest_enqueue_ms(self) -> float:
        return min(parts.quick_enqueue_ms for parts in self.processes)

    @property
    def enqueue_spread(self) -> float:
        """How much slower the second quickest process enqueues than the quickest, as a share."""
        quickest_ms, second_ms, *_ = sorted(parts.quick_enqueue_ms for parts in self.processes)
        return second_ms / quickest_ms - 1


class LaunchBound(NamedTuple):
    """B against A, where one of them waits for the host's launches."""

    a: SideParts
    b: SideParts

    @property
    def work(self) -> Change:
        a_ms = [parts.work_ms for parts in self.a.processes]
        b_ms = [parts.work_ms for parts in self.b.processes]
        return _change_of(a_ms, b_ms)

    @property
    def launches_change(self) -> float:
        return (self.b.launches - self.a.launches) / self.a.launches

    @property
    def enqueue_change(self) -> float:
        return self.b.quickest_enqueue_ms / self.a.quickest_enqueue_ms - 1

    @property
    def compute(self) -> Change:
        """The change in compute time, had each of B's processes taken as long over a launch as its partner of A's."""
        a_ms = []
        b_ms = []
        for ours, theirs in zip(self.a.processes, self.b.processes):
            a_ms.append(ours.compute_ms)
            b_ms.append(theirs.compute_ms_with(ours.enqueue_ms * (1 + self.launches_change)))
        return _change_of(a_ms, b_ms)

    def is_under(self, limit: float) -> bool:
        """Says whether B's compute time is sure to be within the limit."""
        room = limit - max(self.launches_change, 0)
        if self._launch_cost_change > max(self._excused_change, room):
            return False  # B's launches may be dearer than A's, as with a plugin that is slow on the host
        compute = self.compute.interval
        are_both_parts_under = self.work.interval.high <= limit and self.launches_change <= limit
        return compute.high <= limit or (are_both_parts_under and compute.low <= limit)

    def is_over(self, limit: float) -> bool:
        """Says whether B's compute time is sure to be beyond the limit."""
        excused = self._excused_change
        if self.enqueue_change > limit:  # the timed enqueue points the same way as the count
            excused = _MOST_EXCUSED
        if self._launch_cost_change < -excused:
            return False  # B's launches may be cheaper than A's
        return self.compute.interval.low > limit

    @property
    def _launch_cost_change(self) -> float:
        """The change in the timed cost of one launch."""
        return (1 + self.enqueue_change) / (1 + self.launches_change) - 1

    @property
    def _excused_change(self) -> float:
        """How much of that the host's noise can account for."""
        return min(_SPREADS_EXCUSED * fmean([self.a.enqueue_spread, self.b.enqueue_spread]), _MOST_EXCUSED)


def may_wait_for_the_host(sides: Sequence[Side]) -> bool:
    """Says whether any enqueue is long enough for a held stream to be worth trying."""
    for side in sides:
        for run in side:
            if (run.median_ms("enqueue_ms") or 0) > _MAY_WAIT_ABOVE * (run.median_ms("compute_ms") or 0):
                return True
    return False


def launch_bound_of(a: Side, b: Side) -> LaunchBound | None:
    """Returns None unless the sides are pairs of processes that were all held, and one waits for the host."""
    if not len(a) == len(b) > 1:
        return None
    a_parts = _side_parts(a)
    b_parts = _side_parts(b)
    if a_parts is None or b_parts is None or not (a_parts.waits_for_the_host or b_parts.waits_for_the_host):
        return None
    return LaunchBound(a_parts, b_parts)


def _side_parts(side: Side) -> SideParts | None:
    launches = _launches_of(side[0])
    processes = [parts for run in side if (parts := _parts_of(run))]
    if not launches or len(processes) < len(side):
        return None
    return SideParts(launches, processes)


def _launches_of(run: Run) -> int:
    """Returns the nodes of its graph where those were counted, or else its traced launches, or else 0."""
    counted = run.samples["launches"][np.isfinite(run.samples["launches"])]
    if len(counted):
        return max(int(counted[0]), 0)
    return len(run.trace.launches) if run.trace else 0


def _parts_of(run: Run) -> Parts | None:
    held_ms = run.samples["compute_ms"][is_held(run.samples)]
    enqueues_ms = run.samples["enqueue_ms"][run.warm]
    if len(held_ms) < _FEWEST_HELD or not len(enqueues_ms):
        return None
    parts = Parts(
        compute_ms=run.median_ms("compute_ms") or 0,
        work_ms=float(np.median(held_ms)),
        enqueue_ms=run.median_ms("enqueue_ms") or 0,
        quick_enqueue_ms=float(np.quantile(enqueues_ms, _QUICK_QUANTILE)),
    )
    return parts if all(0 < ms < np.inf for ms in parts) else None


def _change_of(a_ms: list[float], b_ms: list[float]) -> Change:
    return Change(geometric_mean(b_ms) / geometric_mean(a_ms) - 1, change_interval_by_ratios(a_ms, b_ms))
