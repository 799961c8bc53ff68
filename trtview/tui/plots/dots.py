"""A grid of Braille characters, each of two by four dots, that text can be written over."""

from __future__ import annotations

from itertools import groupby

import numpy as np

from trtview.model.stats import Array
from trtview.report.lines import Line

DOTS_ACROSS = 2
DOTS_DOWN = 4
# The bit that Unicode gives each dot of a character, by row from the bottom and then by column.
_BITS = np.array([[0x40, 0x80], [0x04, 0x20], [0x02, 0x10], [0x01, 0x08]], np.uint8)
_GLYPHS = [" ", *map(chr, range(0x2801, 0x2900))]  # by their bits


class Dots:
    """A canvas whose dots and rows count from the bottom. A character has one style, the last that was given.

    `columns` and `rows` count characters. `width`, `height`, `x` and `y` count dots.
    """

    def __init__(self, columns: int, rows: int) -> None:
        self.columns = max(columns, 1)
        self.rows = max(rows, 1)
        self.width = self.columns * DOTS_ACROSS
        self.height = self.rows * DOTS_DOWN
        shape = (self.rows, self.columns)
        self._bits = np.zeros(shape, np.uint8)
        self._styles = np.full(shape, "", object)
        self._text = np.full(shape, "", object)

    def add(self, x: Array, y: Array, style: str) -> None:
        """Sets the dots at these places."""
        characters = (y // DOTS_DOWN, x // DOTS_ACROSS)
        bits = _BITS[y % DOTS_DOWN, x % DOTS_ACROSS]
        np.bitwise_or.at(self._bits, characters, bits)  # `|=` would keep only one of a character's dots
        self._styles[characters] = style

    def is_empty(self, column: int, row: int, length: int = 1) -> bool:
        """Says whether text of that length would lie inside the grid and cover nothing."""
        is_inside = column >= 0 and column + length <= self.columns and 0 <= row < self.rows
        if not is_inside:
            return False
        span = (row, slice(column, column + length))
        return not self._bits[span].any() and not self._text[span].any()

    def write(self, column: int, row: int, text: str, style: str) -> None:
        """Writes text over whatever is there, as far as the right edge."""
        text = text[: self.columns - column]
        span = (row, slice(column, column + len(text)))
        self._text[span] = list(text)
        self._styles[span] = style

    def rule_row(self, row: int, glyph: str, style: str) -> None:
        """Draws a horizontal line behind what is there."""
        self._fill_behind((row, slice(None)), glyph, style)

    def rule_column(self, column: int, glyph: str, style: str) -> None:
        """Draws a vertical line behind what is there."""
        self._fill_behind((slice(None), column), glyph, style)

    def _fill_behind(self, where: tuple[int | slice, int | slice], glyph: str, style: str) -> None:
        is_empty = (self._bits[where] == 0) & (self._text[where] == "")
        self._text[where][is_empty] = glyph
        self._styles[where][is_empty] = style

    def lines(self) -> list[Line]:
        """Returns the rows, from the top."""
        return [self._line(row) for row in reversed(range(self.rows))]

    def _line(self, row: int) -> Line:
        """Returns a row, with a span for each stretch of one style."""
        glyphs = [text or _GLYPHS[bits] for text, bits in zip(self._text[row].tolist(), self._bits[row].tolist())]
        line: Line = []
        start = 0
        for style, same in groupby(self._styles[row].tolist()):
            end = start + len(list(same))
            line.append(("".join(glyphs[start:end]), style))
            start = end
        return line
