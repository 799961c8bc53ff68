"""Textual's footer, rebuilt only when its keys change, as that takes longer than drawing all the rest."""

from __future__ import annotations

from typing import Any

from textual.screen import Screen
from textual.widgets import Footer


class KeyBar(Footer):
    def __init__(self) -> None:
        super().__init__(compact=True, show_command_palette=False)
        self._shown: list[str | None] = []

    def bindings_changed(self, screen: Screen[Any]) -> None:
        wanted = [each.binding.id for each in screen.active_bindings.values() if each.binding.show]
        if wanted != self._shown and screen.app.app_focus:
            self._shown = wanted
            super().bindings_changed(screen)
