"""What the points of a capacity search come to: the best, what limits it, and how far to trust it."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable, Sequence

from trtview.model.capacity import LoadPoint, LoadTest

_SATURATED_SHARE = 0.7
_MOST_LAG_SHARE = 0.2  # of the p99
_NEAR_THE_PEAK = 0.9


class Limit(enum.Enum):
    """What keeps a setup from serving more. The values are those of the JSON."""

    KERNELS = "kernels"
    COPIES = "copies"
    HOST = "host"
    MEMORY = "memory"


def has_host_lagged(point: LoadPoint) -> bool:
    """Says whether batches left so late that it shows in the p99."""
    return (point.host_lag_ms or 0) > _MOST_LAG_SHARE * point.tail_ms


class Capacity:
    """The points of a search that stand out. Each is None where no point is such a one."""

    def __init__(self, test: LoadTest, points: Sequence[LoadPoint], is_pinned: bool = True) -> None:
        self.test = test
        self.points = points
        self._is_pinned = is_pinned
        measured = [point for point in points if not point.problem]
        self.saturated = {point.setup: point for point in measured if not point.offered_per_s}
        self.peak = _fastest(self.saturated.values())
        standing = _not_overruled([point for point in measured if point.offered_per_s])
        self.standing = standing  # the offered loads that no long run speaks against
        self.best = _best(standing, test.budget_ms) if test.budget_ms else None
        self.knee = _knee(standing)
        self.nearest = min(standing, key=lambda point: (point.is_overloaded, point.tail_ms), default=None)
        self.answer = self.best if test.budget_ms else self.knee

    def limit_of(self, point: LoadPoint) -> Limit | None:
        """Says what is busy all the time when that setup runs flat out."""
        flat_out = self.saturated.get(point.setup)
        if not flat_out:
            return None
        copying_share = (flat_out.copy_ms or 0) / 1000 * flat_out.rate / flat_out.batch
        if copying_share > _SATURATED_SHARE:
            return Limit.COPIES
        if (flat_out.host_share or 0) > _SATURATED_SHARE:
            return Limit.HOST if self._is_pinned else Limit.COPIES  # a pageable copy holds the host
        is_cramped = any(other.is_out_of_memory and other.batch >= point.batch for other in self.points)
        if is_cramped and self.peak and flat_out.rate > _NEAR_THE_PEAK * self.peak.rate:
            return Limit.MEMORY
        return Limit.KERNELS

    @property
    def gpus_needed(self) -> int | None:
        if not self.test.needed_per_s or not self.answer:
            return None
        return math.ceil(self.test.needed_per_s / self.answer.rate)


def _fastest(points: Iterable[LoadPoint]) -> LoadPoint | None:
    return max(points, key=lambda point: point.rate, default=None)


def _best(points: list[LoadPoint], budget_ms: float) -> LoadPoint | None:
    """Picks the fastest that meets the budget. A confirmed point with room to spare comes before a faster one."""
    meeting = [point for point in points if point.meets(budget_ms)]
    confirmed = [point for point in meeting if point.is_confirmation]
    with_room = [point for point in confirmed if point.has_room(budget_ms)]
    return _fastest(with_room or confirmed or meeting)


def _knee(points: list[LoadPoint]) -> LoadPoint | None:
    """Picks by Kleinrock's power, which is highest where more load starts to cost more than it gives."""
    steady = [point for point in points if not point.is_overloaded]
    return max(steady, key=lambda point: point.rate / point.tail_ms, default=None)


def _not_overruled(points: list[LoadPoint]) -> list[LoadPoint]:
    """Leaves out each short run that a long one speaks against, as a short one can be lucky."""
    long_runs = [point for point in points if point.is_confirmation]
    standing = []
    for point in points:
        if point.is_confirmation or not any(_did_worse_at_no_more_load(longer, point) for longer in long_runs):
            standing.append(point)
    return standing


def _did_worse_at_no_more_load(point: LoadPoint, other: LoadPoint) -> bool:
    is_as_easy = point.setup == other.setup and (point.offered_per_s or 0) <= (other.offered_per_s or 0)
    return is_as_easy and point.tail_ms > other.tail_ms
