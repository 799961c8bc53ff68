"""A bilinear resize, as a matrix product along the height and another along the width."""

from __future__ import annotations

import onnx_ir as ir

from trtview.edits.bilinear import bilinear_resizes
from trtview.edits.convolution import Replacement


def apply(model: ir.Model) -> int:
    """Rewrites the model's bilinear resizes, and returns their number."""
    resizes = bilinear_resizes(model)
    for resize in resizes:
        new = Replacement(model.graph, resize.node)
        taller = new.add("MatMul", resize.along_height, resize.node.inputs[0])
        new.finish(new.add("MatMul", taller, resize.along_width.T))
    return len(resizes)
