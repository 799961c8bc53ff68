"""A Conv node whose weights and geometry are known, and the nodes that its rewrites are made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir

from trtview.model.stats import Array

_FIRST_OPSET = 11  # before it, Pad and Slice take attributes


class Convolution(NamedTuple):
    node: ir.Node
    image: ir.Value
    weights: Array
    bias: ir.Value | None
    sizes: list[int | None]  # of the image, without its batch and channels
    strides: list[int]
    pads: list[int]  # every start, and then every end

    @property
    def kernel(self) -> list[int]:
        return list(self.weights.shape[2:])


def constant_of(value: ir.Value | None) -> Array | None:
    """An initializer that is also an input can be replaced by the caller, so it is none."""
    while value is not None and (node := value.producer()) is not None and node.op_type == "Identity":
        value = node.inputs[0]
    tensor = None if value is None or value.is_graph_input() else ir.convenience.get_const_tensor(value)
    return None if tensor is None else tensor.numpy()


def plain_convolutions(model: ir.Model, most_channels: int) -> list[Convolution]:
    """Those with one group, no dilation and explicit padding."""
    found = []
    for node in model.graph if model.opset_imports.get("", 0) >= _FIRST_OPSET else ():
        if (node.domain, node.op_type) != ("", "Conv") or (weights := constant_of(node.inputs[1])) is None:
            continue
        given, image, rank = (
            {name: each.value for name, each in node.attributes.items()},
            node.inputs[0],
            weights.ndim - 2,
        )
        is_plain = given.get("group", 1) == 1 and set(given.get("dilations", [1])) == {1}
        if (
            image
            and is_plain
            and weights.shape[1] <= most_channels
            and given.get("auto_pad", "NOTSET") in ("NOTSET", "VALID")
        ):
            sizes = [each if isinstance(each, int) and each > 0 else None for each in (image.shape or ())][2:]
            strides, pads = list(given.get("strides", [1] * rank)), list(given.get("pads", [0] * 2 * rank))
            found.append(
                Convolution(node, image, weights, [*node.inputs, None][2], sizes or [None] * rank, strides, pads)
            )
    return found


def new_initializer(graph: ir.Graph, name: str, values: Array) -> ir.Value:
    while name in graph.initializers:
        name += "_"
    tensor = ir.tensor(np.ascontiguousarray(values), name=name)
    value = ir.Value(name=name, shape=ir.Shape(values.shape), type=ir.TensorType(tensor.dtype), const_value=tensor)
    graph.register_initializer(value)
    return value


class Replacement:
    """Adds nodes in front of a convolution, under its name, so that they stay in its module."""

    def __init__(self, graph: ir.Graph, old: ir.Node) -> None:
        self._graph, self._old, self._count = graph, old, 0

    def add(self, op_type: str, *inputs: ir.Value | Array | Sequence[int] | None, **attributes: Any) -> ir.Value:
        self._count += 1
        name = f"{self._old.name or self._old.outputs[0].name}_{op_type}{self._count}"
        values = [
            each if isinstance(each, ir.Value) else new_initializer(self._graph, f"{name}_{place}", _array(each))
            for place, each in enumerate(inputs)
            if each is not None
        ]
        node = ir.node(op_type, values, attributes, name=name)
        node.outputs[0].name = f"{name}_output"
        self._graph.insert_before(self._old, node)
        return node.outputs[0]

    def in_cells(self, image: ir.Value, channels: int, sizes: list[int | None], cell: list[int]) -> ir.Value:
        """As batch, channels, and for each axis its cells and the place in a cell. What is left over is cut off."""
        axes, zeros = list(range(2, 2 + len(cell))), [0] * len(cell)
        if all(sizes):
            counts = [(size or 0) // step for size, step in zip(sizes, cell)]
            if (ends := [count * step for count, step in zip(counts, cell)]) != sizes:
                image = self.add("Slice", image, zeros, ends, axes)
            return self.add("Reshape", image, [0, channels, *(each for pair in zip(counts, cell) for each in pair)])
        cells = self.add("Div", self.add("Gather", self.add("Shape", image), axes), cell)
        image = self.add("Slice", image, zeros, self.add("Mul", cells, cell), axes)
        pairs = [each for axis, step in enumerate(cell) for each in (self.add("Gather", cells, [axis]), [step])]
        return self.add("Reshape", image, self.add("Concat", [0, channels], *pairs, axis=0))

    def finish(self, result: ir.Value) -> None:
        old = self._old.outputs[0]
        ir.convenience.replace_all_uses_with(old, result, replace_graph_outputs=True)
        self._graph.remove(self._old, safe=True)
        result.name, result.type, result.shape = old.name, old.type, old.shape


def _array(values: Array | Sequence[int]) -> Array:
    return values if isinstance(values, np.ndarray) else np.array(values, np.int64)


def rewrite_each(
    model: ir.Model, found: list[Convolution], rewrite: Callable[[Convolution, Replacement], ir.Value]
) -> int:
    for each in found:
        replacement = Replacement(model.graph, each.node)
        # An earlier rewrite may have replaced what it reads.
        replacement.finish(rewrite(each._replace(image=each.node.inputs[0] or each.image), replacement))
    return len(found)
