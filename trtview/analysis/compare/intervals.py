"""The noise of one run's figure, for sides that did not take turns.

Its interval holds the truth at least 95% of the time, though neighbouring iterations are not independent.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from trtview.model.intervals import Estimate, t_975
from trtview.model.stats import Array

BLOCKS = 16
# The standard deviation of one engine's time between processes, as a share, where nothing has measured it.
USUAL_NOISE = 0.01
LAUNCH_BOUND_NOISE = 0.04
_FEWEST_PER_BLOCK = 3
_FEWEST_FOR_A_RANGE = 6  # so many values span their median 97% of the time
_VALUES_PER_OUTLIER = 4  # each so many beyond those allow one outlier at either end
_MOST_CORRELATION = 0.95


def estimate_in_run(ms: float, values: Array, statistic: Callable[[Array], float], *, is_median: bool) -> Estimate:
    """Returns `ms`, which is that statistic of the whole run, with the span of the same statistic over its blocks.

    A span follows a median that hops between two modes or clock states, where a standard error does not.
    """
    if len(values) < 2:
        return Estimate(ms)
    if len(values) >= BLOCKS * _FEWEST_PER_BLOCK:
        units = np.array([statistic(block) for block in np.array_split(values, BLOCKS)])
        outliers = 1
    else:
        units = values.astype(np.float64)
        outliers = max((len(values) - _FEWEST_FOR_A_RANGE) // _VALUES_PER_OUTLIER, 0)
    if is_median:  # the odd outlier does not move it, so its interval need not reach that
        ordered = np.sort(units)
        units = np.clip(units, ordered[outliers], ordered[-1 - outliers])
    least_ms = _drift_margin(units)
    return Estimate(
        ms,
        below_ms=max(ms - float(units.min()), least_ms),
        above_ms=max(float(units.max()) - ms, least_ms),
        units=len(units),
    )


def _drift_margin(units: Array) -> float:
    """Returns the margin of their mean, where units that follow each other count as fewer.

    A run that only drifts has not shown how far it can go.
    """
    variance = float(units.var(ddof=1))
    if not variance:
        return 0.0
    correlation = 1 - float(np.mean(np.diff(units) ** 2)) / (2 * variance)
    correlation = min(max(correlation, 0.0), _MOST_CORRELATION)
    independent = max(len(units) * (1 - correlation) / (1 + correlation), 1.0)
    degrees = min(max(independent, 2), len(units) - 1)
    return t_975(degrees) * math.sqrt(variance / independent)
