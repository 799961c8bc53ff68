"""What a capacity search concludes, in words."""

from __future__ import annotations

import shlex

from trtview.analysis.findings.gpu_use import throttled
from trtview.analysis.findings.notes import shared_gpu
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.capacity import Capacity, Limit, has_host_lagged
from trtview.analysis.timing.graph_obstacle import graph_obstacle
from trtview.formats.trtexec_line import has_flag, profile_flag, running_flags, shapes_flag
from trtview.model.capacity import LoadPoint
from trtview.model.run import Run
from trtview.report.document import Block, Command, Paragraph, warnings_of
from trtview.report.studies.kinds import is_cut_short
from trtview.wording.quantities import bytes_text, counted, duration_text, number_text, setup_text

_LIMITS = {
    Limit.KERNELS: "Kernels limit this setup, and not the copies or the host.",
    Limit.COPIES: "Copies between the host and the GPU limit it. Send smaller types, from pinned memory.",
    Limit.HOST: "The host limits it: one thread is busy launching work. Larger batches need less of it.",
    Limit.MEMORY: "GPU memory limits it: a larger setup did not fit.",
}
_NOTABLY_FASTER = 1.1
_NOTABLY_LIGHTER = 0.9
_COLOUR_CHANNELS = 3


def point_text(point: LoadPoint) -> str:
    noun = "images" if _takes_images(point) else "samples"
    text = f"{number_text(point.rate)} {noun} a second at p99 {duration_text(point.p99_ms)}: {setup_text(*point.setup)}"
    if point.memory_bytes:
        text += f", {bytes_text(point.memory_bytes)}"
    return text


def _takes_images(point: LoadPoint) -> bool:
    """Says whether the only input of several dimensions has colours, as NCHW or NHWC."""
    match [shape for shape in point.shapes.values() if len(shape) > 1]:
        case [[_batch, first, _, last]]:
            return _COLOUR_CHANNELS in (first, last)
    return False


def answer_blocks(run: Run, capacity: Capacity, is_running: bool) -> list[Block]:
    point = capacity.answer
    if is_running:
        text = f"So far, {point_text(point)}." if point else "Searching."
        return [Paragraph(text, "bold")]
    if is_cut_short(run):
        return _partial_answer(run, capacity)
    if point:
        return _full_answer(run, point, capacity)
    return _no_answer(run, capacity)


def _full_answer(run: Run, point: LoadPoint, capacity: Capacity) -> list[Block]:
    headline = f"{point_text(point)}."
    if not capacity.test.budget_ms and not capacity.test.offered_per_s:
        headline = f"The knee is at {headline}"
    explanations = (_limit_text(run, point, capacity), _gpus_text(point, capacity))
    return [
        Paragraph(headline, "bold"),
        *(Paragraph(text) for text in explanations if text),
        *warnings_of(_doubts(run, point, capacity)),
        Paragraph("trtexec runs this setup at full load with:"),
        Command(shlex.join(trtexec_flags(run, point))),
    ]


def _no_answer(run: Run, capacity: Capacity) -> list[Block]:
    nearest = capacity.nearest
    if not nearest:
        return [Paragraph("No load was tried, so there is no answer.", "bad")]
    if budget_ms := capacity.test.budget_ms:
        text = f"Nothing met a p99 of {duration_text(budget_ms)}. The nearest was {point_text(nearest)}."
    else:
        text = f"It fell behind, at {point_text(nearest)}."
    return [Paragraph(text, "bad"), *warnings_of(_doubts(run, nearest, capacity))]


def _partial_answer(run: Run, capacity: Capacity) -> list[Block]:
    """Gives what an unfinished search measured, and draws no conclusion from the loads that it lacks."""
    blocks: list[Block] = [Paragraph("The search is incomplete, so the GPU's capacity is unknown.", "bold")]
    if capacity.best:
        blocks.append(Paragraph(f"The most that met the budget so far is {point_text(capacity.best)}."))
        blocks += warnings_of(_doubts(run, capacity.best, capacity))
    return blocks


def _may_try_a_graph(run: Run, capacity: Capacity) -> bool:
    """Says whether the engine can be captured in a graph, and the search has not tried one already."""
    is_tried = any(point.cuda_graph for point in capacity.points)
    return not is_tried and not graph_obstacle(run)


def _limit_text(run: Run, point: LoadPoint, capacity: Capacity) -> str:
    limit = capacity.limit_of(point)
    peak = capacity.peak
    if not limit or not peak:
        return ""
    text = _LIMITS[limit]
    if limit is Limit.HOST and not point.cuda_graph and _may_try_a_graph(run, capacity):
        text += " So does a CUDA graph."
    flat_out = capacity.saturated[point.setup]
    text += f" At full load it gives {number_text(flat_out.rate)} a second"
    if peak.rate > _NOTABLY_FASTER * flat_out.rate:
        text += f", and {setup_text(*peak.setup)} gives {number_text(peak.rate)}"
    return f"{text}."


def _gpus_text(point: LoadPoint, capacity: Capacity) -> str:
    count = capacity.gpus_needed
    needed_per_s = capacity.test.needed_per_s
    if not count or not needed_per_s:
        return ""
    per_gpu = needed_per_s / count
    text = f"{number_text(needed_per_s)} a second needs {counted(count, 'GPU')}, at {number_text(per_gpu)} each."
    if point.batch > 1 and per_gpu < _NOTABLY_LIGHTER * point.rate:
        rounded = float(f"{per_gpu:.4g}")
        text += f" A batch fills more slowly at that rate, so check it with --offer {rounded:g}."
    return text


def _doubts(run: Run, point: LoadPoint, capacity: Capacity) -> list[str]:
    """Lists the reasons to distrust a load point."""
    doubts = []
    if point.has_too_few_samples:
        doubts.append(f"{counted(point.requests, 'request')} are too few for a p99. Lengthen --duration.")
    if has_host_lagged(point):
        doubts.append(
            f"The host could not keep the schedule: 1 batch in 100 left {duration_text(point.host_lag_ms)} late or "
            "more. The latency includes that."
        )
    if point is capacity.best and not point.is_confirmation:
        doubts.append("Only a short trial met the budget, and no longer run confirmed it.")
    if point is capacity.best and not point.has_room(capacity.test.budget_ms or 0):
        doubts.append("It is so near the budget that another run may miss it.")
    if point.profile and not has_flag(run.environment.tensorrt or "", "useProfile"):
        doubts.append("This version of trtexec runs only the first profile, so it cannot repeat this.")
    analysis = RunAnalysis(run)
    for rule in (throttled, shared_gpu):
        if finding := rule(analysis):
            doubts.append(f"{finding.message} {finding.advice}")
    return doubts


def trtexec_flags(run: Run, point: LoadPoint) -> list[str]:
    """Returns the flags with which trtexec runs a point's setup flat out."""
    version = run.environment.tensorrt or ""
    streams = "--streams" if version.startswith("8.5") else "--infStreams"
    transfers = run.environment.method.get("transfers", True)
    return [
        *shapes_flag("--shapes", point.shapes, version),
        *profile_flag(point.profile, version),
        f"{streams}={point.contexts}",
        "--exposeDMA",
        *running_flags(version, cuda_graph=point.cuda_graph, spin_wait=True, transfers=transfers),
    ]
