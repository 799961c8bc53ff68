"""The steps that rewrite the graph."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from trtview.edits.plan import EditPlan
from trtview.tuning.steps.baseline import Baseline
from trtview.tuning.steps.step import Step

if TYPE_CHECKING:
    import onnx_ir as ir


class GraphRewrite(Step):
    """Replaces some nodes with others that give the same result."""

    usually_wins = True
    module: str  # in `trtview.edits`, whose `apply` does the work

    def rewrite(self, model: ir.Model) -> int:
        """Changes the model in place, and returns in how many places. It imports ONNX only when it is called."""
        places: int = import_module(f"trtview.edits.{self.module}").apply(model)
        return places

    def applies(self, baseline: Baseline) -> bool:
        return self.name in baseline.model.fitting_rewrites

    def edit(self, plan: EditPlan, baseline: Baseline) -> None:
        plan.rewrites.append(self.rewrite)


class FoldedWeights(GraphRewrite):
    """Normalises weights once, where the graph does so in each inference."""

    name = "folded-weights"
    change = "weight normalisation folded into the weights"
    edit_order = -1  # the other rewrites need constant weights
    module = "folded_weights"


class SpaceToDepth(GraphRewrite):
    """Folds pixels into channels, so that a stem has stride 1."""

    name = "space-to-depth"
    change = "the stem as space-to-depth"
    finding = "narrow-stem"
    module = "space_to_depth"


class PatchProduct(GraphRewrite):
    """Makes a matrix product of a convolution whose stride is its own size."""

    name = "patch-product"
    change = "the patch convolution as a matrix product"
    finding = "patch-convolution"
    edit_order = 1
    module = "patch_product"


class GroupedProduct(GraphRewrite):
    """Makes a batched matrix product of a grouped convolution with a long kernel."""

    name = "grouped-product"
    change = "the grouped convolution as a matrix product"
    edit_order = 2
    module = "grouped_product"


class WideResize(GraphRewrite):
    """Makes matrix products of a bilinear resize of many channels, with the channels last."""

    name = "wide-resize"
    change = "resizes of many channels as matrix products"
    edit_order = 3
    module = "resize_channels_last"


class ResizeProduct(GraphRewrite):
    """Makes matrix products of any bilinear resize."""

    name = "resize-product"
    change = "bilinear resizes as matrix products"
    edit_order = 4
    module = "resize_product"


class SubpixelConvolution(GraphRewrite):
    """Convolves before a nearest resize, and not after it."""

    name = "subpixel"
    change = "convolutions before their nearest resizes"
    edit_order = 5
    module = "subpixel_convolution"


class StackedFilters(GraphRewrite):
    """Rewrites a dense block so that it needs no concatenation."""

    name = "dense-block"
    change = "dense blocks without their concatenations"
    edit_order = 6
    module = "stacked_filters"


class ChannelPadding(GraphRewrite):
    """Pads the channels between convolutions to the tensor cores' multiple."""

    name = "channel-padding"
    change = "channels padded to multiples of 8"
    finding = "misaligned-channels"
    edit_order = 7  # it pads the convolutions that the other rewrites leave
    module = "channel_padding"
