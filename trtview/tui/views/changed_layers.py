"""A list of the layers that differ between builds, which sorts and filters, with the detail of one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.report.layer_tree.text_filter import TextFilter
from trtview.report.lines import Line, spread_apart
from trtview.tui.keys import bindings_of
from trtview.tui.views.view import DetailedView
from trtview.tui.widgets.row_list import RowList
from trtview.tui.widgets.text_page import TextPage

Item = TypeVar("Item")


class ChangeList(RowList, Generic[Item]):
    def __init__(self, items: Sequence[Item], orders: Mapping[str, Callable[[Item], float]]) -> None:
        super().__init__("main")
        self._all = self._matching = self.items = items
        self._orders, self.order = orders, next(iter(orders))
        self._texts: list[str] | None = None

    def names(self, item: Item) -> list[str]:
        raise NotImplementedError

    def changes(self, item: Item) -> str:
        raise NotImplementedError

    def detail_lines(self, item: Item | None, width: int, is_whole_page: bool) -> list[Line]:
        raise NotImplementedError

    @property
    def selected(self) -> Item | None:
        return None if self.position is None else self.items[self.position]

    def count(self) -> int:
        return len(self.items)

    def empty_text(self) -> str:
        return (
            super().empty_text() if self._all else "No layers to compare. Add trtexec's --exportProfile to each side."
        )

    def set_filter(self, text: str) -> None:
        accepts = TextFilter(text)
        self._texts = self._texts or ["\n".join([self.changes(each), *self.names(each)]).lower() for each in self._all]
        matching = [item for item, haystack in zip(self._all, self._texts) if accepts(haystack)]
        accepts.check()
        self._matching = matching
        self.reorder(0)

    def reorder(self, step: int) -> None:
        names = list(self._orders)
        self.order = names[(names.index(self.order) + step) % len(names)]
        self.items = sorted(self._matching, key=self._orders[self.order])
        self.move_to(0)

    def click_title(self, x: int) -> None:
        self.reorder(1)


class ChangedLayersView(DetailedView, Generic[Item]):
    BINDINGS: ClassVar[list[BindingType]] = bindings_of("diff")
    rows: ChangeList[Item]

    def __init__(self, rows: ChangeList[Item], above: Callable[[int], list[Line]] | None = None) -> None:
        super().__init__()
        self.rows, self._above = rows, above
        self.detail = TextPage(
            lambda width: rows.detail_lines(rows.selected, width, self.is_on_detail),
            lambda: (id(rows.selected), self.is_on_detail),
            "detail",
        )

    def compose(self) -> ComposeResult:
        if self._above:
            above = TextPage(self._above, id="beside")
            above.can_focus = False
            self.add_class("-crowded")
            yield above
        yield from (self.rows, self.detail)

    def status(self, width: int) -> Line:
        place = f" {(self.rows.position or 0) + bool(self.rows.count()):,}/{self.rows.count():,} "
        return spread_apart([], [(place, "dim")], width)

    def set_filter(self, text: str) -> None:
        self.rows.set_filter(text)

    async def action_filter(self) -> None:
        await self.run_action("screen.filter")

    def action_sort_next(self) -> None:
        self.rows.reorder(1)

    def action_sort_previous(self) -> None:
        self.rows.reorder(-1)

    def action_copy(self) -> None:
        if (item := self.rows.selected) is not None:
            self.copy(self.rows.names(item)[-1])
