"""Running totals of the layers' profiler times, in bounded memory."""

from __future__ import annotations

from collections import deque

import numpy as np

from trtview.collect.aggregate.window import Window, column_medians_ms
from trtview.model.layer import occurrence_keys
from trtview.model.layer_times import LayerTimes
from trtview.model.stalls import slowest_usual_ms
from trtview.model.stats import Array, percentile_rank

_TREND_BLOCKS = 12
_RECENT_INFERENCES = 32  # that are kept of those after an idle gap, and of the host's times


class LayerTotals:
    """Gathers the profiler's times. Means cover every profiled inference, and medians and p99 the latest."""

    def __init__(self) -> None:
        self.rows: dict[tuple[str, int], int] = {}  # each layer's row, by its name and which of that name it is
        self._rows_by_table: dict[str, Array] = {}
        self._is_held = False
        self._first_ms: Array | None = None
        self._after_idle_ms: deque[Array] = deque(maxlen=_RECENT_INFERENCES)
        self.reset()

    def reset(self) -> None:
        """Forgets the warm inferences, and keeps the first one and the wake-ups."""
        self._total_ms = np.zeros(0)
        self._host_ms: deque[Array] = deque(maxlen=_RECENT_INFERENCES)
        self._inferences = 0
        self._window = Window()
        self._trend_ms: deque[Array] = deque(maxlen=_TREND_BLOCKS)
        self._result: LayerTimes | None = None

    def add_names(self, table: str, names: list[str]) -> None:
        """Notes which layers the columns of a table's times are for. A new layer gets the next row."""
        rows = []
        for key in occurrence_keys(names):
            if key not in self.rows:
                self.rows[key] = len(self.rows)
            rows.append(self.rows[key])
        self._rows_by_table[table] = np.array(rows, np.int64)
        self._result = None

    def add_times(self, table: str, state: str, times_ms: Array) -> None:
        block = np.zeros((len(times_ms), len(self.rows)), np.float32)  # a layer that did not run took no time
        block[:, self._rows_by_table[table]] = times_ms
        self._result = None
        if state == "first":
            self._first_ms = block[0]
        elif state == "after_idle":
            self._after_idle_ms.extend(block)
        elif state == "host":
            self._host_ms.extend(block)
        elif state in ("warm", "held") and len(block):
            if self._is_held != (state == "held"):  # the two kinds are never mixed
                self.reset()
                self._is_held = state == "held"
            self._total_ms = self._widened(self._total_ms) + block.sum(axis=0, dtype=np.float64)
            self._inferences += len(block)
            self._trend_ms.append(block.mean(axis=0))
            self._window.add(block)

    def result(self) -> LayerTimes:
        """Returns the times so far. They are worked out again only once something has been added."""
        if self._result is None:
            times = self._warm_times()
            if self._first_ms is not None:
                times.first_ms = self._widened(self._first_ms).astype(np.float64)
            times.after_idle_ms = self._medians_ms(self._after_idle_ms)
            times.host_ms = self._medians_ms(self._host_ms)
            self._result = times
        return self._result

    def _warm_times(self) -> LayerTimes:
        if not self._inferences:
            return LayerTimes()
        blocks = [self._widened(block) for block in self._window.blocks]
        sorted_ms = np.sort(np.concatenate(blocks), axis=0)
        total_ms = self._widened(self._total_ms)
        return LayerTimes(
            is_held=self._is_held,
            total_ms=total_ms,
            inferences=self._inferences,
            mean_ms=total_ms / self._inferences,
            median_ms=column_medians_ms(sorted_ms),
            slow_ms=slowest_usual_ms(sorted_ms),
            p99_ms=sorted_ms[percentile_rank(99, len(sorted_ms))].astype(np.float64),
            trend_ms=np.array([self._widened(means_ms) for means_ms in self._trend_ms]),
        )

    def _medians_ms(self, inferences: deque[Array]) -> Array | None:
        if not inferences:
            return None
        return np.asarray(np.median([self._widened(times_ms) for times_ms in inferences], axis=0))

    def _widened(self, times_ms: Array) -> Array:
        """Adds a time of 0 for each layer that was first named after these times were taken."""
        missing = len(self.rows) - times_ms.shape[-1]
        if not missing:
            return times_ms
        zeros = np.zeros((*times_ms.shape[:-1], missing), times_ms.dtype)
        return np.concatenate([times_ms, zeros], axis=-1)
