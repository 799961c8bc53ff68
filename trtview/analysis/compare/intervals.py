"""Intervals that hold the truth at least 95% of the time, though neighbouring iterations are not independent."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import covariance, fmean, variance
from typing import NamedTuple

import numpy as np

from trtview.model.stats import Array, median
from trtview.model.trial import Trial

MIN_EFFECT = 0.02
BLOCKS = 16
_FEWEST_PER_BLOCK = 3
_FEWEST_FOR_A_RANGE = 6  # so many values span their median 97% of the time
_MOST_CORRELATION = 0.95
_T_975 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class TrialResult(NamedTuple):
    trial: Trial
    before_ms: float | None
    after_ms: float | None
    interval_ms: tuple[float, float] | None
    verdict: str

    @property
    def saved_ms(self) -> float | None:
        """None unless the cure measured faster."""
        is_faster = self.verdict == "faster"
        return self.before_ms - self.after_ms if is_faster and self.before_ms and self.after_ms else None

    @property
    def of_compute(self) -> TrialResult:
        """The same trial, judged on the GPU's compute time and not on the wall's."""
        trial = self.trial
        return judge_trial(replace(trial, before_ms=trial.before_compute_ms, after_ms=trial.after_compute_ms))


def _t_975(degrees: float) -> float:
    whole = max(int(degrees), 1)
    return _T_975[whole - 1] if whole <= len(_T_975) else 1.96 + 2.7 / whole


def paired_margin(a: Sequence[float], b: Sequence[float]) -> float:
    differences = [theirs - ours for ours, theirs in zip(a, b)]
    return _t_975(len(differences) - 1) * math.sqrt(variance(differences) / len(differences))


class Estimate(NamedTuple):
    """One side's figure, and how far below and above it the truth may lie."""

    ms: float
    below_ms: float = 0.0
    above_ms: float = 0.0
    units: int = 0  # 0 where the noise is unknown


def estimate_in_run(ms: float, values: Array, statistic: Callable[[Array], float], is_median: bool) -> Estimate:
    """`ms` is that statistic of the whole run. The interval spans what the same statistic reads in its blocks.

    A span follows a median that hops between two modes or clock states, where a standard error does not.
    """
    if len(values) < 2:
        return Estimate(ms)
    if len(values) >= BLOCKS * _FEWEST_PER_BLOCK:
        units, spare = np.array([statistic(block) for block in np.array_split(values, BLOCKS)]), 1
    else:
        units, spare = values.astype(np.float64), max((len(values) - _FEWEST_FOR_A_RANGE) // 4, 0)
    if is_median:  # the odd outlier does not move it, so its interval need not reach that
        ordered = np.sort(units)
        units = np.clip(units, ordered[spare], ordered[-1 - spare])
    least_ms = _drift_margin(units)
    return Estimate(ms, max(ms - float(units.min()), least_ms), max(float(units.max()) - ms, least_ms), len(units))


def _drift_margin(units: Array) -> float:
    """Blocks that follow each other count as fewer. A run that only drifts has not shown how far it can go."""
    spread = float(units.var(ddof=1))
    if not spread:
        return 0.0
    correlation = min(max(1 - float(np.mean(np.diff(units) ** 2)) / (2 * spread), 0.0), _MOST_CORRELATION)
    independent = max(len(units) * (1 - correlation) / (1 + correlation), 1.0)
    return _t_975(min(max(independent, 2), len(units) - 1)) * math.sqrt(spread / independent)


def difference_interval(a: Estimate, b: Estimate) -> tuple[float, float]:
    delta_ms = b.ms - a.ms
    return delta_ms - math.hypot(b.below_ms, a.above_ms), delta_ms + math.hypot(b.above_ms, a.below_ms)


def change_interval(a: Estimate, b: Estimate, covariance_ms2: float = 0.0) -> tuple[float, float]:
    """Of B over A, less 1, by Fieller's method. Dividing the difference's interval by A would ignore A's own noise."""
    inverse = _least_ratio(a, b, covariance_ms2)
    return _least_ratio(b, a, covariance_ms2) - 1, 1 / inverse - 1 if inverse else math.inf


def _least_ratio(top: Estimate, bottom: Estimate, covariance_ms2: float) -> float:
    top_spare, bottom_spare = (
        (top.ms - top.below_ms) * (top.ms + top.below_ms),
        (bottom.ms - bottom.above_ms) * (bottom.ms + bottom.above_ms),
    )
    if top_spare <= 0:
        return 0.0
    middle = top.ms * bottom.ms - covariance_ms2
    divisor = middle + math.sqrt(max(middle * middle - top_spare * bottom_spare, 0))
    return top_spare / divisor if divisor > 0 else math.inf


def paired_change_interval(a: Sequence[float], b: Sequence[float]) -> tuple[float, float]:
    scale = _t_975(len(a) - 1) ** 2 / len(a)
    ours, theirs = (Estimate(fmean(side), margin := math.sqrt(scale * variance(side)), margin) for side in (a, b))
    return change_interval(ours, theirs, scale * covariance(a, b))


def verdict_of(
    base_ms: float, delta_ms: float, interval_ms: tuple[float, float] | None, min_effect: float = MIN_EFFECT
) -> str:
    """A change must be both beyond the noise and large enough to matter."""
    low_ms, high_ms = interval_ms or (delta_ms, delta_ms)
    if low_ms <= 0 <= high_ms or abs(delta_ms) < min_effect * base_ms:
        return "same"
    return "slower" if delta_ms > 0 else "faster"


def judge_trial(trial: Trial) -> TrialResult:
    before_ms, after_ms = median(trial.before_ms), median(trial.after_ms)
    values = [*trial.before_ms, *trial.after_ms]
    if not before_ms or not after_ms or len(trial.before_ms) < 2 or not all(0 < value < 1e12 for value in values):
        return TrialResult(trial, before_ms, after_ms, None, "unknown")
    # On ratios, so that one slow block among large values does not drown a clear effect.
    before, after = ([math.log(value) for value in side] for side in (trial.before_ms, trial.after_ms))
    shift, margin = fmean(after) - fmean(before), min(paired_margin(before, after), 50.0)
    interval_ms = (before_ms * math.expm1(shift - margin), before_ms * math.expm1(shift + margin))
    verdict = verdict_of(before_ms, after_ms - before_ms, None) if abs(shift) > margin else "same"
    return TrialResult(trial, before_ms, after_ms, interval_ms, verdict)
