"""Splits a series of times into stretches of one level, and learns the noise between its runs as it does so.

It picks the most probable split, where a change is unlikely beforehand. The noise starts from what is usual for
such runs. That decides for a series of three, and hardly counts in a series of twenty.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trtview.model.stats import Array

_USUAL_STEP = 0.1  # how far levels lie apart beforehand, as a share
_EXPECTED_CHANGES = 0.7  # in a series, beforehand. It sets the rate of false alarms
_NOISE_DOUBT = 0.9  # the standard deviation of the noise's logarithm, beforehand
_NOISE_FACTORS = np.geomspace(0.25, 32, 22)  # of the usual noise, which are tried
_PLACE_ODDS = 20  # a change may be at any place that is no more than so many times less likely than the best


class Levels(NamedTuple):
    """A series as stretches, between which its level changes."""

    stretches: list[range]
    noise: float  # the standard deviation of a run's logarithm about its level


def find_levels(logs: Array, own_errors: Array, usual_noise: float) -> Levels:
    """Splits the times' logarithms. `own_errors` are their standard errors within each run."""
    noises = usual_noise * _NOISE_FACTORS
    variances = noises[:, None] ** 2 + own_errors**2
    costs, starts = _best_splits(logs - logs.mean(), variances)
    costs += 0.5 * (np.log(_NOISE_FACTORS) / _NOISE_DOUBT) ** 2
    best = int(costs.argmin())
    stretches = []
    end = len(logs)
    while end:
        start = int(starts[best, end])
        stretches.append(range(start, end))
        end = start
    return Levels(stretches[::-1], float(noises[best]))


def _best_splits(values: Array, variances: Array) -> tuple[Array, Array]:
    """Finds the split of the least cost, which is minus the logarithm of its probability, for each row of variances.

    Returns those costs, and for each place the start of the last stretch before it.
    """
    rows, count = variances.shape
    weights, sums, squares = (_running_sums(values**power / variances) for power in (0, 1, 2))
    change_cost = math.log(count / _EXPECTED_CHANGES)
    least_costs = np.zeros((rows, count + 1))  # of the series up to each place
    starts = np.zeros((rows, count + 1), int)
    for end in range(1, count + 1):
        weight, total, square = (running[:, [end]] - running[:, :end] for running in (weights, sums, squares))
        misfit = square - total**2 / weight
        costs = least_costs[:, :end] + 0.5 * misfit + 0.5 * np.log1p(_USUAL_STEP**2 * weight) + change_cost
        starts[:, end] = costs.argmin(axis=1)
        least_costs[:, end] = costs.min(axis=1)
    return least_costs[:, count] + 0.5 * np.log(variances).sum(axis=1), starts


def _running_sums(rows: Array) -> Array:
    return np.cumsum(np.pad(rows, ((0, 0), (1, 0))), axis=1)


def place_of_change(logs: Array, variances: Array, before: range, after: range) -> tuple[int, int]:
    """Returns the last run that is surely before a change, and the first that is surely after it.

    They are neighbours unless the noise hides the place, or a slope fits the two stretches nearly as well as a step.
    """
    both = slice(before.start, after.stop)
    values = logs[both]
    weights = 1 / variances[both]
    misfits = {}  # by the first run after the step
    for size in range(1, len(values)):
        misfits[before.start + size] = _misfit(values[:size], weights[:size]) + _misfit(values[size:], weights[size:])
    most_misfit = misfits[after.start] + 2 * math.log(_PLACE_ODDS)
    if len(values) > 2 and _misfit_of_slope(values, weights) <= most_misfit:
        return before.start, after.stop - 1
    places = [place for place, misfit in misfits.items() if misfit <= most_misfit]
    return min(places) - 1, max(places)


def level_of(logs: Array, variances: Array, runs: Sequence[int]) -> float:
    return float(np.average(logs[runs], weights=1 / variances[runs]))


def _misfit(values: Array, weights: Array) -> float:
    return float(np.sum(weights * (values - np.average(values, weights=weights)) ** 2))


def _misfit_of_slope(values: Array, weights: Array) -> float:
    places = np.arange(len(values))
    line = np.polyfit(places, values, 1, w=np.sqrt(weights))
    return float(np.sum(weights * (values - np.polyval(line, places)) ** 2))
