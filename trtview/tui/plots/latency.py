"""Iterations as dots along a true time axis. Shrinking them to the screen keeps every peak."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.model.samples import State, is_throttled
from trtview.model.stats import Array
from trtview.report.lines import Line, Span
from trtview.report.timeline import FIRST_RUN, SHAPE_CHANGE, SPIKE, WAKE_UP, Filling, Hole, Timeline
from trtview.tui.plots.dots import DOTS_ACROSS, Dots
from trtview.tui.plots.scales import Scale, axis_under_plot, most_ticks_in, round_step, with_vertical_axis
from trtview.wording.quantities import duration_text, number_text

LEFT_MARGIN = 8
RIGHT_MARGIN = 11
_DOTS_PER_COLUMN = 16  # that are drawn besides the slowest
_LOG_ABOVE_RATIO = 6
_MOST_CALLOUTS = 12
_READING_HOLDS_S = 1.0
_NARROWEST_HOLE = 2  # in columns
_SELECTED = "◆"
_THROTTLED = "T"
_SHADE = "░"
_MEANINGS = {
    FIRST_RUN: "first",
    WAKE_UP: "idle",
    SHAPE_CHANGE: "shape",
    _THROTTLED: "throttled",
    SPIKE: "spike",
    _SHADE: "not timed",
}
_MARK_STYLES = {_THROTTLED: "warn", SPIKE: "bad", SHAPE_CHANGE: "bold good", WAKE_UP: "bold warn", FIRST_RUN: "bad"}


class _Occasion(NamedTuple):
    """An iteration whose mark says why it was slow."""

    mark: str
    position: int


def whole_window(timeline: Timeline, is_growing: bool) -> Scale:
    """Returns the time that holds a whole run. A growing one has room to spare, so that it fills in and holds still."""
    first_s = float(timeline.at_s[0])
    last_s = float(timeline.at_s[-1])
    span_s = max(last_s - first_s, 1e-4)
    if not is_growing:
        margin_s = span_s / 200
        return Scale(first_s - margin_s, last_s + margin_s)
    growth_s = round_step(max(span_s / 4, 2.0))  # the window widens by this much at a time
    margin_s = growth_s / 50
    rounded_span_s = (span_s // growth_s + 1) * growth_s
    return Scale(first_s - margin_s, first_s + rounded_span_s)


class LatencyPlot:
    """The part of a timeline that lies in a window. A position is an index into the timeline."""

    def __init__(self, timeline: Timeline, window: Scale, width: int, is_log: bool | None = None) -> None:
        self.timeline = timeline
        self.window = window
        self.columns = max(width - LEFT_MARGIN - RIGHT_MARGIN, 1)
        self.in_view = timeline.between(window.low, window.high)
        self.part = slice(self.in_view.start, self.in_view.stop)
        self._warm = timeline.run.latency(timeline.metric)
        self._range_ms = self._range_to_show()
        if is_log is None:
            is_log = self._range_ms.high > _LOG_ABOVE_RATIO * self._range_ms.low
        self.is_log = is_log

    def _range_to_show(self) -> Scale:
        """Returns a range that holds the times in view, and leaves some room around the usual time."""
        ms = self._times_to_fit()
        usual_ms = float(ms[0])
        if self._warm and self._warm.median:
            usual_ms = self._warm.median
        return Scale(min(float(ms.min()), 0.95 * usual_ms), max(float(ms.max()), 1.1 * usual_ms))

    def _times_to_fit(self) -> Array:
        """Returns the times in view without the start of the run, which would flatten the rest."""
        ms = self.timeline.ms[self.part]
        if not len(ms):
            return np.asarray(self.timeline.ms[:1])
        is_later = self.timeline.states[self.part] != State.WARM_UP
        is_later[self._marked(FIRST_RUN) - self.in_view.start] = False
        if is_later.any():
            ms = ms[is_later]
        return np.asarray(ms)

    def _marked(self, mark: str) -> Array:
        """Returns the positions in view that have this mark."""
        positions = self.timeline.marks[mark]
        return np.asarray(positions[(positions >= self.in_view.start) & (positions < self.in_view.stop)])

    def column_of(self, positions: Array | int) -> Array:
        return self.window.place(self.timeline.at_s[positions], self.columns)

    def in_column(self, column: int) -> range:
        """Returns the positions that a column holds, in view or beyond it."""
        column_s = self.window.span / self.columns
        return self.timeline.between(self.window.low + column * column_s, self.window.low + (column + 1) * column_s)

    def scale(self, rows: int) -> Scale:
        """Returns the vertical scale of a plot of so many rows."""
        return self._range_ms._replace(is_log=self.is_log).rounded_out(2 * most_ticks_in(rows))

    def lines(self, rows: int, selected: int | None = None, labels_holes: bool = True) -> list[Line]:
        """Returns a line of marks, and then so many rows of the plot."""
        dots = Dots(self.columns, rows)
        scale = self.scale(rows)
        if self.in_view:
            self._draw_iterations(dots, scale)
            self._draw_marked(dots, scale)
        labels = self._draw_percentiles(dots, scale)
        self._mark_slowest(dots, scale, labels)
        if labels_holes:
            self._label_holes(dots)
        if selected is not None:
            column = int(self.column_of(selected))
            dots.write(column, int(scale.place(float(self.timeline.ms[selected]), dots.rows)), _SELECTED, "bold")
            dots.rule_column(column, "│", "dim")
        lines = dots.lines()
        for row, line in enumerate(reversed(lines)):
            line.append(labels.get(row, ("", "")))
        marks = [_unit_label("ms"), (" ", "dim"), *self._marks_line()]
        return [marks, *with_vertical_axis(lines, scale, LEFT_MARGIN)]

    def _dot_edges_s(self, dots: Dots) -> Array:
        """Returns the time at which each column of dots begins."""
        return np.linspace(self.window.low, self.window.high, dots.width, endpoint=False)

    def _draw_iterations(self, dots: Dots, scale: Scale) -> None:
        """Draws the slowest iteration of each column of dots, and an even sample of the others."""
        ms = self.timeline.ms[self.part]
        starts = np.searchsorted(self.timeline.at_s[self.part], self._dot_edges_s(dots))
        counts = np.diff(starts, append=len(ms))
        x = np.flatnonzero(counts)  # the columns that hold any iteration
        peaks_ms = np.maximum.reduceat(ms, starts[x])
        dots.add(x, scale.place(peaks_ms, dots.height), "dim")
        offsets = counts[x, None] * np.arange(_DOTS_PER_COLUMN) // _DOTS_PER_COLUMN  # a row of them for each column
        sampled = starts[x, None] + offsets
        dots.add(np.repeat(x, _DOTS_PER_COLUMN), scale.place(ms[sampled.ravel()], dots.height), "accent")
        for column in set((x[peaks_ms > scale.high] // DOTS_ACROSS).tolist()):
            dots.write(column, dots.rows - 1, "↑", "dim")

    def _mark_slowest(self, dots: Dots, scale: Scale, labels: dict[int, Span]) -> None:
        """Marks the slowest warm run, and adds its time to the labels, unless a percentile has its row."""
        position = self.timeline.slowest_warm(self.in_view)
        if position is None:
            return
        ms = float(self.timeline.ms[position])
        row = int(scale.place(ms, dots.rows))
        if position not in self.timeline.marks[SPIKE]:
            dots.write(int(self.column_of(position)), row, "•", "bold")
        if row in labels and row + 1 < dots.rows:
            row += 1
        labels.setdefault(row, (f" max {number_text(ms)}", ""))

    def _holes(self) -> list[Hole]:
        column_s = self.window.span / self.columns
        return self.timeline.holes(self.in_view, shortest_s=(_NARROWEST_HOLE + 1) * column_s)

    def _label_holes(self, dots: Dots) -> None:
        """Says what ran in each stretch that has no dots, in the highest row that is free there."""
        for hole in self._holes():
            edges = np.floor(self.window.fraction(np.array([hole.from_s, hole.to_s])) * self.columns)
            start = max(int(edges[0]) + 1, 0)
            width = min(int(edges[1]), self.columns) - start
            row = next((row for row in reversed(range(dots.rows)) if dots.is_empty(start, row, width)), None)
            if width >= _NARROWEST_HOLE and row is not None:
                _write_hole(dots, start, row, width, hole.filling)

    def _draw_marked(self, dots: Dots, scale: Scale) -> None:
        for mark in self.timeline.marks:
            positions = self._marked(mark)
            ms = self.timeline.ms[positions]
            point = "•" if mark == SPIKE else "●"
            places = set(zip(self.column_of(positions), scale.place(ms, dots.rows), ms > scale.high))
            for column, row, is_off_the_scale in places:
                glyph = "↑" if is_off_the_scale else point
                dots.write(column, row, glyph, _MARK_STYLES[mark])

    def _draw_percentiles(self, dots: Dots, scale: Scale) -> dict[int, Span]:
        """Rules the warm runs' median and p99, and returns their labels by row."""
        labels: dict[int, Span] = {}
        if not self._warm:
            return labels
        for name, ms, style in (("p50", self._warm.median, "good"), ("p99", self._warm.p99, "warn")):
            if not ms or not scale.low <= ms <= scale.high:
                continue
            row = int(scale.place(ms, dots.rows))
            dots.rule_row(row, "┄", style)
            if row in labels and row == dots.rows - 1:
                labels[row - 1] = labels.pop(row)  # there is no row above, so the median's label makes way
            elif row in labels:
                row += 1
            labels[row] = (f" {name} {number_text(ms)}", style)
        return labels

    def legend(self) -> str:
        """Explains the marks that are in view."""
        shown = [mark for mark in self.timeline.marks if len(self._marked(mark))]
        if self._throttled_columns():
            shown.append(_THROTTLED)
        if self._holes():
            shown.append(_SHADE)
        return "  ".join(f"{mark} {meaning}" for mark, meaning in _MEANINGS.items() if mark in shown)

    def _marks_line(self) -> Line:
        """Returns the line above the plot. A spike is marked only in a column that has no other mark."""
        dots = Dots(self.columns, 1)
        for column in self._throttled_columns():
            dots.write(column, 0, _THROTTLED, _MARK_STYLES[_THROTTLED])
        occasions = self._occasions()
        for column, occasion in occasions.items():
            dots.write(column, 0, occasion.mark, _MARK_STYLES[occasion.mark])
        for column in sorted(occasions)[-_MOST_CALLOUTS:]:
            mark, position = occasions[column]
            self._write_callout(dots, column + 1, position, _MARK_STYLES[mark].removeprefix("bold "))
        for column in set(self.column_of(self._marked(SPIKE)).tolist()):
            if dots.is_empty(column, 0):
                dots.write(column, 0, SPIKE, _MARK_STYLES[SPIKE])
        return dots.lines()[0]

    def _throttled_columns(self) -> set[int]:
        telemetry = self.timeline.run.telemetry
        at_s = telemetry["at_s"][is_throttled(telemetry)]
        in_view_s = at_s[(at_s >= self.window.low) & (at_s <= self.window.high)]
        return set(self.window.place(in_view_s, self.columns).tolist())

    def _occasions(self) -> dict[int, _Occasion]:
        """Returns the marked iterations by column, without the spikes. Of several in a column, the last is kept."""
        occasions = {}
        for mark in self.timeline.marks:
            if mark != SPIKE:
                positions = self._marked(mark)
                for column, position in zip(self.column_of(positions).tolist(), positions.tolist()):
                    occasions[column] = _Occasion(mark, position)
        return occasions

    def _write_callout(self, dots: Dots, column: int, position: int, style: str) -> None:
        """Says what a mark stands for, in as many words as there is room for."""
        occasion = self.timeline.occasion(position)
        took = duration_text(float(self.timeline.ms[position]))
        for text in (f" {occasion} {took} ", f" {occasion} ", f" {occasion.removeprefix('after ')} "):
            if dots.is_empty(column, 0, len(text)):
                dots.write(column, 0, text, style)
                return

    def readings(self, field: str, unit: str, rows: int, style: str) -> list[Line]:
        """Returns a plot of one field of the telemetry, from zero up. It is blank where nothing was read."""
        telemetry = self.timeline.run.telemetry
        known = telemetry[telemetry[field] > 0]
        if not len(known) or not rows:
            return []
        dots = Dots(self.columns, rows)
        at_s = self._dot_edges_s(dots)
        dot_s = self.window.span / dots.width
        # Each column of dots shows the latest reading before its end, unless that is stale.
        latest = np.maximum(np.searchsorted(known["at_s"], at_s + dot_s) - 1, 0)
        age_s = np.abs(at_s - known["at_s"][latest])
        holds_s = max(_READING_HOLDS_S, dot_s * DOTS_ACROSS)
        x = np.flatnonzero(age_s < holds_s)
        values = known[field][latest[x]]
        scale = Scale(0, 1.02 * float(known[field].max()))
        dots.add(x, scale.place(values, dots.height), style)
        top, *others = dots.lines()
        lines = [[_unit_label(unit), ("│", "faint"), *top, (f" {_range_text(values)}", style)]]
        return lines + [[_unit_label(""), ("│", "faint"), *line] for line in others]

    def axis(self, selected: int | None = None) -> list[Line]:
        """Returns the time axis and its labels, with a pointer at the selected position."""
        cursor = None if selected is None else int(self.column_of(selected))
        return axis_under_plot(self.window, self.columns, LEFT_MARGIN, unit="s", cursor=cursor)


def _write_hole(dots: Dots, start: int, row: int, width: int, filling: Filling) -> None:
    """Shades a stretch of a row, and writes the longest label that fits into it."""
    full, brief = filling.value
    label = next((text for text in (f" {full} ", f" {brief} ", brief) if len(text) <= width), "")
    dots.write(start, row, _SHADE * width, "faint")
    if label:
        dots.write(start + (width - len(label)) // 2, row, label, "dim")


def _unit_label(unit: str) -> Span:
    return f"{unit:>{LEFT_MARGIN - 2}} ", "dim"


def _range_text(values: Array) -> str:
    if not len(values):
        return ""
    least = f"{values.min():.0f}"
    most = f"{values.max():.0f}"
    return least if least == most else f"{least}-{most}"
