"""TensorRT's per-layer times, reported after each inference so that the enqueue stays asynchronous."""

from __future__ import annotations

from typing import Any, List, Tuple

import numpy as np

from trtview.model.samples import Method
from trtview.protocol.messages import LayerNames, LayersTimed, ShapeProfiled
from trtview.worker.channel import Channel
from trtview.worker.measure.held_layers import without_the_events
from trtview.worker.measure.timed_inference import TimedContext
from trtview.worker.measure.timing import Timing
from trtview.worker.tensorrt.runtime_module import subclass

_MAX_SEQUENCES = 256

# Each layer's name and time in ms. They are plain pairs, as the GPU idles while the profiler reports.
_Report = List[Tuple[str, float]]


class LayerTimer:
    """Runs inferences on a context that has a profiler, and keeps their layer times until they are sent."""

    def __init__(
        self, trt: Any, timed_context: TimedContext, channel: Channel, method: Method, table_prefix: str
    ) -> None:
        self._channel = channel
        self._table_prefix = table_prefix
        self._table_by_names: dict[tuple[str, ...], str] = {}
        self._unsent: list[_Report] = []
        report: _Report = []
        self._current_report = report
        self._profiler = subclass(trt.IProfiler, report_layer_time=lambda _self, name, ms: report.append((name, ms)))
        self._timed_context = timed_context
        timed_context.context.profiler = self._profiler
        timed_context.context.enqueue_emits_profile = False
        self.method = method & ~Method.GRAPH  # RTX reports nothing after a graph launch
        self._infer = timed_context.infer_call(self.method, label="layer pass")
        self.names: list[str] = []  # the layers of the last inference that was sent

    def use_shape(self, shape: int) -> None:
        self._timed_context.use_shape(shape)
        self._infer = self._timed_context.infer_call(self.method, label="layer pass")

    def send_for_the_shape(self) -> None:
        """Sends the medians so far as those of the current shape."""
        if self._unsent and self._unsent[-1]:
            names = [name for name, _ms in self._unsent[-1]]
            alike = [[ms for _name, ms in report] for report in self._unsent if len(report) == len(names)]
            median_ms = np.median(alike, axis=0).astype(np.float32)
            self._channel.send(ShapeProfiled(self._timed_context.shape, names, median_ms))
        self.discard()

    def infer(self) -> Timing:
        timing = self._infer()
        self._timed_context.context.report_to_profiler()
        self._unsent.append(self._current_report.copy())
        self._current_report.clear()
        return timing

    @property
    def median_total_ms(self) -> float:
        return float(np.median([_total_ms(report) for report in self._unsent]))

    def discard(self) -> None:
        self._unsent.clear()

    def discard_latest(self) -> None:
        self._unsent.pop()

    def send(self, state: str, held_ms: float | None = None) -> None:
        """Sends the times so far, in a table for each sequence of layers, which loops and conditionals can vary.

        `held_ms` is the compute time with no profiler, where these inferences were held.
        """
        rows_by_table: dict[str, list[tuple[float, ...]]] = {}
        for report in self._unsent:
            if not report:
                continue
            names, times_ms = zip(*report)
            self.names = list(names)
            if table := self._table_for(names):
                rows_by_table.setdefault(table, []).append(times_ms)
        for table, rows in rows_by_table.items():
            block_ms = np.array(rows, np.float32)
            if held_ms is not None:
                block_ms = without_the_events(block_ms, held_ms)
            self._channel.send(LayersTimed(table, state, block_ms))
        self.discard()

    def _table_for(self, names: tuple[str, ...]) -> str | None:
        """Returns the name of that sequence's table, announcing a new one. Past the limit, a new one gets None."""
        if names not in self._table_by_names and len(self._table_by_names) < _MAX_SEQUENCES:
            table = f"{self._table_prefix}{len(self._table_by_names)}"
            self._table_by_names[names] = table
            self._channel.send(LayerNames(table, list(names)))
        return self._table_by_names.get(names)


def _total_ms(report: _Report) -> float:
    return sum(ms for _name, ms in report)
