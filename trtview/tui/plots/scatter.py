"""A document's scatter plot, in characters."""

from __future__ import annotations

from trtview.report.document import Scatter
from trtview.report.lines import Line, spread_apart
from trtview.tui.plots.dots import Dots
from trtview.tui.plots.scales import Scale, horizontal_axis, with_vertical_axis

_LEFT_CELLS = 8
# Glyphs differ too, for a terminal with no colour.
_LOOKS = (("●", "blue"), ("■", "orange"), ("▲", "teal"), ("▼", "pink"), ("+", "yellow"), ("x", "purple"))
_FIRST_LOOK = ("•", "dim")  # the first series is what the others are set against


def scatter_lines(plot: Scatter, width: int, height: int) -> list[Line]:
    if not plot.marks:
        return []
    dots = Dots(width - _LEFT_CELLS - 1, height - 3)
    ys = [*(mark.y for mark in plot.marks), *(plot.y_limit or ())[:1]]
    x_scale = Scale(0, 1.02 * max(mark.x for mark in plot.marks)).rounded_out(max(width // 11, 2))
    y_scale = Scale(min(ys) / 1.2, max(ys) * 1.2, True).rounded_out(0)
    names = dict.fromkeys(mark.series for mark in plot.marks)
    looks = dict(zip(names, [_FIRST_LOOK, *_LOOKS * len(names)]))
    looks = {name: (glyph, plot.hues.get(name, style)) for name, (glyph, style) in looks.items()}
    if plot.y_limit:
        row = int(y_scale.place(plot.y_limit[0], dots.rows))
        dots.write(0, row, f"─ {plot.y_limit[1]} ".ljust(dots.columns, "─"), "bad")
    for mark in sorted(plot.marks, key=lambda mark: mark.is_chosen):
        glyph, style = ("◆", "bold good reverse") if mark.is_chosen else looks[mark.series]
        dots.write(int(x_scale.place(mark.x, dots.columns)), int(y_scale.place(mark.y, dots.rows)), glyph, style)
    legend = [span for name, (glyph, style) in looks.items() for span in ((f"  {glyph}", style), (f" {name}", "dim"))]
    legend[:0] = [("  ◆", "bold good"), (" chosen", "dim")] * any(mark.is_chosen for mark in plot.marks)
    rule, ticks = horizontal_axis(x_scale, dots.columns, "")
    return [
        spread_apart([(f" {plot.y_title} by {plot.x_title}", "dim"), *legend], [], width),
        *with_vertical_axis(dots.lines(), y_scale, _LEFT_CELLS),
        [(" " * (_LEFT_CELLS - 1) + "└", "faint"), *rule],
        [(" " * _LEFT_CELLS, ""), *ticks],
    ]
