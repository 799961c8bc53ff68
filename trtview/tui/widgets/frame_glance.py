"""A program's frames at a glance: one bar of a usual frame, and a timeline of them all."""

from __future__ import annotations

from collections.abc import Callable

from trtview.analysis.timing.frame_times import FrameTimes
from trtview.model.frames import BETWEEN
from trtview.report import frames
from trtview.report.lines import Line
from trtview.tui.plots.bars import Part, labelled_bar
from trtview.tui.plots.latency import LatencyPlot, whole_window
from trtview.tui.units import SharedUnit, unit_of
from trtview.tui.widgets.line_view import LineView

_ROWS_OF_THE_BAR = 1
_ROWS_OF_A_PLOT = 3
_ROWS_AROUND_A_PLOT = 2  # its marks and its axis
_PLOT_FROM_SCREEN_ROWS = 24
_SCREEN_ROWS_FOR_ANOTHER = 5
_SHORT_NAME = 6


class FrameGlance(LineView):
    """It takes no room where the program has no frames."""

    def __init__(self, times: Callable[[], FrameTimes | None], is_growing: Callable[[], bool]) -> None:
        super().__init__(id="frames")
        self._times = times
        self._is_growing = is_growing

    def depends_on(self) -> object:
        return self._times()

    def height_at(self, width: int) -> int:
        if self._times() is None:
            return 0
        if not self._plot_rows():
            return _ROWS_OF_THE_BAR
        return _ROWS_OF_THE_BAR + self._plot_rows() + _ROWS_AROUND_A_PLOT

    def draw(self, width: int, height: int) -> list[Line]:
        times = self._times()
        if times is None:
            return []
        lines: list[Line] = [[(" ", ""), *labelled_bar(_parts(times), width - 2)]]
        timeline = frames.FrameTimeline(times)
        if self._plot_rows() and len(timeline):
            plot = LatencyPlot(timeline, whole_window(timeline, self._is_growing()), width)
            _, axis = plot.axis()
            lines += [*plot.lines(self._plot_rows(), labels_holes=False), axis]
        return lines

    def _plot_rows(self) -> int:
        spare_rows = self.app.size.height - _PLOT_FROM_SCREEN_ROWS
        if spare_rows < 0:
            return 0
        return _ROWS_OF_A_PLOT + spare_rows // _SCREEN_ROWS_FOR_ANOTHER


def _parts(times: FrameTimes) -> list[Part]:
    hues = frames.stage_hues([each.stage for each in times.stages])
    unit = SharedUnit("ms")
    if times.ms and times.ms.median:
        unit = unit_of(times.ms.median)
    parts = []
    for (stage, ms, share), hue in zip(times.stages, hues):
        labels = (f"{stage.name} {unit.number(ms.median or 0)}", stage.name, stage.name[:_SHORT_NAME])
        parts.append(Part(share, labels, hue, is_waiting=stage.name == BETWEEN))
    return parts
