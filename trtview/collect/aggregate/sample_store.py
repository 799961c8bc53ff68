"""A run's iterations: raw rows, and past the retention cap the summaries that replace them."""

from __future__ import annotations

import numpy as np

from trtview.model.samples import METRICS, SAMPLE, GrowingRows, State, headline_metric, is_warm, warm_span_s
from trtview.model.stats import Array, Histogram, Stats
from trtview.protocol.messages import SampleSummary

_MAX_THINNED_ROWS = 200_000
_MOST_RECENT_ROWS = 300_000
_ALWAYS_KEPT_QUANTILE = 0.95


class SampleStore:
    """Keeps a run's samples. A thinned row is one that a summary has counted already, and is kept only to be drawn."""

    def __init__(self) -> None:
        self._rows = GrowingRows(SAMPLE)
        self.reset()

    def reset(self) -> None:
        """Forgets the warm runs, and keeps the first run and the wake-ups."""
        is_forgotten = np.isin(self.rows["state"], (State.WARM, State.SETTLING))
        self._rows = GrowingRows(SAMPLE, self.rows[~is_forgotten])
        self._histograms: dict[str, Histogram] = {}  # by metric, from the first summary on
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
        paced_count, paced_s = warm_span_s(warm)
        self._count(len(warm), paced_count, paced_s)
        for metric, histogram in self._histograms.items():
            histogram.add(warm[metric])
        if self._thinned_rows > _MAX_THINNED_ROWS:
            self._thin_again()

    def forget_before(self, at_s: float) -> bool:
        """Keeps only the later rows, and not too many of those. Returns whether any went. There must be no summary."""
        is_kept = self.rows["at_s"] >= at_s
        is_kept[:-_MOST_RECENT_ROWS] = False
        if is_kept.all():
            return False
        self._rows = GrowingRows(SAMPLE, self.rows[is_kept])
        self.warm_count = int(np.count_nonzero(is_warm(self.rows)))
        return True

    def add_summary(self, block: SampleSummary) -> None:
        if not self._histograms:
            self._start_histograms()
        for metric, (sum_ms, min_ms, max_ms) in block.metrics.items():
            if metric in self._histograms:
                bins = block.columns[f"{metric}.bins"]
                counts = block.columns[f"{metric}.counts"]
                self._histograms[metric].merge(bins, counts, sum_ms, min_ms, max_ms)
        self._count(block.count, block.paced_count, block.paced_s)

    def summary(self) -> dict[str, Stats]:
        """Returns each metric's figures where there are summaries, and nothing where the rows hold every sample."""
        figures = {metric: histogram.stats() for metric, histogram in self._histograms.items()}
        return {metric: stats for metric, stats in figures.items() if stats}

    def _start_histograms(self) -> None:
        """Counts the raw rows so far, so that the histograms cover the whole run."""
        is_raw_and_warm = is_warm(self.rows) & (self.rows["thinned"] == 0)
        for metric in METRICS:
            self._histograms[metric] = Histogram()
            self._histograms[metric].add(self.rows[metric][is_raw_and_warm])

    def _count(self, warm_count: int, paced_count: int, paced_s: float) -> None:
        self.warm_count += warm_count
        self._paced_count += paced_count
        self._paced_s += paced_s

    def _thin_again(self) -> None:
        """Halves the thinned rows, keeping the slowest twentieth, so that memory stays flat however long the run."""
        rows = self.rows
        thinned = np.flatnonzero(rows["thinned"])
        times_ms = np.nan_to_num(rows[headline_metric(rows)][thinned])
        ordinary = thinned[times_ms <= np.quantile(times_ms, _ALWAYS_KEPT_QUANTILE)]
        self._rows = GrowingRows(SAMPLE, np.delete(rows, ordinary[::2]))
        self._thinned_rows = int(self.rows["thinned"].sum())
