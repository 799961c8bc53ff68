"""Past a cap, a block of iterations is kept as a summary, its first runs and spikes, and a few ordinary rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from trtview.model.frames import kept_frames
from trtview.model.samples import METRICS, State, headline_metric, is_warm, warm_span_s
from trtview.model.stats import Array, Histogram
from trtview.protocol.codec import Message
from trtview.protocol.messages import FramesTimed, MetricTotals, Samples, SampleSummary

RAW_ROWS = 500_000
_ORDINARY_ROWS_PER_BLOCK = 8
_SPIKES_PER_BLOCK = 4
_SPIKE_RATIO = 1.5
_MARKED_STATES = (State.FIRST, State.AFTER_IDLE, State.AFTER_SHAPE_CHANGE)


class Retention:
    """Bounds the size of one run, by thinning its samples once `raw_rows` have passed whole."""

    def __init__(self, raw_rows: int = RAW_ROWS) -> None:
        self._rows_left = raw_rows
        self._raw_frames = max(raw_rows, 1)
        self._frames = 0

    def filter(self, message: Message) -> list[Message]:
        """Returns the messages to keep in this one's place."""
        if isinstance(message, FramesTimed):
            return [self._thinned_frames(message)]
        if not isinstance(message, Samples):
            return [message]
        if self._rows_left > 0:
            self._rows_left -= len(message.rows)
            return [message]
        return summarised(message.rows)

    def _thinned_frames(self, timed: FramesTimed) -> FramesTimed:
        """Halves what is kept each time that their number doubles."""
        every = 1 << (self._frames // self._raw_frames).bit_length()
        earlier = self._frames
        self._frames += timed.count
        return timed if every == 1 else with_fewer_frames(timed, every, earlier)


def with_fewer_frames(timed: FramesTimed, every: int, earlier: int) -> FramesTimed:
    rows = timed.rows.copy()
    is_kept = kept_frames(rows, every, offset=earlier)
    return replace(timed, rows=rows[is_kept], stage_ms=timed.stage_ms[is_kept], every=every)


def summarised(rows: Array, also_kept: Array | bool = False) -> list[Message]:
    messages: list[Message] = []
    is_kept = np.isin(rows["state"], _MARKED_STATES) | also_kept
    is_kept[_ordinary_indices(rows)] = True
    is_warm_row = is_warm(rows)
    if is_warm_row.any():
        is_kept[_spike_indices(rows, is_warm_row)] = True
        messages.append(_summary(rows[is_warm_row]))
    kept = rows[is_kept]
    kept["thinned"] = 1
    messages.append(Samples(kept))
    return messages


def _ordinary_indices(rows: Array) -> Array:
    """Returns a few of the steady rows, evenly spaced."""
    steady = np.flatnonzero(rows["state"] == State.WARM)
    stride = max(1, len(steady) // _ORDINARY_ROWS_PER_BLOCK)
    return steady[::stride]


def _spike_indices(rows: Array, is_warm_row: Array) -> Array:
    """Returns the slowest few of the warm rows, where they are well above the median."""
    times_ms = np.where(is_warm_row, rows[headline_metric(rows)], 0)
    threshold_ms = _SPIKE_RATIO * np.median(times_ms[is_warm_row])
    slowest = np.argsort(times_ms)[-_SPIKES_PER_BLOCK:]
    spikes: Array = slowest[times_ms[slowest] > threshold_ms]
    return spikes


def _summary(warm_rows: Array) -> SampleSummary:
    arrays = {}
    figures = {}
    for metric in METRICS:
        histogram = Histogram()
        histogram.add(warm_rows[metric])
        bins = np.flatnonzero(histogram.counts)
        if len(bins):
            arrays[f"{metric}.bins"] = bins.astype(np.uint16)
            arrays[f"{metric}.counts"] = histogram.counts[bins].astype(np.int32)
            figures[metric] = MetricTotals(histogram.sum_ms, histogram.min_ms, histogram.max_ms)
    return SampleSummary(len(warm_rows), *warm_span_s(warm_rows), figures, arrays)
