"""Findings about the time around the kernels: launches, copies, the wait and the clock."""

from __future__ import annotations

from math import prod

import numpy as np

from trtview.analysis.cost.floors import Bound
from trtview.analysis.findings.rule import Finding, Outside, Part, Scope
from trtview.analysis.findings.stake import LEAST_GAIN_SHARE, are_layer_times_sound
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.timing.launch_limit import has_long_enqueue, seems_launch_bound, waiting_ms
from trtview.model.layer import BITS, Layer, Tensor
from trtview.model.run import Run
from trtview.model.samples import is_throttled, throttle_names
from trtview.model.stats import median
from trtview.wording.quantities import bytes_text, duration_text

_LEAST_COPY_SHARE = 0.1  # of the latency
_LEAST_COPY_MS = 0.04  # below this a copy is all overhead, whatever its size
_LARGER_BATCH = 8
_GRAPH_CODE = """\
graph = torch.cuda.CUDAGraph()  # after one plain inference
with torch.cuda.graph(graph):
    context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
graph.replay()  # for each inference, with the same buffers and shapes"""


def _steady(
    name: str, title: str, message: str, advice: str, saved_ms: dict[Part, float], cost_ms: float | None = None
) -> Finding:
    return Finding(name, message, advice, cost_ms or sum(saved_ms.values()) or None, (), title, Scope.STEADY, saved_ms)


def _measured(analysis: RunAnalysis, cure: str) -> tuple[float, str] | None:
    """What a trial saved, and its figures as text."""
    tried = analysis.trials.get(cure)
    if not tried or tried.verdict != "faster" or not tried.before_ms or not tried.after_ms:
        return None
    saved_ms = tried.before_ms - tried.after_ms
    return (
        saved_ms,
        f"measured {duration_text(tried.after_ms)} against {duration_text(tried.before_ms)}, "
        f"{saved_ms / tried.before_ms:.0%} faster",
    )


def _times_ms(run: Run) -> tuple[float, float, float]:
    return run.median_ms("h2d_ms") or 0.0, run.median_ms("compute_ms") or 0.0, run.median_ms("d2h_ms") or 0.0


def launch_bound(analysis: RunAnalysis) -> Finding | None:
    run, title = analysis.run, "Launch the engine as a CUDA graph"
    enqueue_ms, compute_ms, gaps_ms = (
        run.median_ms("enqueue_ms"),
        run.median_ms("compute_ms"),
        analysis.accounting.gaps_ms,
    )
    if not enqueue_ms or not compute_ms or run.environment.method.get("cuda_graph"):
        return None
    ratio = f"The enqueue takes {duration_text(enqueue_ms)} and the compute {duration_text(compute_ms)}"
    gaps = (
        f" Gaps between launches are {gaps_ms / compute_ms:.0%} of every inference's compute time." if gaps_ms else ""
    )
    if measured := _measured(analysis, "graph"):
        message = f"{'Launch-bound: a' if has_long_enqueue(run) else 'A'} CUDA graph {measured[1]}. {ratio}.{gaps}"
        found = _steady(
            "launch-bound",
            title,
            message,
            "Capture the enqueue in a CUDA graph (--useCudaGraph).",
            {Outside.GAPS: measured[0]},
        )
        return found._replace(is_measured=True, code=_GRAPH_CODE)
    tried = analysis.trials.get("graph")
    if (tried and tried.before_ms and tried.after_ms) or not seems_launch_bound(run):
        return None
    message = f"Probably launch-bound. {ratio}, so the GPU may be waiting for the host.{gaps}"
    saved_ms: dict[Part, float] = {Outside.GAPS: waiting_ms(run) or 0}
    if tried and tried.trial.problem:
        advice = (
            f"A graph is no cure, as {tried.trial.problem}. Use larger batches, or remove loops and data-dependent "
            "shapes."
        )
        return _steady(
            "launch-bound",
            "Make the engine fit for a CUDA graph",
            message,
            advice,
            {Outside.GAPS: waiting_ms(run) or 0},
        )
    advice = "Measure it with --useCudaGraph: the ratio alone can mislead."
    return _steady("launch-bound", title, message, advice, saved_ms)._replace(code=_GRAPH_CODE)


def plain_launches(analysis: RunAnalysis) -> Finding | None:
    if not analysis.run.environment.method.get("cuda_graph") or not (measured := _measured(analysis, "graph")):
        return None
    found = _steady(
        "plain-launches",
        "Launch without the CUDA graph",
        f"Plain launches {measured[1]}.",
        "Leave out --useCudaGraph.",
        {Outside.GAPS: measured[0]},
    )
    return found._replace(is_measured=True)


