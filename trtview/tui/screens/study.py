"""A search over settings, as it fills in or when it is done: its answer, its plot and its table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.collect.feed import Status
from trtview.model.errors import InputError
from trtview.model.profile import Profile
from trtview.model.run import Run
from trtview.report.document import Block, Command, Document, Paragraph, StudyParts, is_problem
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.layout import lay_out
from trtview.report.lines import Line, spread_apart
from trtview.report.run_report import RunReport
from trtview.tui.keys import bindings_of
from trtview.tui.look import look_of
from trtview.tui.plots.bars import progress_bar
from trtview.tui.plots.scatter import scatter_lines
from trtview.tui.screens.run import RunScreen
from trtview.tui.screens.tabbed import TabbedScreen, ViewTab
from trtview.tui.views.view import View
from trtview.tui.widgets.line_view import Drawing, redraw_all
from trtview.tui.widgets.text_page import TextPage

_WAITING: list[Line] = [[], [(" The plot and the table fill in once the engine has been built and measured.", "dim")]]


class StudyState(NamedTuple):
    """How far a study has come."""

    study: StudyParts | None  # None until something is known
    profile: Profile | None = None
    status: Status | None = None  # None once it has ended


class PartsView(View):
    """A view that only holds drawings and pages."""

    def __init__(self, *parts: Drawing | TextPage) -> None:
        super().__init__()
        self._parts = parts

    def compose(self) -> ComposeResult:
        yield from self._parts


def page_view(blocks: list[Block]) -> View:
    return PartsView(TextPage(lambda width: lay_out(blocks, width, width + 1)))  # a page has a margin of its own


def _wrapping(block: Block) -> Block:
    """Returns a command as a paragraph, as a screen cannot let a line run off its edge."""
    if isinstance(block, Command):
        return Paragraph(block.text, "accent")
    return block


def _wrapped(blocks: Sequence[Block]) -> list[Block]:
    return [_wrapping(block) for block in blocks]


def _pointer_to(hidden: Sequence[Block]) -> Paragraph:
    """Says what is left out of the answer."""
    if any(map(is_problem, hidden)):
        return Paragraph("Press 2 for a warning and the rest.", "warn")
    if all(isinstance(block, Command) for block in hidden):
        return Paragraph("Press 2 for the command line, or y to copy it.", "dim")
    return Paragraph("Press 2 for the rest.", "dim")


def _table_of(study: StudyParts) -> list[Block]:
    return [study.table] if study.table.rows else []


class _LayersScreen(RunScreen):
    """Shows the run that goes with a study, on top of that study."""

    def cancel(self) -> None:
        self.app.pop_screen()


class StudyScreen(TabbedScreen):
    """Shows a capacity search, a tuning or a check, and asks for its state again until it has ended."""

    BINDINGS: ClassVar[list[BindingType]] = bindings_of("study")
    KEY_GROUPS = ("study",)

    def __init__(self, read_state: Callable[[], StudyState]) -> None:
        self._read_state = read_state
        self._state = read_state()
        tabs = [
            ViewTab("points", ["Plot and table"], self._points_view),
            ViewTab("report", ["Whole report"], lambda: PartsView(self._page(self._rest_of_report))),
        ]
        super().__init__(tabs, "points")

    def _points_view(self) -> View:
        table = self._page(_table_of, "table")
        table.pinned_rows = 1
        return PartsView(Drawing(self._plot_lines, "plot"), table)

    def _page(self, blocks_of: Callable[[StudyParts], list[Block]], id: str | None = None) -> TextPage:
        """Returns a page that shows some blocks of the study, whatever it has come to."""

        def lines(width: int) -> list[Line]:
            study = self._state.study
            blocks = blocks_of(study) if study else []
            return lay_out(_wrapped(blocks), width, width + 1)  # a page has a margin of its own

        return TextPage(lines, lambda: (self._state.study, self.app.size), id)

    def _plot_lines(self, width: int, height: int) -> list[Line]:
        if not self._state.study:
            return _WAITING
        return scatter_lines(self._state.study.plot, width, height)

    def _title_lines(self, width: int, _height: int) -> list[Line]:
        title: Line = []
        badge: Line = []
        if study := self._state.study:
            title = [(f" {study.title.text}", "bold"), (f"  {study.title.note}", "")]
        if self._state.status:
            badge = [(" SEARCHING ", "bold good reverse")]
        return [spread_apart(title, badge, width)]

    def _answer(self, study: StudyParts) -> list[Block]:
        """Returns as much of the answer as leaves room for the plot."""
        width, height = self.app.size
        room = height // 3
        if len(lay_out(_wrapped(study.answer), width - 2)) <= room:
            return list(study.answer)
        count = 1
        while len(lay_out(_wrapped(study.answer[: count + 1]), width - 2)) < room:  # the last row points to the rest
            count += 1
        return [*study.answer[:count], _pointer_to(study.answer[count:])]

    def _rest_of_report(self, study: StudyParts) -> list[Block]:
        """Returns the report, without what stands above the tabs."""
        shown = [study.title, *self._answer(study)]
        return [block for block in study.page() if block not in shown]

    def compose_above_tabs(self) -> ComposeResult:
        yield Drawing(self._title_lines, "title")
        answer = self._page(self._answer, "verdict")
        answer.can_focus = False
        yield answer

    def on_mount(self) -> None:
        self._exit_if_it_came_to_nothing()
        if self._state.status:
            self.set_interval(1 / look_of(self).refresh_hz, self.tick)

    def tick(self) -> None:
        if self._state.status:
            self._state = self._read_state()
            self._exit_if_it_came_to_nothing()
            redraw_all(self)

    def _exit_if_it_came_to_nothing(self) -> None:
        if not self._state.study and not self._state.status:
            self.app.exit()  # how it ended is printed on the restored terminal, where it can be copied

    def status(self, width: int) -> Line:
        status = self._state.status
        if not status:
            return []
        progress = [(" │", "dim"), *progress_bar(status.fraction or 0, width), (f" {status.text}", "bold")]
        time_left = "" if status.left_s is None else f" at most {status.left_s:.0f} s left "
        return spread_apart(progress, [(time_left, "")], width)

    def document(self) -> tuple[str, Document]:
        if not self._state.study or not self._state.profile:
            raise InputError("There is nothing to save yet.")
        return self._state.study.title.text, RunReport(self._state.profile, TreeOptions())

    @property
    def _shown_run(self) -> Run | None:
        profile = self._state.profile
        return profile.studies[0].shown_run if profile and profile.studies else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "layers":
            return self._shown_run is not None
        return super().check_action(action, parameters)

    async def action_layers(self) -> None:
        if run := self._shown_run:
            await self.app.push_screen(_LayersScreen(TreeOptions(), Profile([run])))

    def action_copy(self) -> None:
        if not self._state.study:
            return
        commands = [block.text for block in self._state.study.answer if isinstance(block, Command)]
        if commands:
            self.view.copy_snippet("\n".join(commands))
