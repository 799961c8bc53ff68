"""Every clean iteration, from the whole run down to one, with the phases of the selected one."""

from __future__ import annotations

import numpy as np

from trtview.analysis.timing.phases import phase_name, phase_that_grew, total_of
from trtview.analysis.timing.spikes import row_phases
from trtview.model.run import Run
from trtview.model.samples import GPU_PHASES, HOST_PHASES, State
from trtview.model.stats import Array
from trtview.report import phrases
from trtview.report.lines import Cell, Line, spread_apart, table, wrap
from trtview.tui import plots
from trtview.tui.pane import Pane
from trtview.tui.scene import Scene
from trtview.wording.quantities import counted, duration_text, gap_text, number_text

_ZOOM_STEP = 4
_LOG_ABOVE_RATIO = 5
_LEGEND = "F first  I idle  S shape  T throttled  ! spike"


class TimelinePane(Pane):
    title = "Timeline"
    footer_actions = ("next_spike", "zoom_in", "zoom_out", "zoom_all", "log_scale", "histogram")

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._tracked: tuple[Run, plots.Track] | None = None
        self._span: int | None = None  # iterations in view; None for all
        self._start = 0
        self._selected: int | None = None  # a position in the track
        self._is_log: bool | None = None  # None until the user chooses
        self._was_log = False
        self._is_histogram = False
        self._columns = 70

    @property
    def _run(self) -> Run:
        return self._scene.analysis.run

    @property
    def _track(self) -> plots.Track:
        if self._tracked is None or self._tracked[0] is not self._run:
            self._tracked = (self._run, plots.make_track(self._run))
            if self._selected is not None and self._selected >= len(self._tracked[1].ms):
                self._selected = None  # the statistics were reset
        return self._tracked[1]

    def _in_view(self) -> range:
        count = len(self._track.ms)
        span = min(self._span or count, count)
        if self._selected is None:
            self._start = count - span  # follows a live run
        elif not self._start <= self._selected < self._start + span:
            self._start = self._selected - span // 2
        self._start = max(0, min(self._start, count - span))
        return range(self._start, self._start + span)

    def _spike_rows(self) -> Array:
        return np.array([spike.row for spike in self._scene.analysis.spikes.listed], np.int64)

    def act(self, action: str) -> bool:
        count, view = len(self._track.ms), self._in_view()
        if not count:
            return False
        if action in ("left", "right", "page_up", "page_down"):
            columns = 1 if action in ("left", "right") else self._columns // 2
            self._step(view, -columns if action in ("left", "page_up") else columns)
        elif action in ("top", "bottom"):
            self._selected = 0 if action == "top" else count - 1
        elif action in ("zoom_in", "zoom_out"):
            span = max(1, len(view) // _ZOOM_STEP) if action == "zoom_in" else len(view) * _ZOOM_STEP
            self._span = span if span < count else None
            self._start = (self._selected or 0) - span // 2
        elif action == "zoom_all" or (action == "back" and (self._span or self._selected is not None)):
            self._span = self._selected = None
        elif action in ("next_spike", "previous_spike"):
            self._jump(action == "next_spike")
        elif action == "log_scale":
            self._is_log = not self._was_log
        elif action == "histogram":
            self._is_histogram = not self._is_histogram
        else:
            return False
        return True

    def click(self, x: int, y: int) -> None:
        view = self._in_view()
        if view and not self._is_histogram and 0 <= x - plots.AXIS_WIDTH < self._columns:
            self._select_peak(view, x - plots.AXIS_WIDTH)

    def _step(self, view: range, columns: int) -> None:
        if self._selected is None:
            self._select_peak(view, 0 if columns > 0 else self._columns - 1)
        elif len(view) <= self._columns:
            self._selected = max(0, min(self._selected + columns, len(self._track.ms) - 1))
        else:
            starts = plots.column_starts(len(view), self._columns)
            self._select_peak(view, int(plots.column_of(np.array([self._selected - view.start]), starts)[0]) + columns)

    def _select_peak(self, view: range, column: int) -> None:
        """A column stands for its slowest iteration. One beyond the edge pans the view."""
        ms = self._track.ms
        start, end = (view.start + edge * len(view) // self._columns for edge in (column, column + 1))
        start = max(0, min(start, len(ms) - 1))
        self._selected = start + int(np.argmax(ms[start : max(end, start + 1)]))

    def _jump(self, forwards: bool) -> None:
        rows = self._track.rows
        stops = np.unique(
            np.concatenate([*plots.event_marks(self._run, rows).values(), np.searchsorted(rows, self._spike_rows())])
        )
        if len(stops):
            here = self._selected if self._selected is not None else -1 if forwards else len(rows)
            at = np.searchsorted(stops, here, "right") if forwards else np.searchsorted(stops, here, "left") - 1
            self._selected = int(stops[at % len(stops)])

    def draw(self, width: int, height: int) -> list[Line]:
        run, track, view = self._run, self._track, self._in_view()
        if not view:
            return [
                [],
                *wrap(
                    "No iterations yet." if run.measured_by_trtview else phrases.NO_SAMPLES, width - 1, lead=(" ", "")
                ),
            ]
        self._columns = columns = width - plots.AXIS_WIDTH - 1
        ms, rows = track.ms[view.start : view.stop], track.rows[view.start : view.stop]
        self._was_log = is_log = bool(ms.max() > _LOG_ABOVE_RATIO * ms.mean()) if self._is_log is None else self._is_log
        position = view.start + int(np.argmax(ms)) if self._selected is None else self._selected
        below = self._selection_lines(int(track.rows[position]), width)[: max(height - 7, 1)]
        title = (
            f" {phase_name(track.metric)} ms, {'log' if is_log else 'linear'}: "
            f"{phrases.spikes_text(self._scene.analysis)}"
        )
        lines: list[Line] = [spread_apart([(title, "")], [(f" {_LEGEND} " if width >= 110 else "", "dim")], width)]
        margin = " " * plots.AXIS_WIDTH
        if self._is_histogram:
            plot, left, right = plots.histogram_plot(ms, columns, height - len(below) - 2, is_log)
            return [
                *lines,
                *plot,
                self._axis(left, f"{counted(len(ms), 'iteration')}, counts on a log scale", right),
                *below,
            ]
        clock = plots.clock_track(run, rows, columns)
        lines.append([(margin, ""), *plots.marks_line(run, rows, columns, self._spike_rows())])
        lines += plots.latency_plot(ms, columns, max(height - len(below) - len(clock) - 4, 2), is_log)
        column = int(plots.column_of(np.array([position - view.start]), plots.column_starts(len(ms), columns))[0])
        lines += [[(margin + " " * column, ""), ("▲", "bold")], *clock]
        left, right = (f"{at_s:.3f} s" for at_s in run.samples["at_s"][rows[[0, -1]]])
        middle = f"{len(view):,} of {counted(len(track.ms), 'iteration')}" + (", thinned" if run.approximate else "")
        return [*lines, self._axis(left, middle, right), *below]

    def _axis(self, left: str, middle: str, right: str) -> Line:
        return [(" " * plots.AXIS_WIDTH + left + middle.center(self._columns - len(left + right)) + right, "dim")]

    def _selection_lines(self, position: int, width: int) -> list[Line]:
        analysis, row = self._scene.analysis, self._run.samples[position]
        phases, warm, method = row_phases(row), analysis.warm, int(row["method"])
        ratio = f", {total_of(phases) / total_of(warm):.1f}x warm" if total_of(warm) else ""
        which = "Slowest in view: iteration" if self._selected is None else "Iteration"
        title = [
            (f" {which} {row['iteration']:,}: {duration_text(total_of(phases))}{ratio}", "bold"),
            (f"  {self._reason(position)}", ""),
        ]
        columns = [column for column in (*HOST_PHASES, *GPU_PHASES) if column in phases and column in warm]
        grew = phase_that_grew(phases, warm, method) if total_of(phases) > 1.2 * total_of(warm) else None
        rows: list[list[Cell]] = [
            ["this", *((number_text(phases[column]), "bad" if column == grew else "") for column in columns)],
            ["warm", *(number_text(warm[column]) for column in columns)],
        ]
        titles = [phase_name(column, method) + "*" * (column == grew) for column in columns]
        return [title, *table(["ms", *titles], rows)]

    def _reason(self, position: int) -> str:
        row = self._run.samples[position]
        spike = next((spike for spike in self._scene.analysis.spikes.listed if spike.row == position), None)
        if spike:
            return f"spike: {spike.cause}"
        if row["state"] == State.AFTER_IDLE:
            return f"run {int(row['since_gap']) + 1} after {gap_text(float(row['gap_s']))} idle"
        names = {State.FIRST: "first run", State.WARM_UP: "warm-up", State.AFTER_SHAPE_CHANGE: "after a shape change"}
        return next((text for state, text in names.items() if row["state"] == state), "warm")
