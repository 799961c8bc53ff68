"""One line each for the latency's tail, the first run, idle gaps and spikes."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.idle import IdleCurve
from trtview.analysis.timing.phases import Phases, phase_name, phase_that_grew, total_of
from trtview.analysis.timing.spike_causes import Cause
from trtview.analysis.timing.wake_cause import WakeCause
from trtview.model.samples import headline_metric
from trtview.report.phrases import little_penalty_text
from trtview.report.sections.spikes import moment_text
from trtview.wording.quantities import counted, duration_text, gap_text, in_one_unit

_NOTABLY_SLOWER = 1.25  # than a warm inference


def first_run_text(analysis: RunAnalysis) -> str | None:
    startup = analysis.startup
    if not startup or not analysis.warm:
        return None
    text = f"{duration_text(total_of(startup.first_run))} against {duration_text(total_of(analysis.warm))} warm"
    return text + mostly_in_text(startup.first_run, analysis.warm, analysis.method)


def mostly_in_text(cold: Phases, warm: Phases, method: int) -> str:
    """Returns the clause that names the phase that took most of the extra, or nothing where the extra is little."""
    phase = phase_that_grew(cold, warm, method)
    if phase and total_of(cold) >= _NOTABLY_SLOWER * total_of(warm):
        return f", mostly in {phase_name(phase, method)}"
    return ""


def idle_text(analysis: RunAnalysis) -> str | None:
    if not analysis.idle:
        return None
    curve = analysis.idle[0]
    if curve.is_penalised:
        return _penalty_text(curve)
    if analysis.run.seen.traffic:  # its gaps were not chosen, so the lack of a penalty shows little
        return None
    if gap := curve.undecided:
        return (
            f"{duration_text(gap.penalty_ms)} slower after {gap_text(gap.gap_s)}, in "
            f"{counted(gap.samples, 'sample')}, which may be noise"
        )
    return little_penalty_text(curve)


def _penalty_text(curve: IdleCurve) -> str:
    worst = curve.worst
    text = f"{duration_text(worst.penalty_ms)} slower after {gap_text(worst.gap_s)}"
    if curve.phase:
        woken, warm = in_one_unit(worst.phases[curve.phase], curve.warm[curve.phase])
        text += f", mostly in {phase_name(curve.phase, curve.method)} ({woken} against {warm} warm)"
    if curve.onset_s:
        text += f"; it sets in by {gap_text(curve.onset_s)}"
    if curve.cause is not WakeCause.UNEXPLAINED:
        text += f"; {curve.cause_text}"
    return text


def tail_text(analysis: RunAnalysis) -> str | None:
    run = analysis.run
    stats = run.latency(headline_metric(run.samples)) if len(run.samples) else None
    if not stats or stats.p99 is None or not run.iterations:
        return None
    text = f"p99 {duration_text(stats.p99)} over {counted(run.iterations, 'warm inference')}"
    if modes := analysis.spikes.modes:
        text += f"; {modes.slow_share:.0%} take about {duration_text(modes.slow_ms)}"
        text += f", and the rest {duration_text(modes.fast_ms)}"
    return text


def spikes_text(analysis: RunAnalysis) -> str | None:
    spikes = analysis.spikes
    worst = spikes.worst
    if worst is None:
        return None
    text = f"{spikes.total:,}"
    if spikes.period_s:
        text += f", one every {gap_text(spikes.period_s)}"
    text += f"; the worst took {duration_text(worst.ms)}"
    if analysis.run.program:  # a server's log can be looked up by it
        text += f" at {moment_text(analysis.run.origin, worst.at_s)}"
    if worst.phase:
        text += f" ({phase_name(worst.phase)})"
    if worst.why.cause is Cause.UNEXPLAINED:
        return f"{text}, cause unknown"
    return f"{text}: {worst.why.text}"
