"""Running totals of the traced launches' times, in bounded memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.collect.aggregate.window import Window, column_medians_ms
from trtview.model.kernel_trace import NO_LAYER, KernelTrace, Launch, union_ms
from trtview.model.stalls import slowest_usual_ms, stalled_in_samples
from trtview.model.stats import Array
from trtview.protocol.messages import LaunchRecord


class _Inference(NamedTuple):
    """The times of one inference's launches."""

    start_ms: Array
    duration_ms: Array


class KernelTotals:
    """Gathers the times of one sequence of launches. Another sequence starts the totals afresh."""

    def __init__(self) -> None:
        self._launches: list[Launch] = []
        self.reset()

    def reset(self) -> None:
        self._total_ms = np.zeros(len(self._launches))
        self._inferences = 0
        self._kernels_ms = 0.0  # the time in which any kernel ran
        self._everything_ms = 0.0  # the same, with copies and memsets
        self._window = Window()  # a column for each launch, and then one for each of those two
        self._latest: _Inference | None = None
        self._result: KernelTrace | None = None

    def set_map(self, records: list[LaunchRecord], rows: dict[tuple[str, int], int]) -> None:
        """Takes the sequence of launches. `rows` has each layer's row, by its name and which of that name it is."""
        launches = [_launch_of(record, rows) for record in records]
        if launches != self._launches:
            self._launches = launches
            self.reset()

    def add_times(self, start_ms: Array, duration_ms: Array) -> None:
        """Takes a row for each inference, with a column for each launch."""
        shape = (len(start_ms), len(self._launches))
        if start_ms.shape != shape or duration_ms.shape != shape or not start_ms.size:
            raise ValueError("times do not fit the launches")
        is_kernel = np.array([launch.kind == "kernel" for launch in self._launches])
        self._total_ms = self._total_ms + duration_ms.sum(axis=0, dtype=np.float64)
        kernels_ms = union_ms(start_ms[:, is_kernel], duration_ms[:, is_kernel])
        everything_ms = union_ms(start_ms, duration_ms)
        self._kernels_ms += float(kernels_ms.sum())
        self._everything_ms += float(everything_ms.sum())
        self._window.add(np.column_stack([duration_ms, kernels_ms, everything_ms]).astype(np.float32))
        self._inferences += len(start_ms)
        self._latest = _Inference(start_ms[-1], duration_ms[-1])
        self._result = None

    def keep_latest(self, blocks: int) -> None:
        """Starts the totals again from so many of the latest blocks."""
        if len(self._window.blocks) <= blocks and self._inferences == sum(map(len, self._window.blocks)):
            return
        kept = list(self._window.blocks)[-blocks:]
        self._window = Window()
        for block in kept:
            self._window.add(block)
        times_ms = np.concatenate(kept)
        *launches_ms, self._kernels_ms, self._everything_ms = times_ms.sum(axis=0, dtype=np.float64).tolist()
        self._total_ms = np.array(launches_ms)
        self._inferences = len(times_ms)
        self._result = None

    def result(self) -> KernelTrace | None:
        """Returns the trace so far, or None before the first times."""
        if self._result is None and self._latest is not None:
            self._result = self._trace(self._latest)
        return self._result

    def _trace(self, latest: _Inference) -> KernelTrace:
        sorted_ms = np.sort(np.concatenate(self._window.blocks), axis=0)
        durations_ms = sorted_ms[:, : len(self._launches)]
        unions_ms = sorted_ms[:, len(self._launches) :]
        mean_ms = self._total_ms / self._inferences
        median_ms = column_medians_ms(durations_ms)
        is_stalled = stalled_in_samples(mean_ms, median_ms, slowest_usual_ms(durations_ms))
        if is_stalled.any():
            busy_ms, everything_ms = column_medians_ms(unions_ms).tolist()
        else:
            busy_ms = self._kernels_ms / self._inferences
            everything_ms = self._everything_ms / self._inferences
        return KernelTrace(
            launches=self._launches,
            mean_ms=mean_ms,
            usual_ms=np.where(is_stalled, median_ms, mean_ms),
            inferences=self._inferences,
            busy_ms=busy_ms,
            copies_ms=max(everything_ms - busy_ms, 0),
            last_start_ms=latest.start_ms,
            last_duration_ms=latest.duration_ms,
        )


def _launch_of(record: LaunchRecord, rows: dict[tuple[str, int], int]) -> Launch:
    name, kind, layer, occurrence, region, grid, block, stream = record
    row = NO_LAYER if layer is None else rows.get((layer, occurrence), NO_LAYER)
    return Launch(name, kind, row, region, tuple(grid), tuple(block), stream)
