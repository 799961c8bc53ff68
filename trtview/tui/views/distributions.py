"""The latency of each side, on one axis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from textual.app import ComposeResult

from trtview.model.run import Run
from trtview.model.samples import METRICS
from trtview.model.stats import Array, summarise
from trtview.report import phrases
from trtview.report.lines import Line, shorten
from trtview.tui.plots.histogram import histogram, scale_for
from trtview.tui.plots.scales import horizontal_axis
from trtview.tui.views.view import View
from trtview.tui.widgets.row_list import empty_lines
from trtview.tui.widgets.text_page import TextPage
from trtview.wording.quantities import counted, duration_text

_HUES = ("blue", "orange", "green", "purple", "teal", "pink")
_SHOWN_PERCENTILE = 99.5


class DistributionsView(View):
    def __init__(self, sides: Mapping[str, Sequence[Run]], judged_metric: str) -> None:
        super().__init__()
        self._metric = next(
            (name for name in METRICS if judged_metric.startswith(name.removesuffix("_ms"))), "compute_ms"
        )
        self._ms: dict[str, Array] = {}
        for name, runs in sides.items():
            ms = np.concatenate([run.samples[self._metric][run.warm] for run in runs])
            self._ms[name] = ms[ms > 0]

    def compose(self) -> ComposeResult:
        yield TextPage(self._lines, lambda: self.size.height)

    def status(self, width: int) -> Line:
        return [
            (
                f" {phrases.LATENCY_ROWS[self._metric]} time of the warm runs; the last column holds the slowest 0.5%",
                "dim",
            )
        ]

    def _lines(self, width: int) -> list[Line]:
        known = [ms for ms in self._ms.values() if len(ms)]
        if not known:
            return empty_lines(phrases.NO_SAMPLES, width)
        scale, lines = scale_for(known, False, _SHOWN_PERCENTILE), list[Line]()
        rows = max((self.size.height - 2) // len(self._ms) - 1, 1)
        for number, (name, ms) in enumerate(self._ms.items()):
            hue, stats = _HUES[number % len(_HUES)], summarise(ms)
            figures = "no per-iteration times: add --exportTimes"
            if stats:
                figures = (
                    f"p50 {duration_text(stats.median)}  p99 {duration_text(stats.p99)}  {counted(len(ms), 'run')}"
                )
            lines.append([(shorten(name, max(width - len(figures) - 2, 12)), f"bold {hue}"), (f"  {figures}", "dim")])
            lines += histogram(ms, scale, width, rows, hue) if stats else []
        return [*lines, *horizontal_axis(scale, width, "ms")]
