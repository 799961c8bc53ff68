"""A run's iterations: raw rows, and past the retention cap the summaries that replace them."""

from __future__ import annotations

import numpy as np

from trtview.model.samples import METRICS, SAMPLE, GrowingRows, State, headline_metric, is_warm, warm_span_s
from trtview.model.stats import Array, Histogram, Stats
from trtview.protocol.messages import SampleSummary

_MAX_THINNED_ROWS = 200_000


class SampleStore:
    def __init__(self) -> None:
        self._rows = GrowingRows(SAMPLE)
        self.reset()

    def reset(self) -> None:
        """Forgets the warm runs, and keeps the first run and the wake-ups."""
        rows = self._rows.view()
        self._rows = GrowingRows(SAMPLE, rows[~np.isin(rows["state"], (State.WARM, State.SETTLING))])
        self._histograms: dict[str, Histogram] = {}
        self._thinned_rows = 0
        self._paced_count = 0
        self._paced_s = 0.0
        self.warm_count = 0

    @property
    def rows(self) -> Array:
        return self._rows.view()

    @property
    def throughput_qps(self) -> float | None:
        return self._paced_count / self._paced_s if self._paced_s > 0 else None

    def add_rows(self, rows: Array) -> None:
        self._rows.append(rows)
        raw = rows[rows["thinned"] == 0]
        self._thinned_rows += len(rows) - len(raw)
        warm = raw[is_warm(raw)]
        self._count(len(warm), *warm_span_s(warm))
        for metric, histogram in self._histograms.items():
            histogram.add(warm[metric])
        if self._thinned_rows > _MAX_THINNED_ROWS:
            self._thin_again()

    def add_summary(self, block: SampleSummary) -> None:
        if not self._histograms:
            raw = is_warm(self.rows) & (self.rows["thinned"] == 0)
            for metric in METRICS:
                self._histograms[metric] = Histogram()
                self._histograms[metric].add(self.rows[metric][raw])
        for metric, (sum_ms, min_ms, max_ms) in block.metrics.items():
            if metric in self._histograms:
                bins, counts = block.columns[f"{metric}.bins"], block.columns[f"{metric}.counts"]
                self._histograms[metric].merge(bins, counts, sum_ms, min_ms, max_ms)
        self._count(block.count, block.paced_count, block.paced_s)

    def summary(self) -> dict[str, Stats]:
        figures = {metric: histogram.stats() for metric, histogram in self._histograms.items()}
        return {metric: stats for metric, stats in figures.items() if stats}

    def _count(self, warm_count: int, paced_count: int, paced_s: float) -> None:
        self.warm_count += warm_count
        self._paced_count += paced_count
        self._paced_s += paced_s

    def _thin_again(self) -> None:
        """Halves the thinned rows, keeping the slowest twentieth, so that memory stays flat however long the run."""
        rows = self.rows
        thinned = np.flatnonzero(rows["thinned"])
        wall_ms = np.nan_to_num(rows[headline_metric(rows)][thinned])
        keep = np.ones(len(rows), bool)
        keep[thinned[wall_ms <= np.quantile(wall_ms, 0.95)][::2]] = False
        self._rows = GrowingRows(SAMPLE, rows[keep])
        self._thinned_rows = int(self._rows.view()["thinned"].sum())
