"""Findings about how a program uses an engine."""

from __future__ import annotations

import math

from trtview.analysis.findings.launches import GRAPH_TITLE
from trtview.analysis.findings.outside_layers import steady_finding
from trtview.analysis.findings.rule import Finding, Outside
from trtview.analysis.findings.snippets import ProgramSnippet, for_program
from trtview.analysis.findings.transfers import PINNING_ADVICE, PINNING_TITLE, SAVED_BY_PINNING
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.graph_obstacle import graph_obstacle
from trtview.analysis.timing.launch_limit import seems_launch_bound
from trtview.analysis.timing.phases import total_of
from trtview.model.program import ProgramFacts
from trtview.wording.quantities import bytes_text, counted, duration_text, number_text

_FEWEST_INFERENCES = 5
_MOST_OF_THEM = 0.5
_LEAST_SHARE = 0.02  # of an inference
_LEAST_BYTES_WORTH_PINNING = 64 * 1024  # much of a smaller copy's time is the call itself, which pinning keeps
_LEAST_OUTSIDE_SHARE = 0.1
_MOSTLY_IDLE_SHARE = 0.5
_PINNING_CODE = ProgramSnippet(
    pytorch="host = torch.empty(shape, dtype=dtype, pin_memory=True)",
    cpp="cudaMallocHost(&host, bytes);",
)
_STREAM_CODE = ProgramSnippet(
    pytorch="stream = torch.cuda.Stream()\ncontext.execute_async_v3(stream.cuda_stream)",
    cpp="cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);\ncontext->enqueueV3(stream);",
)
_WAIT_CODE = ProgramSnippet(
    pytorch="stream.synchronize()  # not torch.cuda.synchronize()",
    cpp="cudaStreamSynchronize(stream);  // not cudaDeviceSynchronize()",
)
_GRAPH_CODE = ProgramSnippet(
    pytorch="""\
graph = torch.cuda.CUDAGraph()  # after one plain inference
with torch.cuda.graph(graph):
    context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
graph.replay()  # for each inference, with the same buffers and shapes""",
    cpp="""\
// once, after one plain inference
cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
context->enqueueV3(stream);
cudaStreamEndCapture(stream, &graph);
cudaGraphInstantiateWithFlags(&instance, graph, 0);
// for each inference, with the same buffers and shapes
cudaGraphLaunch(instance, stream);""",
)


def pageable_copies(analysis: RunAnalysis) -> Finding | None:
    facts = analysis.run.program
    if not facts or not facts.pageable_bytes or not facts.pageable_ms:
        return None
    warm = analysis.warm
    # Windows slow the calls down, so the warm ones set the limit.
    warm_calls_ms = warm.get("h2d_call_ms", math.inf) + warm.get("d2h_call_ms", math.inf)
    copies_ms = min(facts.pageable_ms, warm_calls_ms)
    if copies_ms < _LEAST_SHARE * total_of(warm):
        return None
    saved_ms = 0.0
    if facts.pageable_bytes >= _LEAST_BYTES_WORTH_PINNING:
        saved_ms = SAVED_BY_PINNING * copies_ms
    return steady_finding(
        id="pageable-copies",
        title=PINNING_TITLE,
        message=(
            f"Each inference copies {bytes_text(facts.pageable_bytes)} to or from pageable memory, in "
            f"{duration_text(copies_ms)}. The driver stages such a copy, and the call blocks meanwhile."
        ),
        advice=PINNING_ADVICE,
        code=for_program(analysis, _PINNING_CODE),
        cost_ms=copies_ms,
        saved_ms={Outside.H2D: saved_ms},
    )


def launch_bound(analysis: RunAnalysis) -> Finding | None:
    run = analysis.run
    enqueue_ms = run.median_ms("enqueue_ms")
    if not run.program or not run.trace or not enqueue_ms:
        return None
    if not seems_launch_bound(run) or graph_obstacle(run):
        return None
    busy_ms = run.trace.busy_ms + run.trace.copies_ms
    if enqueue_ms <= busy_ms:
        return None
    launches = counted(len(run.trace.launches), "launch", "launches")
    evidence = (
        f"The enqueue takes {duration_text(enqueue_ms)} for {launches} that keep the GPU busy for "
        f"{duration_text(busy_ms)}."
    )
    if run.program.captured_by:
        return Finding(
            id="launches-under-a-tracer",
            title="Time the launches without the tracer",
            message=f"{evidence} {run.program.captured_by} can slow launches by over half, so it may be the cause.",
            advice="`trtview run -- COMMAND` says whether the program is launch-bound by itself.",
        )
    return steady_finding(
        id="launch-bound",
        title=GRAPH_TITLE,
        message=f"Probably launch-bound. {evidence}",
        advice="Capture the enqueue in a CUDA graph. `trtview model.engine` measures the gain.",
        code=for_program(analysis, _GRAPH_CODE),
        saved_ms={Outside.GAPS: enqueue_ms - busy_ms},
    )


