"""Whether spikes come at a regular spacing."""

from __future__ import annotations

import math

import numpy as np

from trtview.model.stats import Array

_MIN_PERIODS = 3
_MOST_SPIKES = 2000
_CANDIDATES = 400
_TIGHT_SLACK = 0.02
_JITTER_SLACKS = (0.08, 0.25)
_LEAST_SURPRISE = 9.0  # as the negative logarithm of a chance


def find_period_s(times_s: Array, iteration_s: float) -> float | None:
    """The shortest spacing at which spike follows spike far more often than chance would have it."""
    times_s = np.sort(times_s[np.isfinite(times_s)])[-_MOST_SPIKES:]
    if len(times_s) <= _MIN_PERIODS or times_s[-1] <= times_s[0]:
        return None
    span_s = float(times_s[-1] - times_s[0])
    spacings = np.concatenate([times_s[step:] - times_s[:-step] for step in (1, 2, 3)])
    candidates = np.sort(spacings[(spacings > 4 * iteration_s) & (spacings <= span_s / _MIN_PERIODS * 1.02)])
    tight = (
        _tight_period_s(times_s, each, iteration_s) for each in candidates[:: max(1, len(candidates) // _CANDIDATES)]
    )
    tight_s, jittered_s = next(filter(None, tight), None), _jittered_period_s(times_s, iteration_s)
    # Jitter averages out over several periods, so a multiple can fit tightly where the period itself does not.
    return jittered_s if jittered_s and (not tight_s or jittered_s < 0.75 * tight_s) else tight_s


def _steps_near(times_s: Array, period_s: float, slack_s: float) -> Array:
    """For each spike that has another about a period later, how much later."""
    following = np.minimum(np.searchsorted(times_s, times_s + period_s - slack_s), len(times_s) - 1)
    steps_s = times_s[following] - times_s
    return np.asarray(steps_s[np.abs(steps_s - period_s) <= slack_s])


def _tight_period_s(times_s: Array, period_s: float, iteration_s: float) -> float | None:
    count, span_s = len(times_s), float(times_s[-1] - times_s[0])
    slack_s = _TIGHT_SLACK * period_s + 1.5 * iteration_s
    steps_s = _steps_near(times_s, period_s, slack_s)
    hits, by_chance = len(steps_s), count**2 * 2 * slack_s / span_s
    enough = _MIN_PERIODS if hits == count - 1 else 5 if hits >= 0.6 * (count - 1) else 10
    if hits < max(enough, 0.6 * span_s / period_s, min(3 * by_chance + 2, 0.9 * (count - 1))):
        return None
    return float(np.median(steps_s))


def _jittered_period_s(times_s: Array, iteration_s: float) -> float | None:
    """Most gaps between neighbours lie near their median. Among random spikes only a sixth come within a quarter."""
    gaps_s = np.diff(times_s)
    period_s = float(np.median(gaps_s))
    if period_s <= 8 * iteration_s:
        return None
    for slack in _JITTER_SLACKS:
        slack_s = slack * period_s + 0.5 * iteration_s
        near_s = gaps_s[np.abs(gaps_s - period_s) <= slack_s]
        share, by_chance = len(near_s) / len(gaps_s), math.sinh(math.log(2) * slack_s / period_s) * 1.5
        if share >= 0.5 and _divergence(share, by_chance) * (len(gaps_s) - 1) >= _LEAST_SURPRISE:
            return float(near_s.mean())
    return None


def _divergence(share: float, chance: float) -> float:
    rest = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0.0
    return share * math.log(share / chance) + rest
