"""Weight normalisation, done once. Exporters leave it in the graph, and TensorRT-RTX repeats it in each inference."""

from __future__ import annotations

import onnx_ir as ir

from trtview.edits.folding import worked_out
from trtview.edits.operators import new_initializer, opset_of

_NORMALISING = {"Abs", "Add", "Cast", "Div", "Identity", "Mul", "Pow", "ReduceL2", "ReduceSum", "Sqrt"}
_WEIGHTS = 1  # among a convolution's inputs


def apply(model: ir.Model) -> int:
    """Gives constant weights to the convolutions that compute theirs from constants, and returns their number."""
    count = 0
    for node in model.graph:
        if node.domain or node.op_type not in ("Conv", "ConvTranspose"):
            continue
        computed = node.inputs[_WEIGHTS]
        if computed is None or computed.dtype is None or not _is_scaled(computed):
            continue
        weights = worked_out(computed, _NORMALISING, opset_of(model))
        if weights is not None:
            folded = new_initializer(model.graph, f"{computed.name}_folded", weights.astype(computed.dtype.numpy()))
            node.replace_input_with(_WEIGHTS, folded)
            count += 1
    return count


def _is_scaled(weights: ir.Value) -> bool:
    """A Cast alone is how a model keeps its weights in another type, which is left to it."""
    source = weights.producer()
    return source is not None and source.op_type in ("Mul", "Div")
