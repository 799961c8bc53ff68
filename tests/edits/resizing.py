"""Synthetic resizes."""

import numpy as np
from onnx import helper


def resize(source, output, by="scales", **attributes):
    """`by` is scales or sizes, and names the tensor that has them. Opset 11 needs the empty tensors of `amounts`."""
    last_inputs = ["scales"] if by == "scales" else ["scales", "sizes"]
    return helper.make_node("Resize", [source, "region", *last_inputs], [output], **attributes)


def amounts(scales=(), sizes=None):
    tensors = {"region": np.zeros(0), "scales": scales}
    if sizes:
        tensors["sizes"] = sizes
    return tensors
