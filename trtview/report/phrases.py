"""Phrases about a run that the report and the screen share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from trtview.analysis.findings.rule import Finding
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import HOW_TO_PLACE_KERNELS
from trtview.analysis.timing.cold_means import cold_means_text
from trtview.analysis.timing.idle import IdleCurve
from trtview.model.layer import shape_text
from trtview.model.run import Run
from trtview.wording.quantities import bytes_text, counted, duration_text, gap_text, in_one_unit, rough_duration_text

LATENCY_ROWS = {
    "wall_ms": "wall",
    "latency_ms": "latency",
    "h2d_ms": "h2d",
    "enqueue_ms": "enqueue",
    "compute_ms": "compute",
    "d2h_ms": "d2h",
}
NO_LATENCY = (
    "No end-to-end times. Add trtexec's --exportTimes=times.json, or its log from a run with --separateProfileRun."
)
NO_SAMPLES = "No per-iteration times. Add trtexec's --exportTimes=times.json (with --warmUp=0 to keep the first runs)."
NO_LAYERS = "No layers. Add trtexec's --exportProfile=profile.json and --exportLayerInfo=layers.json."
_SWITCH_WORDS = {
    "pinned": {True: "pinned", False: "pageable"},
    "cuda_graph": {True: "CUDA graph", False: "no graph"},
    "spin_wait": {True: "spin wait", False: ""},
    "transfers": {True: "", False: "no transfers"},
}
_SETTING_PATTERNS = {"inputs": "{} inputs", "in_flight": "{} in flight", "idle_ms": "{} ms idle", "rate_hz": "{}/s"}
_SAMPLED_LAYERS = 50
_MOST_INFERENCES = 0.5  # as a share of them
_LONGER_THAN_COMPUTE = 1.005
_LEAST_COPIES_SHARE = 0.002  # of the kernels' time
_LEAST_OVERLAP_SHARE = 0.01


class AccountingFigures(NamedTuple):
    """The compute time and its parts, as text in one unit."""

    compute: str
    kernels: str
    gaps: str
    copies: str


def platform_text(run: Run) -> str:
    """Names the runtime and the GPU, as far as they are known."""
    return "  ".join(filter(None, (runtime_text(run), gpu_text(run))))


def gpu_text(run: Run) -> str:
    """Names the GPU without its maker, or is empty where it is not known."""
    return (run.environment.gpu or "").removeprefix("NVIDIA ")


def runtime_text(run: Run) -> str:
    """Names the runtime and its version, or is empty where they are not known."""
    version = run.environment.tensorrt
    if not version:
        return ""
    if "." not in version:
        version += ".x"  # a program shows only the major version
    if version.startswith("RTX"):
        return f"TensorRT-{version}"
    return f"TensorRT {version}"


def method_text(run: Run) -> str:
    """Lists how a run was made, as in "pinned, CUDA graph, random inputs"."""
    method: Mapping[str, Any] = run.environment.method
    words = []
    for key, word_for in _SWITCH_WORDS.items():
        if key in method:
            words.append(word_for[bool(method[key])])
    for key, pattern in _SETTING_PATTERNS.items():
        if value := method.get(key):
            text = f"{value:g}" if isinstance(value, float) else value
            words.append(pattern.format(text))
    for key in ("batch", "streams"):
        if method.get(key, 1) != 1:
            words.append(f"{key} {method[key]}")
    if run.has_several_streams and method.get("threads"):
        words.append("a thread each")
    return ", ".join(filter(None, words))


def shapes_text(shapes: dict[str, list[int]] | None) -> str:
    return ", ".join(f"{name}:{shape_text(shape)}" for name, shape in (shapes or {}).items())


def environment_facts(run: Run) -> dict[str, str]:
    """Returns what is known of a run's GPU, engine and method, by title."""
    environment = run.environment
    memory_bytes = environment.memory_bytes or {}
    facts = {
        "GPU": environment.gpu,
        "TensorRT": environment.tensorrt,
        "Shapes": shapes_text(environment.shapes),
        "Method": method_text(run),
        "Commit": run.commit,
        "Layers": f"{len(run.layers):,}",
        **environment.details,
        "Memory": ", ".join(f"{name} {bytes_text(size)}" for name, size in memory_bytes.items()),
    }
    runtime = facts.get("Runtime") or ""
    if environment.tensorrt and runtime.endswith(environment.tensorrt):
        del facts["Runtime"]  # it only repeats the version
    return {title: text for title, text in facts.items() if text}


