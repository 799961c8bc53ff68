"""Finds two separate speeds among a run's iterations."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from trtview.model.stats import Array

_FEWEST_VALUES = 20
_MOST_VALUES = 20_000
_SMALLEST_SHARE = 0.15  # rarer slow runs are spikes
_SMALLEST_RATIO = 1.1
_SIGMAS_APART = 2.5


class Modes(NamedTuple):
    fast_ms: float
    slow_ms: float
    slow_share: float
    boundary_ms: float


def robust_sigma(values: Array) -> float:
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))


def find_modes(values_ms: Array) -> Modes | None:
    """Cuts the logarithms where that leaves the least variance, and keeps the cut if little lies near it."""
    if len(values_ms) < _FEWEST_VALUES:
        return None
    # Quantiles and not a stride, which could fall in step with regular slow runs.
    logs = np.log(np.sort(values_ms)[:: max(1, len(values_ms) // _MOST_VALUES)])
    count = len(logs)
    clipped = np.clip(logs, logs[count // 20], logs[-1 - count // 20])
    sizes = np.arange(1, count)
    between = np.cumsum(clipped - clipped.mean())[:-1] ** 2 / (sizes * (count - sizes))
    cut = int(np.argmax(between)) + 1
    if not _SMALLEST_SHARE <= cut / count <= 1 - _SMALLEST_SHARE:
        return None
    fast, slow = logs[:cut], logs[cut:]
    low, high = float(np.median(fast)), float(np.median(slow))
    if high - low < max(math.log(_SMALLEST_RATIO), _SIGMAS_APART * (robust_sigma(fast) + robust_sigma(slow))):
        return None
    return Modes(math.exp(low), math.exp(high), 1 - cut / count, math.exp((fast[-1] + slow[0]) / 2))
