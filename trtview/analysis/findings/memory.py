"""Findings about GPU memory. Each says the bytes that it would save."""

from __future__ import annotations

from trtview.analysis.findings.rule import Finding, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.wording.quantities import bytes_text, number_text

_LEAST_BYTES = 256 << 20
_LEAST_SHARE = 0.1  # of all that is known
_FAR_LARGER = 2.0
_USUAL_CUDA_BYTES = 1 << 30  # of a context with no library's kernels in it
_LEAST_STREAMED_BYTES = 2 << 30


def _finding(analysis: RunAnalysis, saved: float, *, id: str, title: str, message: str, advice: str) -> Finding | None:
    parts = analysis.memory
    if parts is None or saved < max(_LEAST_BYTES, _LEAST_SHARE * parts.total):
        return None
    return Finding(id=id, title=title, message=message, advice=advice, scope=Scope.MEMORY, saves_bytes=round(saved))


def oversized_profile(analysis: RunAnalysis) -> Finding | None:
    ratio = analysis.run.environment.memory.largest_input_ratio
    if not analysis.memory or not ratio or ratio < _FAR_LARGER:
        return None
    context_bytes = analysis.memory.of_a_context
    return _finding(
        analysis,
        context_bytes * (1 - 1 / ratio),
        id="oversized-profile",
        title="Lower the maximum shape",
        message=(
            f"Each context takes {bytes_text(context_bytes)} for the profile's largest inputs, which are "
            f"{number_text(ratio)} times the shapes that were chosen for this run."
        ),
        advice="If no request is that large, build with a smaller --maxShapes. Split the rare large ones.",
    )


def shareable_contexts(analysis: RunAnalysis) -> Finding | None:
    if not analysis.memory or analysis.run.has_several_streams:  # contexts that run at once cannot share
        return None
    context_bytes = analysis.memory.of_a_context
    how = "Create them with ExecutionContextAllocationStrategy.USER_MANAGED, and give them one with set_device_memory."
    if analysis.run.environment.api_version < (10,):
        how = "Create them with create_execution_context_without_device_memory, and give them one device_memory."
    return _finding(
        analysis,
        context_bytes,
        id="shareable-activations",
        title="Share activations between contexts that take turns",
        message=f"Each further context takes another {bytes_text(context_bytes)}, unless it shares a buffer.",
        advice=f"Contexts that never run at once, of any engines, can share one. {how}",
    )


def large_workspace(analysis: RunAnalysis) -> Finding | None:
    scratch = analysis.memory.scratch if analysis.memory else None
    if not scratch:
        return None
    if any(layer.is_opaque_region for layer in analysis.run.layers) or not analysis.run.layers:
        return None  # a closed region's own tensors count as scratch, and no limit shrinks them
    return _finding(
        analysis,
        scratch,
        id="large-workspace",
        title="Limit the workspace",
        message=f"One layer's tactic takes {bytes_text(scratch)} of scratch.",
        advice="Build with a smaller --memPoolSize=workspace:MiB, and compare the speed with `trtview diff`.",
    )


def tactic_libraries(analysis: RunAnalysis) -> Finding | None:
    cuda = analysis.memory.cuda if analysis.memory else None
    if not cuda or analysis.run.environment.api_version >= (10,):  # from which no such library is loaded
        return None
    return _finding(
        analysis,
        cuda - _USUAL_CUDA_BYTES,
        id="tactic-libraries",
        title="Build without cuDNN and cuBLAS",
        message=f"CUDA and the libraries take {bytes_text(cuda)}, which is probably the kernels of cuDNN and cuBLAS.",
        advice="Build with --tacticSources=-CUDNN,-CUBLAS,-CUBLAS_LT, and set CUDA_MODULE_LOADING=LAZY.",
    )


def streamable_weights(analysis: RunAnalysis) -> Finding | None:
    weights = analysis.memory.weights if analysis.memory else None
    if not weights or weights < _LEAST_STREAMED_BYTES or analysis.run.environment.api_version < (10,):
        return None
    return _finding(
        analysis,
        weights / 2,
        id="streamable-weights",
        title="Stream half of the weights, if they do not fit",
        message=f"The weights take {bytes_text(weights)}.",
        advice=(
            "Build with --stronglyTyped --allowWeightStreaming, and run with --weightStreamingBudget=50%. Each "
            "inference then copies that half from the host, and its enqueue waits for the GPU."
        ),
    )


RULES = (oversized_profile, shareable_contexts, large_workspace, tactic_libraries, streamable_weights)
