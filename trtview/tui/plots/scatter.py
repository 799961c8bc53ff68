"""A document's scatter plot, in characters."""

from __future__ import annotations

from itertools import chain, cycle
from typing import NamedTuple

from trtview.report.document import Scatter
from trtview.report.lines import Line, spread_apart
from trtview.tui.plots.dots import Dots
from trtview.tui.plots.scales import COLUMNS_PER_TICK, Scale, axis_under_plot, with_axis_label, with_vertical_axis


class _Marker(NamedTuple):
    """How a series is drawn. Glyphs differ too, for a terminal with no colour."""

    glyph: str
    style: str


class _Cell(NamedTuple):
    """A place among the plot's characters."""

    column: int
    row: int


_LEFT_MARGIN = 8
_LEAST_Y = 1e-6  # anything less is drawn as zero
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
    x_scale = Scale(0, 1.02 * max(mark.x for mark in plot.marks)).rounded_out(max(width // COLUMNS_PER_TICK, 2))
    y_scale = _y_scale(plot)
    markers = _markers_by_series(plot)
    dots = Dots(width - _LEFT_MARGIN - 1, height - 3)
    has_zero = min(_heights(plot)) < _LEAST_Y
    rows_for_zero = int(has_zero)  # a logarithmic scale has no place for it

    def row_of(y: float) -> int:
        if y < _LEAST_Y:
            return 0
        return rows_for_zero + int(y_scale.place(y, dots.rows - rows_for_zero))

    cells = {mark: _Cell(int(x_scale.place(mark.x, dots.columns)), row_of(mark.y)) for mark in plot.marks}
    if plot.y_limit:
        limit, name = plot.y_limit
        row = row_of(limit)
        taken_columns = [cell.column for cell in cells.values() if cell.row == row]
        dots.write(0, row, _limit_line(name, dots.columns, taken_columns), "bad")
    for mark in sorted(plot.marks, key=lambda mark: mark.is_chosen):
        marker = _CHOSEN_MARKER if mark.is_chosen else markers[mark.series]
        dots.write(cells[mark].column, cells[mark].row, marker.glyph, marker.style)
    return [
        spread_apart(_title(plot, markers), [], width),
        *_with_axis(dots.lines(), y_scale, has_zero),
        *axis_under_plot(x_scale, dots.columns, _LEFT_MARGIN),
    ]


def _limit_line(name: str, columns: int, taken_columns: list[int]) -> str:
    """Returns the line with its name at the left, or at the right where marks would cover it."""
    label = f"─ {name} ─"
    if any(column < len(label) for column in taken_columns):
        return label.rjust(columns, "─")
    return label.ljust(columns, "─")


def _with_axis(lines: list[Line], scale: Scale, has_zero: bool) -> list[Line]:
    if not has_zero:
        return with_vertical_axis(lines, scale, _LEFT_MARGIN)
    *upper_lines, zero_line = lines
    return [*with_vertical_axis(upper_lines, scale, _LEFT_MARGIN), with_axis_label(zero_line, "0", _LEFT_MARGIN)]


def _heights(plot: Scatter) -> list[float]:
    ys = [mark.y for mark in plot.marks]
    if plot.y_limit:
        limit, _ = plot.y_limit
        ys.append(limit)
    return ys


def _y_scale(plot: Scatter) -> Scale:
    ys = [y for y in _heights(plot) if y >= _LEAST_Y] or [_LEAST_Y]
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