def wait_method(analysis: RunAnalysis) -> Finding | None:
    if not (measured := _measured(analysis, "wait")):
        return None
    if analysis.run.environment.method.get("spin_wait"):
        texts = (
            "blocking-wait",
            "Wait without spinning",
            f"A blocking wait {measured[1]}.",
            "Leave out --useSpinWait.",
        )
    else:
        advice = (
            "Poll for the result instead of sleeping (--useSpinWait, or cudaDeviceScheduleSpin). It keeps one CPU "
            "core busy."
        )
        texts = ("spin-wait", "Spin while waiting for the result", f"A spin wait {measured[1]}.", advice)
    return _steady(*texts, {Outside.WAIT: measured[0]})._replace(is_measured=True)


def host_memory(analysis: RunAnalysis) -> Finding | None:
    (h2d_ms, compute_ms, d2h_ms), measured = _times_ms(analysis.run), _measured(analysis, "memory")
    copies_ms, is_pageable = h2d_ms + d2h_ms, analysis.run.environment.method.get("pinned") is False
    is_large = copies_ms > max(_LEAST_COPY_MS, _LEAST_COPY_SHARE * (copies_ms + compute_ms))
    if not measured and not (is_pageable and is_large and "memory" not in analysis.trials):
        return None
    gain_ms, in_share = measured[0] if measured else 0.6 * copies_ms, h2d_ms / copies_ms if copies_ms else 1.0
    saved_ms: dict[Part, float] = {Outside.H2D: gain_ms * in_share, Outside.D2H: gain_ms * (1 - in_share)}
    if measured and not is_pageable:
        found = _steady(
            "pinned-copies",
            "Copy from pageable memory",
            f"Pageable memory {measured[1]}.",
            "Use plain host buffers (--pageable).",
            saved_ms,
        )
        return found._replace(is_measured=True)
    message = f"Copies to and from pageable memory take {duration_text(copies_ms)}, as the driver stages each one."
    message += f" Pinned memory {measured[1]}." if measured else ""
    found = _steady(
        "pageable-copies",
        "Pin the host buffers",
        message,
        "Allocate the host buffers once, as pinned memory, and reuse them.",
        saved_ms,
        copies_ms,
    )
    return found._replace(is_measured=bool(measured), code="host = torch.empty(shape, dtype=dtype, pin_memory=True)")


def _named_tensors(layers: list[Layer], side: str, names: set[str]) -> dict[str, Tensor]:
    """Few layers touch the engine's edge, so only theirs are parsed."""
    touching = [layer for layer in layers if not names.isdisjoint(layer.tensor_names(side))] if names else []
    tensors = (tensor for layer in touching for tensor in (layer.inputs if side == "Inputs" else layer.outputs))
    return {tensor.name: tensor for tensor in tensors if tensor.name in names}