def default_stream(analysis: RunAnalysis) -> Finding | None:
    facts = analysis.run.program
    if not facts or not facts.uses_default_stream:
        return None
    return steady_finding(
        id="default-stream",
        title="Move off the default stream",
        message=(
            "The engine runs on the default stream. Its work then takes turns with every blocking stream's, and "
            "TensorRT may add waits of its own."
        ),
        advice="Give it a stream of its own, and use that for its copies too.",
        code=for_program(analysis, _STREAM_CODE),
    )


def _is_a_habit(facts: ProgramFacts, share: float | None) -> bool:
    """Says whether something that this share of the inferences do is the program's rule."""
    return facts.inferences >= _FEWEST_INFERENCES and (share or 0) >= _MOST_OF_THEM


def device_wide_wait(analysis: RunAnalysis) -> Finding | None:
    facts = analysis.run.program
    if not facts or not _is_a_habit(facts, facts.device_wait_share):
        return None
    return steady_finding(
        id="device-wide-wait",
        title="Wait for the stream, not the device",
        message=(
            f"{facts.device_wait_share:.0%} of the inferences wait for the whole device, as cudaDeviceSynchronize and "
            "cudaFree do. Each then also waits for any other stream's work."
        ),
        advice=(
            "Wait for the engine's stream alone (cudaStreamSynchronize). It gains nothing while that is the only work "
            "on the GPU."
        ),
        code=for_program(analysis, _WAIT_CODE),
    )


def allocation(analysis: RunAnalysis) -> Finding | None:
    facts = analysis.run.program
    if not facts or not _is_a_habit(facts, facts.allocating_share):
        return None
    allocation_ms = facts.allocation_ms or 0
    between_calls_ms = analysis.warm.get("between_ms", allocation_ms)
    return steady_finding(
        id="allocation-per-inference",
        title="Allocate once",
        message=(
            f"{facts.allocating_share:.0%} of the inferences allocate or free GPU or pinned memory, which takes "
            f"{duration_text(facts.allocation_ms)} on average."
        ),
        advice="Allocate the buffers once, for the largest shape, and reuse them.",
        saved_ms={Outside.ALLOCATION: min(allocation_ms, between_calls_ms)},
    )


def work_outside(analysis: RunAnalysis) -> Finding | None:
    facts = analysis.run.program
    if not facts or not (facts.is_outside or facts.is_busiest):
        return None
    share = facts.outside_share or 0
    if share < _LEAST_OUTSIDE_SHARE:
        return None
    return steady_finding(
        id="work-outside-tensorrt",
        title="Move more of the work into TensorRT",
        message=f"{share:.0%} of the process's time on the GPU is in kernels that belong to no engine.",
        advice=(
            'The run "outside TensorRT" lists them. Move pre- and post-processing into the model. Under '
            "Torch-TensorRT, `dryrun=True` says why each operation stayed in PyTorch."
        ),
    )


def gpu_waits(analysis: RunAnalysis) -> Finding | None:
    facts = analysis.run.program
    if not facts or not facts.is_busiest or not facts.rate_hz or not facts.process_gpu_share:
        return None
    wall = analysis.run.latency("wall_ms")
    if not wall or not wall.mean:
        return None
    wall_ms = wall.mean  # the period is a mean too, and holds the slow inferences
    period_ms = 1000 / facts.rate_hz
    if facts.process_gpu_share > _MOSTLY_IDLE_SHARE or wall_ms > _MOSTLY_IDLE_SHARE * period_ms:
        return None
    return Finding(
        id="gpu-waits-for-program",
        title="The GPU mostly waits for the program",
        message=(
            f"The GPU works {facts.process_gpu_share:.0%} of the time. An inference averages {duration_text(wall_ms)}, "
            f"but one starts only every {duration_text(period_ms)} ({number_text(facts.rate_hz)} a second)."
        ),
        advice=(
            "If a camera or the requests set that pace, all is well. Otherwise the limit is the program's own code "
            "between inferences, and a faster engine gains little: profile that, as with py-spy or perf."
        ),
        cost_ms=period_ms - wall_ms,
    )


RULES = (pageable_copies, launch_bound, default_stream, device_wide_wait, allocation, work_outside, gpu_waits)
