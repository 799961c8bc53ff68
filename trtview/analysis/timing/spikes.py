"""Finds latency spikes among the warm runs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.analysis.timing.modes import Modes, find_modes, robust_sigma
from trtview.analysis.timing.periods import find_period_s
from trtview.analysis.timing.phases import PHASE_COLUMNS, Phases, median_phases, phase_that_grew
from trtview.model.run import Run
from trtview.model.samples import headline_metric, throttle_names
from trtview.model.stats import Array, median
from trtview.wording.quantities import gap_text

UNEXPLAINED = "unexplained"
MAX_LISTED = 1000
_MIN_SAMPLES = 20
_BASELINE_ROWS = 512
_SIGMAS = 6.0
_MIN_RATIO = 1.5
_MIN_EXTRA_MS = 0.02
_TELEMETRY_WITHIN_S = 1.0


class Spike(NamedTuple):
    row: int  # in the run's samples
    iteration: int
    at_s: float
    ms: float
    phase: str | None  # a column of the samples
    cause: str


class Spikes(NamedTuple):
    listed: list[Spike]  # the largest MAX_LISTED, in order of time
    total: int
    period_s: float | None
    modes: Modes | None = None


def find_spikes(run: Run) -> Spikes:
    metric = headline_metric(run.samples)
    rows = np.flatnonzero(run.warm & (run.samples[metric] > 0))
    if len(rows) < _MIN_SAMPLES:
        return Spikes([], 0, None)
    values = run.samples[metric][rows].astype(np.float64)
    modes = find_modes(values)
    peaks = rows[_peak_positions(values) if modes is None else _peaks_above(modes, values)]
    largest = np.sort(peaks[np.argsort(-run.samples[metric][peaks], kind="stable")[:MAX_LISTED]])
    warm = median_phases(run.samples[rows[:: max(1, len(rows) // 20_000)]]) if len(peaks) else {}
    listed = [_describe(run, int(row), metric, warm) for row in largest]
    period_s = find_period_s(run.samples["at_s"][peaks], float(np.median(values[:20_000])) / 1000)
    return Spikes(listed, len(peaks), period_s, modes)


def _peak_positions(values: Array) -> Array:
    """Works on logarithms, where latency's long right tail is nearly symmetric, and against a moving baseline."""
    logs = np.log(values)
    blocks = max(1, len(logs) // _BASELINE_ROWS)
    size = len(logs) // blocks
    medians = np.median(logs[: blocks * size].reshape(blocks, size), axis=1)
    # Beside a lasting step the higher neighbour is the baseline, so that the step is not a train of spikes.
    padded = np.concatenate([medians[:1], medians, medians[-1:]])
    ceilings = np.maximum(np.maximum(padded[:-2], padded[2:]), medians)
    block_of = np.minimum(np.arange(len(logs)) // size, blocks - 1)
    spread = (logs - medians[block_of])[:: max(1, len(logs) // 50_000)]
    sigma = max(1.4826 * float(np.median(np.abs(spread))), float(np.quantile(spread, 0.8)) / 0.84)
    is_high = logs > ceilings[block_of] + max(_SIGMAS * sigma, np.log(_MIN_RATIO))
    return _slowest_of_each_burst(
        np.flatnonzero(is_high & (values > np.exp(ceilings)[block_of] + _MIN_EXTRA_MS)), values
    )


def _peaks_above(modes: Modes, values: Array) -> Array:
    """With two modes, a spike is what stands out from the slower."""
    sigma = robust_sigma(np.log(values[values > modes.boundary_ms]))
    limit_ms = max(modes.slow_ms * max(np.exp(_SIGMAS * sigma), _MIN_RATIO), modes.slow_ms + _MIN_EXTRA_MS)
    return _slowest_of_each_burst(np.flatnonzero(values > limit_ms), values)


def _slowest_of_each_burst(high: Array, values: Array) -> Array:
    if not len(high):
        return high
    # Neighbouring slow runs are one spike, which stands at its slowest.
    burst = np.cumsum(np.diff(high, prepend=high[0]) > 2)
    order = np.lexsort((-values[high], burst))
    return np.asarray(high[order][np.diff(burst[order], prepend=-1) > 0])


def row_phases(row: np.void) -> Phases:
    return {column: float(row[column]) for column in PHASE_COLUMNS if row[column] == row[column]}


def _describe(run: Run, position: int, metric: str, warm: Phases) -> Spike:
    row = run.samples[position]
    phase = phase_that_grew(row_phases(row), warm, int(row["method"]))
    return Spike(
        position, int(row["iteration"]), float(row["at_s"]), float(row[metric]), phase, _cause(run, position, phase)
    )


def _cause(run: Run, position: int, phase: str | None) -> str:
    row = run.samples[position]
    if not run.measured_by_trtview:
        if position == 0:
            return "first run" if row["at_s"] < 0.05 else UNEXPLAINED
        before = run.samples[position - 1]
        gap_s = float(row["at_s"] - before["at_s"] - before["latency_ms"] / 1000)
        usual_s = (median(np.diff(run.samples["at_s"][max(0, position - 20) : position + 20])) or 0.0) * 10
        return f"after {gap_text(gap_s)} idle" if gap_s > max(usual_s, 0.005) else UNEXPLAINED
    telemetry = run.telemetry
    if not len(telemetry) or phase not in ("compute_ms", "h2d_ms", "d2h_ms"):
        return UNEXPLAINED
    reading = telemetry[min(int(np.searchsorted(telemetry["at_s"], row["at_s"])), len(telemetry) - 1)]
    if abs(reading["at_s"] - row["at_s"]) > _TELEMETRY_WITHIN_S:
        return UNEXPLAINED
    usual_mhz = median(telemetry["sm_mhz"][:: max(1, len(telemetry) // 200)])
    if usual_mhz and reading["sm_mhz"] < 0.9 * usual_mhz:
        reasons = ", ".join(throttle_names(reading["throttle_bits"]))
        return (
            f"{f'throttled ({reasons})' if reasons else 'clock fell'}: {reading['sm_mhz']:.0f} of {usual_mhz:.0f} MHz"
        )
    if reading["other_processes"] > 0:
        return f"GPU shared with {reading['other_processes']:.0f} other process(es)"
    return UNEXPLAINED
