"""The sections on cold starts, idle wake-ups, shapes and cures."""

from __future__ import annotations

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.idle import IdleCurve
from trtview.analysis.timing.phases import PHASE_COLUMNS, Phases, phase_name, total_of
from trtview.model.samples import Method
from trtview.report.render.lines import Cell, Line, bar, heading, shorten, table, wrap
from trtview.report.sections.overview import shapes_text
from trtview.wording.quantities import counted, duration_text, gap_text, number_text

_INDENT = ("  ", "")
_STARTUP_NAMES = {
    "python": "Python and numpy",
    "imports": "import TensorRT",
    "cuda_init": "start CUDA",
    "read": "read the plan",
    "deserialize": "deserialise",
    "context": "create context",
    "allocate": "allocate",
}
_STAYS_WARM = "A fresh process still finds the plan in the page cache, the driver loaded and any JIT cache on disk."
_PHASE_GLYPHS = {
    "h2d_call_ms": ("▒", "warn"),
    "enqueue_ms": ("█", "accent"),
    "d2h_call_ms": ("░", "good"),
    "wait_ms": ("·", ""),
}


def _ms(value: float | None) -> str:
    return "n/a" if value is None or value != value else f"{value:.3f}" if abs(value) < 100 else number_text(value)


def _extra(value: float | None, warm: float | None) -> Cell:
    if value is None or warm is None:
        return ""
    return (f"{'+' if value >= warm else ''}{_ms(value - warm)}", "bad" if value > 1.5 * warm + 0.01 else "dim")


def phases_table(cases: dict[str, Phases], warm: Phases, method: int = 0) -> list[Line]:
    """The total, and then each phase by its extra time."""
    columns = [
        column for column in PHASE_COLUMNS if column in warm and (column != "latency_ms" or "wall_ms" not in warm)
    ]
    total = "wall_ms" if "wall_ms" in warm else "latency_ms"
    columns.sort(key=lambda c: (c != total, -max((phases.get(c, 0) - warm[c] for phases in cases.values()), default=0)))
    rows: list[list[Cell]] = []
    for column in columns:
        row: list[Cell] = [(phase_name(column, method), "bold" if column == total else ""), _ms(warm[column])]
        for phases in cases.values():
            row += [_ms(phases.get(column)), _extra(phases.get(column), warm[column])]
        rows.append(row)
    return table(["ms", "warm", *(title for name in cases for title in (name, "extra"))], rows)


def warm_against_cold(analysis: RunAnalysis, width: int, most_layers: int) -> list[Line]:
    cases = {"first run": analysis.startup.first_run} if analysis.startup else {}
    if analysis.idle:
        cases[f"after {gap_text(analysis.idle[0].worst.gap_s)} idle"] = analysis.idle[0].worst.phases
    if not cases or not analysis.warm:
        return []
    method = Method.PAGEABLE if analysis.run.environment.method.get("pinned") is False else 0
    lines = heading("Warm against cold") + phases_table(cases, analysis.warm, method)
    times = analysis.run.times
    cold = {
        name: ms for name, ms in (("first run", times.first_ms), ("after idle", times.after_idle_ms)) if ms is not None
    }
    if times.median_ms is None or not cold:
        return lines
    warm_ms = times.median_ms
    extra_ms = np.max([ms - warm_ms for ms in cold.values()], axis=0)
    rows = [
        [
            shorten(analysis.contents.label(row).text, max(width - 20 * len(cold) - 14, 16)),
            _ms(warm_ms[row]),
            *(cell for ms in cold.values() for cell in (_ms(ms[row]), _extra(ms[row], warm_ms[row]))),
        ]
        for row in np.argsort(-extra_ms, kind="stable")[:most_layers].tolist()
    ]
    lines += heading("Which layers paid", "profiler times, from a separately profiled process and gap")
    lines += table(["ms", "warm", *(title for name in cold for title in (name, "extra"))], rows)
    if times.first_ms is not None and "first run" in cases:
        in_layers_ms, in_all_ms = (
            float((times.first_ms - warm_ms).sum()),
            total_of(cases["first run"]) - total_of(analysis.warm),
        )
        if in_all_ms > max(2 * in_layers_ms, total_of(analysis.warm)):
            rest = (
                f"Layers hold {duration_text(max(in_layers_ms, 0))} of the first run's extra "
                f"{duration_text(in_all_ms)}."
            )
            lines += wrap(f"{rest} The rest is spent outside them.", width, lead=_INDENT)
    return lines


def waterfall(analysis: RunAnalysis, width: int) -> list[Line]:
    startup = analysis.startup
    if not startup or not startup.phases_ms:
        return []
    steps = [(_STARTUP_NAMES.get(name, name), stats) for name, stats in startup.phases_ms.items()]
    steps.append(("first inference", startup.first_run_ms))
    total_ms = sum(stats.median or 0 for _, stats in steps) or 1.0
    has_spread = startup.samples > 1
    room = max(min(width - (54 if has_spread else 32), 70), 8)
    rows: list[list[Cell]] = []
    elapsed_ms = 0.0
    for name, stats in steps:
        offset = min(max(round(elapsed_ms / total_ms * room), 0), room - 1)
        drawn = " " * offset + (bar((stats.median or 0) / total_ms, room).rstrip() or "▏")
        spread = [(f"{duration_text(stats.min)} to {duration_text(stats.max)}", "dim")] if has_spread else []
        rows.append([name, duration_text(stats.median), *spread, (drawn[:room], "accent")])
        elapsed_ms += stats.median or 0
    note = f"{duration_text(total_ms)} to the first result, " + (
        f"median of {startup.samples} processes" if has_spread else "1 process"
    )
    lines = heading("Cold start", note) + table([""] * len(rows[0]), rows, (0, len(rows[0]) - 1))
    if startup.runs_to_settle is not None:
        later = f", which adds {duration_text(startup.settling_ms)} after the first" if startup.settling_ms else ""
        lines += wrap(f"Steady after {counted(startup.runs_to_settle, 'run')}{later}.", width, lead=_INDENT)
    return lines + wrap(_STAYS_WARM, width, "dim", _INDENT)


