"""A Conv node whose weights and geometry are known, and the nodes that its rewrites are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import onnx_ir as ir

from trtview.edits.operators import constant_of, input_of, new_initializer, opset_of
from trtview.model.stats import Array

Item = TypeVar("Item")
Sizes = list[int] | None  # of an image, without its batch and channels. None where they are read as the model runs

_FIRST_OPSET = 11  # before it, Pad and Slice take attributes
_FIRST_SPATIAL_AXIS = 2
# Every runtime agrees with shape inference on these. On pools and resizes they round in different ways.
_OF_CERTAIN_SIZE = {
    *("Add", "Sub", "Mul", "Div", "Clip", "Relu", "Cast", "Identity", "Constant", "QuantizeLinear", "DequantizeLinear"),
    *("Transpose", "Reshape", "Squeeze", "Unsqueeze", "Concat", "Gather", "Pad"),
}


class Convolution(NamedTuple):
    """A convolution with one group, no dilation and explicit padding."""

    node: ir.Node
    image: ir.Value
    weights: Array
    bias: ir.Value | None
    sizes: Sizes
    strides: list[int]
    pads_before: list[int]
    pads_after: list[int]

    @property
    def filters(self) -> int:
        return int(self.weights.shape[0])

    @property
    def channels(self) -> int:
        return int(self.weights.shape[1])

    @property
    def kernel(self) -> list[int]:
        return list(self.weights.shape[_FIRST_SPATIAL_AXIS:])

    @property
    def rank(self) -> int:
        """The number of its spatial axes."""
        return len(self.strides)

    @property
    def padded_sizes(self) -> Sizes:
        if self.sizes is None:
            return None
        return [sum(parts) for parts in zip(self.pads_before, self.sizes, self.pads_after)]

    @property
    def tile_axes(self) -> range:
        """The axes that count the tiles, in what `Replacement.in_tiles` returns."""
        return range(_FIRST_SPATIAL_AXIS, _FIRST_SPATIAL_AXIS + 2 * self.rank, 2)

    @property
    def axes_within_a_tile(self) -> range:
        """The axes that follow each of those."""
        return range(_FIRST_SPATIAL_AXIS + 1, _FIRST_SPATIAL_AXIS + 2 * self.rank, 2)


def plain_convolutions(model: ir.Model, most_channels: int) -> list[Convolution]:
    """Returns the convolutions that can be rewritten, of those that read at most so many channels."""
    if opset_of(model) < _FIRST_OPSET:
        return []
    convolutions = []
    for node in model.graph:
        if node.domain or node.op_type != "Conv" or not _is_plain(node):
            continue
        image = node.inputs[0]
        weights = constant_of(node.inputs[1])
        if image is not None and weights is not None and weights.shape[1] <= most_channels:
            convolutions.append(_convolution_of(node, image, weights))
    return convolutions


def _is_plain(node: ir.Node) -> bool:
    given = node.attributes
    return (
        given.get_int("group", 1) == 1
        and set(given.get_ints("dilations", [1])) == {1}
        and given.get_string("auto_pad", "NOTSET") in ("NOTSET", "VALID")
    )


def _convolution_of(node: ir.Node, image: ir.Value, weights: Array) -> Convolution:
    rank = weights.ndim - _FIRST_SPATIAL_AXIS
    bias = input_of(node, 2)
    strides = list(node.attributes.get_ints("strides", [1] * rank))
    pads = list(node.attributes.get_ints("pads", [0] * 2 * rank))
    return Convolution(
        node, image, weights, bias, _certain_sizes(image), strides, pads_before=pads[:rank], pads_after=pads[rank:]
    )


def _certain_sizes(image: ir.Value) -> Sizes:
    """Returns the image's sizes, where all of them are fixed."""
    if image.shape is None or not _has_certain_shape(image):
        return None
    sizes = []
    for size in image.shape[_FIRST_SPATIAL_AXIS:]:
        if not isinstance(size, int) or size <= 0:
            return None
        sizes.append(size)
    return sizes


