"""A grid of Braille cells, each of two by four dots, that text can be written over."""

from __future__ import annotations

from itertools import groupby

import numpy as np

from trtview.model.stats import Array
from trtview.report.lines import Line

ACROSS, DOWN = 2, 4
_BITS = np.array([[0x40, 0x80], [0x04, 0x20], [0x02, 0x10], [0x01, 0x08]], np.uint8)  # from the bottom left
_BLANK = 0x2800


class Dots:
    """Dots and rows count from the bottom. A cell has one style, the last that was given."""

    def __init__(self, columns: int, rows: int) -> None:
        self.columns, self.rows = max(columns, 1), max(rows, 1)
        self.width, self.height = self.columns * ACROSS, self.rows * DOWN
        self._bits = np.zeros((self.rows, self.columns), np.uint8)
        self._styles = np.full((self.rows, self.columns), "", object)
        self._text = np.full((self.rows, self.columns), "", object)

    def add(self, x: Array, y: Array, style: str) -> None:
        cells = (y // DOWN, x // ACROSS)
        np.bitwise_or.at(self._bits, cells, _BITS[y % DOWN, x % ACROSS])
        self._styles[cells] = style

    def is_empty(self, column: int, row: int, length: int = 1) -> bool:
        span = (row, slice(column, column + length))
        is_inside = column >= 0 and column + length <= self.columns and 0 <= row < self.rows
        return is_inside and not self._bits[span].any() and not self._text[span].any()

    def write(self, column: int, row: int, text: str, style: str) -> None:
        text = text[: self.columns - column]
        self._text[row, column : column + len(text)] = list(text)
        self._styles[row, column : column + len(text)] = style

    def fill_behind(self, where: tuple[int | slice, int | slice], glyph: str, style: str) -> None:
        """Only the empty cells among these rows and columns."""
        is_empty = (self._bits[where] == 0) & (self._text[where] == "")
        self._text[where][is_empty], self._styles[where][is_empty] = glyph, style

    def lines(self) -> list[Line]:
        lines = []
        for bits, texts, styles in zip(self._bits.tolist(), self._text.tolist(), self._styles.tolist()):
            glyphs = [text or (chr(_BLANK + each) if each else " ") for each, text in zip(bits, texts)]
            runs = groupby(zip(glyphs, styles), key=lambda cell: cell[1])
            lines.append([("".join(glyph for glyph, _ in cells), style) for style, cells in runs])
        return lines[::-1]
