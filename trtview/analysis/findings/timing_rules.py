"""Findings about whole inferences."""

from __future__ import annotations

import numpy as np

from trtview.analysis.findings.rule import Finding
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.idle import WakeCause, busy_readings
from trtview.analysis.timing.modes import Modes
from trtview.analysis.timing.phases import phase_name, phase_that_grew, total_of
from trtview.model.samples import is_throttled, throttle_names
from trtview.model.stats import median
from trtview.wording.quantities import counted, duration_text, gap_text, ratio_text

# Beyond this an enqueue as long as the compute is a blocking call, and not a crowd of launches.
_LONGEST_LAUNCH_BOUND_MS = 50.0


def launch_bound(analysis: RunAnalysis) -> Finding | None:
    run = analysis.run
    enqueue_ms, compute_ms = run.median_ms("enqueue_ms"), run.median_ms("compute_ms")
    if not enqueue_ms or not compute_ms or enqueue_ms <= 0.8 * compute_ms or run.environment.method.get("cuda_graph"):
        return None
    ratio = f"The enqueue takes {duration_text(enqueue_ms)} and the compute {duration_text(compute_ms)}"
    tried = analysis.trials.get("graph")
    if tried and tried.before_ms and tried.after_ms:
        if tried.verdict != "faster":
            return None
        saved_ms = tried.before_ms - tried.after_ms
        message = (
            f"Launch-bound: a CUDA graph measured {duration_text(tried.after_ms)} against "
            f"{duration_text(tried.before_ms)}, {saved_ms / tried.before_ms:.0%} faster. {ratio}."
        )
        return Finding("launch-bound", message, "Capture the enqueue in a CUDA graph (--useCudaGraph).", saved_ms)
    if compute_ms > _LONGEST_LAUNCH_BOUND_MS or run.may_be_timed_under_profiler:
        return None
    advice = "Measure it with --useCudaGraph: the ratio alone can mislead."
    if tried and tried.trial.problem:
        advice = (
            f"A graph is no cure, as {tried.trial.problem}. Use larger batches, or remove loops and "
            "data-dependent shapes."
        )
    message = f"Probably launch-bound. {ratio}, so the GPU may be waiting for the host."
    return Finding("launch-bound", message, advice, analysis.accounting.gaps_ms)


def transfer_bound(analysis: RunAnalysis) -> Finding | None:
    h2d_ms, d2h_ms, compute_ms = (
        analysis.run.median_ms(metric) or 0.0 for metric in ("h2d_ms", "d2h_ms", "compute_ms")
    )
    if not compute_ms or h2d_ms + d2h_ms < compute_ms:
        return None
    message = (
        f"Copies take longer than the compute: H2D {duration_text(h2d_ms)} and D2H {duration_text(d2h_ms)}, "
        f"against {duration_text(compute_ms)}."
    )
    pin = "Use pinned memory. " if analysis.run.environment.method.get("pinned") is False else ""
    advice = f"{pin}Send smaller types such as UINT8 or FP16, keep data on the GPU, or overlap copies with compute."
    return Finding("transfer-bound", message, advice, h2d_ms + d2h_ms)


def unstable(analysis: RunAnalysis) -> Finding | None:
    stats = analysis.run.latency("compute_ms")
    if not stats or not stats.median or not stats.p99:
        return None
    is_wide = stats.p99 >= 1.5 * stats.median or (stats.p90 or 0) >= 1.2 * stats.median
    is_wide = is_wide and (analysis.run.iterations or 100) >= 100 and stats.p99 - stats.median > 0.02
    spikes = analysis.spikes
    if spikes.modes and not spikes.period_s and (finding := _two_modes(spikes.modes)):
        return finding
    if not is_wide and not spikes.period_s:
        return None
    message = f"Compute time is unsteady: median {duration_text(stats.median)}, p99 {duration_text(stats.p99)}."
    if spikes.period_s:
        typical_ms = median([spike.ms for spike in spikes.listed]) or 0.0
        message = (
            f"Spikes of about {duration_text(typical_ms)} come every {gap_text(spikes.period_s)} "
            f"({counted(spikes.total, 'spike')} in all)."
        )
        advice = (
            "Look for something that runs at that period: nvidia-smi or another monitor, or another process on the GPU."
        )
        return Finding("unstable", message, advice, max(0.0, typical_ms - total_of(analysis.warm)))
    advice = (
        "The timeline shows each spike's phase. Try --useSpinWait and --useCudaGraph, and lock clocks with `sudo "
        "nvidia-smi -lgc`."
    )
    return Finding("unstable", message, advice, stats.p99 - stats.median)


def _two_modes(modes: Modes) -> Finding | None:
    extra_ms = modes.slow_ms - modes.fast_ms
    if extra_ms < 0.02:
        return None
    message = (
        f"Latency has two modes: {1 - modes.slow_share:.0%} of runs take about {duration_text(modes.fast_ms)}, and "
        f"{modes.slow_share:.0%} about {duration_text(modes.slow_ms)}. One median describes neither well."
    )
    advice = (
        "The timeline shows when each occurs. Look for a clock that switches, or other work on the GPU or the host."
    )
    return Finding("unstable", message, advice, extra_ms)


