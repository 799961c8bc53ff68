"""The lines at the top of a view, which answer the question that the view is for."""

from __future__ import annotations

from collections.abc import Callable

from trtview.report.lines import Line
from trtview.tui.widgets.text_page import TextPage


class Answer(TextPage, can_focus=False):
    """It is as high as its lines, and takes no room where there are none."""

    def __init__(self, make_lines: Callable[[int], list[Line]], depends_on: Callable[[], object]) -> None:
        super().__init__(make_lines, lambda: (depends_on(), self.app.size))
