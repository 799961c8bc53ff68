"""Findings about how an inference is launched and waited for."""

from __future__ import annotations

from trtview.analysis.findings.outside_layers import measured_gain, steady_finding
from trtview.analysis.findings.rule import Finding, Outside, Part
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.launch_limit import has_long_enqueue, seems_launch_bound, waiting_ms
from trtview.wording.quantities import duration_text

GRAPH_CODE = """\
graph = torch.cuda.CUDAGraph()  # after one plain inference
with torch.cuda.graph(graph):
    context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
graph.replay()  # for each inference, with the same buffers and shapes"""
_GRAPH_AND_SPIN = "Capture the enqueue in a CUDA graph, and spin while waiting for it (--useCudaGraph --useSpinWait)."
_LEAST_SHARE_LOST = 0.5


def _gain_lost_in_the_wait(analysis: RunAnalysis) -> tuple[float, str] | None:
    """The compute time that a graph saved, where most of it did not reach the wall time.

    Plain launches keep the thread awake. After a graph's one call, a blocking wait puts it to sleep.
    """
    tried = analysis.trials.get("graph")
    if not tried or not tried.before_ms or not tried.after_ms or analysis.run.environment.method.get("spin_wait"):
        return None
    compute = tried.of_compute
    if not compute.saved_ms or tried.before_ms - tried.after_ms > (1 - _LEAST_SHARE_LOST) * compute.saved_ms:
        return None
    text = (
        f"The graph cut the compute from {duration_text(compute.before_ms)} to {duration_text(compute.after_ms)}, but "
        f"{duration_text(compute.saved_ms - tried.before_ms + tried.after_ms)} more went outside it, probably in "
        "waking from the blocking wait."
    )
    return compute.saved_ms, text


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
    measured, lost = measured_gain(analysis, "graph"), _gain_lost_in_the_wait(analysis)
    if lost:
        alone = f" As it is, the graph {measured[1]}." if measured else " As it is, the graph was no faster end to end."
        message, title = f"{ratio}.{gaps} {lost[1]}{alone}", "Launch as a CUDA graph, with a spin wait"
        found = steady_finding("launch-bound", title, message, _GRAPH_AND_SPIN, {Outside.GAPS: lost[0]})
        return found._replace(code=GRAPH_CODE, cure="graph")
    if measured:
        message = f"{'Launch-bound: a' if has_long_enqueue(run) else 'A'} CUDA graph {measured[1]}. {ratio}.{gaps}"
        advice = "Capture the enqueue in a CUDA graph (--useCudaGraph)."
        found = steady_finding("launch-bound", title, message, advice, {Outside.GAPS: measured[0]})
        return found._replace(is_measured=True, code=GRAPH_CODE, cure="graph")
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
        return steady_finding(
            "launch-bound",
            "Make the engine fit for a CUDA graph",
            message,
            advice,
            {Outside.GAPS: waiting_ms(run) or 0},
        )
    advice = "Measure it with --useCudaGraph: the ratio alone can mislead."
    return steady_finding("launch-bound", title, message, advice, saved_ms)._replace(code=GRAPH_CODE, cure="graph")


def plain_launches(analysis: RunAnalysis) -> Finding | None:
    if not analysis.run.environment.method.get("cuda_graph") or not (measured := measured_gain(analysis, "graph")):
        return None
    found = steady_finding(
        "plain-launches",
        "Launch without the CUDA graph",
        f"Plain launches {measured[1]}.",
        "Leave out --useCudaGraph.",
        {Outside.GAPS: measured[0]},
    )
    return found._replace(is_measured=True, cure="graph")


def wait_method(analysis: RunAnalysis) -> Finding | None:
    if not (measured := measured_gain(analysis, "wait")):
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
    return steady_finding(*texts, {Outside.WAIT: measured[0]})._replace(is_measured=True, cure="wait")


RULES = (launch_bound, plain_launches, wait_method)
