"""The iterations that a timeline shows, and why each of the marked ones was slow."""

from __future__ import annotations

from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.phases import phase_name, phase_that_grew, total_of
from trtview.analysis.timing.spike_explainer import row_phases
from trtview.analysis.timing.wake_cause import cause_of_wake_up
from trtview.model.samples import Pass, State, headline_metric
from trtview.model.stats import Array
from trtview.wording.quantities import duration_text, gap_text

# The glyphs of the marks.
SPIKE = "!"
SHAPE_CHANGE = "S"
WAKE_UP = "I"
FIRST_RUN = "F"

_NOTABLY_SLOWER = 1.2
_SHORTEST_MS = 1e-6  # so that every time has a logarithm
_FIRST_RUN_WITHIN_S = 0.05  # of the start of another tool's times
_BETWEEN_RUNS_OF_A_PASS_S = 0.1  # at most, beyond the runs themselves
_SHORTEST_HOLE_RUNS = 2
_STATE_TEXTS: dict[int, str] = {
    State.FIRST: "first run",
    State.WARM_UP: "warm-up",
    State.AFTER_SHAPE_CHANGE: "after a shape change",
}


class Filling(Enum):
    """What ran in place of clean iterations, in full and in brief."""

    IDLE = ("engine idle", "idle")
    PROFILER_START = ("starting the profiler", "setup")
    LAYERS = ("timing layers", "layers")
    KERNELS = ("tracing kernels", "kernels")
    TRIAL = ("trying other settings", "trials")
    UNKNOWN = ("no samples", "no data")


_FILLING_OF_PASS = {Pass.LAYERS: Filling.LAYERS, Pass.KERNELS: Filling.KERNELS, Pass.TRIAL: Filling.TRIAL}


class Story(NamedTuple):
    """What happened in one iteration, and why."""

    what: str
    why: str = ""


class Hole(NamedTuple):
    """A stretch between two clean iterations, and what took most of it."""

    from_s: float
    to_s: float
    filling: Filling


