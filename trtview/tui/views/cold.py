"""Options tried, the first run, wake-ups, the cold start and shapes."""

from __future__ import annotations

from types import ModuleType

from textual.app import ComposeResult

from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.layout import lay_out
from trtview.report.lines import Line, wrap
from trtview.report.sections import cold_start, cures, idle_wakeup, shapes, warm_against_cold
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.views.view import View
from trtview.tui.widgets.small_timeline import SmallTimeline
from trtview.tui.widgets.text_page import TextPage

_SECTIONS = (cures, warm_against_cold, idle_wakeup, cold_start, shapes)
_SECTION_OF_FINDING = {"idle-wakeup": idle_wakeup, "first-run-spike": warm_against_cold, "sizes": shapes}
_NO_COLD_DATA = (
    "trtexec's files hold no cold starts or idle gaps. On the GPU, run `trtview model.engine`, or "
    "`trtview record model.engine --cold-starts 5 --idle-sweep`."
)
_NOTHING_YET = "Nothing yet. In a live run, i leaves the GPU idle once, w sweeps the gaps and c repeats the cold start."
_NOTHING_YET_OF_A_PROGRAM = "Nothing yet. The first run and each idle gap of the program will show here."


class ColdView(View):
    """The report's sections on what is slower than a warm run."""

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self._live = live
        self._first_section: ModuleType = cures
        self._page = TextPage(self._lines, lambda: (live.analysis, self._first_section))

    def lead_with_evidence_for(self, finding_id: str) -> None:
        self._first_section = _SECTION_OF_FINDING.get(finding_id, cures)
        self._page.action_top()

    def compose(self) -> ComposeResult:
        yield SmallTimeline(self._live).set_class(self._live.run.measured_by_trtview, "-filled")
        yield self._page

    def _lines(self, width: int) -> list[Line]:
        lines = self._section_lines(min(width, 120))
        if self._live.run.is_captured:
            return lines or wrap("The capture has no first run and no idle gap here.", width)
        if self._live.run.program:
            return lines or wrap(_NOTHING_YET_OF_A_PROGRAM, width)
        if self._live.run.measured_by_trtview:
            return lines or wrap(_NOTHING_YET, width)
        return [*lines, [], *wrap(_NO_COLD_DATA, min(width, 100))]

    def _section_lines(self, width: int) -> list[Line]:
        most_layers = 3 if self.size.height < 30 else 6
        options = TreeOptions(cold_layers=most_layers)
        others = [section for section in _SECTIONS if section is not self._first_section]
        blocks = []
        for section in (self._first_section, *others):
            blocks += section.blocks(self._live.analysis, options)
        return lay_out(blocks, width)
