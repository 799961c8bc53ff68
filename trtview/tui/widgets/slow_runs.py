"""What is slower than a warm run, in a line each: the first run, idle time, other input sizes and spikes."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.idle import IdleCurve
from trtview.analysis.timing.phases import phase_name, total_of
from trtview.analysis.timing.size_sweep import in_order_of_size
from trtview.analysis.timing.spike_causes import Cause
from trtview.model.size_ladder import FEWEST_SIZES
from trtview.report.phrases import little_penalty_text
from trtview.report.summary.cold_and_spikes import mostly_in_text
from trtview.tui.units import unit_of
from trtview.wording.quantities import counted, duration_text, gap_text, ratio_text

_SEVERE_SPIKE = 3  # times a warm run


def first_run_text(analysis: RunAnalysis) -> str:
    """Sets the first run against a warm one, and names the phase that grew most."""
    warm_ms = total_of(analysis.warm)
    if not analysis.startup or not warm_ms:
        return ""
    first_run = analysis.startup.first_run
    first_ms = total_of(first_run)
    unit = unit_of(first_ms)
    text = f"{unit.text(first_ms)}, {ratio_text(first_ms / warm_ms)}x a warm run's {unit.text(warm_ms)}"
    return text + mostly_in_text(first_run, analysis.warm, analysis.method)


def idle_text(curve: IdleCurve) -> str:
    """Says how much an idle gap costs, in which phase, and at which gap that starts."""
    if gap := curve.undecided:
        return f"{duration_text(gap.penalty_ms)} slower after {gap_text(gap.gap_s)}, which may be noise"
    if not curve.is_penalised:
        return little_penalty_text(curve)
    text = f"+{duration_text(curve.worst.penalty_ms)} after {gap_text(curve.worst.gap_s)}"
    if curve.phase:
        text += f", mostly in {phase_name(curve.phase, curve.method)}"
    if curve.onset_s is None:
        return text
    if curve.onset_s < curve.worst.gap_s:
        return f"{text}; starts by {gap_text(curve.onset_s)}"
    if shorter_s := [gap.gap_s for gap in curve.gaps if gap.gap_s < curve.onset_s]:
        return f"{text}; little after {gap_text(max(shorter_s))}"
    return text


def sizes_text(analysis: RunAnalysis) -> str:
    """Gives the times at both ends of a sweep of input sizes."""
    costs = in_order_of_size(analysis.shapes)
    medians_ms = [cost.wall_ms.median for cost in costs if cost.wall_ms and cost.wall_ms.median]
    if len(medians_ms) < FEWEST_SIZES:
        return ""
    unit = unit_of(max(medians_ms))
    smallest = unit.text(medians_ms[0])
    largest = unit.text(medians_ms[-1])
    return f"{smallest} at the smallest of {len(medians_ms):,}, {largest} at the largest"


def severe_spikes_text(analysis: RunAnalysis) -> str:
    """Counts the spikes and explains the worst. It says nothing of a few small ones, which every run has."""
    spikes = analysis.spikes
    worst = spikes.worst
    if worst is None:
        return ""
    if not spikes.period_s and worst.ms < _SEVERE_SPIKE * total_of(analysis.warm):
        return ""
    text = counted(spikes.total, "spike")
    if spikes.period_s:
        text += f", one every {gap_text(spikes.period_s)}"
    text += f". The worst took {duration_text(worst.ms)}"
    if worst.why.cause is not Cause.UNEXPLAINED:
        return f"{text}: {worst.why.text}"
    if worst.phase:
        return f"{text}, mostly in {phase_name(worst.phase, analysis.method)}"
    return text
