"""Findings about the layers."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from trtview.analysis.findings.rule import Finding
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.attention import unfused_attention_in_kernels, unfused_attention_in_layers
from trtview.analysis.structure.layer_names import is_reformat
from trtview.analysis.structure.tree import HOW_TO_PLACE_KERNELS
from trtview.model.dla import dla_wait_rows
from trtview.wording.quantities import counted, duration_text

_WIDTH_BITS = {"FP32": 32, "FP16": 16, "BF16": 16, "INT8": 8, "FP8": 8, "INT4": 4, "FP4": 4}
_HEAVY_TYPE = re.compile(r"conv|gemm|correlation|matrixmultiply|fullyconnected", re.IGNORECASE)


def _weigh(analysis: RunAnalysis, rows: Sequence[int]) -> tuple[list[int], float, float | None]:
    """The rows costliest first, their share of all layer time, and that share of one inference."""
    values, percent = analysis.run.layer_ms(analysis.basis), analysis.run.layer_percent(analysis.basis)
    if values is None or percent is None or not rows:
        return list(rows), 0.0, None
    own = np.nan_to_num(values[list(rows)])
    share = float(np.nansum(percent[list(rows)])) / 100
    # Profiler times are inflated, so they may add up to more than there is to be saved.
    cost_ms = min(float(own.sum()), share * (analysis.run.median_ms("compute_ms") or np.inf))
    return (
        [rows[i] for i in np.argsort(-own, kind="stable") if own[i] > 0],
        share,
        None if analysis.basis == "total" else cost_ms,
    )


def fused_region_dominates(analysis: RunAnalysis) -> Finding | None:
    contents = analysis.contents
    rows, share, cost_ms = _weigh(analysis, [region.rows[0] for region in contents.regions if region.is_opaque])
    if share < 0.4:
        return None
    ops = sum(len(contents.members(row).ops) for row in rows)
    kernels = contents.kernel_count(rows)
    holds = " and ".join(counted(size, noun) for size, noun in ((ops, "operation"), (kernels, "kernel")) if size)
    subject = "One ForeignNode row takes" if len(rows) == 1 else f"{len(rows)} ForeignNode rows take"
    message = (
        f"{subject} {share:.0%} of the layer time. Such a row is a whole fused "
        f"region{f' ({holds} here)' if holds else ''}, "
        "and the operations in its name are only its two ends."
    )
    if kernels:
        advice = "Open the row to see its kernels and their times."
    else:
        advice = "Run `trtview model.engine` on the GPU to time its kernels." + (
            "" if ops else " Add the ONNX file to list its operations."
        )
    return Finding("fused-region-dominates", message, advice, cost_ms, rows)


def reformat_cost(analysis: RunAnalysis) -> Finding | None:
    waits = set(dla_wait_rows(analysis.run))
    reformats = [row for row, layer in enumerate(analysis.run.layers) if is_reformat(layer) and row not in waits]
    rows, share, cost_ms = _weigh(analysis, reformats)
    if share < 0.1:
        return None
    kind = analysis.contents.reformat_change(rows[0])
    message = (
        f"Reformats take {share:.0%} of the layer time, in {counted(len(rows), 'copy', 'copies')} between "
        "precisions or layouts."
    )
    if any(analysis.run.layers[row].text("Origin") == "QDQ" for row in rows[:3]):
        advice = (
            "The costliest are Q/DQ nodes that did not fuse. Feed INT8 inputs, and quantise around adds and "
            "pools, so that INT8 "
            "runs unbroken."
        )
    else:
        advice = (
            "Give inputs and outputs the format that the engine uses inside (--inputIOFormats), and keep "
            "neighbouring layers in one precision."
        )
    return Finding("reformat-cost", message + (f" The costliest is {kind}." if kind else ""), advice, cost_ms, rows)


def precision_fallback(analysis: RunAnalysis) -> Finding | None:
    layers = analysis.run.layers
    heavy_types = {kind for kind in {layer.type for layer in layers} if kind and _HEAVY_TYPE.search(kind)}
    precisions = {row: layer.precision for row, layer in enumerate(layers) if layer.type in heavy_types}
    known = sorted((_WIDTH_BITS[name], name) for name in precisions.values() if name in _WIDTH_BITS)
    if not known or analysis.run.times.is_partial:  # what most layers run in is unknown
        return None
    usual_bits, usual = known[(len(known) - 1) // 2]
    wider = [row for row, name in precisions.items() if _WIDTH_BITS.get(name or "", 0) > usual_bits]
    rows, share, cost_ms = _weigh(analysis, wider)
    if share < 0.1:
        return None
    message = (
        f"Most convolutions and matrix products run in {usual}, but {len(rows)} of {len(known)} run in a wider type "
        f"such as {precisions[rows[0]]}, and take {share:.0%} of the layer time."
    )
    advice = (
        "Check those layers for precision constraints, missing Q/DQ nodes, or channel counts that are no multiple of 8."
    )
    return Finding("precision-fallback", message, advice, cost_ms, rows)


def unfused_attention(analysis: RunAnalysis) -> Finding | None:
    run = analysis.run
    if run.trace and analysis.basis == "kernel":
        launches = run.trace.launches
        count, steps = unfused_attention_in_kernels(analysis.contents)
        cost_ms: float | None = float(run.trace.mean_ms[list(steps)].sum())
        share = (cost_ms or 0) / (float(run.trace.mean_ms.sum()) or np.inf)
        rows = sorted({launches[step].layer for step in steps} - {-1})
    else:
        count, steps = unfused_attention_in_layers(analysis.contents)
        rows, share, cost_ms = _weigh(analysis, sorted(steps))
    if share < 0.05:
        return None
    message = (
        f"In {counted(count, 'place')} a softmax runs on its own between two matrix products, with no fused attention "
        f"kernel. Those steps take {share:.0%} of the layer time."
    )
    advice = (
        "Write it as plain MatMul, scale, mask, Softmax, MatMul in FP16 or BF16, with a head size that is a "
        "multiple of 8."
    )
    return Finding("unfused-attention", message, advice, cost_ms, rows)


def profiler_overhead(analysis: RunAnalysis) -> Finding | None:
    summed_ms, compute_ms = analysis.accounting.profiler_sum_ms, analysis.run.median_ms("compute_ms")
    if not summed_ms or not compute_ms or summed_ms < 1.25 * compute_ms or analysis.run.was_timed_under_profiler:
        return None
    message = (
        f"Profiler times add up to {duration_text(summed_ms)}, {summed_ms / compute_ms:.1f} times the "
        f"{duration_text(compute_ms)} that an unprofiled inference computes. Small layers are inflated most."
    )
    use = "The kernel column is free of this." if analysis.run.trace else "A live run measures true kernel times."
    return Finding("profiler-overhead", message, f"Quote the unprofiled time, not the layer sum. {use}", None)


def names_only_build(analysis: RunAnalysis) -> Finding | None:
    if analysis.run.has_unplaced_trace:
        message = (
            "The engine emits no layer ranges, as when it is built with verbosity none, so its kernels stand alone."
        )
        return Finding("names-only-build", message, HOW_TO_PLACE_KERNELS, None)
    if not analysis.run.is_names_only:
        return None
    message = "The engine was built with layer names only, so types, precisions, tactics and shapes are missing."
    advice = "Rebuild with --profilingVerbosity=detailed, or run `trtview model.onnx`. The kernels stay the same."
    return Finding("names-only-build", message, advice, None)


RULES = (
    fused_region_dominates,
    reformat_cost,
    precision_fallback,
    unfused_attention,
    profiler_overhead,
    names_only_build,
)
