"""How much of a program's latency may be a tracer's doing. The `run-overhead` benchmark gives the figures."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.timing.launch_limit import has_long_enqueue
from trtview.model.run import Run
from trtview.model.samples import Method, headline_metric, is_clean_and_warm
from trtview.model.stats import median

MOST_SHARE_BETWEEN_TRACERS = 0.1  # by which one engine's kernel times may differ
_MOST_FOR_A_GRAPH_MS = 0.006
_MOST_FOR_A_TRACED_GRAPH_MS = 0.025
_MOST_SHARE_OF_ENQUEUE = 0.05
_MOST_SHARE_OF_A_TRACED_ENQUEUE = {"calls": 0.08, "kernels": 0.16}
_LEAST_SHARE_WORTH_SAYING = 0.02


class AroundCupti(NamedTuple):
    """A program's median latency on either side of CUPTI's loading."""

    before_ms: float
    after_ms: float
    figures_are_from: str  # "before" or "after"


def medians_around_cupti(run: Run) -> AroundCupti | None:
    samples = run.samples
    is_steady = is_clean_and_warm(samples)
    is_after = samples["method"] & Method.BESIDE_CUPTI != 0
    times_ms = samples[headline_metric(samples)]
    before_ms = median(times_ms[is_steady & ~is_after])
    after_ms = median(times_ms[is_steady & is_after])
    if before_ms is None or after_ms is None:
        return None
    return AroundCupti(before_ms, after_ms, "after" if (run.warm & is_after).any() else "before")


def are_captured_alike(a: Run, b: Run) -> bool:
    """Says whether neither is from another tool's capture, or both are and it traced their graphs alike."""
    if not (a.is_captured and b.is_captured):
        return a.is_captured == b.is_captured
    both_use_graphs = a.environment.method.get("cuda_graph") and b.environment.method.get("cuda_graph")
    return not both_use_graphs or a.has_whole_graphs == b.has_whole_graphs


def most_watching_ms(run: Run) -> float:
    """Returns the most that watching may have added to an inference, or 0 where that is too little to matter."""
    enqueue_ms = run.median_ms("enqueue_ms")
    if not run.program or run.program.level not in _MOST_SHARE_OF_A_TRACED_ENQUEUE or not enqueue_ms:
        return 0.0
    is_traced = run.program.has_cupti or run.is_captured
    wall_ms = run.median_ms("wall_ms") or enqueue_ms
    if run.environment.method.get("cuda_graph"):
        cost_ms = min(_MOST_FOR_A_TRACED_GRAPH_MS if is_traced else _MOST_FOR_A_GRAPH_MS, enqueue_ms)
    elif _do_launches_set_the_pace(run, enqueue_ms, wall_ms):
        share = _MOST_SHARE_OF_A_TRACED_ENQUEUE[run.program.level] if is_traced else _MOST_SHARE_OF_ENQUEUE
        cost_ms = share * enqueue_ms
    else:
        return 0.0  # they run ahead of a busy GPU
    return cost_ms if cost_ms >= _LEAST_SHARE_WORTH_SAYING * wall_ms else 0.0


def _do_launches_set_the_pace(run: Run, enqueue_ms: float, wall_ms: float) -> bool:
    if run.trace:
        return has_long_enqueue(run)
    return enqueue_ms > wall_ms / 2
