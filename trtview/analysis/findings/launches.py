"""Findings about how an inference is launched and waited for."""

from __future__ import annotations

from dataclasses import replace

from trtview.analysis.findings.graph_help import gain_lost_in_the_wait_ms, launch_cure
from trtview.analysis.findings.outside_layers import MeasuredGain, measured_gain, steady_finding
from trtview.analysis.findings.rule import Finding, LaunchCure, Outside
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.launch_limit import has_long_enqueue, seems_launch_bound, waiting_ms
from trtview.wording.quantities import duration_text

GRAPH_TITLE = "Launch the engine as a CUDA graph"


def launch_bound(analysis: RunAnalysis) -> Finding | None:
    run = analysis.run
    enqueue_ms = run.median_ms("enqueue_ms")
    compute_ms = run.median_ms("compute_ms")
    if not enqueue_ms or not compute_ms:
        return None
    if run.program and (run.trace or run.program.captured_by):  # a program's rule says more
        return None
    cure = launch_cure(analysis)
    if cure is LaunchCure.NONE:
        return None
    times = f"The enqueue takes {duration_text(enqueue_ms)} and the compute {duration_text(compute_ms)}"
    gaps = ""
    if gaps_ms := analysis.accounting.gaps_ms:
        gaps = f" Gaps between launches are {gaps_ms / compute_ms:.0%} of every inference's compute time."
    if cure is LaunchCure.GRAPH_AND_SPIN:
        return _graph_with_spin_wait(analysis, f"{times}.{gaps}")
    if measured := measured_gain(analysis, "graph"):
        return _measured_graph(analysis, measured, f"{times}.{gaps}")
    if not seems_launch_bound(run):
        return None
    return steady_finding(
        id="launch-bound",
        title=GRAPH_TITLE,
        message=f"Probably launch-bound. {times}, so the GPU may be waiting for the host.{gaps}",
        advice="Measure it with --useCudaGraph, as these times alone can mislead.",
        saved_ms={Outside.GAPS: waiting_ms(run) or 0},
        cure="graph",
    )


def _measured_graph(analysis: RunAnalysis, measured: MeasuredGain, evidence: str) -> Finding:
    subject = "A CUDA graph"
    if has_long_enqueue(analysis.run):
        subject = "Launch-bound: a CUDA graph"
    return steady_finding(
        id="launch-bound",
        title=GRAPH_TITLE,
        message=f"{subject} {measured.figures}. {evidence}",
        advice="Capture the enqueue in a CUDA graph (--useCudaGraph).",
        saved_ms={Outside.GAPS: measured.saved_ms},
        is_measured=True,
        cure="graph",
    )


def _graph_with_spin_wait(analysis: RunAnalysis, evidence: str) -> Finding:
    wall = analysis.trials["graph"]
    compute = wall.of_compute
    saved_ms = gain_lost_in_the_wait_ms(analysis) or 0.0
    outside_ms = saved_ms - (wall.before_ms or 0) + (wall.after_ms or 0)
    finding = steady_finding(
        id="launch-bound",
        title="Launch as a CUDA graph, with a spin wait",
        message=(
            f"{evidence} The graph cut the compute from {duration_text(compute.before_ms)} to "
            f"{duration_text(compute.after_ms)}, but {duration_text(outside_ms)} more went outside it, probably in "
            f"waking from the blocking wait. Alone, the graph measured {duration_text(wall.after_ms)} against "
            f"{duration_text(wall.before_ms)} end to end."
        ),
        advice="Capture the enqueue in a CUDA graph, and spin while waiting for it (--useCudaGraph --useSpinWait).",
        saved_ms={Outside.GAPS: saved_ms},
        cure="graph",
    )
    return replace(finding, includes="spin-wait")


def plain_launches(analysis: RunAnalysis) -> Finding | None:
    """Finds a run with a CUDA graph that measured faster without it."""
    if not analysis.run.environment.method.get("cuda_graph"):
        return None
    measured = measured_gain(analysis, "graph")
    if not measured:
        return None
    return steady_finding(
        id="plain-launches",
        title="Launch without the CUDA graph",
        message=f"Plain launches {measured.figures}.",
        advice="Leave out --useCudaGraph.",
        saved_ms={Outside.GAPS: measured.saved_ms},
        is_measured=True,
        cure="graph",
    )


def wait_method(analysis: RunAnalysis) -> Finding | None:
    """Finds a run that measured faster with the other way of waiting."""
    measured = measured_gain(analysis, "wait")
    if not measured:
        return None
    if analysis.run.environment.method.get("spin_wait"):
        return steady_finding(
            id="blocking-wait",
            title="Wait without spinning",
            message=f"A blocking wait {measured.figures}.",
            advice="Leave out --useSpinWait.",
            saved_ms={Outside.WAIT: measured.saved_ms},
            is_measured=True,
            cure="wait",
        )
    return steady_finding(
        id="spin-wait",
        title="Spin while waiting for the result",
        message=f"A spin wait {measured.figures}.",
        advice=(
            "Poll for the result instead of sleeping (--useSpinWait, or cudaDeviceScheduleSpin). It keeps one CPU "
            "core busy."
        ),
        saved_ms={Outside.WAIT: measured.saved_ms},
        is_measured=True,
        cure="wait",
    )


RULES = (launch_bound, plain_launches, wait_method)
