"""A widget that draws only the lines in view, and sends the terminal only the columns that changed."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from rich.cells import cell_len
from rich.segment import Segment
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from trtview.report.lines import Line, Span, fit, line_width, wrap
from trtview.tui.ink import ink_of

_MOST_WRAPPED_ROWS = 3


class LineView(ScrollView, can_focus=False, inherit_bindings=False):
    """Shows the lines that `draw` returns. No text passes through markup, as layer names are full of brackets."""

    ALLOW_MAXIMIZE = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._lines: list[Line] = []
        self._drawn_for: Size | None = None
        self._drawn_from: object = None

    def draw(self, width: int, height: int) -> list[Line]:
        """Returns the lines that are in view."""
        raise NotImplementedError

    def depends_on(self) -> object:
        """Returns what the lines are made from. While that stays equal, nothing is drawn. By default it never does."""
        return object()

    def height_at(self, width: int) -> int:
        """Returns the height of everything, in view or not. Only a widget that scrolls, or is `auto` high, needs it."""
        return 0

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if self.styles.scrollbar_gutter == "stable":
            width -= self.styles.scrollbar_size_vertical
        return self.height_at(width)

    @property
    def room(self) -> Size:
        return self.scrollable_content_region.size

    def redraw_extent(self) -> None:
        """Tells Textual how far there is to scroll."""
        rows = self.height_at(self.room.width)
        if rows != self.virtual_size.height:
            self.virtual_size = Size(0, rows)
            self.refresh(layout=True)

    def redraw(self) -> None:
        """Draws again if anything has changed, and repaints only what differs."""
        is_shown = all(node.display for node in self.ancestors_with_self)
        room = self.room if is_shown else Size()
        if room.width:
            self.redraw_extent()
        if room != self._drawn_for:
            self._forget_lines()
        elif self.depends_on() != self._drawn_from:
            self._repaint_changes(room)

    def _forget_lines(self) -> None:
        """Leaves the drawing to the next paint."""
        if self._drawn_for:
            self.refresh()
        self._drawn_for = None

    def _repaint_changes(self, room: Size) -> None:
        before = self._lines
        self._draw_into(room)
        changed = [_changed_region(old, new, y) for y, (old, new) in enumerate(zip(before, self._lines)) if old != new]
        if changed:
            self.refresh(*changed)

    def _draw_into(self, room: Size) -> None:
        """Makes lines that fill the room exactly."""
        lines = self.draw(room.width, room.height) if room else []
        self._drawn_from = self.depends_on()
        blanks: list[Line] = [[]] * (room.height - len(lines))
        self._lines = [_fitted(tuple(line), room.width) for line in lines[: room.height] + blanks]

    def on_resize(self) -> None:
        self.redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if round(old_value) != round(new_value):
            self._drawn_for = None

    def render_lines(self, crop: Region) -> list[Strip]:
        room = self.room
        if room != self._drawn_for:
            self._draw_into(room)
            self._drawn_for = room
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        ink = ink_of(self.app)
        paper = self.rich_style
        line = self._lines[y] if y < len(self._lines) else []
        strip = Strip([Segment(text, paper + ink[style]) for text, style in line])
        return strip.adjust_cell_length(self.size.width, paper)


class Drawing(LineView):
    """A view of the lines that a function makes from the width and the height."""

    def __init__(
        self,
        make_lines: Callable[[int, int], list[Line]],
        id: str | None = None,
        depends_on: Callable[[], object] = object,
    ) -> None:
        super().__init__(id)
        self._make_lines = make_lines
        self._depends_on = depends_on

    def depends_on(self) -> object:
        return self._depends_on()

    def draw(self, width: int, height: int) -> list[Line]:
        return self._make_lines(width, height)


class OptionalLine(LineView):
    """A line that takes a row only while it has something to say, and more for a sentence that is too long."""

    def __init__(self, make_line: Callable[[int], Line], id: str) -> None:
        super().__init__(id)
        self._make_line = make_line

    def _lines_at(self, width: int) -> list[Line]:
        line = self._make_line(width)
        if not line:
            return []
        if len(line) > 1 or line_width(line) <= width:
            return [line]
        text, style = line[0]
        return wrap(text.strip(), width, style, lead=(" ", ""))[:_MOST_WRAPPED_ROWS]

    def height_at(self, width: int) -> int:
        return len(self._lines_at(width))

    def draw(self, width: int, height: int) -> list[Line]:
        return self._lines_at(width)


def redraw_all(within: Widget) -> None:
    for view in within.walk_children(LineView):
        view.redraw()


@lru_cache(maxsize=256)  # most lines stay the same from one key to the next
def _fitted(spans: tuple[Span, ...], width: int) -> Line:
    """Returns a line of that width in as few spans as can be, since each costs an escape sequence."""
    joined: Line = []
    for text, style in fit(list(spans), width):
        if joined:
            last_text, last_style = joined[-1]
            if style == last_style or (text.isspace() and not _shows_on_spaces(style + last_style)):
                joined[-1] = (last_text + text, last_style)
                continue
        if text:
            joined.append((text, style))
    return joined


def _shows_on_spaces(style: str) -> bool:
    return "reverse" in style or "cursor" in style or "underline" in style


def _changed_region(old: Line, new: Line, y: int) -> Region:
    """Returns the part of row `y` from the first column that differs to the last."""
    before = _characters(old)
    after = _characters(new)
    width = sum(cell_len(text) for text, _ in new)
    if len(before) != width or len(after) != width:
        return Region(0, y, width, 1)  # a partial update could split a wide character
    differing = [column for column in range(width) if before[column] != after[column]]
    first = min(differing, default=0)
    last = max(differing, default=0)
    return Region(first, y, last + 1 - first, 1)


def _characters(line: Line) -> list[Span]:
    characters: list[Span] = []
    for text, style in line:
        characters += [(character, style) for character in text]
    return characters
