"""Finds latency spikes among the warm runs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.analysis.timing.input_sizes import as_if_one_size
from trtview.analysis.timing.modes import SIGMAS_PER_MEDIAN_DEVIATION, Modes, find_modes, robust_sigma
from trtview.analysis.timing.periods import find_period_s
from trtview.analysis.timing.phases import ROWS_FOR_A_MEDIAN
from trtview.analysis.timing.spike_causes import UNEXPLAINED
from trtview.analysis.timing.spike_explainer import Spike, SpikeExplainer
from trtview.model.run import Run
from trtview.model.samples import headline_metric, is_clean_and_warm
from trtview.model.stats import Array, evenly_picked

MAX_LISTED = 1000
_MIN_SAMPLES = 20
_BASELINE_ROWS = 512
_SIGMAS = 6.0
_MIN_RATIO = 1.5
_MIN_EXTRA_MS = 0.02
_ROWS_FOR_A_SIGMA = 50_000
_SIGMAS_AT_P80 = 0.84  # in a normal distribution
_FARTHEST_IN_A_BURST = 2  # from one slow run to the next


class Spikes(NamedTuple):
    """A run's spikes, and the patterns in its slow inferences."""

    listed: list[Spike]  # the largest MAX_LISTED, in order of time
    total: int
    period_s: float | None
    modes: Modes | None = None

    @property
    def worst(self) -> Spike | None:
        return max(self.listed, key=lambda spike: spike.ms, default=None)

    @property
    def are_mostly_explained(self) -> bool:
        return 2 * sum(spike.why != UNEXPLAINED for spike in self.listed) > len(self.listed)


class Slow(NamedTuple):
    """Where the spikes are among some times."""

    peaks: Array
    modes: Modes | None


def find_spikes(run: Run) -> Spikes:
    metric = headline_metric(run.samples)
    all_ms = run.samples[metric]
    rows = np.flatnonzero(is_clean_and_warm(run.samples) & (all_ms > 0))
    times_ms = as_if_one_size(all_ms[rows].astype(np.float64), run.samples["size"][rows])
    positions, modes = slow_positions(times_ms)
    peaks = rows[positions]
    if not len(peaks):
        return Spikes(listed=[], total=0, period_s=None, modes=modes)
    slowest_first = peaks[np.argsort(-all_ms[peaks], kind="stable")]
    explainer = SpikeExplainer(run, rows, metric)
    listed = [explainer.describe(int(row)) for row in np.sort(slowest_first[:MAX_LISTED])]
    iteration_s = float(np.median(times_ms[:ROWS_FOR_A_MEDIAN])) / 1000
    return Spikes(listed, len(peaks), find_period_s(run.samples["at_s"][peaks], iteration_s), modes)


def slow_positions(times_ms: Array) -> Slow:
    if len(times_ms) < _MIN_SAMPLES:
        return Slow(np.zeros(0, np.int64), None)
    modes = find_modes(times_ms)
    is_slow = _is_above_modes(times_ms, modes) if modes else _is_above_baseline(times_ms)
    return Slow(_slowest_of_each_burst(np.flatnonzero(is_slow), times_ms), modes)


def _is_above_baseline(times_ms: Array) -> Array:
    """Says of each time whether it stands out from a moving baseline.

    It works on logarithms, where latency's long right tail is nearly symmetric.
    """
    logs = np.log(times_ms)
    blocks = max(1, len(logs) // _BASELINE_ROWS)
    block_rows = len(logs) // blocks
    block_of_row = np.minimum(np.arange(len(logs)) // block_rows, blocks - 1)
    medians = np.median(logs[: blocks * block_rows].reshape(blocks, block_rows), axis=1)
    # Beside a lasting change of speed the higher neighbour is the baseline, or the change would be a train of spikes.
    baselines = _highest_with_neighbours(medians)
    sigma = _sigma_of(logs - medians[block_of_row])
    is_far_above = logs > baselines[block_of_row] + max(_SIGMAS * sigma, np.log(_MIN_RATIO))
    is_material = times_ms > np.exp(baselines)[block_of_row] + _MIN_EXTRA_MS
    return np.asarray(is_far_above & is_material)


def _highest_with_neighbours(values: Array) -> Array:
    padded = np.pad(values, 1, mode="edge")
    return np.asarray(np.max([padded[:-2], values, padded[2:]], axis=0))


def _sigma_of(deviations: Array) -> float:
    """Estimates the spread from both sides and from the slow side alone, and returns the wider."""
    picked = evenly_picked(deviations, _ROWS_FOR_A_SIGMA)
    of_both_sides = SIGMAS_PER_MEDIAN_DEVIATION * float(np.median(np.abs(picked)))
    of_the_slow_side = float(np.quantile(picked, 0.8)) / _SIGMAS_AT_P80
    return max(of_both_sides, of_the_slow_side)


def _is_above_modes(times_ms: Array, modes: Modes) -> Array:
    """Says of each time whether it stands out from the slower of two modes."""
    sigma = robust_sigma(np.log(times_ms[times_ms > modes.boundary_ms]))
    least_ratio = max(np.exp(_SIGMAS * sigma), _MIN_RATIO)
    return np.asarray(times_ms > max(modes.slow_ms * least_ratio, modes.slow_ms + _MIN_EXTRA_MS))


def _slowest_of_each_burst(slow: Array, times_ms: Array) -> Array:
    """Takes the positions of slow runs. Neighbouring ones are one spike, which stands at its slowest."""
    if not len(slow):
        return slow
    starts_a_burst = np.diff(slow, prepend=slow[0]) > _FARTHEST_IN_A_BURST
    bursts = np.cumsum(starts_a_burst)
    order = np.lexsort((-times_ms[slow], bursts))  # by burst, and within one the slowest first
    leads_its_burst = np.diff(bursts[order], prepend=-1) > 0
    return np.asarray(slow[order][leads_its_burst])
