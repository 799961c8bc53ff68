"""The footer, and the choice of the keys that it shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from textual.app import App
from textual.binding import ActiveBinding
from textual.screen import Screen
from textual.widgets import Footer

from trtview.tui.keys import group_of

_KEYS_OF_A_GROUP_AT_A_TIME = 3
_SPACES_AROUND_A_KEY = 3
_MOST_KEYS = 10  # the help has the rest


class KeyBar(Footer):
    """Textual's footer, rebuilt only when its keys change, as that takes longer than drawing all the rest."""

    def __init__(self) -> None:
        super().__init__(compact=True, show_command_palette=False)
        self._shown: list[str | None] = []

    def bindings_changed(self, screen: Screen[Any]) -> None:
        wanted = [active.binding.id for active in screen.active_bindings.values() if active.binding.show]
        if wanted != self._shown and screen.app.app_focus:
            self._shown = wanted
            super().bindings_changed(screen)


def keys_that_fit(offered: Iterable[ActiveBinding], app: App[Any]) -> dict[str, ActiveBinding]:
    """Returns the most used bindings that the footer has room for, by key."""
    room = app.size.width
    shown: dict[str, ActiveBinding] = {}
    for active in _in_order_of_use(offered, app):
        binding = active.binding
        needed = len(app.get_key_display(binding) + binding.description) + _SPACES_AROUND_A_KEY
        if needed <= room and len(shown) < _MOST_KEYS:
            shown[binding.key] = active
            room -= needed
    return shown


def _in_order_of_use(offered: Iterable[ActiveBinding], app: App[Any]) -> list[ActiveBinding]:
    """Returns one binding for each action: the app's first, and then a few of each group in turn."""
    by_action: dict[str, ActiveBinding] = {}
    turns: dict[str, int] = {}
    taken = Counter[str]()
    for active in offered:
        action = active.binding.action
        if action in by_action:
            continue
        group = group_of(active.binding)
        by_action[action] = active
        turns[action] = -1 if active.node is app else taken[group] // _KEYS_OF_A_GROUP_AT_A_TIME
        taken[group] += 1
    return sorted(by_action.values(), key=lambda active: turns[active.binding.action])
