"""A list with a line of titles and a cursor, of any length."""

from __future__ import annotations

from textual import events

from trtview.report.lines import Line, fit, wrap
from trtview.tui.widgets.text_page import Scrolling

_TITLE_ROWS = 1


class RowList(Scrolling):
    cursor = 0

    def count(self) -> int:
        raise NotImplementedError

    def table(self, positions: range, width: int) -> list[Line]:
        """The titles, and then those rows."""
        raise NotImplementedError

    def empty_text(self) -> str:
        return "Nothing matches."

    def click_title(self, x: int) -> None:
        """A list that sorts does it here."""

    @property
    def position(self) -> int | None:
        count = self.count()
        return min(self.cursor, count - 1) if count else None

    def height_at(self, width: int) -> int:
        return count + _TITLE_ROWS if (count := self.count()) else len(empty_lines(self.empty_text(), width))

    def move_by(self, rows: int) -> None:
        self.move_to((self.position or 0) + rows)

    def move_to(self, position: int) -> None:
        self.cursor = max(0, min(position, self.count() - 1))
        self._keep_cursor_in_view()

    def _keep_cursor_in_view(self) -> None:
        if self.room:
            self.redraw_extent()
            top = max(min(self.scroll_offset.y, self.cursor), self.cursor - self.page_rows + 1)
            if top != self.scroll_offset.y:
                self.scroll_to(y=top, animate=False, force=True, immediate=True)

    def on_resize(self) -> None:
        self._keep_cursor_in_view()

    def on_show(self) -> None:
        self._keep_cursor_in_view()

    def _in_view(self, height: int) -> range:
        count, rows = self.count(), max(height - _TITLE_ROWS, 0)
        top = max(0, min(self.scroll_offset.y, count - rows))
        return range(top, min(top + rows, count))

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.count():
            return empty_lines(self.empty_text(), width)
        positions = self._in_view(height)
        lines = self.table(positions, width)
        if (position := self.position) is not None and position in positions:
            at = position - positions.start + _TITLE_ROWS
            lines[at] = [(text, f"{style} cursor") for text, style in fit(lines[at], width)]
        return lines

    async def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            await self.run_action(f"click({offset.x}, {offset.y})")

    async def action_click(self, x: int, y: int) -> None:
        positions = self._in_view(self.room.height)
        if y < _TITLE_ROWS:
            self.click_title(x)
        elif y - _TITLE_ROWS < len(positions):
            if positions[y - _TITLE_ROWS] == self.position:
                self.app.simulate_key("enter")
            self.move_to(positions[y - _TITLE_ROWS])


def empty_lines(text: str, width: int) -> list[Line]:
    return [[], *wrap(text, min(width - 1, 100), lead=(" ", ""))]
