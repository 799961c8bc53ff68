"""The building blocks of a view: something that draws lines and takes actions, and a scrolling position."""

from __future__ import annotations

from collections.abc import Callable

from trtview.report.lines import Line, fit, heading, wrap
from trtview.tui.actions import ACTIONS, GLOSSARY, MOVES

_BAR_GLYPHS = " ▏▎▍▌▋▊▉█"


class Pane:
    title = ""
    footer_actions: tuple[str, ...] = ()

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def act(self, action: str) -> bool:
        """Returns whether the action was this pane's."""
        return False

    def click(self, x: int, y: int) -> None:
        pass


class Cursor:
    """A position in a list, and the part of the list that is on screen."""

    def __init__(self) -> None:
        self.position = 0
        self.top = 0
        self._page = 10

    def move(self, action: str, count: int) -> bool:
        steps = dict(zip(MOVES, (-1, 1, -self._page, self._page, -count, count)))
        self.position = max(0, min(self.position + steps.get(action, 0), count - 1))
        return action in steps

    def window(self, count: int, height: int) -> range:
        self._page = height = max(height, 1)
        self.position = max(0, min(self.position, count - 1))
        self.top = max(0, self.position - height + 1, min(self.top, self.position, count - height))
        return range(self.top, min(self.top + height, count))


def highlighted(line: Line, width: int) -> Line:
    """A bar keeps its colours, as reversed it would show the opposite share."""
    return [
        (text, style if text.strip(_BAR_GLYPHS) == "" != text.strip() else "cursor") for text, style in fit(line, width)
    ]


class TextPane(Pane):
    """Lines that scroll. `make_lines` takes the width."""

    def __init__(
        self, title: str, make_lines: Callable[[int], list[Line]], footer_actions: tuple[str, ...] = ()
    ) -> None:
        self.title = title
        self.footer_actions = footer_actions
        self._make_lines = make_lines
        self._height = 10
        self.top = 0

    def draw(self, width: int, height: int) -> list[Line]:
        lines = self._make_lines(width - 1)
        lines = lines[1:] if lines and not lines[0] else lines
        self._height = height
        self.top = max(0, min(self.top, len(lines) - height))
        shown = [[(" ", ""), *line] for line in lines[self.top : self.top + height]]
        below = len(lines) - self.top - height
        return [*shown[:-1], [(f" ▼ {below + 1} more lines", "dim")]] if below > 0 and height > 2 else shown

    def act(self, action: str) -> bool:
        steps = dict(zip(MOVES, (-1, 1, 1 - self._height, self._height - 1, -(1 << 30), 1 << 30)))
        self.top = max(0, self.top + steps.get(action, 0))
        return action in steps


def help_pane(actions: tuple[str, ...] = tuple(ACTIONS)) -> TextPane:
    def make_lines(width: int) -> list[Line]:
        lines = heading("Keys")
        for name in actions:
            lines += wrap(ACTIONS[name].help, width, lead=(f"  {' '.join(ACTIONS[name].keys):<11}", "bold"))
        lines += heading("Columns and figures")
        return lines + [line for term, text in GLOSSARY for line in wrap(text, width, lead=(f"  {term:<11}", "bold"))]

    return TextPane("Help", make_lines, ("back",))
