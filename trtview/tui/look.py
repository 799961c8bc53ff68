"""How the user wants the interface drawn."""

from __future__ import annotations

from typing import NamedTuple, Protocol, cast

from textual.dom import DOMNode

TALL_FROM_ROWS = 34


class Look(NamedTuple):
    """What the options and the terminal say about drawing."""

    is_ascii: bool = False
    has_colour: bool = True
    refresh_hz: float = 2.0
    theme: str | None = None


class HasLook(Protocol):
    """All that a widget or a screen asks of its app, beyond what Textual gives."""

    look: Look


def is_tall(node: DOMNode) -> bool:
    """Says whether the window has rows to spare for legends and footnotes."""
    return node.app.size.height >= TALL_FROM_ROWS


def look_of(node: DOMNode) -> Look:
    return cast(HasLook, node.app).look
