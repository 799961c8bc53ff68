"""Every engine of a program, with the findings of the chosen one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.analysis.findings.frame_advice import frame_findings
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.frame_times import FrameTimes
from trtview.analysis.timing.spikes import Spikes, find_spikes
from trtview.model.profile import Profile
from trtview.model.run import Run
from trtview.report import frames
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.layout import lay_out
from trtview.report.lines import Line, heading, pad, shorten, wrap
from trtview.report.phrases import gain_figure
from trtview.report.program_overview import TITLES, contents_text, figures_of
from trtview.report.sections import program as program_section
from trtview.tui.keys import bindings_of
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.plots.bars import plain_bar
from trtview.tui.views.view import View
from trtview.tui.widgets.answer import Answer
from trtview.tui.widgets.frame_glance import FrameGlance
from trtview.tui.widgets.row_list import RowList
from trtview.tui.widgets.run_frame import CHANGE_TITLE, answer_lines
from trtview.tui.widgets.text_page import TextPage, without_leading_blank


class _Column(NamedTuple):
    """A column after the name. `place` is that of its text among the overview's titles and figures."""

    place: int
    width: int
    is_number: bool = True


_COLUMNS = (
    _Column(1, width=10),
    _Column(2, width=10),
    _Column(3, width=8),
    _Column(4, width=8),
    _Column(5, width=7, is_number=False),
    _Column(6, width=4),
)
_ALL_COLUMNS_FROM_WIDTH = 76
_CONTENTS_FROM_WIDTH = 110
_WAITING = "Waiting for the program to run a TensorRT engine."
_WHERE_THE_OUTPUT_IS = "9 shows its output."


def _width_of(columns: Sequence[_Column]) -> int:
    return sum(column.width for column in columns)


def _row_text(texts: Sequence[str], name_width: int, columns: Sequence[_Column]) -> str:
    cells = [pad(texts[column.place], column.width, column.is_number) for column in columns]
    return f" {pad(texts[0], name_width)} {'  '.join(cells)} "


def _gpu_share_bar(run: Run, width: int) -> Line:
    share = run.program.gpu_share if run.program else None
    hue = "orange" if run.is_outside_tensorrt else "blue"
    return plain_bar(share or 0, width, hue)


class EngineList(RowList):
    """A row for each run of a program. Moving the cursor chooses the run that the other views show."""

    def __init__(self, runs: Callable[[], Sequence[Run]], choose: Callable[[int], None], has_output: bool) -> None:
        super().__init__("main")
        self._runs = runs
        self._choose = choose
        self._has_output = has_output

    def count(self) -> int:
        return sum(run.program is not None for run in self._runs())

    def empty_text(self) -> str:
        if warnings := self._runs()[0].warnings:
            return " ".join(warnings)
        if self._has_output:
            return f"{_WAITING} {_WHERE_THE_OUTPUT_IS}"
        return _WAITING

    def move_to(self, position: int) -> None:
        super().move_to(position)
        self._choose(self.cursor)

    def table(self, positions: range, width: int) -> list[Line]:
        runs = self._runs()
        columns = _COLUMNS if width >= _ALL_COLUMNS_FROM_WIDTH else _COLUMNS[1:]
        name_width = min(max(len(run.name) for run in runs), width - _width_of(columns) - 14)
        bar_width = min(width - name_width - _width_of(_COLUMNS) - 16, 16)
        lines: list[Line] = [[(_row_text(TITLES, name_width, columns), "dim")]]
        for position in positions:
            run = runs[position]
            line: Line = [(_row_text(figures_of(run), name_width, columns), "")]
            if bar_width > 0:
                line += _gpu_share_bar(run, bar_width)
            if width >= _CONTENTS_FROM_WIDTH:
                line.append((f"  {contents_text(run)}", "dim"))
            lines.append(line)
        return lines


class ProgramView(View):
    """The list of engines above a page on the chosen one. It outlives the choice, so it is given functions."""

    BINDINGS: ClassVar[list[BindingType]] = bindings_of("program")

    def __init__(
        self,
        profile: Callable[[], Profile],
        live: Callable[[], LiveAnalysis],
        choose: Callable[[int], None],
        has_output: bool,
    ) -> None:
        super().__init__()
        self.rows = EngineList(lambda: profile().runs, choose, has_output)
        self._profile = profile
        self._live = live
        self._frames: FrameTimes | None = None
        self._frames_are_for: RunAnalysis | None = None

    def compose(self) -> ComposeResult:
        yield Answer(self._answer_lines, lambda: self._live().analysis)
        yield FrameGlance(self._frame_times, lambda: self._live().is_growing)
        yield self.rows
        yield TextPage(self._lines, lambda: self._live().analysis, "detail")

    def _answer_lines(self, width: int) -> list[Line]:
        """Answers for the frame where the program has frames, and otherwise for the chosen engine."""
        times = self._frame_times()
        if not self._live().run.program:
            return []
        if times is None:
            return answer_lines(self._live(), width)
        lines = wrap(frames.headline(times), width, "bold", lead=("Frames".ljust(len(CHANGE_TITLE)), "title"))
        for finding in frame_findings(times)[:1]:
            lines += wrap(finding.title, width, "bold", lead=(CHANGE_TITLE, "title"))
        return lines

    def _frame_times(self) -> FrameTimes | None:
        """Returns the frames of the chosen engine's process, which are worked out as often as that engine is."""
        live = self._live()
        if self._frames_are_for is not live.analysis:
            self._frames_are_for = live.analysis
            profile = self._profile()
            pid = live.run.program.pid if live.run.program else None
            found = next((each for each in profile.frames if each.pid == pid), None)
            self._frames = FrameTimes(found, profile.runs, self._spikes_of) if found else None
        return self._frames

    def _spikes_of(self, run: Run) -> Spikes:
        analysis = self._live().analysis
        if run is analysis.run:
            return analysis.spikes
        return find_spikes(run)

    def _lines(self, width: int) -> list[Line]:
        live = self._live()
        if not live.run.program:
            return []
        lines: list[Line] = [[(shorten(contents_text(live.run), width), "dim")]]
        if times := self._frame_times():
            of_frames = lay_out([*frames.spike_blocks(times), *frames.advice_blocks(times)], width)
            lines = [*of_frames, *heading(live.run.name, contents_text(live.run))]
        if live.findings:
            lines += without_leading_blank(heading("Findings", "press 4 for the details"))
        for finding in live.findings:
            lines.append([(f"  {finding.title}", ""), (f"  {gain_figure(finding)}", "good")])
        return lines + lay_out(program_section.blocks(live.analysis, TreeOptions()), width)

    async def action_open(self) -> None:
        await self.run_action("screen.show_view('layers')")
