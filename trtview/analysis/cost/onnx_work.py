"""FLOPs from the ONNX model, with its shapes inferred at those that ran. It needs the `onnx` extra."""

from __future__ import annotations

import contextlib
import importlib.util
from math import prod
from typing import Any, NamedTuple

from trtview.analysis.cost.convolutions import Convolution, Shape, checked

# Operators with products in them whose FLOPs are not worked out here.
_UNCOUNTED = ("Einsum", "Attention", "MultiHeadAttention", "Loop", "Scan", "If", "DeformConv")
_RECURRENT = ("LSTM", "GRU", "RNN")
COUNTED = ("Conv", "ConvTranspose", "MatMul", "Gemm", *_RECURRENT, *_UNCOUNTED)


class NodeWork(NamedTuple):
    flops: int | None
    elements: int = 0  # in its operands and its result
    weight_elements: int = 0
    convolution: Convolution | None = None


def can_infer_shapes() -> bool:
    return importlib.util.find_spec("onnx") is not None


def work_by_node(skeleton: bytes, input_shapes: dict[str, list[int]]) -> dict[str, NodeWork]:
    """For each node that has products in it. Empty where the model cannot be read."""
    if not skeleton or not can_infer_shapes():
        return {}
    from trtview.analysis.cost import onnx_shapes

    work: dict[str, NodeWork] = {}
    with contextlib.suppress(Exception):  # onnx and protobuf share no class of error
        model = onnx_shapes.load_at(skeleton, input_shapes)
        weights = {tensor.name: tuple(tensor.dims) for tensor in model.graph.initializer}
        nodes = [node for node in model.graph.node if node.op_type in COUNTED]
        for find_shapes in (onnx_shapes.inferred_shapes, onnx_shapes.folded_shapes):
            shapes = find_shapes(model)
            work = {node.name or f"node_of_{node.output[0]}": _work(node, shapes, weights) for node in nodes}
            if all(each.flops is not None for each in work.values()):
                break
    return work


def _work(node: Any, shapes: dict[str, Shape], weights: dict[str, Shape]) -> NodeWork:
    left, right, result = (shapes.get(name) for name in (*[*node.input, "", ""][:2], node.output[0]))
    if not left or not right or node.op_type in _UNCOUNTED:
        return NodeWork(None)
    attributes = {each.name: list(each.ints) or [each.i] for each in node.attribute}
    weight_elements = sum(prod(weights[name]) for name in node.input if name in weights)
    if node.op_type in _RECURRENT:
        recurrence = shapes.get([*node.input, ""][2])
        flops = 2 * prod(left[:2]) * (prod(right) + prod(recurrence)) if recurrence else None
        return NodeWork(flops, 0, weight_elements)
    if not result:
        return NodeWork(None)
    elements = prod(left) + prod(right) + prod(result)
    if node.op_type.startswith("Conv"):
        groups, dilation = attributes.get("group", [1])[0], max(attributes.get("dilations", [1]))
        found = checked(Convolution(left, result, right[2:], groups, node.op_type == "ConvTranspose", dilation))
        return NodeWork(found and found.flops, elements, weight_elements, found)
    summed = left[0] if attributes.get("transA", [0])[0] else left[-1]
    return NodeWork(2 * prod(result) * summed, elements, weight_elements)