class Timeline:
    """The clean iterations, without those that follow trtview's own work. A position counts among these."""

    def __init__(self, analysis: RunAnalysis) -> None:
        self.analysis = analysis
        self.run = analysis.run
        samples = self.run.samples
        self.metric = headline_metric(samples)
        is_clean = (samples["pass"] == Pass.CLEAN) & (samples["state"] != State.SETTLING)
        self.rows = np.flatnonzero(is_clean & np.isfinite(samples[self.metric]))
        self.states = samples["state"][self.rows]
        self.ms: Array = np.maximum(samples[self.metric][self.rows], _SHORTEST_MS)
        self.at_s = self._starts_s()

    def _starts_s(self) -> Array:
        """Returns when each iteration began. Those that have no stamps are laid end to end."""
        at_s = self.run.samples["at_s"][self.rows]
        moves_on = len(at_s) < 2 or at_s[-1] > at_s[0]
        if moves_on and np.isfinite(at_s).all():
            return np.maximum.accumulate(at_s)  # streams overlap, so a file's rows can be a little out of order
        return np.cumsum(self.ms, dtype=np.float64) / 1000

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def marks(self) -> dict[str, Array]:
        """The positions of each glyph, in rising order of precedence."""
        spike_rows = np.array([spike.row for spike in self.analysis.spikes.listed], np.int64)
        after_idle = np.flatnonzero(self.states == State.AFTER_IDLE)
        runs_since_gap = self.run.samples["since_gap"][self.rows[after_idle]]
        return {
            SPIKE: np.searchsorted(self.rows, spike_rows),
            SHAPE_CHANGE: np.flatnonzero(self.states == State.AFTER_SHAPE_CHANGE),
            WAKE_UP: after_idle[runs_since_gap == 0],
            FIRST_RUN: self._first_runs(),
        }

    def _first_runs(self) -> Array:
        is_first = self.states == State.FIRST
        has_other_tools_first_row = len(self) and self.rows[0] == 0 and not self.run.measured_by_trtview
        if has_other_tools_first_row and self.run.samples["at_s"][0] < _FIRST_RUN_WITHIN_S:
            is_first[0] = True
        return np.flatnonzero(is_first)

    @property
    def latest_wake_up(self) -> int | None:
        wake_ups = self.marks[WAKE_UP]
        return int(wake_ups[-1]) if len(wake_ups) else None

    def between(self, from_s: float, to_s: float) -> range:
        """Returns the positions in a span of time, with both of its ends."""
        return range(int(np.searchsorted(self.at_s, from_s)), int(np.searchsorted(self.at_s, to_s, "right")))

    def slowest_warm(self, among: range) -> int | None:
        """Returns the position of the slowest warm iteration, of those."""
        part = slice(among.start, among.stop)
        is_warm = self.states[part] == State.WARM
        first_runs = self.marks[FIRST_RUN]
        is_warm[first_runs[(first_runs >= among.start) & (first_runs < among.stop)] - among.start] = False
        if not is_warm.any():
            return None
        return among.start + int(np.argmax(np.where(is_warm, self.ms[part], 0)))

    def holes(self, among: range, shortest_s: float) -> list[Hole]:
        """Returns the stretches with no clean iteration that lie among those positions or next to them."""
        first = max(among.start - 1, 0)
        part = slice(first, among.stop + 1)
        at_s = self.at_s[part]
        spaces_s = np.diff(at_s)
        runs_s = np.maximum(self.ms[part][:-1], self.ms[part][1:]) / 1000
        is_hole = (spaces_s >= shortest_s) & (spaces_s > _SHORTEST_HOLE_RUNS * runs_s)
        return [
            Hole(float(at_s[place]), float(at_s[place + 1]), self._filling_after(first + place))
            for place in np.flatnonzero(is_hole).tolist()
        ]

    def _filling_after(self, position: int) -> Filling:
        """Gives the time before each sample, up to the next clean one, to what that sample shows to have run."""
        samples = self.run.samples[self.rows[position] : self.rows[position + 1] + 1]
        spaces_s = np.nan_to_num(np.diff(samples["at_s"]))
        later = samples[1:]
        idle_s = np.where(later["since_gap"] == 0, np.nan_to_num(later["gap_s"]), 0)
        idle_s = np.minimum(idle_s, spaces_s)
        other_s = spaces_s - idle_s
        runs_s = np.nan_to_num(np.fmax(samples[self.metric][:-1], later[self.metric])) / 1000
        is_in_a_pass = other_s <= _BETWEEN_RUNS_OF_A_PASS_S + _SHORTEST_HOLE_RUNS * runs_s
        starts_profiler = ~is_in_a_pass & (later["pass"] == Pass.LAYERS) & (later["state"] == State.FIRST)
        seconds = {
            filling: other_s[is_in_a_pass & (later["pass"] == in_pass)].sum()
            for in_pass, filling in _FILLING_OF_PASS.items()
        }
        seconds[Filling.IDLE] = idle_s.sum()
        seconds[Filling.PROFILER_START] = other_s[starts_profiler].sum()
        unknown_s = spaces_s.sum() - sum(seconds.values())
        longest = max(seconds, key=lambda filling: seconds[filling])
        if seconds[longest] > unknown_s:
            return longest
        return Filling.UNKNOWN

    def occasion(self, position: int) -> str:
        """Says what kind of iteration this was, as in "after 2 s idle"."""
        sample = self.run.samples[self.rows[position]]
        if sample["state"] == State.AFTER_IDLE:
            after_gap = f"after {gap_text(float(sample['gap_s']))} idle"
            if sample["since_gap"]:
                return f"run {int(sample['since_gap']) + 1} {after_gap}"
            return after_gap
        if position in self.marks[FIRST_RUN]:
            if len(self.run.cold_starts) > 1:
                return "this process's start"  # "first run" is the median of them wherever else it is shown
            return _STATE_TEXTS[State.FIRST]
        usual = "spike" if position in self.marks[SPIKE] else "warm"
        return _STATE_TEXTS.get(int(sample["state"]), usual)

    def phase_that_grew(self, position: int) -> str | None:
        """Names the phase that holds the extra time, if the iteration was notably slower than a warm one."""
        sample = self.run.samples[self.rows[position]]
        phases = row_phases(sample)
        warm = self.analysis.warm
        if total_of(phases) > _NOTABLY_SLOWER * total_of(warm):
            return phase_that_grew(phases, warm, int(sample["method"]))
        return None

    def story(self, position: int) -> Story:
        ms = float(self.ms[position])
        what = f"{self.occasion(position)}: {duration_text(ms)}"
        if warm_ms := total_of(self.analysis.warm):
            what += f", {ms / warm_ms:.1f}x warm"
        if phase := self.phase_that_grew(position):
            return Story(what, self._cause(position, phase))
        return Story(what)

    def _cause(self, position: int, phase: str) -> str:
        row = int(self.rows[position])
        if position in self.marks[WAKE_UP]:
            return cause_of_wake_up(self.run, row, phase)
        where = f"the time is in {phase_name(phase, int(self.run.samples['method'][row]))}"
        cause = next((spike.why.text for spike in self.analysis.spikes.listed if spike.row == row), None)
        return f"{where}; {cause}" if cause else where
