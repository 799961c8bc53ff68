"""Statistics by trtexec's rules, so that both tools print the same number for the same samples."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Stats(NamedTuple):
    """Milliseconds. A figure that the source does not give is None."""

    min: float | None = None
    median: float | None = None
    mean: float | None = None
    p90: float | None = None
    p95: float | None = None
    p99: float | None = None
    max: float | None = None


def percentile_rank(percent: float, count: int) -> int:
    """Index into sorted samples. trtexec works it out in float32, which moves it by one for round counts."""
    above = (np.float32(1) - np.float32(percent) / np.float32(100)) * np.float32(count)
    return max(count - 1 - int(above), 0)


def summarise(values: Array) -> Stats | None:
    known = values[np.isfinite(values)]
    count = len(known)
    if not count:
        return None
    known.sort()
    p90, p95, p99 = (float(known[percentile_rank(percent, count)]) for percent in (90, 95, 99))
    middle = (float(known[(count - 1) // 2]) + float(known[count // 2])) / 2
    return Stats(float(known[0]), middle, float(known.mean(dtype=np.float64)), p90, p95, p99, float(known[-1]))


def median(values: Any) -> float | None:
    """The median of the finite values, or None where there are none."""
    array = np.asarray(values, dtype=np.float64)
    known = np.sort(array[np.isfinite(array)])
    return float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2 if len(known) else None


def finite(value: Any) -> float | None:
    """A float, with NaN and infinity as None."""
    if value is None:
        return None
    number = float(value)
    return number if number - number == 0 else None


class Histogram:
    """Counts in logarithmic bins 0.2% wide: stands in for the samples that retention lets go."""

    _FLOOR_MS = 1e-4
    _STEP = float(np.log(1.002))
    BINS = 12_000

    def __init__(self) -> None:
        self.counts = np.zeros(self.BINS, np.int64)
        self.sum_ms = 0.0
        self.min_ms = float("inf")
        self.max_ms = float("-inf")

    def add(self, values: Array) -> None:
        known = values[np.isfinite(values)].astype(np.float64)
        if len(known):
            bins = np.log(np.maximum(known, self._FLOOR_MS) / self._FLOOR_MS) / self._STEP
            used, counts = np.unique(np.minimum(bins.astype(np.int64), self.BINS - 1), return_counts=True)
            self.merge(used, counts, float(known.sum()), float(known.min()), float(known.max()))

    def merge(self, bins: Array, counts: Array, sum_ms: float, min_ms: float, max_ms: float) -> None:
        self.counts[bins] += counts
        self.sum_ms += sum_ms
        self.min_ms = min(self.min_ms, min_ms)
        self.max_ms = max(self.max_ms, max_ms)

    def stats(self) -> Stats | None:
        cumulative = np.cumsum(self.counts)
        count = int(cumulative[-1])
        if not count:
            return None

        def at(rank: int) -> float:
            centre_ms = self._FLOOR_MS * float(np.exp((np.searchsorted(cumulative, rank + 1) + 0.5) * self._STEP))
            return min(max(centre_ms, self.min_ms), self.max_ms)

        p90, p95, p99 = (at(percentile_rank(percent, count)) for percent in (90, 95, 99))
        return Stats(self.min_ms, at(count // 2), self.sum_ms / count, p90, p95, p99, self.max_ms)
