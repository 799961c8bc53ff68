"""Chooses the inputs to round, so that TensorRT can fuse every Q/DQ pair into a kernel.

TensorRT runs a convolution or a matrix product in 8 bits where its data and its weights are both rounded. The kernel
also writes 8 bits where all that reads its result is rounded, which takes a pair on shortcuts and before pools.
No result is rounded for its own sake, as that would part a product from its bias, its shortcut and its activation.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import onnx_ir as ir

from trtview.edits.operators import constant_tensor
from trtview.edits.plan import Place

_DATA = 0
_WEIGHTS = 1
_TILE = 16  # channels that a tensor core takes at once in 8 bits
_FEWEST_ROWS = 64  # a product with fewer is too short to pay for rounding its data
_LARGEST_FILTER = 49
_LARGEST_FILTER_IN_FP8 = 32
_CONVOLUTIONS = ("Conv", "ConvTranspose")
_AVERAGING_POOLS = ("AveragePool", "GlobalAveragePool")
_PASSED_BY_A_PAIR = ("Relu", "Clip", "MaxPool")  # TensorRT fuses these, or moves a pair up through them


def places_in(model: ir.Model) -> list[Place]:
    """Returns every input that is to be rounded. Subgraphs are left alone."""
    products = [node for node in model.graph if _is_worth_quantising(node)]
    places = []
    for product in products:
        places += [_place(product, _DATA, product), _place(product, _WEIGHTS, product)]
    convolutions = {node for node in products if node.op_type in _CONVOLUTIONS}
    places += _before_pools(model.graph, convolutions)
    places += _on_shortcuts(model.graph, convolutions, places)
    return places


def _place(reader: ir.Node, index: int, product: ir.Node) -> Place:
    return Place(str(reader.name), index, str(product.name), takes_fp8=_takes_fp8(product))


def _weight_shape(node: ir.Node) -> tuple[int, ...] | None:
    """Returns the shape of a product's FP32 weights, or None where it multiplies two results."""
    weights = constant_tensor(node.inputs[_WEIGHTS])
    if weights is None or weights.dtype != ir.DataType.FLOAT or constant_tensor(node.inputs[_DATA]) is not None:
        return None
    return tuple(weights.shape.numpy())


def _is_worth_quantising(node: ir.Node) -> bool:
    if node.domain or node.op_type not in (*_CONVOLUTIONS, "MatMul", "Gemm"):
        return False
    shape = _weight_shape(node)
    if shape is None:
        return False
    if node.op_type not in _CONVOLUTIONS:
        return len(shape) == 2 and min(shape) >= _TILE and not _has_few_rows(node)
    if node.op_type == "ConvTranspose" and _is_grouped(node):
        return False  # its weights have no axis with one entry for each output channel
    return max(shape[:2]) >= _TILE and math.prod(shape[2:]) <= _LARGEST_FILTER


def _is_grouped(node: ir.Node) -> bool:
    return node.attributes.get_int("group", 1) != 1


def _has_few_rows(product: ir.Node) -> bool:
    shape = product.outputs[0].shape
    if shape is None or not shape.is_static():
        return False
    return math.prod(shape.numpy()[:-1]) < _FEWEST_ROWS


def _takes_fp8(product: ir.Node) -> bool:
    shape = _weight_shape(product) or ()
    if any(channels % _TILE for channels in shape[:2]):
        return False
    if product.op_type == "ConvTranspose" or _is_grouped(product):
        return False
    return math.prod(shape[2:]) <= _LARGEST_FILTER_IN_FP8


def _before_pools(graph: ir.Graph, convolutions: set[ir.Node]) -> Iterator[Place]:
    for node in graph:
        if node.op_type in _AVERAGING_POOLS and (writer := _fused_writer(node.inputs[_DATA], convolutions)):
            yield _place(node, _DATA, writer)


def _fused_writer(value: ir.Value | None, convolutions: set[ir.Node]) -> ir.Node | None:
    """Returns the convolution whose kernel would write the value, through a norm, a shortcut and an activation."""
    node = _sole_writer(value)
    if node is not None and node.op_type in _PASSED_BY_A_PAIR:
        value = node.inputs[_DATA]
        node = _sole_writer(value)
    if node is not None and node.op_type == "Add":
        return next(filter(None, (_convolution_before(term, convolutions) for term in node.inputs)), None)
    return _convolution_before(value, convolutions)


def _sole_writer(value: ir.Value | None) -> ir.Node | None:
    """Returns the node that writes the value, where the value has one reader and so need not be kept."""
    if value is None or len(value.uses()) != 1 or value.is_graph_output():
        return None
    return value.producer()


def _convolution_before(value: ir.Value | None, convolutions: set[ir.Node]) -> ir.Node | None:
    node = _sole_writer(value)
    if node is not None and node.op_type == "BatchNormalization":
        node = _sole_writer(node.inputs[_DATA])
    return node if node in convolutions else None


def _on_shortcuts(graph: ir.Graph, convolutions: set[ir.Node], places: list[Place]) -> list[Place]:
    """Rounds the shortcut of each residual sum. The sum joins the convolution that ends its longer branch."""
    depths = _depths(graph)
    rounded = {(place.node, place.slot) for place in places}
    shortcuts = []
    for node in graph:
        if not _is_a_residual_sum(node) or not _is_rounded_next(node.outputs[0], rounded):
            continue
        writers = [_convolution_before(term, convolutions) for term in node.inputs]
        if any(writers):
            main = max(filter(None, writers), key=depths.__getitem__)
            shortcuts.append(_place(node, 1 - writers.index(main), main))
    return shortcuts


def _is_a_residual_sum(node: ir.Node) -> bool:
    if node.op_type != "Add" or any(constant_tensor(term) is not None for term in node.inputs):
        return False
    first, second = (term.shape if term else None for term in node.inputs)
    if first is None or second is None:
        return True
    return len(first) == len(second) and all((one == 1) == (other == 1) for one, other in zip(first, second))


def _is_rounded_next(value: ir.Value, rounded: set[tuple[str, int]]) -> bool:
    for reader, index in value.uses():
        if (reader.name, index) in rounded:
            return True
        if reader.op_type in _PASSED_BY_A_PAIR and _is_rounded_next(reader.outputs[0], rounded):
            return True
    return False


def _depths(graph: ir.Graph) -> dict[ir.Node, int]:
    """Returns how many nodes lie on the longest way to each."""
    depths: dict[ir.Node, int] = {}
    for node in graph:
        depths[node] = 1 + max((depths[earlier] for earlier in node.predecessors()), default=0)
    return depths
