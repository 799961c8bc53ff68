"""The app: its theme, the palette, signals and the state of the terminal."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.filter import LineFilter, NoColor
from textual.screen import Screen

from trtview.model.errors import InputError
from trtview.tui import themes
from trtview.tui.ascii_filter import AsciiFilter
from trtview.tui.keys import bindings_of
from trtview.tui.look import Look
from trtview.tui.screens.help import HelpScreen
from trtview.tui.screens.tabbed import TabbedScreen
from trtview.tui.widgets.line_view import redraw_all

_SIGNALLED = 128  # a shell's status for a signal is this and its number


@contextlib.contextmanager
def _drawing_on_standard_output() -> Iterator[None]:
    """Gives Textual the terminal. It draws on `sys.__stderr__`, which the user may have sent to a file."""
    original = sys.__stderr__
    with open(1, "w", encoding=sys.stdout.encoding, errors="backslashreplace", closefd=False) as terminal:
        sys.__stderr__ = terminal  # type: ignore[misc]
        try:
            yield
        finally:
            sys.__stderr__ = original  # type: ignore[misc]


@contextlib.contextmanager
def _no_color_hidden() -> Iterator[None]:
    """Hides NO_COLOR from Textual, which would go by it alone. The look has weighed it against --color."""
    no_color = os.environ.pop("NO_COLOR", None)
    try:
        yield
    finally:
        if no_color is not None:
            os.environ["NO_COLOR"] = no_color


def _filters_for(look: Look) -> list[LineFilter]:
    filters: list[LineFilter] = []
    if look.is_ascii:
        filters.append(AsciiFilter())
    if not look.has_colour:
        filters.append(NoColor())
    return filters


class TrtviewApp(App[str]):
    """Shows one screen, with the help and dialogs above it."""

    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = bindings_of("app")
    ALLOW_SELECT = False
    NOTIFICATION_TIMEOUT = 6

    def __init__(self, look: Look, make_screen: Callable[[], Screen[Any]]) -> None:
        with _no_color_hidden():
            super().__init__()
        self.look = look
        self._make_screen = make_screen
        self._exit_status = 0
        self._own_filters = _filters_for(look)
        self.animation_level = "none"  # each frame would cross the network
        for theme in themes.OWN_THEMES:
            self.register_theme(theme)
        self._first_theme = themes.first_theme(look)
        self._styled_for = self._first_theme
        self.theme = self._first_theme
        self.stylesheet.set_variables(self.get_css_variables())

    def refresh_css(self, animate: bool = True) -> None:
        """Restyles only for another theme. Setting the first asks for it too, and would add a fifth to first paint."""
        if self._styled_for != self.theme:
            self._styled_for = self.theme
            super().refresh_css(animate)

    def show(self) -> int:
        """Runs until the user quits, and returns the exit status."""
        with _drawing_on_standard_output():
            self.run()
        if self.theme != self._first_theme:
            themes.remember_theme(self.theme)
        if self._exit_status:
            return self._exit_status
        if self.return_code:
            return InputError.exit_status  # Textual's 1 is the gate's alone
        return 0

    def get_default_screen(self) -> Screen[Any]:
        return self._make_screen()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._own_filters]

    def get_key_display(self, binding: Binding) -> str:
        if binding.id == "app.quit":
            return "q"
        if binding.key == "enter":
            return "enter"
        return super().get_key_display(binding)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield SystemCommand("Theme", "Dark, light, the terminal's own colours and more", self.action_change_theme)
        if isinstance(screen, TabbedScreen):
            yield from screen.commands()
        yield SystemCommand("Help", "?", self.action_help)
        yield SystemCommand("Quit", "q", self.action_quit)

    def on_mount(self) -> None:
        self.app_resume_signal.subscribe(self, lambda _app: self.screen.refresh())  # the shell has drawn over it
        if not self.is_headless and sys.platform != "win32":
            loop = asyncio.get_running_loop()
            loop.add_signal_handler(signal.SIGINT, self.exit)
            loop.add_signal_handler(signal.SIGTERM, self._terminate)
            loop.add_signal_handler(signal.SIGHUP, self._hang_up)

    def _terminate(self) -> None:
        self._exit_status = _SIGNALLED + signal.SIGTERM
        self.exit()

    def _hang_up(self) -> None:
        """Ends at once. The terminal is gone, so there is nothing to restore, and writing to it would only fail."""
        with contextlib.suppress(Exception):
            screen = self.screen_stack[0]
            if isinstance(screen, TabbedScreen):
                screen.before_hangup()
        os._exit(_SIGNALLED + signal.SIGHUP)

    async def on_event(self, event: events.Event) -> None:
        """Lets a key clear the notifications, and offers it as typed text before any binding sees it."""
        if isinstance(event, events.Key) and not event.is_forwarded:
            if self._notifications:
                self.clear_notifications()
            if isinstance(self.screen, TabbedScreen):
                was_taken = self.screen.take_typed(event)
                if was_taken:
                    return
        await super().on_event(event)

    async def run_action(
        self, action: Any, default_namespace: DOMNode | None = None, namespaces: Mapping[str, DOMNode] | None = None
    ) -> bool:
        """Runs an action and redraws what it changed, so that no action has to."""
        was_run = await super().run_action(action, default_namespace, namespaces)
        if was_run and self.screen_stack:
            redraw_all(self.screen)
        return was_run

    async def action_quit(self) -> None:
        screen = self.screen_stack[0]
        may_quit = True
        if isinstance(screen, TabbedScreen):
            may_quit = await screen.may_quit()
        if may_quit:
            self.exit()

    def action_suspend_process(self) -> None:
        screen = self.screen_stack[0]
        if isinstance(screen, TabbedScreen) and screen.is_in_a_pipeline:
            os.killpg(0, signal.SIGTSTP)  # a shell takes the terminal back only once the whole pipeline has stopped
        else:
            super().action_suspend_process()

    async def action_help(self) -> None:
        if isinstance(self.screen, HelpScreen):
            await self.pop_screen()
        elif isinstance(self.screen, TabbedScreen):
            await self.push_screen(HelpScreen(self.screen.help_groups()))
        else:
            await self.push_screen(HelpScreen([]))
