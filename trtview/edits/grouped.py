"""A Conv node with several groups, of which the weights' shape is known."""

from __future__ import annotations

from typing import NamedTuple

import onnx_ir as ir

from trtview.edits.operators import before_identities, input_of, opset_of

_FIRST_OPSET = 11  # before it, Pad and Slice take attributes


class Grouped(NamedTuple):
    """`filters` and `channels` are those of one group."""

    node: ir.Node
    groups: int
    filters: int
    channels: int
    kernel: list[int]

    @property
    def image(self) -> ir.Value | None:
        return self.node.inputs[0]

    @property
    def weights(self) -> ir.Value | None:
        """They need not be a constant: exporters leave weight normalisation in the graph."""
        return self.node.inputs[1]

    @property
    def bias(self) -> ir.Value | None:
        return input_of(self.node, 2)


def grouped_convolutions(model: ir.Model) -> list[Grouped]:
    """Returns the grouped convolutions that can be rewritten."""
    if opset_of(model) < _FIRST_OPSET:
        return []
    convolutions = []
    for node in model.graph:
        if node.domain or node.op_type != "Conv":
            continue
        groups = node.attributes.get_int("group", 1)
        weights = node.inputs[1]
        if groups == 1 or weights is None or _is_quantised(weights):
            continue
        if weights.shape is not None and weights.shape.is_static():
            filters, channels, *kernel = weights.shape.numpy()
            convolutions.append(Grouped(node, groups, filters // groups, channels, kernel))
    return convolutions


def _is_quantised(weights: ir.Value) -> bool:
    """TensorRT quantises a convolution only where it reads the DequantizeLinear itself."""
    source = before_identities(weights).producer()
    return source is not None and source.op_type == "DequantizeLinear"
