"""The first run after each idle gap."""

from __future__ import annotations

from functools import partial

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.idle import Gap, IdleCurve
from trtview.analysis.timing.phases import phase_id, phase_name, total_of
from trtview.model.run import Run
from trtview.model.samples import Method
from trtview.report.cell_values import extra_cell, ms_text, stats_json
from trtview.report.document import (
    INDENT,
    Block,
    Cell,
    Heading,
    Json,
    Legend,
    OnlyOnTheWeb,
    Paragraph,
    Section,
    StackedBar,
    Styled,
    Table,
)
from trtview.report.figures.plots import idle_figure
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import little_penalty_text
from trtview.wording.quantities import counted, duration_text, gap_text

_PHASE_GLYPHS = {
    "h2d_call_ms": Styled("▒", "warn"),
    "enqueue_ms": Styled("█", "accent"),
    "d2h_call_ms": Styled("░", "good"),
    "wait_ms": Styled("·", ""),
    "between_ms": Styled("~", "dim"),
}
_HEADER = ("gap", "n", "first ms", "next", "MHz", "PCIe", "extra", "extra by phase")
_LEAST_FULL_BAR = 0.25  # of a warm run, so that noise is not drawn large
_SHORTEST_FULL_BAR_MS = 1e-9


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    largest_ms = max((gap.penalty_ms for curve in analysis.idle for gap in curve.gaps), default=0.0)
    shown = []
    for curve in analysis.idle:
        shown += _curve_blocks(analysis.run, curve, largest_ms)
    return shown


def _curve_blocks(run: Run, curve: IdleCurve, largest_ms: float) -> list[Block]:
    warm_ms = total_of(curve.warm)
    full_bar_ms = max(largest_ms, _LEAST_FULL_BAR * warm_ms, _SHORTEST_FULL_BAR_MS)
    source = "in the program's own traffic" if run.seen.traffic else f"{memory_of_curve(curve)} memory"
    meanings = [
        (glyph, phase_name(phase, curve.method)) for phase, glyph in _PHASE_GLYPHS.items() if phase in curve.warm
    ]
    return [
        Heading(f"Idle wake-up, {source}", f"warm {duration_text(warm_ms)}"),
        Paragraph(_verdict(curve), lead=INDENT),
        OnlyOnTheWeb(partial(idle_figure, curve)),
        Table(_HEADER, [_row(gap, curve, full_bar_ms) for gap in curve.gaps], left_columns=()),
        Legend(meanings),
    ]


def _verdict(curve: IdleCurve) -> str:
    if gap := curve.undecided:
        return (
            f"After {gap_text(gap.gap_s)} idle an inference took {duration_text(gap.penalty_ms)} longer, in "
            f"{counted(gap.samples, 'sample')}. That is too little evidence of a penalty, as warm runs vary too."
        )
    if not curve.is_penalised:
        return f"An inference is {little_penalty_text(curve)}."
    worst = curve.worst
    reaches = f"reaches {duration_text(worst.penalty_ms)} at {gap_text(worst.gap_s)}. {curve.cause_sentence}"
    if curve.onset_s is None:
        return f"One gap was tried, so the onset is unknown. The penalty {reaches}"
    if curve.onset_s == curve.gaps[0].gap_s:
        return f"The penalty is there from the shortest gap, {gap_text(curve.onset_s)}. It {reaches}"
    return f"The penalty sets in by {gap_text(curve.onset_s)}. It {reaches}"


def memory_of_curve(curve: IdleCurve) -> str:
    """Names the kind of host memory that a sweep's copies used."""
    if curve.method & Method.PAGEABLE:
        return "pageable"
    return "pinned"


def _row(gap: Gap, curve: IdleCurve, full_bar_ms: float) -> list[Cell]:
    first_ms = total_of(gap.phases)
    next_ms = gap.following_ms[0] if gap.following_ms else None
    return [
        gap_text(gap.gap_s),
        str(gap.samples),
        ms_text(first_ms),
        ms_text(next_ms),
        _clock_text(gap),
        _link_text(gap),
        extra_cell(first_ms, total_of(curve.warm), curve.is_penalty(gap)),
        _penalty_bar(gap, curve, full_bar_ms),
    ]


def _clock_text(gap: Gap) -> str:
    text = f"{gap.wake['sm_mhz']:.0f}" if "sm_mhz" in gap.wake else "n/a"
    if "pstate" in gap.wake:
        text += f" P{gap.wake['pstate']:.0f}"
    return text


def _link_text(gap: Gap) -> str:
    if "pcie_generation" not in gap.wake:
        return "n/a"
    return f"{gap.wake['pcie_generation']:.0f}x{gap.wake.get('pcie_width', 0):.0f}"


def _penalty_bar(gap: Gap, curve: IdleCurve, full_bar_ms: float) -> StackedBar:
    """Draws a gap's penalty, shared among the phases that grew."""
    extras_ms = {phase: max(0.0, gap.phases.get(phase, 0) - curve.warm.get(phase, 0)) for phase in _PHASE_GLYPHS}
    length = max(gap.penalty_ms, 0) / full_bar_ms
    length_per_ms = length / (sum(extras_ms.values()) or 1)
    parts = [(extras_ms[phase] * length_per_ms, glyph) for phase, glyph in _PHASE_GLYPHS.items()]
    return StackedBar(parts, beside_width=62)


def data(analysis: RunAnalysis) -> Json:
    keys: Json = {"idle": [], "idle_onset_s": None, "idle_cause": None, "idle_other_memory": []}
    if not analysis.idle:
        return keys
    curve, *others = analysis.idle
    keys["idle"] = _gaps_json(curve, analysis.run)
    keys["idle_onset_s"] = curve.onset_s
    if curve.is_penalised:
        keys["idle_cause"] = curve.cause_text
    if others:
        keys["idle_other_memory"] = _gaps_json(others[0], analysis.run)
    return keys


def _memory_of_program(run: Run) -> str | None:
    is_pinned = run.environment.method.get("pinned")
    if is_pinned is None:
        return None
    return "pinned" if is_pinned else "pageable"


def _gaps_json(curve: IdleCurve, run: Run) -> list[Json]:
    memory = _memory_of_program(run) if run.seen.traffic else memory_of_curve(curve)
    return [
        {
            "gap_s": gap.gap_s,
            "samples": gap.samples,
            "wall_ms": stats_json(gap.wall_ms),
            "memory": memory,
            "penalty_ms": gap.penalty_ms,
            "phases_ms": {phase_id(column): ms for column, ms in gap.phases.items()},
            "following_ms": gap.following_ms,
            "wake": gap.wake,
        }
        for gap in curve.gaps
    ]


SECTION = Section(70, blocks, data)
