"""Past a cap, a block of iterations is kept as a summary, its first runs and spikes, and a few ordinary rows."""

from __future__ import annotations

import numpy as np

from trtview.model.samples import METRICS, State, headline_metric, is_warm, warm_span_s
from trtview.model.stats import Array, Histogram
from trtview.protocol.codec import Message
from trtview.protocol.messages import Samples, SampleSummary

RAW_ROWS = 500_000
_ORDINARY_ROWS_PER_BLOCK = 8
_SPIKES_PER_BLOCK = 4
_SPIKE_RATIO = 1.5
_MARKED_STATES = (State.FIRST, State.AFTER_IDLE, State.AFTER_SHAPE_CHANGE)


class Retention:
    def __init__(self, raw_rows: int = RAW_ROWS) -> None:
        self._rows_left = raw_rows

    def filter(self, message: Message) -> list[Message]:
        if not isinstance(message, Samples):
            return [message]
        rows = message.rows
        if self._rows_left > 0:
            self._rows_left -= len(rows)
            return [message]
        is_warm_row = is_warm(rows)
        keep = np.isin(rows["state"], _MARKED_STATES)
        steady = np.flatnonzero(rows["state"] == State.WARM)
        keep[steady[:: max(1, len(steady) // _ORDINARY_ROWS_PER_BLOCK)]] = True
        summaries = []
        if is_warm_row.any():
            wall_ms = np.where(is_warm_row, rows[headline_metric(rows)], 0)
            slowest = np.argsort(wall_ms)[-_SPIKES_PER_BLOCK:]
            keep[slowest[wall_ms[slowest] > _SPIKE_RATIO * np.median(wall_ms[is_warm_row])]] = True
            summaries.append(_summary(rows[is_warm_row]))
        kept = rows[keep]
        kept["thinned"] = 1
        return [*summaries, Samples(kept)]


def _summary(warm: Array) -> SampleSummary:
    arrays, figures = {}, {}
    for metric in METRICS:
        histogram = Histogram()
        histogram.add(warm[metric])
        bins = np.flatnonzero(histogram.counts)
        if len(bins):
            arrays[f"{metric}.bins"] = bins.astype(np.uint16)
            arrays[f"{metric}.counts"] = histogram.counts[bins].astype(np.int32)
            figures[metric] = (histogram.sum_ms, histogram.min_ms, histogram.max_ms)
    return SampleSummary(len(warm), *warm_span_s(warm), figures, arrays)
