"""Builds the frames of one process from their messages, in bounded memory."""

from __future__ import annotations

import numpy as np

from trtview.model.frames import FRAME, OTHER, Frames, Stage, kept_frames
from trtview.model.run import Run
from trtview.model.stats import Array
from trtview.protocol.messages import FramesTimed

_MOST_FRAMES = 200_000
_SPARSEST = 1 << 30


class FramesBuilder:
    """Keeps every frame at first, and later an even sample of them and the slow ones."""

    def __init__(self) -> None:
        self._latest: FramesTimed | None = None
        self.reset()

    def reset(self) -> None:
        self._blocks: list[tuple[Array, Array]] = []  # rows, and their stages' times
        self._kept = 0
        self._count = 0
        self._every = 1  # of how many new ones one is kept

    def add(self, timed: FramesTimed) -> None:
        """Raises ValueError where the message cannot be used."""
        if timed.stage_ms.shape != (len(timed.rows), len(timed.stages)) or timed.count < 0 or timed.every < 1:
            raise ValueError("times do not fit the stages")
        if not np.isfinite(timed.stage_ms).all() or not np.isfinite(timed.rows["ms"] + timed.rows["at_s"]).all():
            raise ValueError("times cannot be real")
        if timed.starts_anew or (self._latest and len(timed.stages) < len(self._latest.stages)):
            self.reset()
        self._latest = timed
        while self._every < min(timed.every, _SPARSEST):
            self._thin()
        rows = timed.rows.copy()
        is_kept: Array | slice = slice(None)
        if self._every > timed.every:
            is_kept = kept_frames(rows, self._every // timed.every, offset=self._count)
        self._count += timed.count
        self._blocks.append((rows[is_kept], timed.stage_ms[is_kept]))
        self._kept += len(self._blocks[-1][0])
        if self._kept > _MOST_FRAMES:
            self._thin()

    def forget_before(self, at_s: float) -> None:
        rows, stage_ms = self._joined()
        is_kept = rows["at_s"] >= at_s
        self._keep(rows[is_kept], stage_ms[is_kept])
        self._count = self._every * int(np.count_nonzero(rows["is_extra"][is_kept] == 0))

    def snapshot(self, run: Run) -> Frames | None:
        """`run` is the one that the messages came with."""
        rows, stage_ms = self._joined()
        if self._latest is None or not len(rows) or not run.program:
            return None
        stages = self._latest.stages
        order = sorted(range(len(stages)), key=lambda column: _place_of(stages[column], column))
        span_s = float(rows["at_s"].max() - rows["at_s"].min())
        stages = [stages[column] for column in order]
        cut_by = self._latest.cut_by
        return Frames(run.program.pid, cut_by, stages, rows, stage_ms[:, order], self._count, span_s, run.origin)

    def _joined(self) -> tuple[Array, Array]:
        """Returns all that is kept as one block. A stage that came later took no time before."""
        width = len(self._latest.stages) if self._latest else 0
        if len(self._blocks) != 1:
            rows = np.concatenate([np.empty(0, FRAME), *(rows for rows, _ in self._blocks)])
            widened = [np.pad(times, ((0, 0), (0, width - times.shape[1]))) for _, times in self._blocks]
            self._keep(rows, np.concatenate([np.empty((0, width), np.float32), *widened]))
        return self._blocks[0]

    def _keep(self, rows: Array, stage_ms: Array) -> None:
        self._blocks = [(rows, stage_ms)]
        self._kept = len(rows)

    def _thin(self) -> None:
        rows, stage_ms = self._joined()
        rows = rows.copy()  # a snapshot may share them
        is_kept = kept_frames(rows, every=2)
        self._keep(rows[is_kept], stage_ms[is_kept])
        self._every *= 2


def _place_of(stage: Stage, column: int) -> tuple[bool, int]:
    """Puts the copies and then the time between, which has the first column, after the other stages."""
    return (True, -column) if stage.kind == OTHER else (False, column)