def _edge_tensors(analysis: RunAnalysis, is_input: bool) -> list[tuple[str, str | None, int]]:
    """The engine's inputs or outputs, each with its type and bytes."""
    run, side = analysis.run, "input" if is_input else "output"
    if run.tensors:
        listed = [each for each in run.tensors if each.get("mode") == side and isinstance(each.get("bytes"), int)]
        return [
            (str(each.get("name")), "FP32" if each.get("dtype") == "FLOAT" else None, each["bytes"]) for each in listed
        ]
    bindings = (run.layer_info or {}).get("Bindings")
    names = {name for name in bindings if isinstance(name, str)} if isinstance(bindings, list) else set()
    written = _named_tensors(run.layers, "Outputs", names)
    found = _named_tensors(run.layers, "Inputs", names - set(written)) if is_input else written
    tensors = [each for each in found.values() if min(each.dimensions, default=0) > 0]
    return [
        (each.name, each.precision, prod(each.dimensions) * BITS.get(each.precision or "", 0) // 8) for each in tensors
    ]


def wide_edges(analysis: RunAnalysis) -> Finding | None:
    products, shares, layers = analysis.product_precisions, analysis.shares, analysis.run.layers
    if shares.share(cell for cell, name in products.items() if name == "FP16") <= 0.5 * shares.share(products):
        return None
    h2d_ms, compute_ms, d2h_ms = _times_ms(analysis.run)
    saved_ms: dict[Part, float] = {}
    wide: dict[str, int] = {}
    for part, ms in ((Outside.H2D, h2d_ms), (Outside.D2H, d2h_ms)):
        tensors = _edge_tensors(analysis, part is Outside.H2D)
        own = {name: size for name, precision, size in tensors if precision == "FP32" and size}
        wide |= own
        if own and ms > _LEAST_COPY_MS:
            saved_ms[part] = ms / 2 * sum(own.values()) / sum(size for _, _, size in tensors)
    moves = [row for row in shares.of_kind(Kind.DATA_MOVEMENT) if row < len(layers)] if wide else []
    casts = [
        row
        for row in moves
        if wide.keys() & {*layers[row].tensor_names("Inputs"), *layers[row].tensor_names("Outputs")}
    ]
    if shares.cost_ms is not None and are_layer_times_sound(analysis):
        saved_ms |= {row: 0.5 * float(shares.cost_ms[row]) for row in casts}  # a change of layout may remain
    if sum(saved_ms.values()) <= LEAST_GAIN_SHARE * (
        h2d_ms + d2h_ms + (compute_ms or shares.measured_ms[shares.cells].sum())
    ):
        return None
    message = (
        f"The engine computes in FP16, but {bytes_text(sum(wide.values()))} of its inputs and outputs are FP32, such "
        f"as {max(wide, key=wide.__getitem__)}. They are twice the size, and are converted in every inference."
    )
    advice = "Produce and consume them as FP16. For images, UINT8 with the scaling inside the model is smaller still."
    found = _steady("fp32-io", "Give the engine FP16 inputs and outputs", message, advice, saved_ms)
    return found._replace(layers=casts, code="--inputIOFormats=fp16:chw --outputIOFormats=fp16:chw", gives_way=True)


def large_output(analysis: RunAnalysis) -> Finding | None:
    h2d_ms, compute_ms, d2h_ms = _times_ms(analysis.run)
    if not compute_ms or d2h_ms < max(_LEAST_COPY_MS, _LEAST_COPY_SHARE * (h2d_ms + compute_ms + d2h_ms)):
        return None
    name, _, size = max(_edge_tensors(analysis, False), key=lambda each: each[2], default=("", None, 0))
    message = f"Copying the outputs back takes {duration_text(d2h_ms)}, against {duration_text(compute_ms)} of compute."
    message += f" The largest is {name}, at {bytes_text(size)}." if size else ""
    advice = "If the host only reduces them, as with an argmax, a top-k or a threshold, do that inside the model."
    found = _steady("large-output", "Return less from the GPU", message, advice, {Outside.D2H: 0.8 * d2h_ms}, d2h_ms)
    return found._replace(code="return logits.argmax(dim=class_axis).int()", gives_way=True)


def transfer_bound(analysis: RunAnalysis) -> Finding | None:
    h2d_ms, compute_ms, d2h_ms = _times_ms(analysis.run)
    if not compute_ms or h2d_ms + d2h_ms < compute_ms:
        return None
    message = (
        f"Copies take longer than the compute: H2D {duration_text(h2d_ms)} and D2H {duration_text(d2h_ms)}, against "
        f"{duration_text(compute_ms)}."
    )
    pin = "Use pinned memory. " if analysis.run.environment.method.get("pinned") is False else ""
    advice = f"{pin}Send smaller types such as UINT8 or FP16, keep data on the GPU, or overlap copies with compute."
    saved_ms: dict[Part, float] = {
        part: 0.45 * ms for part, ms in ((Outside.H2D, h2d_ms), (Outside.D2H, d2h_ms)) if ms > _LEAST_COPY_MS
    }
    return _steady("transfer-bound", "Copy fewer bytes to and from the GPU", message, advice, saved_ms, h2d_ms + d2h_ms)


def small_batch(analysis: RunAnalysis) -> Finding | None:
    """A larger batch shortens no inference, so this has a cost and no gain."""
    batch, floor_ms, shares = analysis.run.batch, analysis.floors.total_ms, analysis.shares
    if not batch or not floor_ms or shares.cost_ms is None:
        return None
    small = [cell for cell in shares.cells if (floor := analysis.floors.of(cell)) and floor.bound is Bound.LAUNCH]
    busy_ms = float(shares.cost_ms[shares.cells].sum())
    if shares.share(small) < 0.6 or floor_ms > 0.12 * busy_ms:
        return None
    # Each further sample's work runs at about half of the peak.
    ratio = _LARGER_BATCH * busy_ms / (busy_ms + (_LARGER_BATCH - 1) * 2 * floor_ms)
    message = (
        f"At a batch of {batch}, layers too small to fill the GPU take {shares.share(small):.0%} of the layer time, "
        f"and the whole runs at {floor_ms / busy_ms:.0%} of its floor's speed."
    )
    advice = (
        f"Where requests can wait for each other, try a batch of {_LARGER_BATCH * batch}: an estimated "
        f"{min(ratio, 5):.0f} times the samples per second, though each inference takes longer."
    )
    found = _steady(
        "small-batch",
        "Raise the batch for more samples per second",
        message,
        advice,
        {},
        busy_ms * (1 - 1 / min(ratio, 5)),
    )
    shapes = ",".join(
        f"{name}:{'x'.join(map(str, [_LARGER_BATCH * batch, *shape[1:]]))}"
        for name, shape in (analysis.run.environment.shapes or {}).items()
    )
    return found._replace(code=shapes and f"--optShapes={shapes}  # of a model exported with a dynamic batch")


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
    return _steady(
        "throttled",
        "Stop the GPU from throttling",
        message,
        advice,
        {},
        compute_ms and compute_ms * (1 - held_mhz / free_mhz),
    )


RULES = (
    launch_bound,
    plain_launches,
    wait_method,
    host_memory,
    wide_edges,
    large_output,
    transfer_bound,
    small_batch,
    throttled,
)
