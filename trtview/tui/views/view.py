"""What every tab has in common."""

from __future__ import annotations

from textual.widget import Widget

from trtview.report.lines import Line
from trtview.tui.widgets.row_list import RowList
from trtview.tui.widgets.text_page import TextPage
from trtview.wording.escaping import printable


class View(Widget):
    @property
    def main(self) -> Widget:
        """What takes the focus."""
        return next((each for each in self.walk_children(Widget) if each.can_focus), self)

    @property
    def can_go_back(self) -> bool:
        return False

    def go_back(self) -> None:
        pass

    def set_filter(self, text: str) -> None:
        """Raises InputError for a pattern that cannot be used."""

    def status(self, width: int) -> Line:
        return []

    def offers(self, action: str) -> bool:
        """Whether the footer shows one of this view's actions now."""
        return True

    def owner_of(self, key_group: str) -> Widget:
        """What takes the actions of that group. Asking brings it into view."""
        return self

    def refocus(self) -> None:
        self.screen.set_focus(self.main, scroll_visible=False)
        self.refresh_bindings()

    def copy(self, text: str, what: str = "name") -> None:
        self.app.copy_to_clipboard("\n".join(map(printable, text.split("\n") if what == "snippet" else [text])))
        self.notify(f"The {what} was sent to the terminal's clipboard.")


class DetailedView(View):
    """A list whose row has a detail, which can take the whole view."""

    rows: RowList
    detail: TextPage

    @property
    def is_on_detail(self) -> bool:
        return self.has_class("-detail")

    @property
    def main(self) -> Widget:
        return self.detail if self.is_on_detail else self.rows

    @property
    def can_go_back(self) -> bool:
        return self.is_on_detail

    def go_back(self) -> None:
        self.show_detail(False)

    def show_detail(self, is_shown: bool) -> None:
        self.set_class(is_shown, "-detail")
        self.detail.action_top()
        self.refocus()

    def action_detail(self) -> None:
        self.show_detail(not self.is_on_detail)
