"""What the viewer and the diff screen share: keys, drawing, the filter prompt, signals and the terminal's state."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
import sys
import time
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType

from trtview.model.errors import InputError
from trtview.report.lines import Line, line_width, wrap
from trtview.tui.actions import ACTION_OF_KEY, ACTIONS
from trtview.tui.canvas import Canvas
from trtview.tui.pane import Pane
from trtview.wording.escaping import printable

MIN_WIDTH, MIN_HEIGHT = 60, 16
_MESSAGE_S = 6.0
_WHEEL_ROWS = 3


class Look(NamedTuple):
    is_ascii: bool = False
    has_colour: bool = True
    refresh_hz: float = 2.0


class TerminalApp(App[None]):
    """The whole screen is one canvas: a subclass gives the lines above its pane, the pane, and a line below."""

    CSS = "Screen { background: ansi_default; color: ansi_default; overflow: hidden; } Canvas { height: 1fr; }"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
    ]

    def __init__(self, look: Look) -> None:
        if look.has_colour:
            os.environ.pop("NO_COLOR", None)  # --color=always wins, and Textual reads only the environment
        super().__init__(ansi_color=True)
        self.look = look
        self.canvas = Canvas(look.is_ascii, look.has_colour)
        self.overlay: Pane | None = None
        self.filter_text = ""
        self._typed: str | None = None  # set while the filter prompt is open
        self._message: tuple[str, float] = ("", 0.0)
        self._pane_top = 0
        self._exit_status = 0

    @property
    def pane(self) -> Pane:
        raise NotImplementedError

    def lines_above(self, width: int, height: int) -> list[Line]:
        return []

    def line_below(self, width: int) -> Line:
        return []

    def footer_actions(self) -> tuple[str, ...]:
        return self.pane.footer_actions

    def make_help(self) -> Pane:
        raise NotImplementedError

    def apply_filter(self, text: str) -> None:
        """Raises InputError for a pattern that is not valid."""

    def act(self, action: str) -> None:
        """Takes the actions that the pane does not."""

    def take_key(self, key: str) -> bool:
        """Sees a key before it is looked up as an action. Returns whether that is the end of it."""
        return False

    def click_above(self, x: int, y: int) -> None:
        pass

    def before_hangup(self) -> None:
        pass

    def show(self) -> int:
        self.run()
        return self._exit_status or (InputError.exit_status if self.return_code else 0)  # 1 is the gate's alone

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_mount(self) -> None:
        if not self.is_headless and sys.platform != "win32":
            loop = asyncio.get_running_loop()
            loop.add_signal_handler(signal.SIGINT, self.exit)
            loop.add_signal_handler(signal.SIGTERM, self._terminate)
            loop.add_signal_handler(signal.SIGHUP, self._hang_up)
        self.redraw()

    def _terminate(self) -> None:
        self._exit_status = 128 + signal.SIGTERM
        self.exit()

    def _hang_up(self) -> None:
        """The terminal is gone, so there is nothing to restore, and writing to it would only fail."""
        with contextlib.suppress(Exception):
            self.before_hangup()
        os._exit(128 + signal.SIGHUP)

    def on_resize(self, event: events.Resize) -> None:
        self.canvas.lines = []
        self.call_later(self.redraw)

    def say(self, message: str) -> None:
        self._message = (message, time.perf_counter() + _MESSAGE_S)

    def redraw(self) -> None:
        width, height = self.size
        self.canvas.show(self._screen_lines(width, height), width, height)

    def _screen_lines(self, width: int, height: int) -> list[Line]:
        if width < MIN_WIDTH or height < MIN_HEIGHT:
            return wrap(f"The window is {width}x{height}. trtview needs {MIN_WIDTH}x{MIN_HEIGHT}. q quits.", width)
        above = self.lines_above(width, height)
        message, until = self._message
        below = wrap(message, width - 1, "bold", (" ", ""))[:3] if message and time.perf_counter() < until else []
        below = below or [self.line_below(width)]
        self._pane_top = len(above)
        room = height - len(above) - len(below) - 1
        body = (self.overlay or self.pane).draw(width, room)[:room]
        return [*above, *body, *[[]] * (room - len(body)), *below, self._footer(width)]

    def _footer(self, width: int) -> Line:
        if self._typed is not None:
            return [
                (" Filter: ", "bold"),
                (self._typed[20 - width :], ""),
                (" ", "cursor"),
                ("  enter keeps it, esc clears", "dim"),
            ]
        line: Line = []
        for name in ("quit", "help", *(self.overlay.footer_actions if self.overlay else self.footer_actions())):
            key = ACTIONS[name].keys[0].replace("escape", "esc")
            item = [(f" {key}", "bold"), (f" {ACTIONS[name].label} ", "dim")]
            if line_width(line + item) <= width:
                line += item
        return line

    def on_key(self, event: events.Key) -> None:
        event.prevent_default()
        key = event.character if event.is_printable and event.character and event.key != "space" else event.key
        self._message = ("", 0.0)
        if self._typed is not None:
            self._edit_prompt(self._typed, key)
        elif not self.take_key(key) and key in ACTION_OF_KEY:
            self._dispatch(ACTION_OF_KEY[key])
        self.redraw()

    def _dispatch(self, action: str) -> None:
        if action == "quit":
            self.exit()
        elif action == "help":
            self.overlay = None if self.overlay and self.overlay.title == "Help" else self.make_help()
        elif self.overlay and action in ("back", "detail", "open"):
            self.overlay = None
        elif action == "back" and self.filter_text:
            self._set_filter("")
        elif not (self.overlay or self.pane).act(action):
            self.act(action)

    def on_click(self, event: events.Click) -> None:
        if event.screen_y < self._pane_top:
            self.click_above(event.screen_x, event.screen_y)
        else:
            (self.overlay or self.pane).click(event.screen_x, event.screen_y - self._pane_top)
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self._scroll("down")

    def on_mouse_scroll_up(self) -> None:
        self._scroll("up")

    def _scroll(self, action: str) -> None:
        for _ in range(_WHEEL_ROWS):
            (self.overlay or self.pane).act(action)
        self.redraw()

    def open_prompt(self) -> None:
        self.overlay, self._typed = None, self.filter_text

    def on_paste(self, event: events.Paste) -> None:
        if self._typed is not None:
            self._type(self._typed + event.text.strip().partition("\n")[0])
            self.redraw()

    def _edit_prompt(self, typed: str, key: str) -> None:
        """Not an Input widget: over a laggy link, keys that arrive together would race its mounting and focus."""
        if key in ("escape", "ctrl+u"):
            self._type("")
        elif key == "backspace":
            self._type(typed[:-1])
        elif key == "space" or len(key) == 1:
            self._type(typed + (" " if key == "space" else key))
        elif key in ("up", "down"):
            self.pane.act(key)
        if key in ("escape", "enter"):
            self._typed = None

    def _type(self, text: str) -> None:
        self._typed = text
        self._set_filter(text)

    def _set_filter(self, text: str) -> None:
        try:
            self.apply_filter(text)
            self.filter_text = text
        except InputError as error:
            self.say(str(error))

    def copy_name(self, name: str) -> None:
        self.copy_to_clipboard(printable(name))
        self.say("The name was sent to the terminal's clipboard.")
