"""Past a cap, a block of iterations is kept as a summary, its first runs and spikes, and a few ordinary rows."""

from __future__ import annotations

import numpy as np

from trtview.model.samples import METRICS, State, from_columns, is_warm, to_columns, warm_span_s
from trtview.model.stats import Array, Histogram
from trtview.protocol.framing import Event

RAW_ROWS = 500_000
_ORDINARY_ROWS_PER_BLOCK = 8
_SPIKES_PER_BLOCK = 4
_SPIKE_RATIO = 1.5
_MARKED_STATES = (State.FIRST, State.AFTER_IDLE, State.AFTER_SHAPE_CHANGE)


class Retention:
    def __init__(self, raw_rows: int = RAW_ROWS) -> None:
        self._rows_left = raw_rows

    def filter(self, event: Event) -> list[Event]:
        if event.kind != "samples":
            return [event]
        if self._rows_left > 0:
            self._rows_left -= len(event.arrays["at_s"])
            return [event]
        rows = from_columns(event.arrays)
        is_warm_row = is_warm(rows)
        keep = np.isin(rows["state"], _MARKED_STATES)
        steady = np.flatnonzero(rows["state"] == State.WARM)
        keep[steady[:: max(1, len(steady) // _ORDINARY_ROWS_PER_BLOCK)]] = True
        events = []
        if is_warm_row.any():
            wall_ms = np.where(is_warm_row, rows["wall_ms"], 0)
            slowest = np.argsort(wall_ms)[-_SPIKES_PER_BLOCK:]
            keep[slowest[wall_ms[slowest] > _SPIKE_RATIO * np.median(wall_ms[is_warm_row])]] = True
            events.append(_summary(rows[is_warm_row], event.at_s))
        kept = rows[keep]
        kept["thinned"] = 1
        return [*events, event._replace(arrays=to_columns(kept))]


def _summary(warm: Array, at_s: float) -> Event:
    arrays, figures = {}, {}
    for metric in METRICS:
        histogram = Histogram()
        histogram.add(warm[metric])
        bins = np.flatnonzero(histogram.counts)
        if len(bins):
            arrays[f"{metric}.bins"] = bins.astype(np.uint16)
            arrays[f"{metric}.counts"] = histogram.counts[bins].astype(np.int32)
            figures[metric] = [histogram.sum_ms, histogram.min_ms, histogram.max_ms]
    paced_count, paced_s = warm_span_s(warm)
    data = {"count": len(warm), "paced_count": paced_count, "paced_s": paced_s, "metrics": figures}
    return Event("summary", data, arrays, at_s)
