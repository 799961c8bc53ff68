"""The main screen, for a live engine, a recording and trtexec's files alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trtview.analysis.findings.rule import Scope
from trtview.analysis.structure.tree import tree_bases
from trtview.model.errors import InputError
from trtview.model.run import Run
from trtview.opening.nearby_files import siblings_of
from trtview.opening.paths import open_paths
from trtview.report import phrases
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.layout import lay_out
from trtview.report.lines import Line, spread_apart, wrap
from trtview.report.sections import cold_start, cures, idle_wakeup, shapes, warm_against_cold
from trtview.tui import header
from trtview.tui.engine_facts import engine_lines
from trtview.tui.findings_pane import FindingsPane
from trtview.tui.kernels_pane import KernelsPane
from trtview.tui.layers_pane import LayersPane
from trtview.tui.pane import Pane, TextPane, help_pane
from trtview.tui.scene import Scene
from trtview.tui.terminal_app import Look, TerminalApp
from trtview.tui.timeline_pane import TimelinePane
from trtview.wording.quantities import counted

if TYPE_CHECKING:
    from trtview.collect.feed import Feed
    from trtview.tui.live_controls import LiveControls

_LAYERS, _COLD = 0, 2
_AFTER_FIRST_PAINT_S = 0.2
_NO_COLD_DATA = (
    "trtexec's files hold no cold starts or idle gaps. On the GPU, run `trtview model.engine`, or "
    "`trtview record model.engine --cold-starts 5 --idle-sweep`."
)


class Viewer(TerminalApp):
    def __init__(
        self,
        look: Look,
        options: TreeOptions,
        runs: Sequence[Run] = (),
        paths: Sequence[str] = (),
        feed: Feed | None = None,
        greeting: str = "",
    ) -> None:
        super().__init__(look)
        self._options = options
        self._runs = list(runs)
        self._paths = list(paths)
        self._siblings: list[str] = []
        self._run_number = 0
        self._tab = _LAYERS
        self._tab_ends: list[int] = []
        self._warnings_seen = 0
        self._live: LiveControls | None = None
        if feed:
            from trtview.tui.live_controls import LiveControls

            self._live = LiveControls(feed)
        self.filter_text = options.filter
        self._open(feed.run if feed else self._runs[0])
        self.say(greeting)

    def _open(self, run: Run) -> None:
        self.scene = scene = Scene(run)
        self._layers, self._findings, self._kernels = (
            LayersPane(scene, self._options),
            FindingsPane(scene),
            KernelsPane(scene),
        )
        cold = TextPane("Cold and idle", self._cold_lines, ("idle", "sweep", "cold", "cure"))
        engine = TextPane("Engine", lambda width: engine_lines(scene.run, width))
        self._panes: list[Pane] = [self._layers, TimelinePane(scene), cold, self._findings, engine, self._kernels]
        self._loading = TextPane("", self._live.loading_lines) if self._live else None
        self.overlay = None
        if not self._live and not run.layers:
            self._tab = 1 if len(run.samples) else 4

    @property
    def _is_loading(self) -> bool:
        return bool(self._live and not self._live.feed.has_samples and not self._live.feed.has_ended)

    @property
    def pane(self) -> Pane:
        return self._loading if self._loading and self._is_loading else self._panes[self._tab]

    def make_help(self) -> Pane:
        return help_pane()

    def on_mount(self) -> None:
        if self._live:
            self.set_interval(1 / self.look.refresh_hz, self.tick)
        else:
            self.set_timer(_AFTER_FIRST_PAINT_S, self.after_first_paint)

    def after_first_paint(self) -> None:
        self._layers.prepare()
        self._siblings = siblings_of(self._paths, self._runs[0]) if len(self._runs) == 1 and self._paths else []
        self.redraw()

    def tick(self) -> None:
        assert self._live
        feed = self._live.feed
        feed.poll()
        if feed.failure and not feed.has_samples:
            self.exit()  # the message is printed on the restored terminal, where it can be copied
        elif not self._live.is_frozen:
            self.scene.update(feed.run, at_once=feed.has_ended)
            if len(feed.run.warnings) > self._warnings_seen and feed.has_samples:
                self._warnings_seen = len(feed.run.warnings)
                self.say(feed.run.warnings[-1])
            self.redraw()

    def before_hangup(self) -> None:
        if self._live:
            self._live.feed.close(keep_autosave=True)

    def _cold_lines(self, width: int) -> list[Line]:
        options = TreeOptions(cold_layers=3 if self.size.height < 30 else 6)
        sections = (cures, warm_against_cold, idle_wakeup, cold_start, shapes)
        lines = lay_out([block for each in sections for block in each.blocks(self.scene.analysis, options)], width)
        if self.scene.run.measured_by_trtview:
            return lines or [[("Nothing yet.", "dim")]]
        return [*lines, [], *wrap(_NO_COLD_DATA, width)]

    def lines_above(self, width: int, height: int) -> list[Line]:
        scene = self.scene
        badge = (
            self._live.badge(scene.analysis)
            if self._live
            else [(f"run {self._run_number + 1} of {len(self._runs)} " * (len(self._runs) > 1), "bold")]
        )
        lines = [header.title_line(scene.run, badge, width)]
        if self._is_loading:
            return lines
        lines.append(header.latency_line(scene, width))
        if self._tab == _LAYERS and height >= 16 and scene.analysis.basis:
            lines += header.answer_lines(scene, width)
        if scene.run.environment.method or scene.analysis.startup:
            lines.append(header.method_line(scene, width))
        if self._tab == _LAYERS and height >= 22:
            lines += header.recent_timeline(scene.run, width, 3 if height < 32 else 6)
        return [*lines, self._tabs_line(width)]

    def _tabs_line(self, width: int) -> Line:
        line: Line = []
        self._tab_ends = []
        for number, pane in enumerate(self._panes):
            count = f" ({len(self.scene.findings)})" if pane is self._findings else ""
            title = pane.title if width >= 80 else pane.title[:4]
            line.append((f" {number + 1} {title}{count} ", "cursor" if number == self._tab else "title"))
            self._tab_ends.append(sum(len(text) for text, _ in line))
        return line

    def line_below(self, width: int) -> Line:
        if self._is_loading:
            return []
        if self._live and (status := self._live.status_line(width)):
            return status
        run, findings = self.scene.run, self.scene.findings
        warnings = run.own_warnings
        if self._siblings:
            return [
                (f" Press a to add {counted(len(self._siblings), 'file')} of this run from the same folder.", "warn")
            ]
        if warnings and not self._live:
            return spread_apart([(" Warning: ", "warn"), (warnings[0], "")], [("  press 5 ", "dim")], width)
        if (
            self._tab == _LAYERS
            and run.layers
            and (not run.bases or not findings or run.has_unplaced_trace)
            and (hint := phrases.layer_hint(run))
        ):
            return [(f" {hint}", "dim")]
        if not findings or self.pane is self._findings:
            return []
        lasting = [finding for finding in findings if (finding.scope is Scope.TAIL) == (self._tab == _COLD)]
        return spread_apart([(" ! ", "warn"), ((lasting or findings)[0].message, "")], [("  press 4 ", "dim")], width)

    def footer_actions(self) -> tuple[str, ...]:
        if self._is_loading:
            return ()
        live = self._live.footer_actions if self._live else ()
        own = self.pane.footer_actions if self._tab != _COLD or "idle" in live else ()
        later = ("sort_next", *["basis"] * (len(tree_bases(self.scene.run)) > 1)) if self._tab == _LAYERS else ()
        runs = ("next_run",) * (len(self._runs) > 1)
        return tuple(
            dict.fromkeys(
                (*runs, *own[:3], *live[:3], *own[3:], *live[3:], *later)
                if self._tab == _LAYERS
                else (*runs, *own, *live)
            )
        )

    def apply_filter(self, text: str) -> None:
        self._layers.set_filter(text)
        self._options.filter = text

    def take_key(self, key: str) -> bool:
        if self._live and self._live.is_choosing_cure:
            self.say(self._live.choose_cure(key, self.scene.analysis))
        elif key in list("123456"):
            self._show_tab(int(key) - 1)
        else:
            return False
        return True

    def click_above(self, x: int, y: int) -> None:
        if y == len(self.lines_above(*self.size)) - 1 and self._tab_ends and x < self._tab_ends[-1]:
            self._show_tab(next(number for number, end in enumerate(self._tab_ends) if x < end))

    def _show_tab(self, number: int) -> None:
        self._tab, self.overlay = number % len(self._panes), None

    def act(self, action: str) -> None:
        if action in ("next_tab", "previous_tab"):
            self._show_tab(self._tab + (1 if action == "next_tab" else -1))
        elif action == "filter" and not self._is_loading:
            self._show_tab(_LAYERS)
            self.open_prompt()
        elif action in ("open", "detail", "copy"):
            self._act_on_selection(action)
        elif action in ("next_run", "previous_run") and len(self._runs) > 1:
            self._run_number = (self._run_number + (1 if action == "next_run" else -1)) % len(self._runs)
            self._open(self._runs[self._run_number])
        elif action == "siblings" and self._siblings:
            self._add_siblings()
        elif action == "basis" and self._tab == _LAYERS:
            self.say(
                "This run has one kind of layer time at most. "
                f"{self.scene.run.trace_problem or 'Kernel times come from a live run.'}"
            )
        elif self._live:
            self.say(self._live.act(action))
            if action in ("cure", "sweep", "cold") and self._live.session:
                self._show_tab(_COLD)
            if action in ("reset", "skip", "freeze") and not self._live.is_frozen:
                self.scene.update(self._live.feed.run, at_once=True)

    def _act_on_selection(self, action: str) -> None:
        kernel, finding = self._kernels.selected, self._findings.selected
        if action == "copy":
            name = (
                self._layers.name
                if self.pane is self._layers
                else kernel[0]
                if self.pane is self._kernels and kernel
                else None
            )
            if name:
                self.copy_name(name)
        elif self.pane is self._layers:
            self.overlay = self._layers.detail_pane()
        elif self.pane is self._kernels and kernel and kernel[1] >= 0:
            self._reveal(kernel[1])
        elif self.pane is self._findings and finding:
            if finding.layers:
                self._reveal(finding.layers[0])
            else:
                self._show_tab(
                    1
                    if finding.id in ("unstable", "throttled")
                    else _COLD
                    if finding.scope is Scope.TAIL
                    else self._tab
                )

    def _reveal(self, row: int) -> None:
        self.filter_text = ""
        self.apply_filter("")
        self._layers.reveal(row)
        self._show_tab(_LAYERS)

    def _add_siblings(self) -> None:
        try:
            self._runs = open_paths([*self._paths, *self._siblings]).runs
            self._open(self._runs[0])
        except InputError as error:
            self.say(str(error))
        self._siblings = []
