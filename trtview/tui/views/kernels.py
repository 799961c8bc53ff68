"""One traced inference, kernel by kernel and per stream."""

from __future__ import annotations

from collections import defaultdict
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kernel_names import readable
from trtview.model.layer import shape_text
from trtview.model.run import Run
from trtview.model.stats import Array
from trtview.report.hues import hue_of
from trtview.report.layer_tree.short_names import fitted_apart, place_of_launch
from trtview.report.lines import Line, pad, spread_apart, width_of, wrap
from trtview.tui.keys import bindings_of
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.plots.kernel_strip import LABEL_WIDTH, KernelStrip
from trtview.tui.units import unit_of
from trtview.tui.views.view import View
from trtview.tui.widgets.answer import Answer
from trtview.tui.widgets.legend import legend
from trtview.tui.widgets.line_view import LineView
from trtview.tui.widgets.row_list import RowList
from trtview.wording.quantities import counted

_MOST_STREAMS = 6
_WIDEST_NAME = 44
_SAMPLED_ROWS = 20  # from the top, so that scrolling moves no column
_MOST_ZOOM = 4096
_ROWS_BESIDE_STREAMS = 4  # the legend, the gaps, the axis and its labels
_GRID_SHOWN_FROM_WIDTH = 110
_LEAST_SHOWN_GAP_US = 0.05
_GAPS_NOTE = " tracing widens the gaps "
_NEEDS_A_LIVE_RUN = (
    "trtexec's files hold no kernels. Run `trtview model.engine` on the GPU, or open a recording made there."
)


def has_kernels(run: Run) -> bool:
    trace = run.trace_in_time
    return bool(trace and trace.launches)


def kernels_answer(analysis: RunAnalysis, width: int) -> list[Line]:
    """Says how many kernels an inference launches, and how long the GPU waits between them when nothing traces it."""
    trace = analysis.run.trace_in_time
    if not trace or not trace.launches:
        return []
    accounting = analysis.accounting
    busy_ms = accounting.kernels_ms or trace.busy_ms
    unit = unit_of(busy_ms)
    kernels = sum(launch.kind == "kernel" for launch in trace.launches)
    text = f"{unit.text(busy_ms)} in {counted(kernels, 'kernel')}"
    if accounting.gaps_ms:
        text += f", and {unit.text(accounting.gaps_ms)} in gaps"
    elif accounting.gaps_ms is not None:
        text += ", and no gaps"
    if accounting.gaps_ms is not None and not analysis.run.is_captured:  # all of a capture is traced
        text += " when not traced"
    return wrap(text, width, "bold", lead=("GPU time ", "title"))


