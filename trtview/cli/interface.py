"""Decides whether a command shows the interface, and sets it up as the options ask."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from trtview.cli import console
from trtview.cli.errors import blaming_the_command_line

if TYPE_CHECKING:
    from textual.screen import Screen

    from trtview.tui.app import TrtviewApp


def is_interactive(chosen: argparse.Namespace) -> bool:
    """Returns whether there is a terminal, and no report was asked for."""
    return console.has_terminal() and not chosen.format and not chosen.output and not chosen.full


def app_for(chosen: argparse.Namespace, make_screen: Callable[[], Screen[Any]]) -> TrtviewApp:
    """Returns the interface, ready to `show`. The screen is made only then."""
    from trtview.tui.app import TrtviewApp
    from trtview.tui.look import Look
    from trtview.tui.themes import check_theme

    with blaming_the_command_line():
        check_theme(chosen.theme)
    look = Look(
        is_ascii=console.wants_ascii(chosen.ascii),
        has_colour=_wants_colour(chosen.color),
        refresh_hz=chosen.refresh,
        theme=chosen.theme,
    )
    return TrtviewApp(look, make_screen)


def _wants_colour(choice: str) -> bool:
    if choice == "auto":
        return not os.environ.get("NO_COLOR")
    return choice == "always"
