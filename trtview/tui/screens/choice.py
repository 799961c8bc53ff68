"""A small dialog in which one key makes a choice."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList
from textual.widgets.option_list import Option


class ChoiceScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "choose('')", priority=True, id="choice.cancel"),
        *(Binding(key, f"choose({key!r})", priority=True) for key in "abcdefghijklmnoprstuvwxyz"),
    ]

    def __init__(self, title: str, choices: Mapping[str, str], on_choice: Callable[[str], None]) -> None:
        """`choices` has the text of each key. Any other letter cancels."""
        super().__init__(classes="dialog")
        self._heading, self._choices, self._on_choice = title, choices, on_choice

    def compose(self) -> ComposeResult:
        options = OptionList(
            *(Option(Content.assemble((f"{key}  ", "bold"), text), key) for key, text in self._choices.items())
        )
        options.border_title, options.border_subtitle = self._heading, "esc cancels"
        yield options

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.app.simulate_key(event.option_id or "escape")

    async def action_choose(self, key: str) -> None:
        await self.app.pop_screen()
        if key in self._choices:
            self._on_choice(key)