def _has_certain_shape(image: ir.Value) -> bool:
    seen = set()
    waiting = [image.producer()]
    while waiting:
        node = waiting.pop()
        if node is None or node in seen:
            continue
        if node.domain or node.op_type not in _OF_CERTAIN_SIZE:
            return False
        seen.add(node)
        waiting += node.predecessors()
    return True


def interleaved(firsts: Iterable[Item], seconds: Iterable[Item]) -> list[Item]:
    """Returns one of the firsts, one of the seconds, and so on."""
    items: list[Item] = []
    for pair in zip(firsts, seconds):
        items += pair
    return items


def whole_tiles(sizes: Sequence[int], tile: Sequence[int]) -> list[int]:
    """Returns how many whole tiles fit along each axis."""
    return [size // side for size, side in zip(sizes, tile)]


class Replacement:
    """Adds nodes in front of a convolution, under its name, so that they stay in its module."""

    def __init__(self, graph: ir.Graph, old: ir.Node) -> None:
        self._graph = graph
        self._old = old
        self._count = 0

    def add(self, op_type: str, *inputs: ir.Value | Array | Sequence[int] | None, **attributes: Any) -> ir.Value:
        """Adds a node, and returns its output. Arrays and lists among the inputs become initializers."""
        self._count += 1
        name = f"{self._old.name or self._old.outputs[0].name}_{op_type}{self._count}"
        values = []
        for place, given in enumerate(inputs):
            if isinstance(given, ir.Value):
                values.append(given)
            elif given is not None:
                values.append(new_initializer(self._graph, f"{name}_{place}", _array(given)))
        node = ir.node(op_type, values, attributes, name=name)
        node.outputs[0].name = f"{name}_output"
        self._graph.insert_before(self._old, node)
        return node.outputs[0]

    def in_tiles(self, image: ir.Value, channels: int, sizes: Sizes, tile: list[int]) -> ir.Value:
        """Reshapes the image to batch, channels, and for each axis its tiles and the place in a tile.

        What is left over is cut off.
        """
        axes = list(range(_FIRST_SPATIAL_AXIS, _FIRST_SPATIAL_AXIS + len(tile)))
        if sizes is None:
            return self._in_tiles_at_run_time(image, channels, axes, tile)
        counts = whole_tiles(sizes, tile)
        ends = [count * side for count, side in zip(counts, tile)]
        if ends != sizes:
            image = self.add("Slice", image, [0] * len(tile), ends, axes)
        return self.add("Reshape", image, [0, channels, *interleaved(counts, tile)])

    def _in_tiles_at_run_time(self, image: ir.Value, channels: int, axes: list[int], tile: list[int]) -> ir.Value:
        sizes = self.add("Gather", self.add("Shape", image), axes)
        counts = self.add("Div", sizes, tile)
        ends = self.add("Mul", counts, tile)
        image = self.add("Slice", image, [0] * len(tile), ends, axes)
        shape: list[ir.Value | list[int]] = [[0, channels]]
        for axis, side in enumerate(tile):
            shape += [self.add("Gather", counts, [axis]), [side]]
        return self.add("Reshape", image, self.add("Concat", *shape, axis=0))

    def finish(self, result: ir.Value) -> None:
        """Removes the convolution, and puts the result in the place of its output."""
        old = self._old.outputs[0]
        ir.convenience.replace_all_uses_with(old, result, replace_graph_outputs=True)
        self._graph.remove(self._old, safe=True)
        result.name = old.name
        result.type = old.type
        result.shape = old.shape


def _array(values: Array | Sequence[int]) -> Array:
    if isinstance(values, np.ndarray):
        return values
    return np.array(values, np.int64)


def rewrite_each(
    model: ir.Model, convolutions: list[Convolution], rewrite: Callable[[Convolution, Replacement], ir.Value]
) -> int:
    """Replaces each convolution with what `rewrite` makes of it, and returns their number."""
    for convolution in convolutions:
        image = convolution.node.inputs[0] or convolution.image  # an earlier rewrite may have replaced it
        replacement = Replacement(model.graph, convolution.node)
        replacement.finish(rewrite(convolution._replace(image=image), replacement))
    return len(convolutions)
