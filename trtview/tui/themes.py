"""The themes, and the choice among them."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

import platformdirs
from textual.theme import BUILTIN_THEMES, Theme

from trtview.model.errors import InputError
from trtview.tui.look import Look

# The backgrounds are all but grey. In 256 colours a bluer one is rounded to navy, and these to the ramp of greys.
_DARK = Theme(
    "dark",
    primary="#7aa2f7",
    secondary="#56c2e6",
    accent="#56c2e6",
    warning="#e5b567",
    error="#f7768e",
    success="#9ece6a",
    foreground="#d5d9e4",
    background="#16171a",
    surface="#1f2024",
    panel="#2d2f35",
)
_LIGHT = Theme(
    "light",
    primary="#1c4fd8",
    secondary="#0e7490",
    accent="#0e7490",
    warning="#9a6700",
    error="#c01c28",
    success="#1a7f37",
    foreground="#1f2328",
    background="#ffffff",
    surface="#f4f4f5",
    panel="#e4e5e7",
    dark=False,
)
_LEFT_TO_THE_TERMINAL = (
    "ansi-background",
    "ansi-foreground",
    "border",
    "border-blurred",
    "footer-background",
    "footer-key-foreground",
    "block-cursor-background",
    "block-cursor-foreground",
    "input-cursor-background",
    "input-cursor-foreground",
    "scrollbar",
    "scrollbar-background",
    "scrollbar-background-hover",
    "scrollbar-background-active",
)
_TERMINAL = Theme(
    "terminal",
    primary="ansi_blue",
    secondary="ansi_cyan",
    accent="ansi_cyan",
    warning="ansi_magenta",
    error="ansi_red",
    success="ansi_green",
    foreground="ansi_default",
    background="ansi_default",
    surface="ansi_default",
    panel="ansi_default",
    variables={
        **BUILTIN_THEMES["ansi-dark"].variables,
        **dict.fromkeys(_LEFT_TO_THE_TERMINAL, "ansi_default"),
        "block-cursor-text-style": "reverse",
        "input-cursor-text-style": "reverse",
    },
    ansi=True,
)
OWN_THEMES = (_DARK, _LIGHT, _TERMINAL)
_TERMINALS_WITH_FEW_COLOURS = ("linux", "vt", "ansi")


def theme_names() -> list[str]:
    return [*(theme.name for theme in OWN_THEMES), *BUILTIN_THEMES]


def check_theme(name: str | None) -> None:
    """Raises InputError for a name that no theme has."""
    if name and name not in theme_names():
        raise InputError(f"--theme {name}: there is no such theme. Choose from {', '.join(theme_names())}.")


def first_theme(look: Look) -> str:
    """Returns the theme to start in: the one that was asked for, the one last chosen, or what suits the terminal."""
    if not look.has_colour:
        return _TERMINAL.name
    if chosen := look.theme or _remembered_theme():
        return chosen
    if os.environ.get("TERM", "").startswith(_TERMINALS_WITH_FEW_COLOURS):
        return _TERMINAL.name
    return _DARK.name


def _choice_file() -> Path:
    return platformdirs.user_config_path("trtview") / "theme"


def remember_theme(name: str) -> None:
    with contextlib.suppress(OSError):
        _choice_file().parent.mkdir(parents=True, exist_ok=True)
        _choice_file().write_text(name)


def _remembered_theme() -> str | None:
    try:
        name = _choice_file().read_text().strip()
    except (OSError, UnicodeError):
        return None
    return name if name in theme_names() else None
