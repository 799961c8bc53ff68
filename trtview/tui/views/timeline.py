"""Every clean iteration, from the whole run down to one, with the phases of the selected one."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.analysis.timing.phases import phase_name
from trtview.analysis.timing.spike_explainer import row_phases
from trtview.model.run import Run
from trtview.model.samples import GPU_PHASES, HOST_PHASES, State
from trtview.report import phrases
from trtview.report.lines import Cell, Line, spread_apart, table, wrap
from trtview.report.timeline import Timeline
from trtview.tui.keys import bindings_of
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.plots.dots import DOTS_DOWN
from trtview.tui.plots.histogram import histogram, scale_for
from trtview.tui.plots.latency import LEFT_MARGIN, LatencyPlot, whole_window
from trtview.tui.plots.scales import Scale, horizontal_axis
from trtview.tui.units import unit_of
from trtview.tui.views.view import View
from trtview.tui.widgets.answer import Answer
from trtview.tui.widgets.line_view import Drawing
from trtview.tui.widgets.row_list import empty_lines
from trtview.tui.widgets.run_frame import latency_title
from trtview.wording.quantities import counted, number_text

_ZOOM_FACTOR = 4
_SHORTEST_SPAN_S = 1e-6
_ROWS_AROUND_A_PLOT = 4  # the title, the marks or a note, the axis and its labels
_ROWS_ABOVE_A_PLOT = 2
_DETAILS_FROM_HEIGHT = 13  # a lower view has neither the phases nor the readings
_TALL_READINGS_FROM_HEIGHT = 28


class TimelineView(View, can_focus=True):
    """Zooms and selects along the timeline. A position is an index into that, and a row one into the run's samples."""

    BINDINGS: ClassVar[list[BindingType]] = bindings_of("timeline")

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self._live = live
        self._span_s: float | None = None  # None for the whole run
        self._from_s = 0.0
        self._selected_row: int | None = None
        self._is_log: bool | None = None  # None until the user chooses
        self._is_histogram = False
        self._drawing = Drawing(self._lines, depends_on=self._state)
        self._plot_rows = 1  # as it was last drawn

    def compose(self) -> ComposeResult:
        yield Answer(lambda width: _answer_lines(self._timeline, width), lambda: self._timeline)
        yield self._drawing

    def _state(self) -> object:
        return self._timeline, self._span_s, self._selected_row, self._is_log, self._is_histogram

    @property
    def _timeline(self) -> Timeline:
        return self._live.timeline

    @property
    def _selected(self) -> int | None:
        """The selected position. A reset can take its row away."""
        rows = self._timeline.rows
        if self._selected_row is None or not len(rows) or self._selected_row > rows[-1]:
            return None
        return int(np.searchsorted(rows, self._selected_row))

    def _select(self, position: int) -> None:
        position = max(0, min(position, len(self._timeline) - 1))
        self._selected_row = int(self._timeline.rows[position])

    def _plot(self) -> LatencyPlot:
        return LatencyPlot(self._timeline, self._window(), self.size.width or self.app.size.width, self._is_log)

    def _window(self) -> Scale:
        if self._span_s:
            return self._pan(self._span_s)
        return whole_window(self._timeline, self._live.is_growing)

    def _pan(self, span_s: float) -> Scale:
        """Moves a zoomed window to the selection if that has left it, or with none to the run's end, and returns it."""
        at_s = self._timeline.at_s
        selected = self._selected
        if selected is None:
            self._from_s = float(at_s[-1]) - 0.98 * span_s
        elif not self._from_s <= float(at_s[selected]) < self._from_s + span_s:
            self._from_s = float(at_s[selected]) - span_s / 2
        return Scale(self._from_s, self._from_s + span_s)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(len(self._timeline))

    @property
    def can_go_back(self) -> bool:
        return bool(self._span_s) or self._selected is not None

    def go_back(self) -> None:
        self._span_s = None
        self._selected_row = None

    def action_zoom_all(self) -> None:
        self.go_back()

    def action_zoom_in(self) -> None:
        plot = self._plot()
        if len(plot.in_view) <= 1:
            return
        if self._selected is None and not self._live.is_growing:
            self._select(self._featured(plot))
        self._zoom_to(max(plot.window.span / _ZOOM_FACTOR, _SHORTEST_SPAN_S))

    def action_zoom_out(self) -> None:
        at_s = self._timeline.at_s
        if self._span_s and self._span_s * _ZOOM_FACTOR < at_s[-1] - at_s[0]:
            self._zoom_to(self._span_s * _ZOOM_FACTOR)
        else:
            self._zoom_to(None)

    def _zoom_to(self, span_s: float | None) -> None:
        self._span_s = span_s
        self._from_s = np.inf  # where no selection is, so that the window centres on it again

    def action_left(self) -> None:
        self._move_by(-1)

    def action_right(self) -> None:
        self._move_by(1)

    def action_previous_page(self) -> None:
        self._move_by(-self._plot().columns // 2)

    def action_next_page(self) -> None:
        self._move_by(self._plot().columns // 2)

    def action_top(self) -> None:
        self._select(0)

    def action_bottom(self) -> None:
        self._select(len(self._timeline) - 1)

    def _move_by(self, columns: int) -> None:
        """Moves the selection by columns, or by iterations once there are fewer of those in view."""
        plot = self._plot()
        selected = self._selected
        if selected is None and columns > 0:
            self._select(plot.in_view.start)
        elif selected is None:
            self._select(plot.in_view.stop - 1)
        elif len(plot.in_view) <= plot.columns:
            self._select(selected + columns)
        else:
            self._select_peak(plot, int(plot.column_of(selected)) + columns, is_forwards=columns > 0)

    def _select_peak(self, plot: LatencyPlot, column: int, is_forwards: bool) -> None:
        """Selects a column's slowest iteration, or for an empty column the next iteration that way."""
        held = plot.in_column(column)
        if held:
            self._select(held.start + int(np.argmax(self._timeline.ms[held.start : held.stop])))
        elif is_forwards:
            self._select(held.start)
        else:
            self._select(held.start - 1)

    def action_up(self) -> None:
        self._step_in_column(1)

    def action_down(self) -> None:
        self._step_in_column(-1)

    def _step_in_column(self, direction: int) -> None:
        """Selects the nearest iteration of the selection's column that is drawn as a higher or a lower dot."""
        plot = self._plot()
        selected = self._selected
        if selected is None:
            self._select(self._featured(plot))
            return
        held = plot.in_column(int(plot.column_of(selected)))
        ms = self._timeline.ms
        scale = plot.scale(self._plot_rows)
        heights = np.floor(scale.fraction(ms[held.start : held.stop]) * self._plot_rows * DOTS_DOWN)
        own_height = np.floor(scale.fraction(ms[selected : selected + 1]) * self._plot_rows * DOTS_DOWN)
        ahead = np.flatnonzero(direction * (heights - own_height) > 0)
        if len(ahead):
            self._select(held.start + int(ahead[np.argmin(direction * ms[held.start + ahead])]))

    async def on_click(self, event: events.Click) -> None:
        row = event.screen_y - self._drawing.region.y - _ROWS_ABOVE_A_PLOT
        await self.run_action(f"click({event.screen_x - LEFT_MARGIN}, {row})")

    def action_click(self, column: int, row: int) -> None:
        """Selects the iteration nearest to a click in the plot. A click above or below it takes the slowest."""
        if self._is_histogram:
            return
        plot = self._plot()
        if not 0 <= column < plot.columns:
            return
        held = plot.in_column(column)
        if not held or not 0 < row < self._plot_rows:
            self._select_peak(plot, column, is_forwards=True)
            return
        fractions = plot.scale(self._plot_rows).fraction(self._timeline.ms[held.start : held.stop])
        clicked = 1 - (row + 0.5) / self._plot_rows
        self._select(held.start + int(np.argmin(np.abs(fractions - clicked))))

    def action_next_spike(self) -> None:
        self._jump_to_mark(1)

    def action_previous_spike(self) -> None:
        self._jump_to_mark(-1)

    def _jump_to_mark(self, direction: int) -> None:
        """Selects the next marked iteration that way, and starts over after the last."""
        timeline = self._timeline
        marked = np.concatenate(list(timeline.marks.values()))
        slowest = timeline.slowest_warm(range(len(timeline)))
        if slowest is not None:
            marked = np.append(marked, slowest)
        marked = np.unique(marked)[::direction]
        selected = self._selected
        if selected is not None:
            ahead = marked[direction * (marked - selected) > 0]
            if len(ahead):
                marked = ahead
        if len(marked):
            self._select(int(marked[0]))

    def action_log_scale(self) -> None:
        self._is_log = not self._plot().is_log

    def action_histogram(self) -> None:
        self._is_histogram = not self._is_histogram

    def _featured(self, plot: LatencyPlot) -> int:
        """Returns the position to tell of while none is selected: a live run's latest wake-up, or the highest dot."""
        timeline = self._timeline
        if self._live.is_growing and timeline.latest_wake_up is not None and timeline.latest_wake_up in plot.in_view:
            return timeline.latest_wake_up
        if not plot.in_view:
            return len(timeline) - 1
        ms = timeline.ms[plot.part]
        is_start = np.isin(timeline.states[plot.part], (State.FIRST, State.WARM_UP))  # which the Cold view is about
        if not is_start.all():
            ms = np.where(is_start, 0, ms)
        return plot.in_view.start + int(np.argmax(ms))

    def _lines(self, width: int, height: int) -> list[Line]:
        timeline = self._timeline
        if not len(timeline):
            why = _why_empty(timeline.run)
            return empty_lines(why, width)
        plot = self._plot()
        position = self._featured(plot) if self._selected is None else self._selected
        below = _story_lines(timeline, position, width)
        if height >= _DETAILS_FROM_HEIGHT:
            below += _phase_table(timeline, position)
        rows = height - len(below) - _ROWS_AROUND_A_PLOT
        if self._is_histogram:
            drawn = _histogram_lines(plot, width, max(rows, 1))
        else:
            readings = _reading_lines(plot, height)
            self._plot_rows = max(rows - len(readings), 2)
            drawn = [*plot.lines(self._plot_rows, self._selected), *readings, *plot.axis(position)]
        return [_title_line(plot, width), *drawn, *below]


def _answer_lines(timeline: Timeline, width: int) -> list[Line]:
    """Says whether the run is steady."""
    if not len(timeline):
        return []
    spikes = timeline.analysis.spikes
    warm = timeline.run.latency(timeline.metric)
    figures = []
    if warm and warm.median:
        unit = unit_of(warm.median)
        named = {"median": warm.median, "p99": warm.p99}
        figures = [f"{name} {unit.text(ms)}" for name, ms in named.items() if ms]
    steadiness = "no spikes"
    if spikes.total or spikes.modes:
        steadiness = phrases.spikes_text(timeline.analysis)
    text = "; ".join(filter(None, [", ".join(figures), steadiness]))
    return wrap(text, width, "bold", lead=(f"{latency_title(timeline.metric)} ", "title"))


def _title_line(plot: LatencyPlot, width: int) -> Line:
    timeline = plot.timeline
    title = counted(len(timeline), "iteration")
    if len(plot.in_view) < len(timeline):
        title = f"{len(plot.in_view):,} of {title}"
    if timeline.run.approximate:
        title += ", thinned"
    if plot.is_log:
        title += ", log scale"
    legend = f" {plot.legend()} "
    if len(title + legend) >= width:
        legend = ""
    return spread_apart([(f" {title}", "dim")], [(legend, "dim")], width)


def _reading_lines(plot: LatencyPlot, height: int) -> list[Line]:
    """Returns the plots of the GPU's clock and power, in a view of that height."""
    if height < _DETAILS_FROM_HEIGHT:
        return []
    rows = 2 if height >= _TALL_READINGS_FROM_HEIGHT else 1
    return plot.readings("sm_mhz", "MHz", rows, "blue") + plot.readings("power_w", "W", rows, "purple")


def _histogram_lines(plot: LatencyPlot, width: int, rows: int) -> list[Line]:
    ms = plot.timeline.ms
    if plot.in_view:
        ms = ms[plot.part]
    scale = scale_for([ms], plot.is_log)
    lines = [
        [("counts on a log scale, so that a lone outlier shows", "dim")],
        *histogram(ms, scale, width - 2, rows, "accent", has_log_counts=True),
        *horizontal_axis(scale, width - 2, "ms"),
    ]
    return [[(" ", ""), *line] for line in lines]


def _story_lines(timeline: Timeline, position: int, width: int) -> list[Line]:
    """Says what an iteration was, and why it took its time."""
    what, why = timeline.story(position)
    sample = timeline.run.samples[timeline.rows[position]]
    title = f" Iteration {sample['iteration']:,}, {what}"
    if len(title + why) + 2 <= width:
        return [[(title, "bold"), (f"  {why}", "")]]
    return [[(title, "bold")], *wrap(why, width, lead=(" ", ""))[:2]]


def _phase_table(timeline: Timeline, position: int) -> list[Line]:
    """Sets an iteration's phases against a warm one's, with a star on the one that grew."""
    sample = timeline.run.samples[timeline.rows[position]]
    phases_ms = row_phases(sample)
    warm_ms = timeline.analysis.warm
    grown_phase = timeline.phase_that_grew(position)
    titles = ["ms"]
    this_row: list[Cell] = ["this"]
    warm_row: list[Cell] = ["warm"]
    for phase in (*HOST_PHASES, "between_ms", *GPU_PHASES):
        if phase not in phases_ms or phase not in warm_ms:
            continue
        title = phase_name(phase, int(sample["method"]))
        style = ""
        if phase == grown_phase:
            title += "*"
            style = "bad"
        titles.append(title)
        this_row.append((number_text(phases_ms[phase]), style))
        warm_row.append(number_text(warm_ms[phase]))
    return table(titles, [this_row, warm_row])


def _why_empty(run: Run) -> str:
    if run.is_captured:
        return "The capture has no inferences here."
    return "No iterations yet." if run.measured_by_trtview else phrases.NO_SAMPLES
