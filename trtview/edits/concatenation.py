"""A convolution that reads a concatenation of channels, and so is a sum of convolutions over its parts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from trtview.edits.operators import constant_of, input_of, opset_of
from trtview.model.stats import Array

_FIRST_OPSET = 11  # before it, Slice takes attributes
_CHANNEL_AXIS = 1
_FEWEST_CHANNELS = 16  # in a part
_MOST_GROWTH = 2  # of the terms' channels over those of the concatenation, which is no longer written


class Term(NamedTuple):
    """A convolution's share of one part. The first term has the bias, and the others have zeros."""

    part: ir.Value
    weights: Array
    bias: Array


def terms_by_node(model: ir.Model) -> dict[ir.Node, list[Term]]:
    """Returns every node's terms, in the graph's order."""
    if opset_of(model) < _FIRST_OPSET:
        return {}
    return {node: _terms_of(node) for node in model.graph}


def readers_among(terms: dict[ir.Node, list[Term]]) -> dict[ir.Node, list[Term]]:
    """Returns the readers of each concatenation that nothing but such convolutions reads."""
    sums = {node: its_terms for node, its_terms in terms.items() if len(its_terms) > 1}
    return {node: its_terms for node, its_terms in sums.items() if _is_read_only_by(node.inputs[0], sums)}


def _terms_of(node: ir.Node) -> list[Term]:
    """Returns the terms that a convolution is the sum of, or none where it is not to be taken apart."""
    if node.domain or node.op_type != "Conv" or node.attributes.get_int("group", 1) != 1:
        return []
    weights = constant_of(node.inputs[1])
    if weights is None or node.inputs[0] is None:
        return []
    zeros = np.zeros(len(weights), weights.dtype)
    bias = constant_of(input_of(node, 2)) if input_of(node, 2) else zeros
    parts = _parts_of(node.inputs[0], weights.ndim)
    widths = [_channels_of(part) for part in parts]
    if bias is None or min(widths) < _FEWEST_CHANNELS or len(parts) * len(weights) > _MOST_GROWTH * sum(widths):
        return []
    shares = np.split(weights, np.cumsum(widths[:-1], dtype=int), axis=_CHANNEL_AXIS)
    first, *others = (Term(part, share, zeros) for part, share in zip(parts, shares))
    return [first._replace(bias=bias), *others]


def _parts_of(image: ir.Value, rank: int) -> list[ir.Value]:
    node = image.producer()
    if node is None or node.domain or node.op_type != "Concat":
        return [image]
    if node.attributes.get_int("axis", 0) % rank != _CHANNEL_AXIS:
        return [image]
    parts = []
    for value in filter(None, node.inputs):
        parts += _parts_of(value, rank)
    return parts


def _channels_of(part: ir.Value) -> int:
    """Returns 0 where they are not known."""
    channels = part.shape[_CHANNEL_AXIS] if part.shape else None
    return channels if isinstance(channels, int) else 0


def _is_read_only_by(image: ir.Value | None, readers: dict[ir.Node, list[Term]]) -> bool:
    if image is None or image.is_graph_output():
        return False
    for node in image.consumers():
        is_passed_on = node.op_type == "Concat" and _is_read_only_by(node.outputs[0], readers)
        if node not in readers and not is_passed_on:
            return False
    return True
