"""Several recordings in the order of their commits."""

from __future__ import annotations

from trtview.analysis.compare.trend import Trend
from trtview.report.document import Block, Heading, Paragraph, Row, warnings_of
from trtview.report.lines import Line
from trtview.report.trend_phrases import trend_sentence, trend_warnings
from trtview.report.trend_report import TrendReport, change_blocks, remarks_on
from trtview.report.trend_table import recordings_table
from trtview.tui.screens.compared import ComparedScreen
from trtview.tui.screens.spread import VaryingList
from trtview.tui.screens.study import page_view
from trtview.tui.screens.tabbed import ViewTab
from trtview.tui.views.changed_layers import ChangedLayersView

_FIRST_ROWS = 14  # which 24 lines hold


def _changes(trend: Trend) -> list[Block]:
    blocks: list[Block] = []
    for change in trend.changes:
        blocks += change_blocks(trend, change, most_layers=None)
    return blocks or [Paragraph("No change was found.", "dim")]


class TrendScreen(ComparedScreen):
    """Where a series changed, with each recording's time and each layer's."""

    FILTERED_TAB = 3

    def __init__(self, trend: Trend) -> None:
        self._warnings = trend_warnings(trend)
        recordings = [recordings_table(trend, _FIRST_ROWS), Row([]), *remarks_on(trend), *warnings_of(self._warnings)]
        if len(trend.points) > _FIRST_ROWS:
            recordings += [Heading("Every recording"), recordings_table(trend)]
        tabs = [
            ViewTab("trend", ["Trend"], lambda: page_view(recordings)),
            ViewTab("changes", ["Where it changed"], lambda: page_view(_changes(trend))),
            ViewTab("layers", ["Layers"], lambda: ChangedLayersView(VaryingList(trend.spread)), ["diff"]),
        ]
        super().__init__(tabs, "trend", [[Paragraph(trend_sentence(trend), "bold")]], [], TrendReport(trend))

    def status(self, width: int) -> Line:
        if self._warnings and self.tab_name == "trend":
            return [(" Warning: ", "warn"), (self._warnings[0], "")]
        return super().status(width)