def idle_verdict(curve: IdleCurve) -> str:
    longest = gap_text(curve.gaps[-1].gap_s)
    if not curve.is_penalised:
        return f"No wake-up penalty beyond the noise, at gaps of up to {longest}."
    if curve.onset_s is None:
        onset = "One gap was tried, so the onset is unknown."
    else:
        is_shortest = curve.onset_s == curve.gaps[0].gap_s
        onset = (
            f"The penalty {'is there from the shortest gap,' if is_shortest else 'sets in by'} "
            f"{gap_text(curve.onset_s)}."
        )
    return (
        f"{onset} It reaches {duration_text(curve.worst.penalty_ms)} at {gap_text(curve.worst.gap_s)}. Cause: "
        f"{curve.cause}."
    )


def idle_section(analysis: RunAnalysis, width: int) -> list[Line]:
    lines: list[Line] = []
    largest_ms = max((gap.penalty_ms for curve in analysis.idle for gap in curve.gaps), default=0.0)
    room = max(min(width - 62, 60), 8)
    for curve in analysis.idle:
        memory = "pageable" if curve.method & Method.PAGEABLE else "pinned"
        lines += heading(f"Idle wake-up, {memory} memory", f"warm {duration_text(total_of(curve.warm))}")
        lines += wrap(idle_verdict(curve), width, lead=_INDENT)
        rows: list[list[Cell]] = []
        plots: list[Line] = [[("  penalty by phase", "dim")]]
        for gap in curve.gaps:
            wake = gap.wake
            link = (
                f"{wake['pcie_generation']:.0f}x{wake.get('pcie_width', 0):.0f}" if "pcie_generation" in wake else "n/a"
            )
            clock = (f"{wake['sm_mhz']:.0f}" if "sm_mhz" in wake else "n/a") + (
                f" P{wake['pstate']:.0f}" if "pstate" in wake else ""
            )
            next_ms = _ms(gap.following_ms[0] if gap.following_ms else None)
            rows.append(
                [
                    gap_text(gap.gap_s),
                    str(gap.samples),
                    _ms(gap.wall_ms.median),
                    next_ms,
                    clock,
                    link,
                    _extra(gap.wall_ms.median, total_of(curve.warm)),
                ]
            )
            plots.append(
                [
                    ("  ", ""),
                    *_phase_bar(
                        gap.phases,
                        curve.warm,
                        gap.penalty_ms / max(largest_ms, 0.25 * total_of(curve.warm), 1e-9) * room,
                    ),
                ]
            )
        lines += [
            row + plot
            for row, plot in zip(table(["gap", "n", "first ms", "next", "MHz", "PCIe", "extra"], rows, ()), plots)
        ]
        legend = [
            span
            for column, (glyph, style) in _PHASE_GLYPHS.items()
            for span in ((f"  {glyph}", style), (f" {phase_name(column, curve.method)}", "dim"))
        ]
        lines.append(legend)
    return lines


def _phase_bar(phases: Phases, warm: Phases, length: float) -> Line:
    extras = {column: max(0.0, phases.get(column, 0) - warm.get(column, 0)) for column in _PHASE_GLYPHS}
    scale = max(length, 0) / (sum(extras.values()) or 1)
    return [(glyph * round(extras[column] * scale), style) for column, (glyph, style) in _PHASE_GLYPHS.items()]


def shapes_section(analysis: RunAnalysis, width: int) -> list[Line]:
    rows = [
        [
            shorten(shapes_text(cost.shapes), max(width - 58, 16)),
            *(_ms(cost.wall_ms and getattr(cost.wall_ms, name)) for name in ("median", "p99")),
            number_text(cost.throughput_qps) if cost.throughput_qps else "n/a",
            _ms(cost.first_change_ms),
            _ms(cost.later_changes_ms),
        ]
        for cost in analysis.shapes
    ]
    header = ["wall ms", "median", "p99", "per second", "first use", "after a change"]
    return heading("Shapes") + table(header, rows) if rows else []


def trials_section(analysis: RunAnalysis, width: int) -> list[Line]:
    lines = heading("Cures tried", "interleaved") if analysis.trials else []
    for trial, before_ms, after_ms, interval_ms, verdict in analysis.trials.values():
        lead = (
            f"  {verdict if not trial.problem else 'n/a':<8}",
            {"faster": "good", "slower": "bad"}.get(verdict, "dim"),
        )
        if trial.problem or not before_ms or not after_ms:
            lines += wrap(f"{trial.after}: {trial.problem or 'no samples'}.", width, lead=lead)
            continue
        interval = (
            f", 95% interval {interval_ms[0] / before_ms:+.0%} to {interval_ms[1] / before_ms:+.0%}"
            if interval_ms
            else ""
        )
        text = (
            f"{trial.after} {duration_text(after_ms)}, {trial.before} {duration_text(before_ms)}: "
            f"{after_ms / before_ms - 1:+.0%} on {trial.measured}{interval}."
        )
        lines += wrap(text, width, lead=lead)
    return lines


def all_sections(analysis: RunAnalysis, width: int, most_layers: int = 5) -> list[Line]:
    return [
        *trials_section(analysis, width),
        *warm_against_cold(analysis, width, most_layers),
        *idle_section(analysis, width),
        *waterfall(analysis, width),
        *shapes_section(analysis, width),
    ]
