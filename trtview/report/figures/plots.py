"""The figures that are points and lines on two axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain, cycle
from typing import NamedTuple

import numpy as np

from trtview.analysis.cost.floors import Floors
from trtview.analysis.cost.roofline import roofline_points
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.idle import IdleCurve
from trtview.analysis.timing.phases import total_of
from trtview.model.run import Run
from trtview.model.samples import METRICS
from trtview.model.stats import Array, summarise
from trtview.report.document import Block, Figure, Heading, Json, Mark, Paragraph, Scatter
from trtview.report.hues import hue_of
from trtview.report.layer_tree.short_names import leaf_title
from trtview.report.phrases import LATENCY_ROWS
from trtview.wording.escaping import printable
from trtview.wording.quantities import duration_text, gap_text, number_text

_HUES = ("blue", "orange", "green", "purple", "teal", "pink", "yellow", "red", "brown")
_BINS = 80
_SHOWN_PERCENTILE = 99.5
_MOST_ROOFS = 3
_PER_MS_IN_TERA_PER_S = 1e9


class _Axis(NamedTuple):
    """One of a plot's two axes."""

    title: str
    is_log: bool = False

    def json(self) -> Json:
        return {"title": self.title, "isLog": self.is_log}


class _Roof(NamedTuple):
    """The roofline of one precision."""

    label: str
    tflops: float
    terabytes_per_s: float


def _plot(x: _Axis, y: _Axis, marks: Sequence[Json] = (), lines: Sequence[Json] = (), **more: object) -> Figure:
    return Figure("plot", {"x": x.json(), "y": y.json(), "marks": marks, "lines": lines, "levels": [], **more})


def scatter_figure(plot: Scatter) -> list[Block]:
    """Draws a study's marks. Its first series is grey, and the chosen mark lies on top."""
    if not plot.marks:
        return []
    if plot.is_curve:
        return [_curve(plot)]
    series = dict.fromkeys(mark.series for mark in plot.marks)
    hues = {name: plot.hues.get(name, hue) for name, hue in zip(series, chain(["grey"], cycle(_HUES)))}
    marks = [_mark_json(mark, hues[mark.series]) for mark in sorted(plot.marks, key=lambda mark: mark.is_chosen)]
    hollow = {mark.series for mark in plot.marks if mark.is_hollow}
    legend = [(name, hue, "hollow" if name in hollow else "") for name, hue in hues.items()]
    if any(mark.is_chosen for mark in plot.marks):
        legend.append((plot.chosen_name, "grey", "ring"))
    levels = [plot.y_limit] if plot.y_limit else []
    y_axis = _Axis(plot.y_title, is_log=True)
    are_all_named = all(mark.label for mark in plot.marks)
    return [_plot(_Axis(plot.x_title), y_axis, marks, levels=levels, legend=legend, keepsMarksApart=are_all_named)]


def _curve(plot: Scatter) -> Figure:
    marks = []
    for mark in sorted(plot.marks, key=lambda mark: mark.is_chosen):
        label = plot.chosen_name if mark.is_chosen else ""
        text = f"{mark.text}: {number_text(mark.y)} {plot.y_title}"
        marks.append(_mark_json(mark._replace(label=label, text=text), "blue"))
    line = {"hue": "blue", "points": sorted((mark.x, mark.y) for mark in plot.marks)}
    return _plot(_Axis(plot.x_title), _Axis(plot.y_title), marks, lines=[line], isLow=True)


def _mark_json(mark: Mark, hue: str) -> Json:
    return {
        "x": mark.x,
        "y": mark.y,
        "hue": hue,
        "text": printable(mark.text),
        "label": printable(mark.label),
        "isChosen": mark.is_chosen,
        "isHollow": mark.is_hollow,
        "place": mark.link.place if mark.link else None,
    }


def roofline_figure(analysis: RunAnalysis) -> list[Block]:
    if analysis.basis in (None, "total"):
        return []
    points = [point for point in roofline_points(analysis.shares, analysis.workload, analysis.floors) if point.tflops]
    if not points:
        return []
    kinds = [analysis.contents.traits.kinds[point.leaf].value for point in points]
    marks = []
    for point, kind in zip(points, kinds):
        title = printable(leaf_title(analysis.contents, point.leaf))
        marks.append(
            {
                "x": point.flops_per_byte,
                "y": point.tflops,
                "hue": hue_of(kind),
                "share": point.share,
                "cell": int(point.leaf),
                "text": f"{title}: {duration_text(point.ms)}, {number_text(point.tflops or 0)} TFLOP/s",
            }
        )
    roofs = _roofs(analysis.floors, [point.leaf for point in points])
    notes = [f"{sum(point.share for point in points):.0%} of the time has a point, whose size is its share"]
    if analysis.basis == "profiler" and not analysis.run.times.is_held:
        notes.append("profiler times put small layers too low")
    if not roofs:
        notes.append("the GPU's peaks are unknown")
    legend = [(kind, hue_of(kind)) for kind in dict.fromkeys(kinds)]
    x_axis = _Axis("FLOPs per byte", is_log=True)
    y_axis = _Axis("TFLOP/s", is_log=True)
    return [Heading("Roofline", "; ".join(notes)), _plot(x_axis, y_axis, marks, roofs=roofs, legend=legend)]


