"""The findings: their titles and gains, and the evidence and change of the chosen one."""

from __future__ import annotations

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.analysis.findings.rule import Finding, Scope
from trtview.report.layout import lay_out
from trtview.report.lines import Line, pad, width_of, wrap
from trtview.report.phrases import gain_figure
from trtview.report.sections.answer import change_text
from trtview.report.sections.findings import advice_of
from trtview.tui.keys import bindings_of
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.plots.bars import plain_bar
from trtview.tui.views.view import DetailedView
from trtview.tui.widgets.row_list import RowList
from trtview.tui.widgets.text_page import TextPage

_SCOPE_SPANS = {
    Scope.STEADY: (" every run", "good"),
    Scope.TAIL: (" slow runs", "warn"),
    Scope.MEMORY: (" memory", "warn"),
    Scope.NOTE: (" note", "dim"),
}
_WIDTH_OF_GAIN_AND_SCOPE = 22
_WIDEST_BAR = 24
_SHOWN_ON_THE_TIMELINE = ("unstable", "throttled")


def _steady_gain_ms(finding: Finding) -> float:
    """Returns what a finding saves in every run. Only that gets a bar."""
    if finding.scope is Scope.STEADY:
        return finding.gain_ms or 0
    return 0


class FindingList(RowList):
    """The findings, each with its gain."""

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__("main")
        self._live = live

    def count(self) -> int:
        return len(self._live.findings)

    def empty_text(self) -> str:
        return f"No findings: {change_text(self._live.analysis)}"

    def table(self, positions: range, width: int) -> list[Line]:
        findings = self._live.findings
        largest_ms = max(map(_steady_gain_ms, findings), default=0) or 1
        room = width - _WIDTH_OF_GAIN_AND_SCOPE
        title_width = min(max(width_of(finding.title or finding.id) for finding in findings), room)
        bar_width = min(room - title_width, _WIDEST_BAR)
        lines: list[Line] = [[(f" {pad('finding', title_width)} {'saves':>9} {' ' * bar_width} in", "dim")]]
        for position in positions:
            finding = findings[position]
            bar_style = "good" if finding.is_measured else "accent"
            lines.append(
                [
                    (f" {pad(finding.title or finding.id, title_width)} {gain_figure(finding):>9} ", ""),
                    *plain_bar(_steady_gain_ms(finding) / largest_ms, bar_width, bar_style),
                    _SCOPE_SPANS[finding.scope],
                ]
            )
        return lines


class FindingsView(DetailedView):
    """The list of findings above the advice of the selected one."""

    BINDINGS: ClassVar[list[BindingType]] = bindings_of("findings")

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self._live = live
        self.rows = FindingList(live)
        self.detail = TextPage(self._detail_lines, lambda: (live.analysis, self.rows.position), "detail")

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.detail

    @property
    def _selected(self) -> Finding | None:
        return None if self.rows.position is None else self._live.findings[self.rows.position]

    def _detail_lines(self, width: int) -> list[Line]:
        finding = self._selected
        if not finding:
            return []
        lines = lay_out([advice_of(self._live.analysis.run, finding)], min(width, 120))
        hints = []
        if finding.code:
            hints.append("y copies the snippet.")
        if self._can_try_cure:
            hints.append("T measures it now.")
        if hints:
            lines += wrap(" ".join(hints), width, "dim", lead=("  ", ""))
        return lines

    @property
    def _can_try_cure(self) -> bool:
        if not self._live.is_growing or self._live.run.program:
            return False
        finding = self._selected
        return finding is not None and bool(finding.cure)

    def offers(self, action: str) -> bool:
        return action != "try_it" or self._can_try_cure

    async def action_open(self) -> None:
        """Goes to the selected finding's evidence."""
        finding = self._selected
        if finding and finding.layers:
            await self.run_action(f"screen.show_leaf({int(finding.layers[0])})")
        elif finding and finding.id in _SHOWN_ON_THE_TIMELINE:
            await self.run_action("screen.show_view('timeline')")
        elif finding and finding.scope is Scope.TAIL:
            await self.run_action(f"screen.show_cold({finding.id!r})")
        else:
            self.action_detail()

    def action_copy(self) -> None:
        finding = self._selected
        if finding and finding.code:
            self.copy_snippet(finding.code)
        elif finding:
            self.copy(finding.advice, what="advice")

    async def action_try_it(self) -> None:
        finding = self._selected
        if finding and finding.cure:
            await self.run_action(f"screen.control('cure', {finding.cure!r})")
        else:
            self.notify("This one cannot be measured on the engine as it is built. Rebuild, and use `trtview diff`.")
