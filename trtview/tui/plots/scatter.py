"""A document's scatter plot, in characters."""

from __future__ import annotations

from itertools import chain, cycle
from typing import NamedTuple

from trtview.report.document import Scatter
from trtview.report.lines import Line, spread_apart
from trtview.tui.plots.dots import Dots
from trtview.tui.plots.scales import COLUMNS_PER_TICK, Scale, axis_under_plot, with_vertical_axis


class _Marker(NamedTuple):
    """How a series is drawn. Glyphs differ too, for a terminal with no colour."""

    glyph: str
    style: str


class _Cell(NamedTuple):
    """A place among the plot's characters."""

    column: int
    row: int


_LEFT_MARGIN = 8
_LEAST_Y = 1e-6  # the axis has no zero
_FIRST_MARKER = _Marker("•", "dim")  # the first series is what the others are set against
_OTHER_MARKERS = (
    _Marker("●", "blue"),
    _Marker("■", "orange"),
    _Marker("▲", "teal"),
    _Marker("▼", "pink"),
    _Marker("+", "yellow"),
    _Marker("x", "purple"),
)
_CHOSEN_MARKER = _Marker("◆", "bold good reverse")


def scatter_lines(plot: Scatter, width: int, height: int) -> list[Line]:
    """Returns a title with the legend, the plot and its axes."""
    if not plot.marks:
        return []
    plot = plot.raised_to(_LEAST_Y)
    x_scale = Scale(0, 1.02 * max(mark.x for mark in plot.marks)).rounded_out(max(width // COLUMNS_PER_TICK, 2))
    y_scale = _y_scale(plot)
    markers = _markers_by_series(plot)
    dots = Dots(width - _LEFT_MARGIN - 1, height - 3)
    cells = {
        mark: _Cell(int(x_scale.place(mark.x, dots.columns)), int(y_scale.place(mark.y, dots.rows)))
        for mark in plot.marks
    }
    if plot.y_limit:
        limit, name = plot.y_limit
        row = int(y_scale.place(limit, dots.rows))
        taken_columns = [cell.column for cell in cells.values() if cell.row == row]
        dots.write(0, row, _limit_line(name, dots.columns, taken_columns), "bad")
    for mark in sorted(plot.marks, key=lambda mark: mark.is_chosen):
        marker = _CHOSEN_MARKER if mark.is_chosen else markers[mark.series]
        dots.write(cells[mark].column, cells[mark].row, marker.glyph, marker.style)
    return [
        spread_apart(_title(plot, markers), [], width),
        *with_vertical_axis(dots.lines(), y_scale, _LEFT_MARGIN),
        *axis_under_plot(x_scale, dots.columns, _LEFT_MARGIN),
    ]


def _limit_line(name: str, columns: int, taken_columns: list[int]) -> str:
    """Returns the line with its name at the left, or at the right where marks would cover it."""
    label = f"─ {name} ─"
    if any(column < len(label) for column in taken_columns):
        return label.rjust(columns, "─")
    return label.ljust(columns, "─")


def _y_scale(plot: Scatter) -> Scale:
    ys = [mark.y for mark in plot.marks]
    if plot.y_limit:
        limit, _ = plot.y_limit
        ys.append(limit)
    return Scale(min(ys) / 1.2, max(ys) * 1.2, is_log=True).rounded_out(0)


def _markers_by_series(plot: Scatter) -> dict[str, _Marker]:
    names = dict.fromkeys(mark.series for mark in plot.marks)
    markers = chain([_FIRST_MARKER], cycle(_OTHER_MARKERS))
    return {name: _Marker(marker.glyph, plot.hues.get(name, marker.style)) for name, marker in zip(names, markers)}


def _title(plot: Scatter, markers: dict[str, _Marker]) -> Line:
    line: Line = [(f" {plot.y_title} by {plot.x_title}", "dim")]
    if any(mark.is_chosen for mark in plot.marks):
        line += [("  ◆", "bold good"), (f" {plot.chosen_name}", "dim")]
    for name, marker in markers.items():
        line += [(f"  {marker.glyph}", marker.style), (f" {name}", "dim")]
    return line
