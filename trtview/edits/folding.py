"""Works out a tensor that a few nodes compute from constants alone."""

from __future__ import annotations

import numpy as np
import onnx_ir as ir
from onnx.reference import ReferenceEvaluator

from trtview.edits.operators import constant_of, constant_tensor
from trtview.model.stats import Array


def worked_out(value: ir.Value | None, operators: set[str], opset: int) -> Array | None:
    """Returns the value's contents, where they follow from constants through those operators."""
    if value is None or not _follows_from_constants(value, operators):
        return None
    return _contents(value, opset)


def _follows_from_constants(value: ir.Value, operators: set[str]) -> bool:
    if constant_tensor(value) is not None:
        return True
    node = value.producer()
    if node is None or node.domain or node.op_type not in operators:
        return False
    return all(_follows_from_constants(source, operators) for source in filter(None, node.inputs))


def _contents(value: ir.Value, opset: int) -> Array:
    constant = constant_of(value)
    if constant is not None:
        return constant
    node = value.producer()
    assert node is not None
    inputs = {str(source.name): _widened(_contents(source, opset)) for source in filter(None, node.inputs)}
    (result,) = ReferenceEvaluator(ir.serde.serialize_node(node), opsets={"": opset}).run(None, inputs)
    return np.asarray(result)


def _widened(values: Array) -> Array:
    """NumPy would keep a running sum in FP16, where a GPU does not."""
    if values.dtype in (np.float16, ir.DataType.BFLOAT16.numpy()):
        return values.astype(np.float32)
    return values
