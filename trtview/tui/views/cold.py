"""The first run, wake-ups, the cold start, shapes, and the fixes that were measured."""

from __future__ import annotations

from collections.abc import Iterable
from types import ModuleType

from textual.app import ComposeResult

from trtview.analysis.run_analysis import RunAnalysis
from trtview.report.document import Block
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.layout import lay_out
from trtview.report.lines import Line, wrap
from trtview.report.sections import cold_start, cures, idle_wakeup, shapes, warm_against_cold
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.views.view import View
from trtview.tui.widgets.answer import Answer
from trtview.tui.widgets.slow_runs import first_run_text, idle_text, sizes_text
from trtview.tui.widgets.small_timeline import SmallTimeline
from trtview.tui.widgets.text_page import TextPage

_SECTIONS = (warm_against_cold, idle_wakeup, cures, cold_start, shapes)
_SECTION_OF_TOPIC = {  # by a finding's id, or by the experiment that was started
    "idle-wakeup": idle_wakeup,
    "first-run-spike": warm_against_cold,
    "sizes": shapes,
    "cure": cures,
    "cold": cold_start,
}
_NO_COLD_DATA = (
    "trtexec's files hold no cold starts or idle gaps. On the GPU, run `trtview model.engine`, or "
    "`trtview record model.engine --cold-starts 5 --idle-sweep`."
)
_NOTHING_YET = "Nothing yet. In a live run, i leaves the GPU idle once, w sweeps the gaps and c repeats the cold start."
_NOTHING_YET_OF_A_PROGRAM = "Nothing yet. The first run and each idle gap of the program will show here."


def has_cold_data(analysis: RunAnalysis) -> bool:
    return bool(analysis.startup or analysis.idle) or bool(_blocks(analysis, _SECTIONS, TreeOptions()))


def _blocks(analysis: RunAnalysis, sections: Iterable[ModuleType], options: TreeOptions) -> list[Block]:
    return [block for section in sections for block in section.blocks(analysis, options)]


def _most_telling_section(analysis: RunAnalysis) -> ModuleType:
    has_sweep = bool(analysis.idle) and len(analysis.idle[0].gaps) > 1
    if has_sweep:
        return idle_wakeup
    if sizes_text(analysis):
        return shapes
    return warm_against_cold


def cold_answer(analysis: RunAnalysis, width: int) -> list[Line]:
    """Says how slow the first run is, what idle time costs, and how the time grows with the input."""
    lines: list[Line] = []
    if first_run := first_run_text(analysis):
        lines += wrap(first_run, width, "bold", lead=("First run  ", "title"))
    if analysis.idle:
        lines += wrap(_idle_answer(analysis), width, "bold", lead=("After idle ", "title"))
    if sizes := sizes_text(analysis):
        lines += wrap(sizes, width, "bold", lead=("Sizes      ", "title"))
    return lines


def _idle_answer(analysis: RunAnalysis) -> str:
    own, *others = analysis.idle
    if not others:
        return idle_text(own)
    # The other kind of memory has its own figures on the same screen.
    return f"with {idle_wakeup.memory_of_curve(own)} memory, {idle_text(own)}"


class ColdView(View):
    """The report's sections on what is slower than a warm run."""

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self._live = live
        self._first_section: ModuleType | None = None
        self._page = TextPage(self._lines, lambda: (live.analysis, self._first_section))

    def lead_with_evidence_for(self, topic: str) -> None:
        self._first_section = _SECTION_OF_TOPIC.get(topic)
        self._page.action_top()

    def compose(self) -> ComposeResult:
        yield Answer(lambda width: cold_answer(self._live.analysis, width), lambda: self._live.analysis)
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
        analysis = self._live.analysis
        first = self._first_section or _most_telling_section(analysis)
        blocks = _blocks(analysis, dict.fromkeys((first, *_SECTIONS)), options)
        return lay_out(blocks, width, width + 1)  # a page has a margin of its own