def how_to_time_layers(*runs: Run) -> str:
    """Says how to get layer times, for the first of these runs that has none."""
    untimed = next((run for run in runs if not run.bases), None)
    if untimed is None:
        return ""
    if not untimed.seen.profiler_times:
        return untimed.trace_problem or "No inference's kernels have been timed yet."
    if untimed.measured_by_trtview:
        return "No layer or kernel pass has run."
    return "Add trtexec's --exportProfile=profile.json."


def how_to_describe_layers(run: Run) -> str:
    if run.is_captured:
        return "For layer types, operations and FLOPs, name the ONNX file or the layer information beside the capture."
    if run.program:
        return "For layer types, operations and FLOPs, name the engine or its ONNX file before the --."
    if run.measured_by_trtview or run.is_names_only:
        return "No types, precisions or tactics. They need a build with --profilingVerbosity=detailed."
    return "No types, precisions or tactics. Add --exportLayerInfo from a --profilingVerbosity=detailed build."


def layer_hint(run: Run) -> str | None:
    """Says what the layer view lacks, and how to get it."""
    has_info = any(layer.info for layer in run.layers[:_SAMPLED_LAYERS])
    if run.is_whole_capture:
        return "Each kernel's time is the sum of all its launches."
    if run.is_outside_tensorrt:
        return "Each kernel's time for one inference of the program's most frequent engine."
    if not run.seen.profiler_times and not run.trace:
        return run.trace_problem
    if run.program and not has_info:
        return how_to_describe_layers(run)
    if run.has_unplaced_trace:
        return f"The engine emits no NVTX ranges, so its kernels are listed without layers. {HOW_TO_PLACE_KERNELS}"
    if not run.layers:
        if run.measured_by_trtview:
            return "No layers yet."
        return NO_LAYERS
    if not run.bases:
        return f"No layer times. {how_to_time_layers(run)}"
    if run.times.is_held:
        return f"Layers were timed on a held stream, and no kernels were traced. {run.trace_problem or ''}".rstrip()
    if run.trace_problem and not run.trace:
        return f"Profiler times only, which inflate small layers. {run.trace_problem}"
    if run.was_timed_under_profiler and not run.stalled_layers("profiler").any():
        return "These means include the cold first inference, as trtexec ran without --separateProfileRun."
    if run.layer_info is None and not has_info:
        return how_to_describe_layers(run)
    return None


def latency_caveat(run: Run) -> str | None:
    """Says what the latency does not mean."""
    facts = run.program
    if not facts or facts.is_outside:
        if run.has_several_streams:
            return "The streams share the GPU, so each inference's times include some of the others' work."
        return None
    is_awaited = (facts.awaited_share or 0) > _MOST_INFERENCES
    if facts.level == "ranges" and not is_awaited:
        return "Only the enqueue is seen, and it can return long before the GPU is done."
    if not is_awaited:
        return "The program is not seen to wait for this engine, so it has no wall time."
    if (facts.chained_share or 0) > _MOST_INFERENCES:
        return "The program waits once for this engine and another, so wall time includes some of that one's work."
    if facts.keeps_several_in_flight and facts.follows_streams:
        return "The program keeps several inferences in flight, so wall time includes the wait behind earlier ones."
    if facts.keeps_several_in_flight:
        return "The program keeps several inferences in flight, so wall time is the time between results."
    return None


def accounting_text(analysis: RunAnalysis) -> str | None:
    """Sets the sum of the kernels or the layers against the compute time."""
    accounting = analysis.accounting
    if accounting.kernels_ms is not None:
        return _kernel_accounting_text(analysis, accounting.kernels_ms)
    if accounting.profiler_sum_ms is not None:
        return _profiler_accounting_text(analysis, accounting.profiler_sum_ms)
    if analysis.run.times.is_partial:
        return "rows are missing, and shares are the table's own"
    return None


def accounting_figures(analysis: RunAnalysis) -> AccountingFigures:
    accounting = analysis.accounting
    compute_ms = None
    gaps_ms = None
    if analysis.run.seen.gpu_time:  # otherwise these are not shown, and must not set the unit
        gaps_ms = accounting.gaps_ms
        compute_ms = analysis.run.median_ms("compute_ms")
    return AccountingFigures(*in_one_unit(compute_ms, accounting.kernels_ms, gaps_ms, _copies_ms(analysis)))


