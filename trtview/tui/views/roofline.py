"""How far each layer is below what the device can do."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.analysis.cost.roofline import Point, roofline_points
from trtview.analysis.run_analysis import RunAnalysis
from trtview.report import phrases
from trtview.report.hues import hue_of
from trtview.report.layer_tree.short_names import fitted_apart, leaf_title
from trtview.report.lines import Line, Span, pad, shorten, spread_apart, to_ascii, wrap
from trtview.tui.keys import bindings_of
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.plots.roofline import RooflinePlot
from trtview.tui.views.view import View
from trtview.tui.widgets.answer import Answer
from trtview.tui.widgets.legend import legend
from trtview.tui.widgets.line_view import LineView
from trtview.tui.widgets.row_list import RowList, empty_lines
from trtview.wording.quantities import number_text

_NO_WORK = (
    "No layer's FLOPs and bytes are known. Add --exportLayerInfo from a --profilingVerbosity=detailed build. "
    "A fused region also needs its ONNX model and a live run."
)
_NO_MEASURED_WORK = (
    "No layer's FLOPs and bytes are known. They need an engine built with --profilingVerbosity=detailed. A fused "
    'region also needs its ONNX model named beside the engine, and `pip install "trtview[onnx]"`.'
)
_NO_PROGRAM_WORK = (
    "No layer's FLOPs and bytes are known. Name the engine, built with --profilingVerbosity=detailed, or its ONNX "
    "file, before the `--` of `trtview run`."
)
_ONLY_SUMS = "The layer times are summed over an unknown number of runs, so they give no rates."
_WORK_UNTIED = (
    "The model's FLOPs are known, but not which kernel of the fused region does which part of them, so there is "
    "nothing to place. `trtview report` has the whole model's TFLOP/s."
)
_NO_ROOF = "No roof: add trtexec's log, or --peak-tflops and --peak-gbps."
_MOST_TO_GAIN = "Most to gain "
_FEWEST_POINTS = 2
_MOST_ROOFS = 3
_PER_MS_IN_TERA_PER_S = 1e9
_LARGE_UNPLOTTED_SHARE = 0.2
_LEAST_UNPLOTTED_SHARE = 0.005


def _has_times_per_inference(analysis: RunAnalysis) -> bool:
    return analysis.basis not in (None, "total")


def has_roofline(analysis: RunAnalysis) -> bool:
    """Says whether enough layers have known FLOPs and bytes to be worth a plot."""
    if not _has_times_per_inference(analysis):
        return False
    shares = analysis.shares
    works = (analysis.workload.of(leaf) for leaf in shares.leaves if shares.measured_ms[leaf] > 0)
    known = (work for work in works if work.flops and work.bytes)
    return len(list(islice(known, _FEWEST_POINTS))) == _FEWEST_POINTS


def roofline_answer(analysis: RunAnalysis, points: list[Point], width: int) -> list[Line]:
    """Names the layer that would gain most at the roof, or says why there is no plot."""
    plotted = [point for point in points if point.tflops]
    if not plotted:
        return []
    if not has_roofline(analysis):
        return wrap("Only one layer has known FLOPs, so there is nothing to plot.", width, "bold")
    floors_ms = {point: floor.ms for point in plotted if (floor := analysis.floors.of(point.leaf))}
    if not floors_ms:
        return []
    worst = max(floors_ms, key=lambda point: point.ms - floors_ms[point])
    figures = f" takes {worst.share:.0%} of the time, at {floors_ms[worst] / worst.ms:.0%} of peak"
    name = shorten(leaf_title(analysis.contents, worst.leaf), width - len(_MOST_TO_GAIN + figures))
    return [[(_MOST_TO_GAIN, "title"), (name, "bold"), (figures, "")]]


def _kind_of(analysis: RunAnalysis, leaf: int) -> str:
    return analysis.contents.traits.kinds[leaf].value


def _why_no_points(analysis: RunAnalysis) -> str:
    run = analysis.run
    if not _has_times_per_inference(analysis):
        return phrases.layer_hint(run) or _ONLY_SUMS
    if analysis.workload.total_flops:
        return _WORK_UNTIED
    if run.is_captured:
        return f"No layer's FLOPs and bytes are known. {phrases.how_to_describe_layers(run)}"
    if run.program:
        return _NO_PROGRAM_WORK
    return _NO_MEASURED_WORK if run.measured_by_trtview else _NO_WORK


def _roofs_tflops(analysis: RunAnalysis, plotted: list[Point]) -> dict[str, float]:
    """Returns, by name, the peak rates that most of the time is held to."""
    share_by_rate: dict[float, float] = defaultdict(float)
    for point in plotted:
        if rate := analysis.floors.flops_per_ms(point.leaf):
            share_by_rate[rate] += point.share
    names = {rate: name for name, rate in reversed(analysis.floors.peaks.flops_per_ms.items())}
    roofs = {}
    for rate in sorted(share_by_rate, key=lambda rate: -share_by_rate[rate])[:_MOST_ROOFS]:
        name = "peak" if len(names) == 1 else names[rate]
        roofs[name] = rate / _PER_MS_IN_TERA_PER_S
    return roofs


def _title_line(analysis: RunAnalysis, plotted: list[Point], width: int) -> Line:
    share_by_kind: dict[str, float] = defaultdict(float)
    for point in plotted:
        share_by_kind[_kind_of(analysis, point.leaf)] += point.share
    sizes = [("• ● ◉ more time ", "dim")] if width >= 76 else []
    return spread_apart([(" TFLOP/s ", "dim"), *legend(share_by_kind, width - 26)], sizes, width)


def _rates_span(point: Point) -> Span:
    if not point.tflops:
        return f" {'no known FLOPs':>15}", "dim"
    intensity = number_text(point.flops_per_byte) if point.flops_per_byte else ""
    return f" {number_text(point.tflops):>8} {intensity:>6}", ""


class PointList(RowList):
    """The layers or kernels, costliest first, with their rates. It is empty unless one of them can be plotted."""

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self.live = live
        self._made_for: RunAnalysis | None = None
        self._points: list[Point] = []

    @property
    def points(self) -> list[Point]:
        analysis = self.live.analysis
        if analysis is not self._made_for:
            self._points = self._points_of(analysis)
            self._made_for = analysis
        return self._points

    def _points_of(self, analysis: RunAnalysis) -> list[Point]:
        if not _has_times_per_inference(analysis):
            return []
        points = roofline_points(analysis.shares, analysis.workload, analysis.floors)
        if not any(point.tflops for point in points):
            return []
        has_same_layers = self._made_for is not None and self._made_for.contents is analysis.contents
        if self.cursor and has_same_layers:  # the list holds still while it is in use
            positions = {point.leaf: position for position, point in enumerate(self._points)}
            points.sort(key=lambda point: positions.get(point.leaf, len(positions)))
        return points

    @property
    def selected(self) -> Point | None:
        return None if self.position is None else self.points[self.position]

    def count(self) -> int:
        return len(self.points)

    def empty_text(self) -> str:
        return ""

    def table(self, positions: range, width: int) -> list[Line]:
        analysis = self.live.analysis
        points = [self.points[position] for position in positions]
        name_width = min(width - 44, 60)
        titles = [leaf_title(analysis.contents, point.leaf) for point in points]
        lines: list[Line] = [[(f"   {pad('layer', name_width)}     %  TFLOP/s FLOP/B  of peak  bound", "dim")]]
        for point, name in zip(points, fitted_apart(titles, [name_width] * len(points))):
            line = [
                (" ■ ", f"{hue_of(_kind_of(analysis, point.leaf))} bar"),
                (f"{pad(name, name_width)} {100 * point.share:5.1f}", ""),
                _rates_span(point),
            ]
            if floor := analysis.floors.of(point.leaf):
                line.append((f" {floor.ms / point.ms:8.0%}  {floor.bound.value}", "dim"))
            lines.append(line)
        return lines


class RooflineDrawing(LineView):
    """The plot of the list's points. The mouse selects a point, and a click goes to its layer."""

    def __init__(self, points: PointList) -> None:
        super().__init__("roofline")
        self._list = points
        self._plot: RooflinePlot | None = None

    def depends_on(self) -> object:
        return self._list.live.analysis, self._list.position

    def draw(self, width: int, height: int) -> list[Line]:
        analysis = self._list.live.analysis
        selected = self._list.selected
        if not selected:
            self._plot = None
            return empty_lines(_why_no_points(analysis), width)
        plotted = [point for point in self._list.points if point.tflops]
        bytes_per_ms = analysis.floors.peaks.bytes_per_ms
        tbps = bytes_per_ms / _PER_MS_IN_TERA_PER_S if bytes_per_ms else None
        self._plot = RooflinePlot(plotted, _roofs_tflops(analysis, plotted), tbps, width, height - 1)
        styles = {leaf: hue_of(_kind_of(analysis, leaf)) for leaf in self._plot.places}
        label = shorten(to_ascii(leaf_title(analysis.contents, selected.leaf)), min(width // 3, 44))
        return [_title_line(analysis, plotted, width), *self._plot.lines(styles, selected.leaf, label)]

    def _position_at(self, event: events.MouseEvent) -> int | None:
        """Returns the list's position for the point under the mouse."""
        if not self._plot:
            return None
        leaf = self._plot.leaf_near(event.x, event.y - 1)
        return next((position for position, point in enumerate(self._list.points) if point.leaf == leaf), None)

    async def on_mouse_move(self, event: events.MouseMove) -> None:
        position = self._position_at(event)
        if position is not None and position != self._list.position:
            await self.run_action(f"point_at({position})")

    def action_point_at(self, position: int) -> None:
        self._list.move_to(position)

    async def on_click(self, event: events.Click) -> None:
        position = self._position_at(event)
        if position is not None:
            await self.run_action(f"screen.show_leaf({self._list.points[position].leaf})")


class RooflineView(View):
    """The plot and the list."""

    BINDINGS: ClassVar[list[BindingType]] = bindings_of("roofline")

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self._live = live
        self._list = PointList(live)

    def compose(self) -> ComposeResult:
        yield Answer(self._answer_lines, lambda: self._live.analysis)
        yield RooflineDrawing(self._list)
        yield self._list

    def _answer_lines(self, width: int) -> list[Line]:
        analysis = self._live.analysis
        points = self._list.points
        # The answer is what is made anew for each analysis, so the plot comes and goes here.
        self.set_class(bool(points) and not has_roofline(analysis), "-list-only")
        return roofline_answer(analysis, points, width)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._list.points)

    def status(self, width: int) -> Line:
        if not self._list.points:
            return []
        peaks = self._live.analysis.floors.peaks
        if not peaks.bytes_per_ms or not peaks.flops_per_ms:
            return [(f" {_NO_ROOF}", "warn")]
        notes = self._notes()
        text = " ".join(notes)
        if notes and len(text) >= width:
            text = notes[0]
        return [(f" {text}", "dim")]

    def _notes(self) -> list[str]:
        """Returns what the plot leaves out or gets wrong, the gravest first."""
        analysis = self._live.analysis
        notes = []
        if analysis.basis == "profiler" and not analysis.run.times.is_held:
            notes.append("Profiler times put small layers too low.")
        unplotted = 1 - sum(point.share for point in self._list.points if point.tflops)
        if analysis.contents.opaque_rows and not analysis.run.origins.graph and unplotted > _LARGE_UNPLOTTED_SHARE:
            notes.insert(0, f"{unplotted:.0%} of the time has no known FLOPs. Run the engine beside its ONNX file.")
        elif unplotted >= _LEAST_UNPLOTTED_SHARE:
            notes.append(f"{unplotted:.0%} of the time has no known FLOPs, so it is not plotted.")
        return notes

    async def action_open(self) -> None:
        if point := self._list.selected:
            await self.run_action(f"screen.show_leaf({point.leaf})")
