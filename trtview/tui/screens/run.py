"""The views of a run, from a recording or trtexec's files."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.model.errors import InputError
from trtview.model.profile import Profile
from trtview.model.run import Run
from trtview.opening.nearby_files import siblings_of
from trtview.opening.paths import open_paths
from trtview.report.document import Document
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.lines import Line, spread_apart
from trtview.report.phrases import latency_caveat
from trtview.report.run_report import RunReport
from trtview.tui.keys import NEEDS_A_LIVE_RUN, bindings_of, live_command_of
from trtview.tui.layer_search import LayerSearch
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.look import is_tall
from trtview.tui.screens.tabbed import TabbedScreen, ViewTab
from trtview.tui.views.cold import ColdView, has_cold_data
from trtview.tui.views.engine import EngineView
from trtview.tui.views.findings import FindingsView
from trtview.tui.views.kernels import KernelsView, has_kernels
from trtview.tui.views.layers import LayersView
from trtview.tui.views.program import ProgramView
from trtview.tui.views.roofline import RooflineView, has_roofline
from trtview.tui.views.timeline import TimelineView
from trtview.tui.widgets.line_view import Drawing, redraw_all
from trtview.tui.widgets.run_frame import method_line
from trtview.tui.widgets.title_line import title_line
from trtview.wording.escaping import printable
from trtview.wording.quantities import counted

_AFTER_FIRST_PAINT_S = 0.3
_HAS_DATA: dict[str, Callable[[LiveAnalysis], bool]] = {
    "layers": lambda live: bool(live.run.layers or live.run.trace),
    "timeline": lambda live: bool(len(live.run.samples)),
    "cold": lambda live: has_cold_data(live.analysis),
    "findings": lambda live: bool(live.findings),
    "kernels": lambda live: has_kernels(live.analysis.run),
    "roofline": lambda live: has_roofline(live.analysis),
}


class RunScreen(TabbedScreen):
    """Shows one run at a time, of those that were opened."""

    BINDINGS: ClassVar[list[BindingType]] = [*bindings_of("run"), *bindings_of("live")]
    KEY_GROUPS = ("run", "live")
    COMMANDS: ClassVar[set[Any]] = {LayerSearch}

    def __init__(self, options: TreeOptions, profile: Profile, paths: Sequence[str] = (), greeting: str = "") -> None:
        self.profile = profile
        self.run_number = 0
        self.live = self.analyse(profile.runs[0])
        self._options = options
        self._paths = list(paths)
        self._greeting = greeting
        self._siblings: list[str] = []  # files of the same run that were not opened
        super().__init__(self.make_tabs(), self.first_tab(), options.filter)

    @property
    def runs(self) -> list[Run]:
        return self.profile.runs

    def analyse(self, run: Run) -> LiveAnalysis:
        return LiveAnalysis(run)

    @property
    def shows_a_program(self) -> bool:
        return self.profile.program is not None

    def first_tab(self) -> str:
        run = self.live.run
        if self.shows_a_program:
            return "program"
        if run.layers or run.trace:
            return "layers"
        return "timeline" if len(run.samples) else "engine"

    def make_tabs(self) -> list[ViewTab]:
        tabs = [
            ViewTab(
                "layers", ["Layers"], lambda: LayersView(self.live, self._filtered_options()), ["layers", "icicle"]
            ),
            ViewTab("timeline", ["Timeline", "Timeline", "Time"], lambda: TimelineView(self.live), ["timeline"]),
            ViewTab("cold", ["Cold and idle", "Cold"], lambda: ColdView(self.live)),
            ViewTab("findings", ["Findings"], lambda: FindingsView(self.live), ["findings"]),
            ViewTab("engine", ["Engine", "Engine", "Eng"], lambda: EngineView(self.live)),
            ViewTab("kernels", ["Kernels", "Kernels", "Kern"], lambda: KernelsView(self.live), ["kernels"]),
            ViewTab("roofline", ["Roofline", "Roofline", "Roof"], lambda: RooflineView(self.live), ["roofline"]),
        ]
        if self.shows_a_program:
            tabs.append(ViewTab("program", ["Program", "Program", "Prog"], self._program_view, ["program"]))
        return tabs

    def _filtered_options(self) -> TreeOptions:
        return dataclasses.replace(self._options, filter=self.filter_text)

    def _program_view(self) -> ProgramView:
        view = ProgramView(
            profile=lambda: self.profile,
            live=lambda: self.live,
            choose=self.choose_run,
            has_output="output" in self.tabs,
        )
        view.rows.cursor = self.run_number
        return view

    def compose_above_tabs(self) -> ComposeResult:
        yield Drawing(lambda width, _height: [title_line(self.live, self.badge(), width)], "title")

    def on_mount(self) -> None:
        self.say(self._greeting)
        self.call_after_refresh(self.set_timer, _AFTER_FIRST_PAINT_S, self.after_first_paint)

    def after_first_paint(self) -> None:
        """Does the work that would hold up the first paint."""
        if isinstance(self.view, LayersView):
            self.view.prepare()
        self._siblings = []
        if len(self.runs) == 1 and self._paths:
            self._siblings = siblings_of(self._paths, self.runs[0])
        if self._siblings:
            self.refresh_bindings()
        redraw_all(self)

    def say(self, message: str) -> None:
        """Shows a message as a notification, unless it is empty."""
        if message:
            self.notify(printable(message), markup=False)

    def document(self) -> tuple[str, Document]:
        if not any(run.layers or run.trace or run.has_latency for run in self.runs):
            raise InputError("There is nothing to save yet.")
        return self.runs[0].name, RunReport(self.profile, self._filtered_options())

    def badge(self) -> Line:
        """Returns what the title line says before the rate."""
        if len(self.runs) > 1:
            return [(f"run {self.run_number + 1} of {len(self.runs)} ", "bold")]
        return []

    def tab_note(self, name: str) -> str:
        if name == "findings" and self.live.findings:
            return f" ({len(self.live.findings)})"
        return ""

    def has_data(self, name: str) -> bool:
        check = _HAS_DATA.get(name)
        return check is None or check(self.live)

    def status(self, width: int) -> Line:
        if self._siblings:
            files = counted(len(self._siblings), "file")
            return [(f" Press a to add {files} of this run from the same folder.", "warn")]
        warnings = self.live.run.own_warnings
        if warnings and not self.live.is_growing and self.tab_name != "engine":
            return spread_apart([(" Warning: ", "warn"), (warnings[0], "")], [("  press 5 ", "dim")], width)
        if line := self.view.status(width):
            return line
        if self.tab_name in ("layers", "timeline") and (caveat := latency_caveat(self.live.run)):
            return [(f" {caveat}", "dim")]
        if is_tall(self) or self.live.is_growing:  # a live run keeps the row, so that its messages move nothing
            return method_line(self.live.run)
        return []

    def offers(self, action: str) -> bool:
        if action == "next_run":
            return len(self.runs) > 1 and self.tab_name != "program"
        if action == "add_files":
            return bool(self._siblings)
        if action == "filter":
            return self.tab_name == "layers"
        if live_command_of(action):
            return False
        return super().offers(action)

    async def action_show_leaf(self, leaf: int) -> None:
        """Goes to a layer or a kernel in the tree."""
        self.set_filter("")
        view = await self.show_view("layers")
        if isinstance(view, LayersView):
            view.reveal(leaf)

    async def action_show_cold(self, topic: str) -> None:
        view = await self.show_view("cold")
        if isinstance(view, ColdView):
            view.lead_with_evidence_for(topic)

    def _take_run(self, number: int) -> None:
        self.run_number = number
        self.live = self.analyse(self.runs[number])

    async def show_run(self, number: int) -> None:
        self._take_run(number % len(self.runs))
        await self.renew_views()

    def choose_run(self, number: int) -> None:
        """Switches to a run from the list of a program's engines, which itself stays as it is."""
        if number != self.run_number:
            self._take_run(number)
            self.forget_other_views()
            self.label_tabs()

    async def action_next_run(self) -> None:
        if len(self.runs) > 1:
            await self.show_run(self.run_number + 1)

    async def action_previous_run(self) -> None:
        if len(self.runs) > 1:
            await self.show_run(self.run_number - 1)

    async def action_add_files(self) -> None:
        if not self._siblings:
            self.say("No other file in the folder belongs to this run.")
            return
        paths = [*self._paths, *self._siblings]
        self._siblings = []
        try:
            self.profile = open_paths(paths).profile
            await self.show_run(0)
        except InputError as error:
            self.say(str(error))

    async def action_control(self, command: str, cure: str = "") -> None:
        """Answers a key that steers a live run."""
        self.say(NEEDS_A_LIVE_RUN)
