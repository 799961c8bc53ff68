"""The views of a run that is still arriving, and the keys that steer it."""

from __future__ import annotations

import time

from textual.app import ComposeResult

from trtview.collect.feed import Feed
from trtview.model.run import Run
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.lines import Line
from trtview.tui.keys import NEEDS_A_LIVE_RUN, live_command_of
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.live_controls import CURES_BY_KEY, EXPERIMENTS, LiveControls
from trtview.tui.look import look_of
from trtview.tui.screens.choice import ChoiceScreen
from trtview.tui.screens.run import RunScreen
from trtview.tui.widgets import live_status
from trtview.tui.widgets.line_view import Drawing, redraw_all

_WAKE_UP_SHOWN_S = 8.0
_MOST_WARNINGS_AT_ONCE = 3


class LiveScreen(RunScreen):
    """Polls a feed at the refresh rate, and shows what has arrived."""

    def __init__(self, options: TreeOptions, feed: Feed, greeting: str = "") -> None:
        self.feed = feed
        self.controls = LiveControls(feed)
        self._warnings_seen = 0
        self._wake_ups_seen = 0
        self._wake_up_line: Line = []
        self._wake_up_shown_until = 0.0
        self._keys_offered_for: object = None
        super().__init__(options, feed.profile.narrowed_to(feed.run), greeting=greeting)
        self.set_class(self.is_loading, "-loading")

    @property
    def is_loading(self) -> bool:
        return not self.feed.has_samples and not self.feed.has_ended

    def analyse(self, run: Run) -> LiveAnalysis:
        return LiveAnalysis(run, is_growing=not self.feed.has_ended)

    def first_tab(self) -> str:
        return "program" if self.shows_a_program else "layers"

    def compose_below_tabs(self) -> ComposeResult:
        yield Drawing(lambda width, _height: live_status.loading_lines(self.feed, width), "loading")

    def on_mount(self) -> None:
        self.set_interval(1 / look_of(self).refresh_hz, self.tick)

    def tick(self) -> None:
        feed = self.feed
        feed.poll()
        if feed.failure and not feed.has_samples:
            self.app.exit()  # the message is printed on the restored terminal, where it can be copied
        elif not self.controls.is_frozen and self.is_current:
            self.catch_up(at_once=feed.has_ended)
            redraw_all(self)

    def catch_up(self, at_once: bool) -> None:
        """Takes the feed's latest snapshot, and tells of what is new in it."""
        run = self._follow_shown_run()
        earlier_analysis = self.live.analysis
        self.live.is_growing = not self.feed.has_ended
        self.live.update(run, at_once=at_once or self.has_class("-loading"))
        self._announce_warnings(run)
        if self.live.analysis is not earlier_analysis:
            self.label_tabs()
            self._announce_wake_up()
        self._renew_offered_keys(run)

    def _follow_shown_run(self) -> Run:
        """Takes the feed's runs, whose order can change, and returns the one with the labels that were shown."""
        labels = self.runs[self.run_number].labels
        self.profile = self.feed.profile
        self.run_number = next((number for number, run in enumerate(self.runs) if run.labels == labels), 0)
        return self.runs[self.run_number]

    def _announce_warnings(self, run: Run) -> None:
        unseen = run.warnings[self._warnings_seen :]
        if unseen and self.feed.has_samples:
            for warning in unseen[:_MOST_WARNINGS_AT_ONCE]:
                self.say(warning)
            self._warnings_seen = len(run.warnings)

    def _announce_wake_up(self) -> None:
        timeline = self.live.timeline
        wake_ups = len(timeline.marks["I"])
        if wake_ups > self._wake_ups_seen and timeline.latest_wake_up is not None:
            what, why = timeline.story(timeline.latest_wake_up)
            self._wake_up_line = [(f" Woke {what}", "warn")]
            if why:
                self._wake_up_line.append((f"; {why}", ""))
            self._wake_up_shown_until = time.perf_counter() + _WAKE_UP_SHOWN_S
        self._wake_ups_seen = wake_ups

    def _renew_offered_keys(self, run: Run) -> None:
        """Renews the footer and the focus, but only when something that they depend on has changed."""
        state = (self.is_loading, self.feed.has_ended, len(self.runs), *run.bases)
        if state == self._keys_offered_for:
            return
        self._keys_offered_for = state
        self.set_class(self.is_loading, "-loading")
        if self.focused is None:
            self.view.refocus()
        self.refresh_bindings()

    def badge(self) -> Line:
        return [*super().badge(), *live_status.badge(self.controls)]

    def status(self, width: int) -> Line:
        if self.is_loading:
            return []
        if line := live_status.status_line(self.controls, width):
            return line
        if time.perf_counter() < self._wake_up_shown_until and self.tab_name != "timeline":
            return self._wake_up_line
        return super().status(width)

    def offers(self, action: str) -> bool:
        if self.is_loading:
            return False
        if command := live_command_of(action):
            return self.controls.offers(command)
        return super().offers(action)

    def before_hangup(self) -> None:
        self.feed.close(keep_autosave=True)

    def cancel(self) -> None:
        self.say(self.controls.cancel())

    async def action_control(self, command: str, cure: str = "") -> None:
        controls = self.controls
        plain_commands = {
            "freeze": controls.toggle_freeze,
            "pause": controls.toggle_pause,
            "reset": controls.reset,
            "skip": controls.skip,
            "save": controls.save,
        }
        if command in plain_commands:
            self.say(plain_commands[command]())
        elif not controls.session:
            self.say(NEEDS_A_LIVE_RUN)
        elif command == "cure":
            await self._start_trial(cure)
        else:
            await self._start_experiment(command)
        if command in ("reset", "skip", "freeze") and not controls.is_frozen:
            self.catch_up(at_once=True)

    async def _start_experiment(self, name: str) -> None:
        """Starts an experiment, and shows the page that its results will come to."""
        self.say(self.controls.start(EXPERIMENTS[name]))
        if name == "sweep":
            await self.action_show_cold("idle-wakeup")
        elif name == "sizes":
            await self.action_show_cold("sizes")
        elif name == "cold":
            await self.action_show_cold("cold")

    async def _start_trial(self, cure: str) -> None:
        """Tries a cure, and first asks which if none is given."""
        await self.action_show_cold("cure")
        if cure:
            self._try(cure)
            return
        choices = {key: offered.text for key, offered in CURES_BY_KEY.items()}
        dialog = ChoiceScreen("Measure before and after", choices, lambda key: self._try(CURES_BY_KEY[key].name))
        await self.app.push_screen(dialog)

    def _try(self, cure: str) -> None:
        self.say(self.controls.try_cure(cure, self.live.analysis))
