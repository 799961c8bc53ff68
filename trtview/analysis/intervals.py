"""95% intervals for a difference, over units that are close to independent: blocks of iterations, or processes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

from trtview.model.run import Trial
from trtview.model.stats import median

MIN_EFFECT = 0.02
_T_975 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class TrialResult(NamedTuple):
    trial: Trial
    before_ms: float | None
    after_ms: float | None
    interval_ms: tuple[float, float] | None
    verdict: str


def _t_975(degrees: float) -> float:
    whole = max(int(degrees), 1)
    return _T_975[whole - 1] if whole <= len(_T_975) else 1.96 + 2.7 / whole


def paired_margin(a: Sequence[float], b: Sequence[float]) -> float:
    differences = [theirs - ours for ours, theirs in zip(a, b)]
    return _t_975(len(differences) - 1) * math.sqrt(variance(differences) / len(differences))


def welch_margin(a: Sequence[float], b: Sequence[float]) -> float:
    ours, theirs = variance(a) / len(a), variance(b) / len(b)
    spread = ours**2 / (len(a) - 1) + theirs**2 / (len(b) - 1)
    return _t_975((ours + theirs) ** 2 / spread) * math.sqrt(ours + theirs) if spread else 0.0


def verdict_of(base_ms: float, delta_ms: float, margin_ms: float | None, min_effect: float = MIN_EFFECT) -> str:
    """A change must be both beyond the noise and large enough to matter."""
    if abs(delta_ms) <= (margin_ms or 0) or abs(delta_ms) < min_effect * base_ms:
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
