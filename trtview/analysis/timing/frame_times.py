"""A process's frames: how long they take, where that goes, and why some were slow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from trtview.analysis.timing.spike_causes import (
    UNEXPLAINED,
    Explanation,
    Usual,
    cause_in_own_code,
    cause_on_the_host,
)
from trtview.analysis.timing.spikes import MAX_LISTED, Spikes, find_spikes, slow_positions
from trtview.model.frames import BETWEEN, ENGINE, ONLY_ENGINES_DISTURBED, RANGE, Frames, Stage
from trtview.model.run import Run
from trtview.model.samples import Pass, State, blank_rows
from trtview.model.stats import Array, Stats, median, summarise

_RARE_SHARE = 0.1


class StageTimes(NamedTuple):
    """One stage over all frames."""

    stage: Stage
    ms: Stats
    share: float  # of a usual frame


class FrameSpike(NamedTuple):
    """A frame that was far slower than those around it."""

    row: int
    at_s: float
    ms: float
    stage: Stage  # that grew most
    stage_ms: float
    usual_stage_ms: float
    why: Explanation


class FrameTimes:
    """The figures of one process's frames, each worked out once."""

    def __init__(self, frames: Frames, runs: Sequence[Run], spikes_of: Callable[[Run], Spikes] = find_spikes) -> None:
        """Takes the whole program's runs. A caller that analyses them too shares their spikes through `spikes_of`."""
        self.frames = frames
        self._spikes_of = cache(spikes_of)
        self.runs = [run for run in runs if run.program and run.program.pid == frames.pid]
        rows = frames.rows
        self._is_counted = (rows["disturbance"] == 0) & (rows["is_extra"] == 0)
        if not self._is_counted.any():
            self._is_counted = rows["is_extra"] == 0

    @cached_property
    def ms(self) -> Stats | None:
        return summarise(self.frames.rows["ms"][self._is_counted])

    @property
    def per_s(self) -> float | None:
        if self.frames.count < 2 or self.frames.span_s <= 0:
            return None
        return (self.frames.count - 1) / self.frames.span_s

    @cached_property
    def gpu_share(self) -> float | None:
        """The share of the time for which the process keeps the GPU busy."""
        shares = [run.program.process_gpu_share for run in self.runs if run.program]
        return next(filter(None, shares), None)

    @cached_property
    def stages(self) -> list[StageTimes]:
        """Shares go by the means without the slowest frames, so that they sum to one and a stall moves none."""
        if self.ms is None:
            return []
        times_ms = self.frames.stage_ms[self._is_counted]
        is_usual = self.frames.rows["ms"][self._is_counted] <= (self.ms.p90 or np.inf)
        usual_ms = times_ms[is_usual].mean(axis=0, dtype=np.float64)
        found = []
        for stage, column_ms, mean_ms in zip(self.frames.stages, times_ms.T, usual_ms):
            if column_ms.any() and (stats := summarise(column_ms)):
                found.append(StageTimes(stage, stats, float(mean_ms / usual_ms.sum())))
        return found

    @cached_property
    def as_run(self) -> Run:
        """The frames as a run whose wall time is theirs, to be drawn and compared as any other."""
        rows = self.frames.rows
        samples = blank_rows(len(rows))
        samples["iteration"] = np.arange(len(rows))
        samples["at_s"] = rows["at_s"]
        samples["wall_ms"] = rows["ms"]
        samples["state"] = np.where(self._is_counted, State.WARM, State.WARM_UP)
        samples["pass"] = np.where(self._is_counted, Pass.CLEAN, Pass.KERNELS)
        samples["pass"][[spike.row for spike in self.spikes]] = Pass.CLEAN
        run = Run("frames", measured_by_trtview=True, origin=self.frames.origin, samples=samples)
        if self.runs:
            run.program = self.runs[0].program
            run.notices = self.runs[0].notices
            run.environment = self.runs[0].environment
        return run

    def run_of(self, stage: Stage) -> Run | None:
        if stage.kind != ENGINE:
            return None
        return next((run for run in self.runs if run.labels.get("engine") == stage.engine), None)

    @cached_property
    def spikes(self) -> list[FrameSpike]:
        """In order of time. A frame that a window touched counts only where that cannot be the cause."""
        if not self._is_counted.any():
            return []
        rows = self.frames.rows
        judged = np.flatnonzero((rows["disturbance"] <= ONLY_ENGINES_DISTURBED) & (rows["ms"] > 0))
        slow = judged[slow_positions(rows["ms"][judged].astype(np.float64)).peaks]
        slow = np.union1d(slow, self._with_a_slow_range(judged))
        largest = np.sort(slow[np.argsort(-rows["ms"][slow])[:MAX_LISTED]])
        spikes = [self._describe(int(row)) for row in largest]
        return [spike for spike in spikes if spike.stage.kind == RANGE or not rows["disturbance"][spike.row]]

    def _with_a_slow_range(self, judged: Array) -> Array:
        """Returns the rare frames that one range doubled, which the noise of the other stages can hide."""
        is_a_range = [stage.kind == RANGE for stage in self.frames.stages]
        extras_ms = (self.frames.stage_ms[judged] - self._usual_stage_ms)[:, is_a_range]
        doubles = extras_ms >= sum(self._usual_stage_ms)
        is_rare = doubles.sum(axis=0) <= _RARE_SHARE * len(judged)
        return np.asarray(judged[doubles[:, is_rare].any(axis=1)])

    @cached_property
    def _usual(self) -> Usual:
        return Usual.among(self.frames.rows[self._is_counted])

    @cached_property
    def _usual_stage_ms(self) -> list[float]:
        return [median(column) or 0.0 for column in self.frames.stage_ms[self._is_counted].T]

    def _describe(self, position: int) -> FrameSpike:
        row = self.frames.rows[position]
        extras_ms = self.frames.stage_ms[position] - self._usual_stage_ms
        column = int(np.argmax(extras_ms))
        stage = self.frames.stages[column]
        extra_ms = float(extras_ms[column])
        why = self._engines_cause(stage, row) or cause_on_the_host(row, self._usual, extra_ms)
        if why is None and (stage.kind == RANGE or stage.name == BETWEEN):
            why = cause_in_own_code(row, self._usual, extra_ms)
        usual_ms = self._usual_stage_ms[column]
        at_s = float(row["at_s"])
        return FrameSpike(position, at_s, float(row["ms"]), stage, usual_ms + extra_ms, usual_ms, why or UNEXPLAINED)

    def _engines_cause(self, stage: Stage, row: np.void) -> Explanation | None:
        """Returns the cause of a spike that the stage's engine had during that frame."""
        run = self.run_of(stage)
        if run is None:
            return None
        for spike in self._spikes_of(run).listed:
            is_in_the_frame = 0 <= spike.at_s - row["at_s"] <= row["ms"] / 1000
            if is_in_the_frame and spike.why != UNEXPLAINED:
                return spike.why
        return None
