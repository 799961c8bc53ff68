"""Lines of text that scroll."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from textual.binding import BindingType

from trtview.report.lines import Line
from trtview.tui.keys import bindings_of
from trtview.tui.widgets.line_view import LineView


class Scrolling(LineView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = bindings_of("move")

    def move_by(self, rows: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + rows, animate=False, force=True, immediate=True)

    @property
    def page_rows(self) -> int:
        return max(self.room.height - 1, 1)

    def action_up(self) -> None:
        self.move_by(-1)

    def action_down(self) -> None:
        self.move_by(1)

    def action_previous_page(self) -> None:
        self.move_by(-self.page_rows)

    def action_next_page(self) -> None:
        self.move_by(self.page_rows)

    def action_top(self) -> None:
        self.move_by(-(1 << 30))

    def action_bottom(self) -> None:
        self.move_by(1 << 30)


class TextPage(Scrolling):
    """`make_lines` takes the width. It is asked again only when `depends_on` gives something else."""

    pinned_rows = 0  # at the top, which do not scroll

    def __init__(
        self, make_lines: Callable[[int], list[Line]], depends_on: Callable[[], object] = tuple, id: str | None = None
    ) -> None:
        super().__init__(id)
        self._make_lines, self._depends_on = make_lines, depends_on
        self._made_for: object = None
        self._all: list[Line] = []

    def depends_on(self) -> object:
        return self._depends_on(), self.scroll_offset

    def _all_lines(self, width: int) -> list[Line]:
        if (key := (width, self._depends_on())) != self._made_for:
            lines = self._make_lines(max(width - 1, 20))
            self._made_for, self._all = key, lines[1:] if lines and not lines[0] else lines
        return self._all

    def height_at(self, width: int) -> int:
        return len(self._all_lines(width))

    def draw(self, width: int, height: int) -> list[Line]:
        lines = self._all_lines(width)
        top = max(0, min(self.scroll_offset.y, len(lines) - height))
        return [
            [(" ", ""), *line] for line in (*lines[: self.pinned_rows], *lines[top + self.pinned_rows : top + height])
        ]
