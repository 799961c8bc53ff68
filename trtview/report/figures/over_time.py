"""The figures whose axis is time, and that zoom."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kernel_names import readable
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.model.stats import Array
from trtview.report.document import Block, Figure, Heading, Json
from trtview.report.hues import hue_of
from trtview.report.layer_tree.short_names import place_of_launch
from trtview.report.phrases import LATENCY_ROWS, spikes_text
from trtview.report.timeline import FIRST_RUN, SHAPE_CHANGE, SPIKE, WAKE_UP, Timeline
from trtview.wording.escaping import printable
from trtview.wording.quantities import duration_text

_MOST_POINTS = 60_000
_MOST_OF_A_MARK = 1000
_LEAST_HOLE_SHARE = 0.002  # of the whole timeline


class _Key(NamedTuple):
    """A mark's entry in the legend."""

    meaning: str
    hue: str


_KEYS = {
    SPIKE: _Key("spike", "red"),
    SHAPE_CHANGE: _Key("shape change", "purple"),
    WAKE_UP: _Key("after idle", "orange"),
    FIRST_RUN: _Key("first run", "pink"),
}


def peaks_and_troughs(ms: Array, most: int) -> Array:
    """Thins values to about `most`, and returns the positions of the highest and lowest of each stretch."""
    if len(ms) <= most:
        return np.arange(len(ms))
    size = math.ceil(2 * len(ms) / most)
    stretches = np.pad(ms, (0, -len(ms) % size), "edge").reshape(-1, size)
    starts = size * np.arange(len(stretches))
    return np.unique(np.concatenate([starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)]))


def _rounded(values: Array, decimals: int) -> list[float]:
    rounded: list[float] = np.round(values.astype(np.float64), decimals).tolist()
    return rounded


def timeline_figure(analysis: RunAnalysis) -> list[Block]:
    timeline = Timeline(analysis)
    return figure_of_timeline(timeline, "Timeline", f"{LATENCY_ROWS[timeline.metric]} ms", spikes_text(analysis))


def figure_of_timeline(timeline: Timeline, heading: str, axis_title: str, note: str) -> list[Block]:
    if len(timeline) < 2:
        return []
    glyphs = _glyphs_by_position(timeline)
    later_runs = np.delete(np.arange(len(timeline)), timeline.marks[FIRST_RUN])
    drawn = later_runs[peaks_and_troughs(timeline.ms[later_runs], _MOST_POINTS)]
    data = {
        "title": axis_title,
        "startS": float(timeline.at_s[0]),  # so that the axis agrees with the list of spikes
        "atS": _rounded(timeline.at_s[drawn] - timeline.at_s[0], 6),
        "ms": _rounded(timeline.ms[drawn], 5),
        "marks": [_mark(timeline, position, glyph) for position, glyph in sorted(glyphs.items())],
        "legend": [key for glyph, key in _KEYS.items() if glyph in glyphs.values()],
        "levels": _levels(timeline),
        "holes": _holes(timeline),
    }
    if len(timeline) > _MOST_POINTS:
        note += f"; of {len(timeline):,} runs, the highest and lowest of each stretch"
    return [Heading(heading, note), Figure("timeline", data)]


def _glyphs_by_position(timeline: Timeline) -> dict[int, str]:
    glyphs = {}
    for glyph, positions in timeline.marks.items():
        for position in positions[:_MOST_OF_A_MARK].tolist():
            if position < len(timeline):
                glyphs[position] = glyph
    return glyphs


def _mark(timeline: Timeline, position: int, glyph: str) -> Json:
    story = timeline.story(position)
    return {
        "x": float(timeline.at_s[position] - timeline.at_s[0]),
        "y": float(timeline.ms[position]),
        "hue": _KEYS[glyph].hue,
        "text": "; ".join(filter(None, story)),
        "brief": story.what,
    }


def _holes(timeline: Timeline) -> list[Json]:
    start_s = float(timeline.at_s[0])
    shortest_s = _LEAST_HOLE_SHARE * (timeline.at_s[-1] - start_s)
    return [
        {"from": hole.from_s - start_s, "to": hole.to_s - start_s, "labels": hole.filling.value}
        for hole in timeline.holes(range(len(timeline)), shortest_s)
    ]


def _levels(timeline: Timeline) -> list[tuple[float, str]]:
    stats = timeline.run.latency(timeline.metric)
    if not stats:
        return []
    return [(ms, name) for ms, name in ((stats.median, "p50"), (stats.p99, "p99")) if ms]


def kernels_figure(analysis: RunAnalysis) -> list[Block]:
    trace = analysis.run.trace_in_time
    if not trace or not trace.launches:
        return []
    contents = analysis.contents
    kinds = contents.traits.launch_kinds
    starts_ms = np.nan_to_num(trace.last_start_ms).tolist()
    durations_ms = np.nan_to_num(trace.last_duration_ms).tolist()
    kernels = []
    for index, (launch, start_ms, ms) in enumerate(zip(trace.launches, starts_ms, durations_ms)):
        text = f"{readable(launch.name).text}: {duration_text(ms)}, in {place_of_launch(contents, index)}"
        kernels.append(
            {
                "x": start_ms,
                "ms": ms,
                "stream": launch.stream,
                "hue": hue_of(kinds[index]),
                "cell": _linked_leaf(contents, index),
                "text": printable(text),
            }
        )
    data = {"kernels": kernels, "legend": [(kind, hue_of(kind)) for kind in dict.fromkeys(kinds)]}
    return [Heading("Kernels", "one traced inference, whose gaps include the tracer"), Figure("kernels", data)]


def _linked_leaf(contents: LayerContents, launch: int) -> int:
    """Returns the row that a kernel leads to: its layer, or itself where it has none or is in a closed region."""
    row = contents.launches[launch].layer
    if row >= 0 and not contents.layers[row].is_opaque_region:
        return row
    return len(contents.layers) + launch
