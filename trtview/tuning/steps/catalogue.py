"""Every step, in the order in which they are tried where no finding says otherwise."""

from __future__ import annotations

from trtview.edits.plan import Rewrite
from trtview.tuning.steps import options, precisions, quantised, rewrites
from trtview.tuning.steps.step import Step

_IN_ORDER: tuple[Step, ...] = (
    options.CudaGraph(),
    options.SpinWait(),
    precisions.Fp16(),
    precisions.MixedFp16(),
    rewrites.FoldedWeights(),
    rewrites.SpaceToDepth(),
    rewrites.PatchProduct(),
    rewrites.GroupedProduct(),
    rewrites.WideResize(),
    rewrites.ResizeProduct(),
    rewrites.SubpixelConvolution(),
    rewrites.StackedFilters(),
    rewrites.ChannelPadding(),
    precisions.Bf16(),
    precisions.MixedBf16(),
    quantised.Int8(),
    quantised.TrimmedInt8(),
    quantised.MixedInt8(),
    quantised.Fp8(),
    quantised.TrimmedFp8(),
    quantised.MixedFp8(),
    options.HighestLevel(),
    options.NoAuxStreams(),
    options.AuxStreams(),
    options.UnlimitedWorkspace(),
    precisions.Fp16Io(),
)
STEPS = {step.name: step for step in _IN_ORDER}


def graph_rewrites() -> dict[str, Rewrite]:
    """Returns the function of each step that rewrites the graph, by the step's name."""
    return {name: step.rewrite for name, step in STEPS.items() if isinstance(step, rewrites.GraphRewrite)}
