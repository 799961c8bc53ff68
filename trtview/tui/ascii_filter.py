"""Turns everything on the screen into ASCII, Textual's own borders and scrollbars included."""

from __future__ import annotations

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from trtview.report.lines import to_ascii

_GLYPHS = {
    "-": "━╸╺▔╴╶┄╌▀",
    "|": "┃▕▐┊╷╵┤",
    "+": "┌┐└┘╭╮╰╯├┬┴┼┏┓┗┛",
    "#": "■▓◆",
    "o": "•",
    "O": "●",
    "@": "◉",
    "^": "↑",
    "v": "↓",
    "<": "←",
    ">": "→›⏎",
    "*": "".join(map(chr, range(0x2801, 0x2900))),
}
_TABLE = str.maketrans({glyph: plain for plain, glyphs in _GLYPHS.items() for glyph in glyphs} | {"🔎": "> "})


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [each._replace(text=to_ascii(each.text.translate(_TABLE))) for each in segments]
