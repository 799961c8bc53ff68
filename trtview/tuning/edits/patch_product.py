"""A convolution whose stride is its own size, as one matrix product over its patches."""

from __future__ import annotations

import onnx_ir as ir

from trtview.tuning.edits.convolution import Convolution, Replacement, plain_convolutions, rewrite_each

_MOST_CHANNELS = 8
_SMALLEST_PATCH = 4


def apply(model: ir.Model) -> int:
    patches = [
        each
        for each in plain_convolutions(model, _MOST_CHANNELS)
        if each.kernel == each.strides and max(each.kernel) >= _SMALLEST_PATCH
    ]
    return rewrite_each(model, patches, _rewrite)


def _rewrite(patch: Convolution, new: Replacement) -> ir.Value:
    rank, (filters, channels), image = len(patch.strides), patch.weights.shape[:2], patch.image
    starts, ends, matrix = patch.pads[:rank], patch.pads[rank:], patch.weights.reshape(filters, -1).T
    if any(patch.pads):
        image = new.add("Pad", image, [0, 0, *starts, 0, 0, *ends])
    sizes = [size and size + start + end for size, start, end in zip(patch.sizes, starts, ends)]
    order = [0, *range(2, 2 + 2 * rank, 2), 1, *range(3, 2 + 2 * rank, 2)]
    cells = new.add("Transpose", new.in_cells(image, channels, sizes, patch.strides), perm=order)
    product = new.add("MatMul", new.add("Reshape", cells, [0] * (1 + rank) + [len(matrix)]), matrix)
    if patch.bias:
        product = new.add("Add", product, patch.bias)
    return new.add("Transpose", product, perm=[0, rank + 1, *range(1, rank + 1)])
