"""What `trtview` alone shows: the files here that it can open, and the demo."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, OptionList
from textual.widgets.option_list import Option

from trtview.opening.nearby_files import Offer
from trtview.report.lines import Line, pad
from trtview.tui.widgets.line_view import Drawing

DEMO = "\0demo"  # no file has this name


def _name_of(offer: Offer) -> str:
    return "the demo" if offer.path == DEMO else offer.path


class FilesScreen(Screen[None]):
    """A list of what can be opened. Choosing ends the app, with the path as its result."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", priority=True, id="files.open"),
        Binding("j", "move(1)", show=False, priority=True, id="files.down"),
        Binding("k", "move(-1)", show=False, priority=True, id="files.up"),
    ]

    def __init__(self, offers: Sequence[Offer], problem: str = "") -> None:
        super().__init__()
        self._has_files = bool(offers)
        self._offers = [*offers, Offer(DEMO, "look around, with or without a GPU")]
        self._problem = problem

    def compose(self) -> ComposeResult:
        yield Drawing(self._title_lines, "title")
        yield OptionList(*self._options())
        yield Footer(compact=True, show_command_palette=False)

    def _title_lines(self, _width: int, _height: int) -> list[Line]:
        words = "Choose what to open in" if self._has_files else "No engine, model or results are in"
        return [[(" trtview", "bold"), (f"  {words} {os.getcwd()}", "dim")]]

    def _options(self) -> list[Option]:
        longest = max(len(_name_of(offer)) for offer in self._offers)
        name_width = min(longest, self.app.size.width // 2)
        return [
            Option(Content.assemble(pad(_name_of(offer), name_width), (f"  {offer.what}", "not bold")))
            for offer in self._offers
        ]

    def on_mount(self) -> None:
        if self._problem:
            self.notify(self._problem, severity="error", timeout=60, markup=False)

    def action_move(self, rows: int) -> None:
        options = self.query_one(OptionList)
        options.highlighted = ((options.highlighted or 0) + rows) % len(self._offers)

    def action_open(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.app.exit(self._offers[event.option_index].path)
