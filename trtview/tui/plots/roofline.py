"""Layers under the roof of their device, on two logarithmic axes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trtview.analysis.cost.roofline import Point
from trtview.report.lines import Line
from trtview.tui.plots.dots import Dots
from trtview.tui.plots.scales import Scale, axis_under_plot, with_vertical_axis
from trtview.wording.quantities import number_text

_LEFT_MARGIN = 7
_ROOM_BELOW = 1.3
_GLYPHS_FROM_SHARE = {0.05: "◉", 0.015: "●", 0.0: "•"}
_MOST_CLICK_COLUMNS = 2
_COLUMNS_AS_LONG_AS_A_ROW = 2


class Place(NamedTuple):
    """A character of the plot, counted from the bottom left."""

    column: int
    row: int


class RooflinePlot:
    """Draws the layers whose work is known, and finds the one at a click. It takes the points costliest first."""

    def __init__(
        self, points: Sequence[Point], roofs_tflops: Mapping[str, float], tbps: float | None, width: int, height: int
    ) -> None:
        self._roofs_tflops: Mapping[str, float] = roofs_tflops if tbps else {}
        self._tbps = tbps or 0.0
        self._columns = max(width - _LEFT_MARGIN - 1, 1)
        self._rows = max(height - 2, 1)
        self._points: list[Point] = []
        intensities = []  # in FLOPs for each byte
        speeds = []  # in TFLOPS
        for point in points:
            if point.flops_per_byte and point.tflops:
                self._points.append(point)
                intensities.append(point.flops_per_byte)
                speeds.append(point.tflops)
        roofs = list(self._roofs_tflops.values())
        ridges = [roof / self._tbps for roof in roofs]  # where each roof turns flat
        self._x = _log_scale_around(intensities + ridges, room_above=2)
        self._y = _log_scale_around(speeds + roofs, room_above=1.5)
        self.places: dict[int, Place] = {}  # by leaf
        for point, intensity, speed in zip(self._points, intensities, speeds):
            self.places[point.leaf] = self._place(intensity, speed)

    def _place(self, flops_per_byte: float, tflops: float) -> Place:
        return Place(int(self._x.place(flops_per_byte, self._columns)), int(self._y.place(tflops, self._rows)))

    def leaf_near(self, x: int, y: int) -> int | None:
        """Returns the leaf whose point is at or beside a place in the drawn lines. Of several, it is the costliest."""
        column = x - _LEFT_MARGIN
        row = self._rows - 1 - y

        def distance(leaf: int) -> int:
            place = self.places[leaf]
            return abs(place.column - column) + _COLUMNS_AS_LONG_AS_A_ROW * abs(place.row - row)

        nearest = min(self.places, key=distance)
        return nearest if distance(nearest) <= _MOST_CLICK_COLUMNS else None

    def lines(self, styles: Mapping[int, str], selected: int | None, label: str) -> list[Line]:
        """Returns the plot and its axes. `styles` is by leaf, and `label` stands beside the selected one."""
        dots = Dots(self._columns, self._rows)
        self._draw_roofs(dots)
        self._label_roofs(dots)
        self._draw_points(dots, styles)
        if selected in self.places:
            _point_out(dots, self.places[selected], styles[selected], label)
        return [
            *with_vertical_axis(dots.lines(), self._y, _LEFT_MARGIN),
            *axis_under_plot(self._x, dots.columns, _LEFT_MARGIN, title=("FLOP/B ", "dim")),
        ]

    def _draw_roofs(self, dots: Dots) -> None:
        x = np.arange(dots.width)
        fractions_of_the_axis = (x + 0.5) / dots.width
        flops_per_byte = self._x.low * (self._x.high / self._x.low) ** fractions_of_the_axis
        for roof in self._roofs_tflops.values():
            tflops = np.minimum(flops_per_byte * self._tbps, roof)
            is_in_view = tflops >= self._y.low
            dots.add(x[is_in_view], self._y.place(tflops[is_in_view], dots.height), "dim")

    def _label_roofs(self, dots: Dots) -> None:
        """Names each roof at its right end, unless a point is there."""
        for name, roof in self._roofs_tflops.items():
            text = f" {name} {number_text(roof)}"
            row = int(self._y.place(roof, dots.rows))
            column = max(dots.columns - len(text), 0)
            if not any(place.column >= column and place.row == row for place in self.places.values()):
                dots.write(column, row, text, "dim")

    def _draw_points(self, dots: Dots, styles: Mapping[int, str]) -> None:
        """Draws the points. Where several meet, their summed share picks the glyph, and the costliest its colour."""
        shares: dict[Place, float] = defaultdict(float)
        for point in reversed(self._points):
            place = self.places[point.leaf]
            shares[place] += point.share
            dots.write(place.column, place.row, _glyph_for(shares[place]), styles[point.leaf])


def _log_scale_around(values: list[float], room_above: float) -> Scale:
    """Returns a scale that holds the values, with room to spare at both ends. The room is a factor."""
    return Scale(min(values) / _ROOM_BELOW, max(values) * room_above, is_log=True).rounded_out(0)


def _glyph_for(share: float) -> str:
    return next(glyph for least, glyph in _GLYPHS_FROM_SHARE.items() if share >= least)


def _point_out(dots: Dots, place: Place, style: str, label: str) -> None:
    """Marks a point, and writes its label in the nearest empty space."""
    column, row = place
    dots.write(column, row, "◆", f"{style} reverse")
    text = f" {label} "
    # To its right or left, and failing that in a row nearby.
    starts = [Place(column + 1, row), Place(column - len(text), row)]
    for other_row in (row - 1, row + 1, row - 2):
        starts += [Place(column - 1, other_row), Place(column - len(text) + 2, other_row)]
    for start in starts:
        if dots.is_empty(start.column, start.row, len(text)):
            dots.write(start.column, start.row, text, "bold")
            return
