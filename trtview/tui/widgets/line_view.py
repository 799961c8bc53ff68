"""A widget that draws only the lines in view, and sends the terminal only the cells that changed."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from rich.cells import cell_len
from rich.segment import Segment
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from trtview.report.lines import Line, Span, fit

if TYPE_CHECKING:
    from trtview.tui.app import TrtviewApp


class LineView(ScrollView, can_focus=False, inherit_bindings=False):
    """No text passes through markup, as layer names are full of brackets."""

    ALLOW_MAXIMIZE = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._lines: list[Line] = []
        self._drawn_for: Size | None = None
        self._drawn_from: object = None

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def depends_on(self) -> object:
        """While this stays equal, nothing is drawn again. By default it never does."""
        return object()

    def height_at(self, width: int) -> int:
        """Of everything, in view or not. Only a widget that scrolls, or whose height is `auto`, needs it."""
        return 0

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self.height_at(width - self.styles.scrollbar_size_vertical * (self.styles.scrollbar_gutter == "stable"))

    @property
    def room(self) -> Size:
        return self.scrollable_content_region.size

    def redraw_extent(self) -> None:
        rows = self.height_at(self.room.width)
        if rows != self.virtual_size.height:
            self.virtual_size = Size(0, rows)
            self.refresh(layout=True)

    def redraw(self) -> None:
        room = self.room if all(node.display for node in self.ancestors_with_self) else Size()
        if room.width:
            self.redraw_extent()
        if room != self._drawn_for:
            if self._drawn_for:
                self.refresh()
            self._drawn_for = None
            return
        if self.depends_on() == self._drawn_from:
            return
        before, self._lines = self._lines, self._fitted(room)
        changed = [_changed_cells(old, new, y) for y, (old, new) in enumerate(zip(before, self._lines)) if old != new]
        if changed:
            self.refresh(*changed)

    def on_resize(self) -> None:
        self.redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._drawn_for = None if round(old_value) != round(new_value) else self._drawn_for

    def _fitted(self, room: Size) -> list[Line]:
        lines, self._drawn_from = self.draw(*room) if room else [], self.depends_on()
        return [_ready(tuple(line), room.width) for line in [*lines, *[[]] * room.height][: room.height]]

    def render_lines(self, crop: Region) -> list[Strip]:
        if (room := self.room) != self._drawn_for:
            self._lines, self._drawn_for = self._fitted(room), room
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        ink, paper = cast("TrtviewApp", self.app).ink, self.rich_style
        line = self._lines[y] if y < len(self._lines) else []
        strip = Strip([Segment(text, paper + ink[style]) for text, style in line])
        return strip.adjust_cell_length(self.size.width, paper)


class Drawing(LineView):
    """`make_lines` takes the width and the height."""

    def __init__(
        self,
        make_lines: Callable[[int, int], list[Line]],
        id: str | None = None,
        depends_on: Callable[[], object] = object,
    ) -> None:
        super().__init__(id)
        self._make_lines, self._depends_on = make_lines, depends_on

    def depends_on(self) -> object:
        return self._depends_on()

    def draw(self, width: int, height: int) -> list[Line]:
        return self._make_lines(width, height)


def redraw_all(within: Widget) -> None:
    for view in within.walk_children(LineView):
        view.redraw()


@lru_cache(maxsize=256)
def _ready(spans: tuple[Span, ...], width: int) -> Line:
    """Cached, as most lines stay the same from one key to the next."""
    return _joined(fit(list(spans), width))


def _joined(line: Line) -> Line:
    """Each span costs an escape sequence."""
    joined: Line = []
    for text, style in line:
        if joined and (joined[-1][1] == style or (text.isspace() and _has_no_ground(style + joined[-1][1]))):
            joined[-1] = (joined[-1][0] + text, joined[-1][1])
        elif text:
            joined.append((text, style))
    return joined


def _has_no_ground(style: str) -> bool:
    return "reverse" not in style and "cursor" not in style and "underline" not in style


def _changed_cells(old: Line, new: Line, y: int) -> Region:
    ours, theirs = ([(char, style) for text, style in line for char in text] for line in (old, new))
    width = sum(cell_len(text) for text, _ in new)
    if not len(ours) == len(theirs) == width:
        return Region(0, y, width, 1)  # a partial update could split a wide character
    differing = [column for column in range(width) if ours[column] != theirs[column]] or [0]
    return Region(differing[0], y, differing[-1] + 1 - differing[0], 1)
