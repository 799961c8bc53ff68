"""A Pad node that reflects, by amounts that are known."""

from __future__ import annotations

from typing import NamedTuple

import onnx_ir as ir

from trtview.edits.fixed_sizes import input_of
from trtview.edits.folding import worked_out
from trtview.edits.operators import opset_of

_PADS = 1  # among its inputs, from opset 11
_AXES = 3
# PyTorch's TorchScript exporter puts the amounts in ONNX's order with these.
_REORDERING = {"Cast", "Concat", "ConstantOfShape", "Gather", "Mul", "Reshape", "Shape", "Slice", "Sub", "Transpose"}


class Border(NamedTuple):
    axis: int
    before: int
    after: int


class Reflection(NamedTuple):
    node: ir.Node
    borders: list[Border]  # of the axes that grow


def reflections(model: ir.Model) -> list[Reflection]:
    """Returns the reflecting pads that can be rewritten. One that also crops cannot."""
    found = []
    for node in model.graph:
        if node.domain or node.op_type != "Pad" or node.attributes.get_string("mode", "constant") != "reflect":
            continue
        pads = worked_out(input_of(node, _PADS), _REORDERING, opset_of(model))
        if pads is None or input_of(node, _AXES) or not pads.any() or pads.min() < 0:
            continue
        befores, afters = pads.reshape(2, -1).tolist()
        borders = map(Border, range(len(befores)), befores, afters)
        found.append(Reflection(node, [border for border in borders if border.before or border.after]))
    return found