def throttled(analysis: RunAnalysis) -> Finding | None:
    telemetry = analysis.run.telemetry
    held = telemetry[is_throttled(telemetry)]
    held_mhz = median(held["sm_mhz"])
    if len(held) < max(2, 0.1 * len(telemetry)) or not held_mhz:
        return None
    free_mhz = max(float(np.nanmax(telemetry["sm_mhz"])), analysis.run.environment.device.highest_sm_clock_mhz or 0)
    if held_mhz > 0.97 * free_mhz:
        return None
    reasons = ", ".join(sorted({name for bits in np.unique(held["throttle_bits"]) for name in throttle_names(bits)}))
    message = (
        f"The GPU was throttled ({reasons}) in {len(held) / len(telemetry):.0%} of readings, at {held_mhz:.0f} of "
        f"{free_mhz:.0f} MHz."
    )
    advice = (
        "Check cooling and the power limit (`nvidia-smi -q -d POWER,TEMPERATURE`). Random inputs can draw more "
        "power than real ones."
    )
    compute_ms = analysis.run.median_ms("compute_ms")
    return Finding("throttled", message, advice, compute_ms and compute_ms * (1 - held_mhz / free_mhz))


def shared_gpu(analysis: RunAnalysis) -> Finding | None:
    others = analysis.run.telemetry["other_processes"]
    shared = others[others > 0]
    if not len(shared):
        return None
    message = f"Up to {shared.max():.0f} other process(es) held the GPU in {len(shared) / len(others):.0%} of readings."
    return Finding("shared-gpu", message, "See who with nvidia-smi, and measure again on a quiet GPU.", None)


def first_run_spike(analysis: RunAnalysis) -> Finding | None:
    startup, warm_ms = analysis.startup, total_of(analysis.warm)
    first_ms = total_of(startup.first_run) if startup else 0.0
    if not startup or not warm_ms or first_ms < max(2 * warm_ms, warm_ms + 0.1):
        return None
    phase = phase_that_grew(startup.first_run, analysis.warm)
    where = f", mostly in {phase_name(phase)}" if phase else ""
    message = (
        f"The first inference took {duration_text(first_ms)}, {ratio_text(first_ms / warm_ms)} times the warm "
        f"median{where}."
    )
    runs = counted(max(startup.runs_to_settle or 1, 1), "warm-up inference")
    advice = f"Run {runs} for each shape before serving."
    eager = analysis.trials.get("eager")
    if eager and eager.verdict == "faster":
        advice += (
            f" CUDA_MODULE_LOADING=EAGER brought it to {duration_text(eager.after_ms)}, at the cost of a longer load."
        )
    return Finding("first-run-spike", message, advice, first_ms - warm_ms)


def idle_wakeup(analysis: RunAnalysis) -> Finding | None:
    curve = next(iter(analysis.idle), None)
    if not curve or not curve.is_penalised:
        return None
    worst, warm_ms = curve.worst, total_of(curve.warm)
    onset = f" It sets in by {gap_text(curve.onset_s)}." if curve.onset_s else ""
    message = (
        f"After {gap_text(worst.gap_s)} idle an inference took {duration_text(warm_ms + worst.penalty_ms)}, against "
        f"{duration_text(warm_ms)} warm ({counted(worst.samples, 'sample')}).{onset} Cause: {curve.cause_text}."
    )
    have_clocks_fallen = curve.cause is WakeCause.CLOCKS_FELL
    if have_clocks_fallen:
        mhz = busy_readings(analysis.run).get("sm_mhz", 0)
        is_jetson = analysis.run.environment.device.is_integrated
        advice = (
            f"Lock the clocks: `{'sudo jetson_clocks' if is_jetson else f'sudo nvidia-smi -lgc {mhz:.0f},{mhz:.0f}'}`."
        )
    else:
        advice = "Try a keep-warm inference during idle time (--try keep-warm)."
    tried = analysis.trials.get("keep-warm")
    if tried and tried.verdict == "faster":
        advice = (
            f"Run a keep-warm inference during idle time: it measured {duration_text(tried.after_ms)} against "
            f"{duration_text(tried.before_ms)}."
        )
    elif tried and tried.verdict != "unknown" and not have_clocks_fallen:
        advice = (
            "A keep-warm inference made no clear difference. Allow for it, or run one just before a request is due."
        )
    if not curve.onset_s:
        advice += " --idle-sweep finds the gap at which it sets in."
    return Finding("idle-wakeup", message, advice, worst.penalty_ms)


RULES = (launch_bound, transfer_bound, unstable, throttled, shared_gpu, first_run_spike, idle_wakeup)
