"""The themes, the choice among them, and what each name of a style looks like under one."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

import platformdirs
from rich.style import Style
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

from trtview.model.errors import InputError

DARK, LIGHT, TERMINAL = "dark", "light", "terminal"
_ON_THE_TERMINALS_OWN = (
    *("ansi-background", "ansi-foreground", "border", "border-blurred", "footer-background", "footer-key-foreground"),
    *("block-cursor-background", "block-cursor-foreground", "input-cursor-background", "input-cursor-foreground"),
    *("scrollbar", "scrollbar-background", "scrollbar-background-hover", "scrollbar-background-active"),
)
_ROLES = (
    "primary",
    "secondary",
    "accent",
    "warning",
    "error",
    "success",
    "foreground",
    "background",
    "surface",
    "panel",
)


def _theme(name: str, colours: str, **options: Any) -> Theme:
    return Theme(name, **dict(zip(_ROLES, colours.split())), **options)  # type: ignore[arg-type]


OWN_THEMES = (
    _theme(DARK, "#7aa2f7 #56c2e6 #56c2e6 #e5b567 #f7768e #9ece6a #d5d9e4 #14161c #1a1d26 #232735"),
    _theme(LIGHT, "#1c4fd8 #0e7490 #0e7490 #9a6700 #c01c28 #1a7f37 #1f2328 #ffffff #f6f8fa #e9edf2", dark=False),
    _theme(
        TERMINAL,
        "ansi_blue ansi_cyan ansi_cyan ansi_magenta ansi_red ansi_green" + " ansi_default" * 4,
        variables={
            **BUILTIN_THEMES["ansi-dark"].variables,
            **dict.fromkeys(_ON_THE_TERMINALS_OWN, "ansi_default"),
            "block-cursor-text-style": "reverse",
            "input-cursor-text-style": "reverse",
        },
        ansi=True,
    ),
)
# On a dark page, on a light one, and among the terminal's 16.
_HUES = {
    "blue": ("#5b9cf6", "#2563d9", "blue"),
    "green": ("#69c77b", "#2a8a43", "green"),
    "purple": ("#b78af7", "#8146d6", "magenta"),
    "orange": ("#f29e57", "#cc5f0a", "bright_red"),
    "teal": ("#4fd1c5", "#0d8f87", "cyan"),
    "yellow": ("#e6d16a", "#a38200", "yellow"),
    "pink": ("#f58ac4", "#c93a8b", "bright_magenta"),
    "red": ("#f26d6d", "#cf2e2e", "red"),
    "sky": ("#a5d8ff", "#5b9bc4", "bright_cyan"),
    "brown": ("#b9987a", "#86603f", "bright_yellow"),
    "grey": ("#8790a3", "#7b8494", "bright_black"),
}
_THEME_COLOURS = {"title": "primary", "accent": "secondary", "good": "success", "warn": "warning", "bad": "error"}
_FAINTNESS = {"dim": 0.38, "faint": 0.7}


class Ink(dict[str, Style]):
    """Styles by name. A name can be several words, such as "bold blue"."""

    def __init__(self, theme: Theme, variables: dict[str, str]) -> None:
        self._theme, self._variables = theme, variables

    def __missing__(self, name: str) -> Style:
        words = name.split()
        if self._theme.ansi and "cursor" in words:
            # Reversed, a bar would show the opposite share.
            words = [word for word in words if word != "cursor"] if "bar" in words else ["reverse"]
        self[name] = sum(map(self._style_of, words), Style.null())
        return self[name]

    def _colour(self, variable: str) -> Color:
        return Color.parse(self._variables[variable])

    def _style_of(self, word: str) -> Style:
        theme = self._theme
        if word in _HUES:
            return Style(color=_HUES[word][2 if theme.ansi else 0 if theme.dark else 1])
        if word in _THEME_COLOURS:
            is_own = theme.ansi or theme in OWN_THEMES
            colour = self._colour(_THEME_COLOURS[word] if is_own else f"text-{_THEME_COLOURS[word]}")
            return Style(color=colour.rich_color, bold=word in ("title", "bad") or None)
        if word in _FAINTNESS:
            faded = self._colour("foreground").blend(self._colour("background"), _FAINTNESS[word])
            return Style(dim=True) if theme.ansi else Style(color=faded.rich_color)
        if word == "cursor":
            return Style(bgcolor=self._colour("background").blend(self._colour("primary"), 0.24).rich_color)
        return Style.null() if word == "bar" else Style.parse(word)


def _choice_file() -> Path:
    return platformdirs.user_config_path("trtview") / "theme"


def remember_theme(name: str) -> None:
    with contextlib.suppress(OSError):
        _choice_file().parent.mkdir(parents=True, exist_ok=True)
        _choice_file().write_text(name)


def theme_names() -> list[str]:
    return [*(theme.name for theme in OWN_THEMES), *BUILTIN_THEMES]


def check_theme(name: str | None) -> None:
    if name and name not in theme_names():
        raise InputError(f"--theme {name}: there is no such theme. Choose from {', '.join(theme_names())}.")


def remembered_theme() -> str | None:
    with contextlib.suppress(OSError, UnicodeError):
        if (name := _choice_file().read_text().strip()) in theme_names():
            return name
    return None
