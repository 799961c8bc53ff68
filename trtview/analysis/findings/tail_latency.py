"""Findings about warm inferences that are slower than the rest."""

from __future__ import annotations

from trtview.analysis.findings.graph_help import launch_cure
from trtview.analysis.findings.rule import Finding, LaunchCure, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.modes import Modes
from trtview.analysis.timing.phases import total_of
from trtview.analysis.timing.stalled_layers import stalls_text
from trtview.model.run import Run
from trtview.model.samples import headline_metric
from trtview.model.stats import median
from trtview.wording.quantities import counted, duration_text, gap_text

_WIDE_P99 = 1.5  # times the median
_WIDE_P90 = 1.2
_FEWEST_INFERENCES = 100  # for a p99 to mean anything
_LEAST_SPREAD_MS = 0.02


def unstable(analysis: RunAnalysis) -> Finding | None:
    """Finds spikes that come at a period, two modes or a wide spread, and reports the first of those."""
    run = analysis.run
    metric = "compute_ms" if run.seen.gpu_time else headline_metric(run.samples)
    stats = run.latency(metric)
    if not stats or not stats.median or not stats.p99:
        return None
    spikes = analysis.spikes
    if spikes.period_s and run.measured_by_trtview and spikes.are_mostly_explained:
        return None
    if spikes.period_s:
        return _periodic_spikes(analysis, spikes.period_s)
    if run.has_several_streams:  # they wait for one another
        return None
    if spikes.modes and spikes.modes.slow_ms - spikes.modes.fast_ms >= _LEAST_SPREAD_MS:
        return _two_modes(spikes.modes)
    if _is_spread_wide(run, median_ms=stats.median, p90_ms=stats.p90 or 0, p99_ms=stats.p99):
        return _wide_spread(analysis, median_ms=stats.median, p99_ms=stats.p99)
    return None


def _periodic_spikes(analysis: RunAnalysis, period_s: float) -> Finding:
    spikes = analysis.spikes
    typical_ms = median([spike.ms for spike in spikes.listed]) or 0.0
    return Finding(
        id="unstable",
        title="Find what causes the periodic spikes",
        message=(
            f"Spikes of about {duration_text(typical_ms)} come every {gap_text(period_s)} "
            f"({counted(spikes.total, 'spike')} in all)."
        ),
        advice=(
            "Look for something that runs at that period: nvidia-smi or another monitor, or another process on the GPU."
        ),
        scope=Scope.TAIL,
        cost_ms=max(0.0, typical_ms - total_of(analysis.warm)),
    )


def _two_modes(modes: Modes) -> Finding:
    return Finding(
        id="unstable",
        title="Find why latency has two modes",
        message=(
            f"Latency has two modes: {1 - modes.slow_share:.0%} of runs take about {duration_text(modes.fast_ms)}, and "
            f"{modes.slow_share:.0%} about {duration_text(modes.slow_ms)}. One median describes neither well."
        ),
        advice=(
            "The timeline shows when each occurs. Look for a clock that switches, or other work on the GPU or the host."
        ),
        scope=Scope.TAIL,
        cost_ms=modes.slow_ms - modes.fast_ms,
    )


def _is_spread_wide(run: Run, *, median_ms: float, p90_ms: float, p99_ms: float) -> bool:
    if run.iterations and run.iterations < _FEWEST_INFERENCES:
        return False
    if p99_ms - median_ms <= _LEAST_SPREAD_MS:
        return False
    return p99_ms >= _WIDE_P99 * median_ms or p90_ms >= _WIDE_P90 * median_ms


def _wide_spread(analysis: RunAnalysis, *, median_ms: float, p99_ms: float) -> Finding:
    if analysis.run.seen.gpu_time:
        title = "Reduce the jitter in compute time"
        subject = "Compute time"
        advice = _steadying_advice(analysis)
    else:
        title = "Reduce the jitter in latency"
        subject = "Latency"
        advice = "The timeline shows which phase varies. Inputs of different shapes, and other threads, also spread it."
    return Finding(
        id="unstable",
        title=title,
        message=f"{subject} is unstable: median {duration_text(median_ms)}, p99 {duration_text(p99_ms)}.",
        advice=advice,
        scope=Scope.TAIL,
        cost_ms=p99_ms - median_ms,
    )


def _steadying_advice(analysis: RunAnalysis) -> str:
    """Names only the cures that are neither in use nor known to be no help."""
    environment = analysis.run.environment
    flags = []
    if not environment.method.get("spin_wait") and not analysis.was_no_help("wait"):
        flags.append("--useSpinWait")
    if launch_cure(analysis) is LaunchCure.GRAPH:
        flags.append("--useCudaGraph")
    sentences = []
    if analysis.spikes.total:
        sentences.append("The timeline shows each spike's phase.")
    if flags:
        sentences.append(f"Try {' and '.join(flags)}.")
    command = "sudo jetson_clocks" if environment.device.is_integrated else "sudo nvidia-smi -lgc"
    sentences.append(f"Lock the clocks with `{command}`.")
    return " ".join(sentences)


def stalled_layer(analysis: RunAnalysis) -> Finding | None:
    stalls = analysis.stalls
    if not stalls:
        return None
    title = "A layer stalled" if len(stalls) == 1 else "Some layers stalled"
    advice = "The layer is seldom the cause. Look for other work on the GPU or the host, and profile again."
    if analysis.run.was_timed_under_profiler:
        advice = "It may be the cold first inference. Run trtexec with --separateProfileRun."
    return Finding(
        id="stalled-layer",
        title=title,
        message=f"{stalls_text(stalls)} Ranks, shares and gains use the usual time.",
        advice=advice,
        scope=Scope.TAIL,
        layers=[stall.row for stall in stalls if stall.row >= 0],
    )


RULES = (unstable, stalled_layer)
