"""Where a series of times changed: its steps, its gradual changes, and the single runs that stand out."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trtview.analysis.compare.levels import Levels, find_levels, level_of, place_of_change
from trtview.model.stats import Array

_BACK_WITHIN_NOISES = 4


class Shift(NamedTuple):
    """A change of level, which came after the run `last_before` and no later than the run `first_after`."""

    last_before: int
    first_after: int
    before_ms: float
    after_ms: float

    @property
    def change(self) -> float:
        return self.after_ms / self.before_ms - 1

    @property
    def is_sharp(self) -> bool:
        return self.first_after == self.last_before + 1


class Outlier(NamedTuple):
    """One run that is far from its level, to which the next run returns."""

    run: int
    change: float


class Shifts(NamedTuple):
    """All that was found in a series."""

    shifts: list[Shift]
    outliers: list[Outlier]
    noise: float  # a run's standard deviation about its level, as a share


def find_shifts(times_ms: Array, own_errors: Array, usual_noise: float, min_effect: float) -> Shifts:
    """Finds the changes of at least `min_effect`. Errors and noise are shares of the time."""
    logs = np.log(times_ms)
    kept = np.arange(len(logs))
    outliers: list[Outlier] = []
    while True:
        levels = find_levels(logs[kept], own_errors[kept], usual_noise)
        variances = levels.noise**2 + own_errors[kept] ** 2
        outlier = _farthest_outlier(logs[kept], variances, levels, min_effect)
        if outlier is None:
            break
        outliers.append(outlier._replace(run=int(kept[outlier.run])))
        kept = np.delete(kept, outlier.run)
    shifts = []
    for shift in _joined(_steps(logs[kept], variances, levels), min_effect):
        if abs(shift.change) >= min_effect:
            shifts.append(
                shift._replace(last_before=int(kept[shift.last_before]), first_after=int(kept[shift.first_after]))
            )
    notable = sorted(outlier for outlier in outliers if abs(outlier.change) >= min_effect)
    return Shifts(shifts, notable, math.sqrt(np.median(variances)))


def _farthest_outlier(logs: Array, variances: Array, levels: Levels, min_effect: float) -> Outlier | None:
    outliers = []
    for before, alone, after in zip(levels.stretches, levels.stretches[1:], levels.stretches[2:]):
        if len(alone) > 1:
            continue
        before_log = level_of(logs, variances, before)
        after_log = level_of(logs, variances, after)
        away = logs[alone.start] - before_log
        is_back = abs(after_log - before_log) < min(max(min_effect, _BACK_WITHIN_NOISES * levels.noise), abs(away) / 2)
        if is_back:
            outliers.append(Outlier(alone.start, math.expm1(away)))
    return max(outliers, key=lambda outlier: abs(outlier.change), default=None)


def _steps(logs: Array, variances: Array, levels: Levels) -> list[Shift]:
    steps = []
    for before, after in pairwise(levels.stretches):
        last_before, first_after = place_of_change(logs, variances, before, after)
        before_ms = math.exp(level_of(logs, variances, before))
        after_ms = math.exp(level_of(logs, variances, after))
        steps.append(Shift(last_before, first_after, before_ms, after_ms))
    return steps


def _joined(steps: list[Shift], min_effect: float) -> list[Shift]:
    """Joins steps in one direction that overlap, or that are each too small to count. They are one gradual change."""
    joined = steps[:1]
    for earlier, step in pairwise(steps):
        is_same_way = (earlier.change > 0) == (step.change > 0)
        do_overlap = step.last_before < earlier.first_after
        are_small = max(abs(earlier.change), abs(step.change)) < min_effect
        if is_same_way and (are_small or (do_overlap and not earlier.is_sharp and not step.is_sharp)):
            joined[-1] = joined[-1]._replace(first_after=step.first_after, after_ms=step.after_ms)
        else:
            joined.append(step)
    return joined
