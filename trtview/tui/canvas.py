"""A widget that shows given lines, and sends the terminal only the cells that changed."""

from __future__ import annotations

from functools import cache

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from trtview.report.lines import Line, fit, to_ascii

# The terminal's own 16 colours, which its owner has already made legible on their background.
_STYLES = {
    "": ("", ""),
    "bold": ("bold", ""),
    "dim": ("dim", ""),
    "title": ("bold", "blue"),
    "accent": ("", "cyan"),
    "good": ("", "green"),
    "warn": ("bold", "magenta"),
    "bad": ("bold", "red"),
    "cursor": ("reverse", ""),
    "badge": ("bold reverse", "green"),
    "alert": ("bold reverse", "red"),
}


@cache
def _style(name: str, has_colour: bool) -> Style:
    attributes, colour = _STYLES[name]
    return Style.parse(f"{attributes} {colour if has_colour else ''}".strip() or "none")


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, is_ascii: bool, has_colour: bool) -> None:
        super().__init__()
        self._is_ascii = is_ascii
        self._has_colour = has_colour
        self.lines: list[Line] = []

    def show(self, lines: list[Line], width: int, height: int) -> None:
        fitted = [self._prepare(line, width) for line in [*lines, *[[]] * height][:height]]
        before, self.lines = self.lines, fitted
        if len(before) != height:
            self.refresh()
            return
        changed = [
            Region(start, y, end - start, 1)
            for y, (old, new) in enumerate(zip(before, fitted))
            if old != new
            for start, end in [_changed_cells(old, new)]
        ]
        if changed:
            self.refresh(*changed)

    def _prepare(self, line: Line, width: int) -> Line:
        """Neighbouring spans of one style are joined, as each span costs an escape sequence."""
        joined: Line = []
        for text, style in fit(line, width):
            text = to_ascii(text) if self._is_ascii else text
            if joined and (joined[-1][1] == style or (not text.strip() and _is_plain(style, joined[-1][1]))):
                joined[-1] = (joined[-1][0] + text, joined[-1][1])
            elif text:
                joined.append((text, style))
        return joined

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else []
        segments = [Segment(text, _style(style, self._has_colour)) for text, style in line]
        return Strip(segments).adjust_cell_length(self.size.width, Style.null())


def _is_plain(*styles: str) -> bool:
    return not any("reverse" in _STYLES[style][0] for style in styles)


def _changed_cells(old: Line, new: Line) -> tuple[int, int]:
    texts = ["".join(text for text, _ in line) for line in (old, new)]
    width = cell_len(texts[1])
    if not len(texts[0]) == len(texts[1]) == width == cell_len(texts[0]):
        return 0, width  # wide characters: a partial update could split one
    ours, theirs = ([(char, style) for text, style in line for char in text] for line in (old, new))
    differing = [column for column in range(width) if ours[column] != theirs[column]]
    return (differing[0], differing[-1] + 1) if differing else (0, width)
