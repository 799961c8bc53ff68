"""The line in which a filter is typed."""

from __future__ import annotations

import dataclasses
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input


class FilterBox(Input):
    # Editing keys have priority too, or a backspace would land after the letters that follow it.
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            dataclasses.replace(each, priority=True)
            for each in Binding.make_bindings(Input.BINDINGS)
            if each.key != "enter"
        ),
        Binding("enter", "screen.keep_filter", priority=True),
        Binding("up", "screen.move_in_list(-1)", priority=True),
        Binding("down", "screen.move_in_list(1)", priority=True),
    ]

    def __init__(self, text: str) -> None:
        super().__init__(text, "Filter by text or re:PATTERN. Enter keeps it, Esc clears it", select_on_focus=False)
        self.cursor_blink = False
