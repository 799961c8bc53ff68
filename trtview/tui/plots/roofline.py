"""Layers under the roof of their device, on two logarithmic axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from trtview.analysis.cost.roofline import Point
from trtview.report.lines import Line
from trtview.tui.plots.dots import Dots
from trtview.tui.plots.scales import Scale, horizontal_axis, with_vertical_axis
from trtview.wording.quantities import number_text

LEFT_CELLS = 7
SIZES = ((0.05, "◉"), (0.015, "●"), (0.0, "•"))  # from this share of the time


class RooflinePlot:
    def __init__(
        self, points: Sequence[Point], roofs_tflops: Mapping[str, float], tbps: float | None, width: int, height: int
    ) -> None:
        self._roofs_tflops: Mapping[str, float] = roofs_tflops if tbps else {}
        self._tbps = tbps
        self._dots = Dots(width - LEFT_CELLS - 1, height - 2)
        placed = [(each, each.flops_per_byte, each.tflops) for each in points if each.flops_per_byte and each.tflops]
        xs = [x for _, x, _ in placed] + [roof / (tbps or 1) for roof in self._roofs_tflops.values()]
        ys = [y for _, _, y in placed] + list(self._roofs_tflops.values())
        self._x = Scale(min(xs) / 1.3, max(xs) * 2, True).rounded_out(0)
        self._y = Scale(min(ys) / 1.3, max(ys) * 1.5, True).rounded_out(0)
        self.places = {
            each.cell: (int(self._x.place(x, self._dots.columns)), int(self._y.place(y, self._dots.rows)))
            for each, x, y in placed
        }
        self._points = [each for each, _, _ in placed]

    def cell_near(self, x: int, y: int) -> int | None:
        """For a place in the drawn lines. Of several points there, the costliest."""
        column, row = x - LEFT_CELLS, self._dots.rows - 1 - y
        distances = {cell: abs(at[0] - column) + 2 * abs(at[1] - row) for cell, at in self.places.items()}
        nearest = min(distances, key=distances.__getitem__)
        return nearest if distances[nearest] <= 2 else None

    def lines(self, styles: Mapping[int, str], selected: int | None, label: str) -> list[Line]:
        dots = self._dots = Dots(self._dots.columns, self._dots.rows)
        x = np.arange(dots.width)
        flops_per_byte = self._x.low * (self._x.high / self._x.low) ** ((x + 0.5) / dots.width)
        for roof in self._roofs_tflops.values():
            tflops = np.minimum(flops_per_byte * (self._tbps or 0), roof)
            dots.add(x[tflops >= self._y.low], self._y.place(tflops[tflops >= self._y.low], dots.height), "dim")
        for name, roof in self._roofs_tflops.items():
            text, row = f" {name} {number_text(roof)}", int(self._y.place(roof, dots.rows))
            column = max(dots.columns - len(text), 0)
            if not any(x >= column and y == row for x, y in self.places.values()):
                dots.write(column, row, text, "dim")
        shares: dict[tuple[int, int], float] = {}
        for point in reversed(self._points):  # a cell's glyph weighs all its points, and the costliest colours it
            place = self.places[point.cell]
            shares[place] = shares.get(place, 0) + point.share
            dots.write(*place, next(glyph for least, glyph in SIZES if shares[place] >= least), styles[point.cell])
        if selected in self.places:
            self._point_at(*self.places[selected], styles[selected], label)
        rule, ticks = horizontal_axis(self._x, dots.columns, "")
        return [
            *with_vertical_axis(dots.lines(), self._y, LEFT_CELLS),
            [(" " * (LEFT_CELLS - 1) + "└", "faint"), *rule],
            [("FLOP/B ", "dim"), *ticks],
        ]

    def _point_at(self, column: int, row: int, style: str, label: str) -> None:
        dots, text = self._dots, f" {label} "
        dots.write(column, row, "◆", f"{style} reverse")
        beside = [(column + 1, row), (column - len(text), row)]
        around = [(at, row + step) for step in (-1, 1, -2) for at in (column - 1, column - len(text) + 2)]
        if place := next((place for place in beside + around if dots.is_empty(*place, len(text))), None):
            dots.write(*place, text, "bold")
