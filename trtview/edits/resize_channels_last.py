"""A bilinear resize of many channels, as two matrix products in the layout that convolutions use."""

from __future__ import annotations

import onnx_ir as ir

from trtview.edits.bilinear import Bilinear, bilinear_resizes
from trtview.edits.convolution import Replacement

_FEWEST_CHANNELS = 32
_CHANNEL_MULTIPLE = 8


def apply(model: ir.Model) -> int:
    """Rewrites the model's bilinear resizes of many channels, and returns their number."""
    count = 0
    for resize in bilinear_resizes(model):
        shape = resize.node.outputs[0].shape
        channels = shape[1] if shape else None
        if isinstance(channels, int) and channels >= _FEWEST_CHANNELS and channels % _CHANNEL_MULTIPLE == 0:
            new = Replacement(model.graph, resize.node)
            new.finish(_rewrite(resize, channels, new))
            count += 1
    return count


def _rewrite(resize: Bilinear, channels: int, new: Replacement) -> ir.Value:
    width = len(resize.along_width)
    channels_last = new.add("Transpose", resize.node.inputs[0], perm=[0, 2, 3, 1])
    wider = new.add("MatMul", resize.along_width, channels_last)
    rows = new.add("Reshape", wider, [0, 0, width * channels])
    taller = new.add("MatMul", resize.along_height, rows)
    pixels = new.add("Reshape", taller, [0, 0, width, channels])
    return new.add("Transpose", pixels, perm=[0, 3, 1, 2])
