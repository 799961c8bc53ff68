"""The figures whose axis is time, and that zoom."""

from __future__ import annotations

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kernel_names import readable
from trtview.model.stats import Array
from trtview.report.document import Block, Figure, Heading
from trtview.report.hues import hue_of
from trtview.report.layer_tree.short_names import place_of_launch
from trtview.report.phrases import LATENCY_ROWS, spikes_text
from trtview.report.track import Track
from trtview.wording.escaping import printable
from trtview.wording.quantities import duration_text

_MOST_POINTS = 60_000
_MOST_OF_A_MARK = 1000
_MARKS = {
    "!": ("spike", "red"),
    "S": ("shape change", "purple"),
    "I": ("after idle", "orange"),
    "F": ("first run", "pink"),
}


def peaks_and_troughs(ms: Array, most: int) -> Array:
    """The positions of the highest and lowest value of each stretch."""
    if len(ms) <= most:
        return np.arange(len(ms))
    size = -(-2 * len(ms) // most)
    stretches = np.pad(ms, (0, -len(ms) % size), "edge").reshape(-1, size)
    starts = size * np.arange(len(stretches))
    return np.unique(np.concatenate([starts + stretches.argmin(1), starts + stretches.argmax(1)]))


def _rounded(values: Array, decimals: int) -> list[float]:
    rounded: list[float] = np.round(values.astype(np.float64), decimals).tolist()
    return rounded


def timeline_figure(analysis: RunAnalysis) -> list[Block]:
    track = Track(analysis)
    if len(track) < 2:
        return []
    marked = {
        int(at): glyph
        for glyph, positions in track.marks.items()
        for at in positions[:_MOST_OF_A_MARK]
        if at < len(track)
    }
    is_firsts = np.isin(np.arange(len(track)), track.marks["F"])
    kept = np.flatnonzero(~is_firsts)[peaks_and_troughs(track.ms[~is_firsts], _MOST_POINTS)]
    at_s, stats = track.at_s - track.at_s[0], analysis.run.latency(track.metric)
    data = {
        "title": f"{LATENCY_ROWS[track.metric]} ms",
        "startS": float(track.at_s[0]),  # so that the axis agrees with the list of spikes
        "atS": _rounded(at_s[kept], 6),
        "ms": _rounded(track.ms[kept], 5),
        "marks": [
            {
                "x": float(at_s[at]),
                "y": float(track.ms[at]),
                "hue": _MARKS[glyph][1],
                "text": "; ".join(filter(None, track.story(at))),
            }
            for at, glyph in sorted(marked.items())
        ],
        "legend": [_MARKS[glyph] for glyph in _MARKS if glyph in marked.values()],
        "levels": [(ms, name) for ms, name in ((stats.median, "p50"), (stats.p99, "p99")) if ms] if stats else [],
    }
    thinned = f"; of {len(track):,} runs, the highest and lowest of each stretch" * (len(track) > _MOST_POINTS)
    return [Heading("Timeline", spikes_text(analysis) + thinned), Figure("timeline", data)]


def kernels_figure(analysis: RunAnalysis) -> list[Block]:
    trace, contents = analysis.run.trace, analysis.contents
    if not trace or not trace.launches:
        return []
    kinds, kernels = contents.traits.launch_kinds, []
    times_ms = zip(np.nan_to_num(trace.last_start_ms).tolist(), np.nan_to_num(trace.last_duration_ms).tolist())
    for index, (launch, (start_ms, ms)) in enumerate(zip(trace.launches, times_ms)):
        is_in_a_layer = launch.layer >= 0 and not contents.layers[launch.layer].is_opaque_region
        text = f"{readable(launch.name).text}: {duration_text(ms)}, in {place_of_launch(contents, index)}"
        cell = launch.layer if is_in_a_layer else len(contents.layers) + index
        kernels.append(
            {
                "x": start_ms,
                "ms": ms,
                "stream": launch.stream,
                "hue": hue_of(kinds[index]),
                "cell": cell,
                "text": printable(text),
            }
        )
    data = {"kernels": kernels, "legend": [(name, hue_of(name)) for name in dict.fromkeys(kinds)]}
    return [Heading("Kernels", "one traced inference, whose gaps include the tracer"), Figure("kernels", data)]
