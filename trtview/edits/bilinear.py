"""A bilinear Resize that enlarges an image of a fixed size, and the two matrices that it multiplies the image by."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from trtview.edits.fixed_sizes import FixedSizes, is_given_sizes, scales_of
from trtview.edits.operators import constant_of, opset_of
from trtview.model.stats import Array

_FIRST_OPSET = 11  # before it, a resize does not say where its pixels lie
_RANK = 4
_SPATIAL_AXES = (2, 3)
_LONGEST_SOURCE_SIDE = 256  # each new pixel costs so many multiplications on each axis
_LONGEST_RESULT_SIDE = 4096
_COORDINATES = {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"}
_TYPES = {ir.DataType.FLOAT, ir.DataType.FLOAT16}


class Bilinear(NamedTuple):
    """Each matrix has a row for each new pixel along its axis, and a column for each old one."""

    node: ir.Node
    along_height: Array
    along_width: Array


def bilinear_resizes(model: ir.Model) -> list[Bilinear]:
    """Returns the resizes that can be rewritten."""
    if opset_of(model) < _FIRST_OPSET:
        return []
    sizes = FixedSizes(model.graph)
    resizes = []
    for node in model.graph:
        if node.domain or node.op_type != "Resize" or not _is_bilinear(node) or not _keeps_batch_and_channels(node):
            continue
        along_height, along_width = (_matrix_of(node, axis, sizes) for axis in _SPATIAL_AXES)
        if along_height is None or along_width is None:
            continue
        if _enlarges(along_height) or _enlarges(along_width):
            resizes.append(Bilinear(node, along_height, along_width))
    return resizes


def _enlarges(matrix: Array) -> bool:
    new, old = matrix.shape
    return bool(new > old)


def _is_bilinear(node: ir.Node) -> bool:
    given = node.attributes
    return (
        given.get_string("mode", "nearest") == "linear"
        and _coordinates_of(node) in _COORDINATES
        and given.get_string("keep_aspect_ratio_policy", "stretch") == "stretch"
        and not given.get_int("antialias", 0)
        and "axes" not in given
    )


def _coordinates_of(node: ir.Node) -> str:
    return node.attributes.get_string("coordinate_transformation_mode", "half_pixel")


def _keeps_batch_and_channels(node: ir.Node) -> bool:
    image = node.inputs[0]
    if image is None or image.shape is None or len(image.shape) != _RANK:
        return False
    if not is_given_sizes(node):
        return scales_of(node)[:2] == [1, 1]
    result_shape = node.outputs[0].shape
    if result_shape is None or not isinstance(result_shape[1], int) or result_shape[1] != image.shape[1]:
        return False
    if isinstance(result_shape[0], int):
        return result_shape[0] == image.shape[0]
    source = _source_of_the_batch(node.inputs[-1])
    if source is None or not source.shape:
        return False
    return source is image or (not source.shape.is_unknown_dim(0) and source.shape[0] == image.shape[0])


def _source_of_the_batch(sizes: ir.Value | None) -> ir.Value | None:
    """Returns the tensor with whose first size the sizes begin. Shape inference loses that at a resize."""
    if sizes is None or not sizes.shape or not sizes.shape.is_static() or sizes.shape[0] == 0:
        return None
    node = sizes.producer()
    if node is None or node.domain:
        return None
    if node.op_type == "Shape" and node.attributes.get_int("start", 0) == 0:
        return node.inputs[0]
    if node.op_type == "Concat" or _is_a_slice_from_the_start(node):
        return _source_of_the_batch(node.inputs[0])
    return None


def _is_a_slice_from_the_start(node: ir.Node) -> bool:
    starts = constant_of(node.inputs[1]) if node.op_type == "Slice" else None
    return starts is not None and not starts.any()


def _matrix_of(node: ir.Node, axis: int, sizes: FixedSizes) -> Array | None:
    image = node.inputs[0]
    if image is None or image.dtype is None or image.dtype not in _TYPES:
        return None
    old = sizes.of(image, axis)
    new = sizes.of(node.outputs[0], axis)
    if old is None or new is None or old > min(new, _LONGEST_SOURCE_SIDE) or new > _LONGEST_RESULT_SIDE:
        return None
    places = _places(old, new, _coordinates_of(node)).clip(0, old - 1)
    distances = np.abs(places[:, np.newaxis] - np.arange(old))
    matrix: Array = np.maximum(0, 1 - distances).astype(image.dtype.numpy())
    return matrix


def _places(old: int, new: int, coordinates: str) -> Array:
    """Returns where each new pixel lies among the old ones."""
    if coordinates == "align_corners":
        return np.linspace(0, old - 1, new)
    if coordinates == "asymmetric":
        return np.arange(new) * old / new
    return (np.arange(new) + 0.5) * old / new - 0.5
