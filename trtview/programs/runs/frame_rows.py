"""Turns frames into the rows of a `FramesTimed` message."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from trtview.model.evidence import Evidence
from trtview.model.frames import FRAME, OTHER, RANGE, Stage
from trtview.model.samples import blank_rows
from trtview.programs.frames.breakdown import Rest, StageKey, break_down
from trtview.programs.frames.cutter import Frame, FrameCutter
from trtview.programs.frames.cycle import Cycle
from trtview.programs.inferences.builder import InferenceBuilder
from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.windows import Disturbance
from trtview.programs.runs.sample_rows import Sight, fill_evidence
from trtview.protocol.messages import FramesTimed

_MOST_STAGES = 32  # the rest count as the time between


class FrameRows:
    """The frames of one process, on their way out."""

    def __init__(self, builder: InferenceBuilder, started_ns: int) -> None:
        self.cutter = FrameCutter()
        self._builder = builder
        self._started_ns = started_ns
        self._cycle: Cycle | None = None
        self._columns: dict[StageKey, int] = {}

    def take(self, sight: Sight, has_ended: bool, stage_of: Callable[[Engine], Stage]) -> FramesTimed | None:
        """Returns those that are whole since the last call."""
        frames = self.cutter.cut(self._builder.settled_ns, has_ended)
        cycle = self.cutter.cycle
        if not frames or cycle is None:
            return None
        starts_anew = cycle != self._cycle
        if starts_anew:
            self._cycle = cycle
            self._columns = {Rest.BETWEEN: 0}

        stage_ms = np.zeros((len(frames), _MOST_STAGES), np.float32)
        for row, frame in zip(stage_ms, frames):
            for key, ns in break_down(*frame).items():
                row[self._column_of(key)] += ns / 1e6
        rows = blank_rows(len(frames), FRAME)
        rows["at_s"] = [(frame.start_ns - self._started_ns) / 1e9 for frame in frames]
        rows["ms"] = [(frame.end_ns - frame.start_ns) / 1e6 for frame in frames]
        rows["disturbance"] = list(map(self._disturbance, frames))
        fill_evidence(rows, list(map(self._evidence, frames)), sight)

        stages = [stage_of(key) if isinstance(key, Engine) else _named(key) for key in self._columns]
        cut_by = str(cycle.key) if cycle.encloses else None
        return FramesTimed(cut_by, stages, rows, stage_ms[:, : len(stages)], len(rows), starts_anew)

    def _column_of(self, key: StageKey) -> int:
        if len(self._columns) < _MOST_STAGES:
            return self._columns.setdefault(key, len(self._columns))
        return self._columns.get(key, self._columns[Rest.BETWEEN])

    def _disturbance(self, frame: Frame) -> Disturbance:
        if any(item.inference and item.inference.calls.is_first for item in frame.items):
            return Disturbance.EVERYTHING
        return self._builder.windows.disturbance(frame.start_ns, frame.end_ns)

    def _evidence(self, frame: Frame) -> Evidence:
        threads = {item.thread for item in frame.items}
        return self._builder.delays.evidence(threads, frame.start_ns, frame.end_ns)


def _named(key: str | Rest) -> Stage:
    return Stage(key.value, OTHER) if isinstance(key, Rest) else Stage(key, RANGE)
