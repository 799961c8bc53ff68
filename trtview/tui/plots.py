"""Latency as columns of block characters. Shrinking data to the screen keeps every peak."""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

import numpy as np

from trtview.model.run import Run
from trtview.model.samples import Pass, State, headline_metric, is_throttled
from trtview.model.stats import Array
from trtview.report.lines import LEVELS, Line
from trtview.wording.quantities import number_text

AXIS_WIDTH = 8
# In rising order of precedence.
_MARK_STYLES = {"T": "warn", "!": "bad", "S": "good", "I": "warn", "F": "bad"}


class Track(NamedTuple):
    """The clean iterations that a timeline shows, without those that follow trtview's own work."""

    rows: Array  # positions in the run's samples
    ms: Array
    metric: str


def make_track(run: Run, latest: int | None = None) -> Track:
    first = 0 if latest is None else max(0, len(run.samples) - latest)
    samples, metric = run.samples[first:], headline_metric(run.samples)
    rows = np.flatnonzero(
        (samples["pass"] == Pass.CLEAN) & (samples["state"] != State.SETTLING) & np.isfinite(samples[metric])
    )
    return Track(rows + first, np.maximum(samples[metric][rows], 1e-6).astype(np.float64), metric)


def column_starts(count: int, width: int) -> Array:
    """The first sample in each column. With few samples, neighbouring columns show the same one."""
    return np.arange(width) * count // width


def column_of(positions: Array, starts: Array) -> Array:
    first, last = np.searchsorted(starts, positions, "left"), np.searchsorted(starts, positions, "right")
    return np.where(last > first, (first + last - 1) // 2, first - 1)


def bars(peaks: Array, usual: Array, height: int) -> list[Line]:
    """Heights run from 0 to 1. What rises above a column's usual height is drawn dim."""
    eighths = np.where(np.isnan(peaks), 0, np.clip(np.ceil(np.nan_to_num(peaks) * height * 8), 1, height * 8)).astype(
        int
    )
    usual_rows = np.nan_to_num(usual) * height
    lines = []
    for row in range(height - 1, -1, -1):
        glyphs = [LEVELS[level] for level in np.clip(eighths - row * 8, 0, 8).tolist()]
        is_usual = ((usual_rows > row) | (row == 0)).tolist()
        runs = groupby(zip(glyphs, is_usual), key=lambda cell: cell[1])
        lines.append([("".join(glyph for glyph, _ in cells), "accent" if solid else "dim") for solid, cells in runs])
    return lines


def with_axis(lines: list[Line], labels: dict[int, str]) -> list[Line]:
    return [[(f"{labels.get(row, '')[-6:]:>{AXIS_WIDTH - 2}} │", "dim"), *line] for row, line in enumerate(lines)]


def latency_plot(ms: Array, width: int, height: int, is_log: bool) -> list[Line]:
    starts = column_starts(len(ms), width)
    peaks = np.maximum.reduceat(ms, starts)
    means = np.add.reduceat(ms, starts) / np.maximum(np.diff(starts, append=len(ms)), 1)
    high = float(peaks.max())
    low = min(float(means.min()) / 1.15, high / 2) if is_log else 0.0

    def scaled(values: Array) -> Array:
        return np.log(values / low) / np.log(high / low) if is_log else values / high

    def at(fraction: float) -> str:
        return number_text(low * (high / low) ** fraction if is_log else high * fraction)

    labels = {row: at(1 - row / height) for row in range(0, height - 2, 4)} | {height - 1: at(0)} | {0: at(1)}
    return with_axis(bars(scaled(peaks), scaled(means), height), labels)


def event_marks(run: Run, rows: Array) -> dict[str, Array]:
    """Positions within `rows` of the runs that are slow for a known reason."""
    states = run.samples["state"][rows]
    woken = np.flatnonzero(states == State.AFTER_IDLE)
    is_first = (states == State.FIRST) | ((rows == 0) & (not run.measured_by_trtview) & (run.samples["at_s"][0] < 0.05))
    return {
        "S": np.flatnonzero(states == State.AFTER_SHAPE_CHANGE),
        "I": woken[run.samples["since_gap"][rows[woken]] == 0],
        "F": np.flatnonzero(is_first),
    }


def readings_at(run: Run, rows: Array) -> Array:
    """For each sample, the first telemetry reading taken after it."""
    later = np.searchsorted(run.telemetry["at_s"], run.samples["at_s"][rows])
    return np.asarray(run.telemetry[np.minimum(later, len(run.telemetry) - 1)])


def marks_line(run: Run, rows: Array, width: int, spike_rows: Array | None = None) -> Line:
    starts = column_starts(len(rows), width)
    columns = {glyph: column_of(positions, starts) for glyph, positions in event_marks(run, rows).items()}
    if len(run.telemetry):
        columns["T"] = np.flatnonzero(is_throttled(readings_at(run, rows[starts])))
    if spike_rows is not None:
        columns["!"] = column_of(
            np.searchsorted(rows, spike_rows[(spike_rows >= rows[0]) & (spike_rows <= rows[-1])]), starts
        )
    cells = [" "] * width
    for glyph in _MARK_STYLES:
        for column in columns.get(glyph, ()):
            cells[column] = glyph
    return [("".join(same), _MARK_STYLES.get(glyph, "")) for glyph, same in groupby(cells)]


def clock_track(run: Run, rows: Array, width: int) -> list[Line]:
    clocks = run.telemetry["sm_mhz"]
    if not (clocks > 0).any():
        return []
    highest = float(np.nanmax(clocks))
    mhz = readings_at(run, rows[column_starts(len(rows), width)])["sm_mhz"] / highest
    lines = [[("".join(text for text, _ in line), "good")] for line in bars(mhz * 0.75, mhz, 1)]
    return with_axis(lines, {0: "clock"})


def histogram_plot(ms: Array, width: int, height: int, is_log: bool) -> tuple[list[Line], str, str]:
    """Also gives the labels of its two ends. Counts are logarithmic, so that a lone outlier shows."""
    values = np.log(ms) if is_log else ms
    counts, edges = np.histogram(values, width, (float(values.min()), float(values.max()) + 1e-6))
    heights = np.where(counts > 0, np.log1p(counts) / np.log1p(counts.max()), np.nan)
    low, high = np.exp(edges[[0, -1]]) if is_log else edges[[0, -1]]
    lines = with_axis(bars(heights, np.ones(width), height), {height - 1: "1", 0: str(counts.max())})
    return lines, f"{number_text(low)} ms", f"{number_text(high)} ms"


def sparkline(values: Array) -> str:
    """Scaled to at least a fifth either side of the mean, so that a steady layer looks steady."""
    mean = float(values.mean())
    if not mean > 0:
        return ""
    reach = max(0.2 * mean, float(np.abs(values - mean).max()))
    return "".join(
        LEVELS[level] for level in np.clip(np.round(3.4 + 2.6 * (values - mean) / reach), 1, 7).astype(int).tolist()
    )