def _roofs(floors: Floors, leaves: list[int]) -> list[_Roof]:
    """Returns the roofs of the first few precisions that these leaves use."""
    if not floors.peaks.bytes_per_ms:
        return []
    # Of two precisions with one peak, the first gives its name.
    precision_of = {rate: precision for precision, rate in reversed(floors.peaks.flops_per_ms.items())}
    rates = list(dict.fromkeys(filter(None, map(floors.flops_per_ms, leaves))))
    terabytes_per_s = floors.peaks.bytes_per_ms / _PER_MS_IN_TERA_PER_S
    roofs = []
    for rate in rates[:_MOST_ROOFS]:
        tflops = rate / _PER_MS_IN_TERA_PER_S
        roofs.append(_Roof(f"{precision_of[rate]} peak, {number_text(tflops)}", tflops, terabytes_per_s))
    return roofs


def idle_figure(curve: IdleCurve) -> list[Block]:
    """Draws the first run after each idle gap against a warm one."""
    if len(curve.gaps) < 2:
        return []
    points = [(gap.gap_s, total_of(gap.phases)) for gap in curve.gaps]
    marks = [
        {"x": gap_s, "y": ms, "hue": "orange", "text": f"{duration_text(ms)} after {gap_text(gap_s)}"}
        for gap_s, ms in points
    ]
    figure = _plot(
        _Axis("idle gap, s", is_log=True),
        _Axis("first run, ms"),
        marks,
        lines=[{"points": points, "hue": "orange"}],
        levels=[(total_of(curve.warm), "warm")],
        isLow=True,
    )
    return [figure]


def line_figure(
    x_title: str, y_title: str, marks: Sequence[Json], levels: Sequence[object], legend: Sequence[object]
) -> Figure:
    """Draws marks with a line through them."""
    line = {"points": [(mark["x"], mark["y"]) for mark in marks], "hue": "grey"}
    return _plot(_Axis(x_title), _Axis(y_title), marks, [line], levels=levels, legend=legend)


def distributions_figure(sides: Mapping[str, Sequence[Run]], judged_metric: str) -> list[Block]:
    """Draws a histogram of each side's warm times."""
    metric = next((name for name in METRICS if judged_metric.startswith(name.removesuffix("_ms"))), "compute_ms")
    times = {}
    left_out = []
    for name, runs in sides.items():
        ms = np.concatenate([run.samples[metric][run.warm] for run in runs])
        ms = ms[ms > 0]
        if len(ms) > 1:
            times[name] = ms
        else:
            text = f"{name} is not drawn, as it has too few per-iteration times. trtexec's --exportTimes gives them."
            left_out.append(Paragraph(text))
    if not times:
        return []
    heading = Heading("Latency", "warm runs; the last bin also holds the slowest 0.5%")
    return [heading, *left_out, _histograms(times, f"{LATENCY_ROWS[metric]} ms")]


def _histograms(times: dict[str, Array], title: str) -> Figure:
    low = min(ms.min() for ms in times.values())
    high = max(np.percentile(ms, _SHOWN_PERCENTILE) for ms in times.values())
    edges = np.linspace(0.99 * low, 1.01 * high, _BINS + 1)
    lines = []
    legend = []
    for (name, ms), hue in zip(times.items(), cycle(_HUES)):
        counts, _ = np.histogram(np.minimum(ms, high), edges)
        percents = 100 * counts / len(ms)
        outline = np.column_stack([np.repeat(edges, 2), [0, *np.repeat(percents, 2), 0]])
        lines.append({"points": outline.tolist(), "hue": hue, "isFilled": True})
        stats = summarise(ms)
        assert stats
        legend.append((f"{printable(name)}: p50 {duration_text(stats.median)}, p99 {duration_text(stats.p99)}", hue))
    return _plot(_Axis(title), _Axis("% of the runs"), lines=lines, legend=legend, isLow=True, isCropped=True)
