"""A convolution with narrow groups, with fewer and wider ones. Zero weights keep the old groups apart."""

from __future__ import annotations

import numpy as np
import onnx_ir as ir

from trtview.edits.grouped import Grouped, grouped_convolutions
from trtview.edits.operators import constant_of, new_initializer
from trtview.model.stats import Array

_NARROW = range(2, 32)  # a group's channels. A depthwise convolution has kernels of its own
_WIDEST = 128
_MOST_MERGED = 8  # the weights and the arithmetic grow by as much


def apply(model: ir.Model) -> int:
    """Merges the groups of the model's narrow convolutions, and returns their number."""
    count = 0
    for convolution in grouped_convolutions(model):
        if convolution.channels not in _NARROW:
            continue
        weights = constant_of(convolution.weights)
        merged = _groups_to_merge(convolution)
        if weights is None or merged == 1:
            continue
        node = convolution.node
        wider = _block_diagonal(convolution, weights, merged)
        node.replace_input_with(1, new_initializer(model.graph, f"{node.outputs[0].name}_merged", wider))
        node.attributes["group"] = ir.AttrInt64("group", convolution.groups // merged)
        count += 1
    return count


def _groups_to_merge(convolution: Grouped) -> int:
    most = min(_MOST_MERGED, _WIDEST // convolution.channels)
    return max(merged for merged in range(1, most + 1) if convolution.groups % merged == 0)


def _block_diagonal(convolution: Grouped, weights: Array, merged: int) -> Array:
    blocks = np.zeros((len(weights), merged, *weights.shape[1:]), weights.dtype)
    filters = np.arange(len(weights))
    blocks[filters, filters // convolution.filters % merged] = weights
    return blocks.reshape(len(weights), -1, *convolution.kernel)
