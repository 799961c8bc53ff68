"""What each name of a style looks like under a theme."""

from __future__ import annotations

from typing import Any, NamedTuple

from rich.style import Style
from textual.app import App
from textual.color import Color
from textual.theme import Theme

from trtview.tui.themes import OWN_THEMES


class _Hue(NamedTuple):
    """One colour on a dark page, on a light one, and among the terminal's 16."""

    on_dark: str
    on_light: str
    ansi: str


_HUES = {
    "blue": _Hue("#5b9cf6", "#2563d9", "blue"),
    "green": _Hue("#69c77b", "#2a8a43", "green"),
    "purple": _Hue("#b78af7", "#8146d6", "magenta"),
    "orange": _Hue("#f29e57", "#cc5f0a", "bright_red"),
    "teal": _Hue("#4fd1c5", "#0d8f87", "cyan"),
    "yellow": _Hue("#e6d16a", "#a38200", "yellow"),
    "pink": _Hue("#f58ac4", "#c93a8b", "bright_magenta"),
    "red": _Hue("#f26d6d", "#cf2e2e", "red"),
    "sky": _Hue("#a5d8ff", "#5b9bc4", "bright_cyan"),
    "brown": _Hue("#b9987a", "#86603f", "bright_yellow"),
    "grey": _Hue("#8790a3", "#7b8494", "bright_black"),
}
_THEME_COLOURS = {"title": "primary", "accent": "secondary", "good": "success", "warn": "warning", "bad": "error"}
_BOLD_WORDS = ("title", "bad")
_FAINTNESS = {"dim": 0.38, "faint": 0.7}
_CURSOR_TINT = 0.18  # of the foreground, as a coloured tint turns harsh in 256 colours


class Ink(dict[str, Style]):
    """A theme's styles by name, each made when it is first used. A name can be several words, such as "bold blue"."""

    def __init__(self, theme: Theme, variables: dict[str, str]) -> None:
        self._theme = theme
        self._variables = variables

    def __missing__(self, name: str) -> Style:
        style = Style.null()
        for word in self._words_of(name):
            style += self._style_of(word)
        self[name] = style
        return style

    def _words_of(self, name: str) -> list[str]:
        """Splits a name. The terminal's own colours have no tint for the cursor, so its row is reversed."""
        words = name.split()
        if not self._theme.ansi or "cursor" not in words:
            return words
        if "bar" in words:  # reversed, a bar would show the opposite share
            return [word for word in words if word != "cursor"]
        return ["reverse"]

    def _style_of(self, word: str) -> Style:
        if word in _HUES:
            return Style(color=self._shade_of(_HUES[word]))
        if word in _THEME_COLOURS:
            return self._theme_style(word)
        if word in _FAINTNESS:
            return self._faded(_FAINTNESS[word])
        if word == "cursor":
            tinted = self._colour("background").blend(self._colour("foreground"), _CURSOR_TINT)
            return Style(bgcolor=tinted.rich_color)
        if word == "bar":  # it has no look of its own, and only tells `_words_of` not to reverse the text
            return Style.null()
        return Style.parse(word)

    def _shade_of(self, hue: _Hue) -> str:
        if self._theme.ansi:
            return hue.ansi
        return hue.on_dark if self._theme.dark else hue.on_light

    def _theme_style(self, word: str) -> Style:
        variable = _THEME_COLOURS[word]
        if not self._theme.ansi and self._theme not in OWN_THEMES:
            variable = f"text-{variable}"  # Textual's shade of that colour for text
        colour = self._colour(variable).rich_color
        if word in _BOLD_WORDS:
            return Style(color=colour, bold=True)
        return Style(color=colour)

    def _faded(self, faintness: float) -> Style:
        if self._theme.ansi:
            return Style(dim=True)
        faded = self._colour("foreground").blend(self._colour("background"), faintness)
        return Style(color=faded.rich_color)

    def _colour(self, variable: str) -> Color:
        return Color.parse(self._variables[variable])


_inks_by_theme: dict[str, Ink] = {}


def ink_of(app: App[Any]) -> Ink:
    """Returns the ink of the app's present theme."""
    if app.theme not in _inks_by_theme:
        _inks_by_theme[app.theme] = Ink(app.current_theme, app.get_css_variables())
    return _inks_by_theme[app.theme]
