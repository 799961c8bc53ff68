"""A strided stem on few channels, as a stride-1 convolution on cells of pixels, which fills the tensor cores."""

from __future__ import annotations

import math

import numpy as np
import onnx_ir as ir

from trtview.tuning.edits.convolution import Convolution, Replacement, plain_convolutions, rewrite_each

_MOST_CHANNELS = 8
_SMALLEST_KERNEL = 5  # on 3x3 it measured no gain
_CHANNEL_MULTIPLE = 8


def apply(model: ir.Model) -> int:
    stems = [
        each
        for each in plain_convolutions(model, _MOST_CHANNELS)
        if max(each.strides) > 1 and max(each.kernel) >= _SMALLEST_KERNEL and each.kernel != each.strides
    ]
    return rewrite_each(model, stems, _rewrite)


def _rewrite(stem: Convolution, new: Replacement) -> ir.Value:
    strides, rank, (filters, channels) = stem.strides, len(stem.strides), stem.weights.shape[:2]
    # Zero weights round the kernel up to whole cells, and the channels up to the multiple.
    spare_taps = [-size % stride for size, stride in zip(stem.kernel, strides)]
    spare_channels = -channels % (_CHANNEL_MULTIPLE // math.gcd(_CHANNEL_MULTIPLE, math.prod(strides)))
    starts, ends = stem.pads[:rank], [end + spare for end, spare in zip(stem.pads[rank:], spare_taps)]
    channels += spare_channels
    order = [0, 1, *range(3, 2 + 2 * rank, 2), *range(2, 2 + 2 * rank, 2)]

    weights = np.pad(stem.weights, [(0, 0), (0, spare_channels), *((0, spare) for spare in spare_taps)])
    taps = [size // stride for size, stride in zip(weights.shape[2:], strides)]
    weights = weights.reshape(filters, channels, *(each for pair in zip(taps, strides) for each in pair))
    weights = weights.transpose(order).reshape(filters, -1, *taps)

    padded = new.add("Pad", stem.image, [0, 0, *starts, 0, spare_channels, *ends])
    sizes = [size and size + start + end for size, start, end in zip(stem.sizes, starts, ends)]
    deep = new.add("Transpose", new.in_cells(padded, channels, sizes, strides), perm=order)
    shape: ir.Value | list[int] = [0, weights.shape[1]]
    if all(sizes):
        shape = [0, weights.shape[1], *((size or 0) // stride for size, stride in zip(sizes, strides))]
    else:
        shape = new.add(
            "Concat", shape, new.add("Gather", new.add("Shape", deep), range(2 + rank, 2 + 2 * rank)), axis=0
        )
    return new.add("Conv", new.add("Reshape", deep, shape), weights, stem.bias, kernel_shape=taps)
