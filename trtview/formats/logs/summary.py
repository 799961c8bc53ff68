"""End-to-end times in a log: the performance summary in each of its layouts, and the running averages before it."""

from __future__ import annotations

import math
import re
from collections import defaultdict

import numpy as np

from trtview.formats.fragment import Fragment
from trtview.formats.text.log_numbers import COUNT, NUMBER, count_in, number_in
from trtview.model.notice import NoticeKind
from trtview.model.stats import Stats, finite

SUMMARY_METRICS = {
    "Latency": "latency_ms",
    "Host Latency": "latency_ms",
    "Host latency": "latency_ms",
    "Enqueue Time": "enqueue_ms",
    "H2D Latency": "h2d_ms",
    "GPU Compute Time": "compute_ms",
    "GPU Compute": "compute_ms",
    "D2H Latency": "d2h_ms",
}
_THROUGHPUT = "throughput"
_PRINTED_ORDER = (_THROUGHPUT, "latency_ms", "enqueue_ms", "h2d_ms", "compute_ms", "d2h_ms")
_LINE = re.compile(rf"(?<![\w-])(?<!End-to-End )(?<!Host )({'|'.join(SUMMARY_METRICS)}): min = ")
_ITEM = re.compile(rf"\b(min|max|mean|median|percentile\(({NUMBER})%\)) = ({NUMBER}|-?inf) ms")
_OLD_ITEM = re.compile(rf"(min|max|mean|median|percentile): ({NUMBER}|-?inf) ms(?: at ({NUMBER})%)?")
_THROUGHPUT_LINE = re.compile(rf"\b[Tt]hroughput: ({NUMBER}) qps")
_AVERAGE = re.compile(rf"Average (?:on|over) ({COUNT}) runs (?:-|is)")
_AVERAGE_ITEMS = {
    metric: re.compile(rf"{lead} ({NUMBER}) ms")
    for metric, lead in (
        ("compute_ms", "(?:GPU latency:|runs is)"),
        ("latency_ms", "Host latency:"),
        ("enqueue_ms", "enqueue"),
        ("wall_ms", "host walltime is"),
    )
}


class SummaryReader:
    """Collects one run's figures from its lines."""

    def __init__(self) -> None:
        self._figures: dict[str, dict[str, float]] = {}
        self._averages: list[str] = []
        self._old_block: str | None = None
        self._latest = (-1, 0)  # the place in the printed order of the latest figure, and its line

    @property
    def is_started(self) -> bool:
        return bool(self._figures or self._averages)

    def belongs_to_next_run(self, text: str, position: int) -> bool:
        """People paste several summaries with no titles between them."""
        if not self._figures:
            return False
        if "=== Performance summary" in text or "Timing trace has" in text or _AVERAGE.search(text):
            return True
        metric = _metric_of(text)
        if metric is None:
            return False
        rank, line = self._latest
        # To TensorRT 7, the throughput comes in the middle.
        starts_again = not self._old_block and _PRINTED_ORDER.index(metric) < rank and position > line + 2
        return metric in self._figures or starts_again

    def read(self, text: str, position: int) -> bool:
        """Returns whether the line was one of these."""
        if "Average o" in text and _AVERAGE.search(text):
            self._averages.append(text)
        elif metric := _metric_of(text):
            figures = self._figures.setdefault(metric, {})
            self._latest = (_PRINTED_ORDER.index(metric), position)
            if throughput := _THROUGHPUT_LINE.search(text):
                figures["mean"] = number_in(throughput[1])
            elif text in SUMMARY_METRICS:
                self._old_block = metric
            for name, percent, value in _ITEM.findall(text):
                figures[f"p{number_in(percent):g}" if percent else name] = number_in(value)
        elif self._old_block and (item := _OLD_ITEM.match(text)):
            self._figures[self._old_block][f"p{number_in(item[3]):g}" if item[3] else item[1]] = number_in(item[2])
        else:
            return False
        return True

    def fill(self, fragment: Fragment) -> None:
        fragment.throughput_qps = finite(self._figures.pop(_THROUGHPUT, {}).get("mean"))
        summary = {metric: figures for metric, figures in self._figures.items() if figures}
        if any("median" not in figures for figures in self._figures.values()):
            fragment.warn("a figure of its summary has no median, so it is cut short or wrapped", NoticeKind.CUT_SHORT)
        if "compute_ms" not in summary:
            self._fill_from_averages(fragment, summary)
        if not all(math.isfinite(value) for figures in summary.values() for value in figures.values()):
            fragment.warn("a time in its summary is nan", NoticeKind.NOT_A_NUMBER)
        for metric, figures in summary.items():
            fragment.summary[metric] = Stats(*(finite(figures.get(name)) for name in Stats._fields))

    def _fill_from_averages(self, fragment: Fragment, summary: dict[str, dict[str, float]]) -> None:
        """These give a mean and nothing more: the median of averages is not the median of runs."""
        series: dict[str, list[tuple[float, int]]] = defaultdict(list)
        for text in self._averages:
            runs = _AVERAGE.search(text)
            for metric, pattern in _AVERAGE_ITEMS.items():
                if runs and metric not in summary and (item := pattern.search(text)):
                    series[metric].append((number_in(item[1]), max(count_in(runs[1]), 1)))
        for metric, pairs in series.items():
            means_ms, counts = np.array(pairs).T
            fragment.averages_ms[metric] = means_ms
            summary[metric] = {"mean": float(np.average(means_ms, weights=counts))}
        if "compute_ms" in series and fragment.iterations is None:
            fragment.iterations = sum(count for _, count in series["compute_ms"])


def _metric_of(text: str) -> str | None:
    if "min = " in text and (line := _LINE.search(text)):
        return SUMMARY_METRICS[line[1]]
    return _THROUGHPUT if " qps" in text and _THROUGHPUT_LINE.search(text) else SUMMARY_METRICS.get(text)
