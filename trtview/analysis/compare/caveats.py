"""What a diff's reader should know about its runs, though it does not stop a verdict."""

from __future__ import annotations

from trtview.analysis.compare.verdict import LAYER_SUM, Judgement
from trtview.analysis.timing.cold_means import cold_means_text, cold_rows
from trtview.analysis.timing.stalled_layers import stalls_of, stalls_text
from trtview.model.run import Run


def unknown_noise_note(a: Run, b: Run, judgement: Judgement) -> str | None:
    """Says why a difference has no interval, if it has none."""
    if judgement.delta_ms is None or judgement.is_noise_known or judgement.is_on_throughput:
        return None
    if judgement.metric == LAYER_SUM and a.has_latency and b.has_latency:
        return "The noise is unknown, as layer times are only means."
    if a.warm.sum() == 1 or b.warm.sum() == 1:
        return "The noise is unknown, as a side has only one timed run."
    return "The noise is unknown, as a side has only means. Add its --exportTimes file for an interval."


def notes_on_times(a: Run, b: Run, basis: str | None, names: tuple[str, str]) -> list[str]:
    """Says what makes a side's times rough or misleading."""
    sides = dict(zip(names, (a, b)))
    notes = []
    if basis == "profiler" and (a.trace or b.trace):
        notes.append("Only one side has kernel times, so layers are compared by profiler time.")
    if basis == "profiler" and a.times.is_held != b.times.is_held:
        notes.append("Only one side's layers were timed on a held stream, so the other's small layers read higher.")
    for name, run in sides.items():
        if run.times.inferences == 1:
            notes.append(f"{name} was profiled in one inference only, so its layer times are rough.")
    for name, run in sides.items():
        if cold_rows(run):
            notes.append(
                f"In {name}, {cold_means_text(run)}, so its delta misleads. Run trtexec with --separateProfileRun."
            )
    for name, run in sides.items():
        if stalls := stalls_of(run, basis):
            notes.append(f"In {name}, {stalls_text(stalls)} The usual times are compared.")
    for name, run in sides.items():
        if share := run.shared_gpu_share:
            notes.append(
                f"{name} shared the GPU with another process in {share:.0%} of its readings, which can inflate its "
                "times."
            )
    return notes


def versions_note(a: Run, b: Run) -> str | None:
    a_version = a.environment.tensorrt
    b_version = b.environment.tensorrt
    if not a_version or not b_version:
        return None
    # A program shows only its library's major version, so only the parts that both sides have are compared.
    parts = zip(a_version.split("."), b_version.split("."))
    if all(a_part == b_part for a_part, b_part in parts):
        return None
    return f"The TensorRT versions differ: {a_version} against {b_version}."