class KernelList(RowList):
    """The launches of the trace, in order."""

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self.live = live
        self._strip: KernelStrip | None = None

    @property
    def strip(self) -> KernelStrip | None:
        """The latest trace's times, or None while there are no launches."""
        trace = self.live.analysis.run.trace_in_time
        if not trace or not trace.launches:
            return None
        if not self._strip or self._strip.trace is not trace:
            self._strip = KernelStrip(trace)
        return self._strip

    def count(self) -> int:
        return len(self.strip.trace.launches) if self.strip else 0

    def empty_text(self) -> str:
        run = self.live.run
        if not run.measured_by_trtview:
            return _NEEDS_A_LIVE_RUN
        return run.trace_problem or "No kernels have been traced yet."

    def table(self, positions: range, width: int) -> list[Line]:
        def stream_and_grid(stream: str, grid: str) -> str:
            return f" {stream:>6} {pad(grid, 11)}" if width >= _GRID_SHOWN_FROM_WIDTH else ""

        wide_titles = stream_and_grid("stream", "grid")
        room_for_names = width - 28 - len(wide_titles)
        contents = self.live.analysis.contents
        first_places = [place_of_launch(contents, position) for position in range(self.count())[:_SAMPLED_ROWS]]
        left_by_places = room_for_names - max(map(width_of, first_places), default=0) - 1
        name_width = min(max(room_for_names * 2 // 5, left_by_places), _WIDEST_NAME)
        layer_width = room_for_names - name_width - 1
        titles = f" {'start us':>8} {'gap':>6} {'took':>7}   {pad('kernel', name_width)}{wide_titles} layer"
        lines: list[Line] = [[(titles, "dim")]]

        strip = self.strip
        assert strip
        places = [place_of_launch(contents, position) for position in positions]
        for position, layer in zip(positions, fitted_apart(places, [layer_width] * len(places))):
            launch = strip.trace.launches[position]
            grid = shape_text(launch.grid) if launch.grid else ""
            lines.append(
                [
                    *_time_spans(strip, position),
                    (" ■ ", f"{hue_of(contents.traits.launch_kinds[position])} bar"),
                    (pad(readable(launch.name).text, name_width), ""),
                    (f"{stream_and_grid(str(launch.stream), grid)} {layer}", "dim"),
                ]
            )
        return lines


def _time_spans(strip: KernelStrip, position: int) -> Line:
    """Returns a launch's start, the gap before it and its usual time."""
    gap_us = strip.gaps_us[position]
    gap = f"{gap_us:.1f}" if gap_us >= _LEAST_SHOWN_GAP_US else ""
    took_us = strip.trace.usual_ms[position] * 1000
    return [(f" {strip.starts_us[position]:8.1f}", "dim"), (f" {gap:>6}", "dim"), (f" {took_us:7.1f}", "")]


def _shares_by_kind(kinds: list[str], ms: Array) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for kind, share in zip(kinds, (ms / (ms.sum() or 1)).tolist()):
        shares[kind] += share
    return shares


class StripView(LineView):
    """The list's launches along a time axis, zoomed around the selected one."""

    def __init__(self, kernels: KernelList) -> None:
        super().__init__("strip")
        self._kernels = kernels
        self.zoom = 1

    @property
    def _most_streams(self) -> int:
        return min(_MOST_STREAMS, max(1, (self.app.size.height - 14) // 4))

    def height_at(self, width: int) -> int:
        strip = self._kernels.strip
        if not strip:
            return 0
        return min(len(strip.streams), self._most_streams) + _ROWS_BESIDE_STREAMS

    def draw(self, width: int, height: int) -> list[Line]:
        strip = self._kernels.strip
        if not strip:
            return []
        kinds = self._kernels.live.analysis.contents.traits.launch_kinds
        shares = _shares_by_kind(kinds, strip.trace.usual_ms)
        title = spread_apart(legend(shares, width - len(_GAPS_NOTE)), [(_GAPS_NOTE, "dim")], width)
        selected = self._kernels.position or 0
        window = strip.window(self.zoom, selected)
        return [title, *strip.lines(kinds, window, width - LABEL_WIDTH - 1, self._most_streams, selected)]

    async def on_click(self, event: events.Click) -> None:
        fraction = (event.x - LABEL_WIDTH + 0.5) / (self.size.width - LABEL_WIDTH - 1)
        await self.run_action(f"click({fraction})")

    def action_click(self, fraction: float) -> None:
        if strip := self._kernels.strip:
            window = strip.window(self.zoom, self._kernels.position or 0)
            self._kernels.move_to(strip.nearest(window.low + fraction * window.span))


class KernelsView(View):
    """The strip above the list."""

    BINDINGS: ClassVar[list[BindingType]] = bindings_of("kernels")

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self._live = live
        self._list = KernelList(live)
        self._strip = StripView(self._list)

    def compose(self) -> ComposeResult:
        yield Answer(lambda width: kernels_answer(self._live.analysis, width), lambda: self._live.analysis)
        yield self._strip
        yield self._list

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._list.count())

    def action_zoom_in(self) -> None:
        self._strip.zoom = min(self._strip.zoom * 2, _MOST_ZOOM)

    def action_zoom_out(self) -> None:
        self._strip.zoom = max(self._strip.zoom // 2, 1)

    def action_zoom_all(self) -> None:
        self._strip.zoom = 1

    def action_left(self) -> None:
        self._list.move_by(-1)

    def action_right(self) -> None:
        self._list.move_by(1)

    async def action_open(self) -> None:
        leaf = len(self._live.analysis.run.layers) + (self._list.position or 0)  # kernels come after the layers
        await self.run_action(f"screen.show_leaf({leaf})")

    def action_copy(self) -> None:
        self.copy(self._live.analysis.contents.launches[self._list.position or 0].name)
