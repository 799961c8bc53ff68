"""A nearest resize by 2 and the 3x3 convolution after it, as a 2x2 convolution before the image grows.

The nine pixels under the kernel are copies of four, so this takes about four ninths of the arithmetic.
"""

from __future__ import annotations

import numpy as np
import onnx_ir as ir

from trtview.edits.convolution import Convolution, Replacement, plain_convolutions
from trtview.edits.fixed_sizes import FixedSizes, is_given_sizes, scales_of
from trtview.edits.operators import constant_of
from trtview.model.stats import Array

_MOST_CHANNELS = 2048
_SCALES = [1, 1, 2, 2]
# The ways to place and round a pixel that repeat each old one twice.
_REPEATING = {("asymmetric", "floor"), ("half_pixel", "round_prefer_floor"), ("half_pixel", "round_prefer_ceil")}
# Two neighbouring results read the same two old pixels. For each result and old pixel, the taps that fall on it.
_TAPS = np.array([[[1, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 1]]], np.float32)


def apply(model: ir.Model) -> int:
    """Rewrites each such pair, and returns their number."""
    sizes = FixedSizes(model.graph)
    count = 0
    for convolution in plain_convolutions(model, _MOST_CHANNELS):
        resize = convolution.image.producer()
        if resize is None or not _is_a_padded_3x3(convolution) or not _doubles(resize, sizes):
            continue
        if len(convolution.image.uses()) == 1 and not convolution.image.is_graph_output():
            new = Replacement(model.graph, convolution.node)
            new.finish(_rewrite(convolution, resize, new))
            count += 1
    return count


def _is_a_padded_3x3(convolution: Convolution) -> bool:
    is_padded = convolution.pads_before == convolution.pads_after == [1, 1]
    has_fixed_bias = convolution.bias is None or constant_of(convolution.bias) is not None
    return convolution.kernel == [3, 3] and convolution.strides == [1, 1] and is_padded and has_fixed_bias


def _doubles(node: ir.Node, sizes: FixedSizes) -> bool:
    if node.domain or node.op_type != "Resize" or not _repeats_pixels(node):
        return False
    if not is_given_sizes(node):
        return scales_of(node) == _SCALES
    image = node.inputs[0]
    for axis, scale in enumerate(_SCALES):
        old = image and sizes.of(image, axis)
        if not old or sizes.of(node.outputs[0], axis) != scale * old:
            return False
    return True


def _repeats_pixels(resize: ir.Node) -> bool:
    given = resize.attributes
    coordinates = given.get_string("coordinate_transformation_mode", "half_pixel")
    rounding = given.get_string("nearest_mode", "round_prefer_floor")
    is_nearest = given.get_string("mode", "nearest") == "nearest"
    return is_nearest and (coordinates, rounding) in _REPEATING and "axes" not in given


def _rewrite(convolution: Convolution, resize: ir.Node, new: Replacement) -> ir.Value:
    bias = constant_of(convolution.bias)
    if bias is not None:
        bias = np.tile(bias, 4)
    deep = new.add("Conv", resize.inputs[0], _folded(convolution), bias, kernel_shape=[2, 2], pads=[1, 1, 1, 1])
    with_a_border = new.add("DepthToSpace", deep, blocksize=2)
    return new.add("Slice", with_a_border, [1, 1], [-1, -1], [2, 3])


def _folded(convolution: Convolution) -> Array:
    """Returns a set of 2x2 filters for each of the four results that read the same pixels."""
    weights = np.einsum("ayh,bxw,fchw->abfcyx", _TAPS, _TAPS, convolution.weights, optimize=True)
    folded: Array = weights.reshape(-1, convolution.channels, 2, 2).astype(convolution.weights.dtype)
    return folded
