"""What a diff and a spread share: a verdict above the tabs, and a warning below the layers."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult

from trtview.report.document import Block, Document
from trtview.report.layout import lay_out
from trtview.report.lines import Line, spread_apart
from trtview.tui.screens.tabbed import TabbedScreen, ViewTab
from trtview.tui.widgets.text_page import TextPage


class ComparedScreen(TabbedScreen):
    def __init__(
        self, tabs: Sequence[ViewTab], first: str, verdicts: Sequence[Sequence[Block]], warning: Line, report: Document
    ) -> None:
        """`verdicts` are ever shorter, and the first that leaves room for the views is shown."""
        super().__init__(tabs, first)
        self._verdicts, self._warning, self._report = verdicts, warning, report

    def document(self) -> tuple[str, Document]:
        return "diff", self._report

    def _verdict_lines(self, width: int) -> list[Line]:
        drawn = [lay_out(blocks, width) for blocks in self._verdicts]
        return next((lines for lines in drawn if len(lines) <= self.app.size.height // 4), drawn[-1])

    def compose_above_tabs(self) -> ComposeResult:
        verdict = TextPage(self._verdict_lines, lambda: self.app.size, id="verdict")
        verdict.can_focus = False
        yield verdict

    def status(self, width: int) -> Line:
        if not self._warning or self.tab_name != "layers" or self.view.can_go_back or self.filter_text:
            return self.view.status(width)
        return spread_apart(self._warning, [("  press d ", "dim")], width)
