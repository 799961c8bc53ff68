"""TensorRT's per-layer times, reported after each inference so that the enqueue stays asynchronous."""

from __future__ import annotations

from typing import Any

import numpy as np

from trtview.model.samples import Method
from trtview.protocol.messages import LayerNames, LayersTimed
from trtview.worker.channel import Channel
from trtview.worker.measure.timed_inference import TimedContext, Timing
from trtview.worker.tensorrt.runtime_module import subclass

_MAX_SEQUENCES = 256


class LayerTimer:
    def __init__(
        self, trt: Any, timed_context: TimedContext, channel: Channel, method: Method, table_prefix: str
    ) -> None:
        self._channel = channel
        self._table_prefix = table_prefix
        self._tables: dict[tuple[str, ...], str] = {}
        self._inferences: list[list[tuple[str, float]]] = []
        self._calls: list[tuple[str, float]] = []
        calls = self._calls
        self._profiler = subclass(trt.IProfiler, report_layer_time=lambda _self, name, ms: calls.append((name, ms)))
        self._timed_context = timed_context
        timed_context.context.profiler = self._profiler
        timed_context.context.enqueue_emits_profile = False
        self.method = method & ~Method.GRAPH  # RTX reports nothing after a graph launch
        self._step = timed_context.step(self.method, "layer pass")
        self.names: list[str] = []

    def step(self) -> Timing:
        timing = self._step()
        self._timed_context.context.report_to_profiler()
        self._inferences.append(self._calls[:])
        self._calls.clear()
        return timing

    @property
    def median_total_ms(self) -> float:
        return float(np.median([sum(ms for _, ms in calls) for calls in self._inferences]))

    def discard(self) -> None:
        self._inferences.clear()

    def send(self, state: str) -> None:
        """Loops and conditionals vary the sequence of layers, so times go out with the sequence that they belong to."""
        by_table: dict[str, list[tuple[float, ...]]] = {}
        for calls in filter(None, self._inferences):
            names, times_ms = zip(*calls)
            self.names = list(names)
            if names not in self._tables:
                if len(self._tables) >= _MAX_SEQUENCES:
                    continue
                self._tables[names] = f"{self._table_prefix}{len(self._tables)}"
                self._channel.send(LayerNames(self._tables[names], self.names))
            by_table.setdefault(self._tables[names], []).append(times_ms)
        for table, rows in by_table.items():
            self._channel.send(LayersTimed(table, state, np.array(rows, np.float32)))
        self.discard()
