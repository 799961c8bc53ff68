"""The lines at the top of the viewer: what is running, how fast, and the recent timeline."""

from __future__ import annotations

import math

from trtview.analysis.timing.phases import total_of
from trtview.model.run import Run
from trtview.model.samples import throttle_names
from trtview.report import phrases
from trtview.report.lines import Line, line_width, shorten, spread_apart
from trtview.tui import plots
from trtview.tui.scene import Scene
from trtview.wording.quantities import duration_text, number_text, ratio_text

_RECENT_ROWS = 60_000
_READINGS = (("sm_mhz", "{:.0f} MHz"), ("power_w", "{:.0f} W"), ("pstate", "P{:.0f}"), ("temperature_c", "{:.0f} C"))


def _as_many_as_fit(line: Line, extras: Line, width: int) -> Line:
    for span in extras:
        if span[0].strip() and line_width([*line, span]) <= width:
            line = [*line, span]
    return line


def title_line(run: Run, badge: Line, width: int) -> Line:
    room = width - line_width(badge) - 1
    extras: Line = [(f"  {phrases.platform_text(run)}", "")]
    if len(run.telemetry):
        latest = run.telemetry[-1]
        reasons = throttle_names(latest["throttle_bits"])
        extras[:0] = [
            (f"  {reasons[0]}" if reasons else "", "warn"),
            ("  GPU shared" if latest["other_processes"] > 0 else "", "warn"),
        ]
        extras += [
            ("  " + text.format(latest[column]), "") for column, text in _READINGS if math.isfinite(latest[column])
        ]
        if line_width(extras) > room - 16:  # the clock says more than the GPU's full name does
            extras[2] = (
                "  "
                + " ".join(phrases.platform_text(run).removeprefix("TensorRT-").removeprefix("TensorRT ").split()[:3]),
                "",
            )
    name = shorten(run.name, max(16, min(48, room - line_width(extras) - 1)))
    return spread_apart(_as_many_as_fit([(f" {name}", "bold")], extras, room), badge, width)


def latency_line(scene: Scene, width: int) -> Line:
    run = scene.analysis.run
    metric = next((name for name in ("wall_ms", "latency_ms") if run.latency(name)), "compute_ms")
    stats = run.latency(metric)
    if not stats:
        return [(" " + ("Waiting for warm runs" if run.measured_by_trtview else phrases.NO_LATENCY), "dim")]
    about = "~" if run.approximate else ""
    title = phrases.LATENCY_ROWS[metric] + ", mean" * (stats.median is None)
    line: Line = [(f" {title} ", "dim"), (f"{about}{duration_text(stats.median or stats.mean)}", "bold")]
    tails = {name: getattr(stats, name) for name in (("p90", "p95", "p99", "max") if width >= 120 else ("p99",))}
    phases = {
        phrases.LATENCY_ROWS[name]: run.median_ms(name) for name in ("h2d_ms", "enqueue_ms", "compute_ms", "d2h_ms")
    }
    for figures in (tails, phases):
        line.append((" " * (width > 80), ""))
        for name, value in figures.items():
            line += [] if value is None else [(f" {name} ", "dim"), (f"{number_text(value)} ", "")]
    return line


def answer_lines(scene: Scene, width: int) -> list[Line]:
    """With the latency line above them, these are the report's three opening lines."""
    where, change = scene.answers
    return [
        [(" time goes to ", "dim"), (where, "")],
        spread_apart([(" change first ", "dim"), (change, "bold")], [(" 4 for more ", "dim")] * (width >= 110), width),
    ]


def method_line(scene: Scene, width: int) -> Line:
    analysis, line = scene.analysis, []
    warm_ms = total_of(analysis.warm)
    if analysis.startup and warm_ms:
        first_ms = total_of(analysis.startup.first_run)
        title = f" first run (median of {analysis.startup.samples}) " if analysis.startup.samples > 1 else " first run "
        line = [(title, "dim"), (f"{duration_text(first_ms)} ({ratio_text(first_ms / warm_ms)}x) ", "")]
    method = phrases.method_text(scene.run)
    if line_width(line) + len(method) >= width:
        method = method.replace(" inputs", "").replace("no graph, ", "")
    line.append((f" {method}", "dim"))
    return _as_many_as_fit(line, [(f"  {phrases.shapes_text(scene.run.environment.shapes)}", "dim")], width)


def recent_timeline(run: Run, width: int, height: int) -> list[Line]:
    track = plots.make_track(run, _RECENT_ROWS if run.measured_by_trtview else None)
    if not len(track.ms):
        return []
    columns = width - plots.AXIS_WIDTH - 1
    marks = plots.marks_line(run, track.rows, columns)
    return [
        [(f"{'ms':>{plots.AXIS_WIDTH - 2}}  ", "dim"), *marks],
        *plots.latency_plot(track.ms, columns, height - 1, True),
    ]
