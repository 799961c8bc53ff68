"""Findings that say how to read the figures, and ask for no change to the model."""

from __future__ import annotations

import numpy as np

from trtview.analysis.findings.affected_layers import AffectedLayers
from trtview.analysis.findings.rule import Finding
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import HOW_TO_PLACE_KERNELS
from trtview.model.kernel_trace import KernelTrace
from trtview.wording.quantities import counted, duration_text

_LEAST_FUSED_SHARE = 0.4  # of the layer time
_LEAST_INFLATION = 1.25  # of the layers' sum to the compute time
_LEAST_OVERLAP_SHARE = 0.03


def fused_region_dominates(analysis: RunAnalysis) -> Finding | None:
    contents = analysis.contents
    regions = AffectedLayers.evenly(analysis, contents.opaque_rows, saved_share=0)
    if regions.share < _LEAST_FUSED_SHARE:
        return None
    rows = regions.rows
    operation_count = sum(len(contents.members(row).ops) for row in rows)
    kernel_count = contents.kernel_count(rows)
    subject = f"{len(rows)} ForeignNode rows take"
    if len(rows) == 1:
        subject = "One ForeignNode row takes"
    if kernel_count:
        title = "Much of the time is inside fused regions"
        advice = "See its kernels and their times under the row."
    else:
        title = "Fused regions hide much of the time"
        advice = "Run `trtview model.engine` on the GPU to time its kernels."
        if not operation_count:
            advice += " Add the ONNX file to list its operations."
    return Finding(
        id="fused-region-dominates",
        title=title,
        message=(
            f"{subject} {regions.share:.0%} of the layer time. Such a row is a whole fused "
            f"region{_counts_aside(operation_count, kernel_count)}, and the operations in its name are only its two "
            "ends."
        ),
        advice=advice,
        layers=rows,
        cost_ms=regions.cost_ms,
    )


def _counts_aside(operation_count: int, kernel_count: int) -> str:
    """Returns what the regions hold, in brackets, or nothing where that is unknown."""
    counts = []
    if operation_count:
        counts.append(counted(operation_count, "operation"))
    if kernel_count:
        counts.append(counted(kernel_count, "kernel"))
    if not counts:
        return ""
    return f" ({' and '.join(counts)} here)"


def profiler_overhead(analysis: RunAnalysis) -> Finding | None:
    run = analysis.run
    summed_ms = analysis.accounting.profiler_sum_ms
    compute_ms = run.median_ms("compute_ms")
    if not summed_ms or not compute_ms or run.was_timed_under_profiler:
        return None
    if summed_ms < _LEAST_INFLATION * compute_ms:
        return None
    way_out = "A live run measures true kernel times."
    if run.trace:
        way_out = "The kernel times do not have this overhead."
    return Finding(
        id="profiler-overhead",
        title="The profiler inflates layer times",
        message=(
            f"Profiler times add up to {duration_text(summed_ms)}, {summed_ms / compute_ms:.1f} times the "
            f"{duration_text(compute_ms)} that an unprofiled inference computes. Small layers are inflated most."
        ),
        advice=f"Quote the unprofiled time, not the layer sum. {way_out}",
    )


def names_only_build(analysis: RunAnalysis) -> Finding | None:
    run = analysis.run
    if run.has_unplaced_trace and not run.program:
        return Finding(
            id="names-only-build",
            title="Kernels cannot be tied to layers",
            message=(
                "The engine emits no NVTX ranges, as when it is built with verbosity none, so its kernels are "
                "listed without layers."
            ),
            advice=HOW_TO_PLACE_KERNELS,
        )
    if not run.is_names_only:
        return None
    return Finding(
        id="names-only-build",
        title="The engine has layer names only",
        message="The engine was built with layer names only, so types, precisions, tactics and shapes are missing.",
        advice="Rebuild with --profilingVerbosity=detailed, or run `trtview model.onnx`. The kernels stay the same.",
    )


def shared_gpu(analysis: RunAnalysis) -> Finding | None:
    share = analysis.run.shared_gpu_share
    if not share:
        return None
    most_processes = np.nanmax(analysis.run.telemetry["other_processes"])
    others = "another process"
    if most_processes > 1:
        others = f"up to {most_processes:.0f} other processes"
    return Finding(
        id="shared-gpu",
        title="The GPU was shared",
        message=f"The GPU was shared with {others} in {share:.0%} of readings.",
        advice="See which with nvidia-smi, and measure again on a quiet GPU.",
        casts_doubt=True,
    )


def overlapping_streams(analysis: RunAnalysis) -> Finding | None:
    if analysis.run.trace:
        message = _traced_overlap_text(analysis.run.trace)
        advice = "Gains allow for this: a kernel that runs beside another saves less than its own time."
    else:
        message = _auxiliary_streams_text(analysis)
        advice = "Gains are scaled to the compute time where that is known. A live run measures the overlap."
    if message is None:
        return None
    return Finding(id="overlapping-streams", title="Some layers run side by side", message=message, advice=advice)


def _traced_overlap_text(trace: KernelTrace) -> str | None:
    stream_count = len({launch.stream for launch in trace.launches})
    summed_ms = float(trace.usual_ms.sum())
    overlap_ms = summed_ms - trace.busy_ms - trace.copies_ms
    if stream_count < 2 or overlap_ms <= _LEAST_OVERLAP_SHARE * summed_ms:
        return None
    return (
        f"Kernels on {stream_count} streams overlap by {duration_text(overlap_ms)}, {overlap_ms / summed_ms:.0%} of "
        "their sum."
    )


def _auxiliary_streams_text(analysis: RunAnalysis) -> str | None:
    rows = [row for row, layer in enumerate(analysis.run.layers) if layer.info.get("StreamId") not in (0, None)]
    share = analysis.shares.share(rows)
    if share < _LEAST_OVERLAP_SHARE:
        return None
    return f"Layers on auxiliary streams take {share:.0%} of the layer time, and may run beside the others."


RULES = (fused_region_dominates, profiler_overhead, names_only_build, shared_gpu, overlapping_streams)