def _copies_ms(analysis: RunAnalysis) -> float | None:
    """Returns the time of the engine's own copies, unless that is too little to mention."""
    accounting = analysis.accounting
    if (accounting.copies_ms or 0) <= _LEAST_COPIES_SHARE * (accounting.kernels_ms or 0):
        return None
    return accounting.copies_ms


def _kernel_accounting_text(analysis: RunAnalysis, kernels_ms: float) -> str:
    run = analysis.run
    figures = accounting_figures(analysis)
    kernels = f"kernels {figures.kernels}"
    copies = f" + copies {figures.copies}" if _copies_ms(analysis) else ""
    if run.is_whole_capture:
        return f"{kernels} in all"
    if run.is_captured and run.trace and not run.is_outside_tensorrt:
        return f"{kernels}{copies}, from {counted(run.trace.inferences, 'inference')}"
    if run.is_captured:
        return f"{kernels}{copies}"
    if not run.seen.gpu_time:
        return f"{kernels}{copies}, from sampled inferences"
    if run.has_several_streams:
        return f"{kernels}{copies}, for an inference by itself"
    compute_ms = run.median_ms("compute_ms")
    if compute_ms and kernels_ms + (analysis.accounting.copies_ms or 0) > _LONGER_THAN_COMPUTE * compute_ms:
        return f"compute {figures.compute}, no gaps; traced {kernels}{copies}"
    return f"compute {figures.compute}: {kernels} + gaps {figures.gaps}{copies}"


def overlap_text(analysis: RunAnalysis) -> str | None:
    """Says why the rows of kernels sum to more than the time that the GPU was busy."""
    trace = analysis.run.trace
    if not trace or not trace.busy_ms:
        return None
    excess = trace.usual_ms.sum() / (trace.busy_ms + trace.copies_ms) - 1
    if excess < _LEAST_OVERLAP_SHARE:
        return None
    return f"The rows sum to {excess:.0%} more than the GPU was busy, as kernels can overlap."


def _profiler_accounting_text(analysis: RunAnalysis, sum_ms: float) -> str:
    text = f"layers sum to {duration_text(sum_ms)}"
    if analysis.run.times.is_held:
        text += " back to back"
    if analysis.stalls:
        text += " without their stalls"
    compute_ms = analysis.run.median_ms("compute_ms")
    if compute_ms and not analysis.run.has_several_streams:
        text += f", {(sum_ms - compute_ms) / compute_ms:+.0%} against compute {duration_text(compute_ms)}"
    return text


def unknown_shares_text(run: Run) -> str:
    return f"unknown, as {cold_means_text(run)}. Run trtexec with --separateProfileRun."


def spikes_text(analysis: RunAnalysis) -> str:
    spikes = analysis.spikes
    text = f"{counted(spikes.total, 'spike')} among the warm runs"
    if spikes.period_s:
        text += f", one every {gap_text(spikes.period_s)}"
    if modes := spikes.modes:
        fast = f"{1 - modes.slow_share:.0%} at {duration_text(modes.fast_ms)}"
        slow = f"{modes.slow_share:.0%} at {duration_text(modes.slow_ms)}"
        return f"two modes, {fast} and {slow}; {text}"
    return text


def little_penalty_text(curve: IdleCurve) -> str:
    """Says how much slower an inference is after idle time, where that is too little to be a finding."""
    gaps = f"after gaps of up to {gap_text(curve.gaps[-1].gap_s)}"
    if curve.is_no_slower:
        return f"no slower {gaps}"
    return f"at most {duration_text(curve.slowest.penalty_ms)} slower {gaps}"


def gain_figure(finding: Finding) -> str:
    """Gives a finding's gain in brief. A `~` marks an estimate."""
    if finding.gain_ms is None:
        return ""
    if finding.is_measured:
        return duration_text(finding.gain_ms)
    return f"~{rough_duration_text(finding.gain_ms)}"


def gain_text(finding: Finding) -> str:
    if finding.gain_ms is None:
        return ""
    if finding.is_measured:
        return f"saves {duration_text(finding.gain_ms)}, measured"
    return f"saves about {rough_duration_text(finding.gain_ms)}, estimated"
