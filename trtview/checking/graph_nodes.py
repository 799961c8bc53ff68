"""The nodes and tensors of a model that can be to blame for a wrong output."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from trtview.edits.fp32_nodes import exact_values
from trtview.edits.operators import constant_of, input_of, subgraphs_of
from trtview.model.check import InputSpec
from trtview.protocol.settings import Shapes
from trtview.worker.tensorrt.shapes import match_names

_FLOATS = (ir.DataType.FLOAT, ir.DataType.FLOAT16, ir.DataType.BFLOAT16)
_LARGEST_LEVEL = {
    ir.DataType.INT8: 127,
    ir.DataType.UINT8: 255,
    ir.DataType.INT4: 7,
    ir.DataType.FLOAT8E4M3FN: 448,
    ir.DataType.FLOAT8E5M2: 57344,
}
_TENSORRT_TYPES = {"FLOAT16": "HALF", "BFLOAT16": "FLOAT", "DOUBLE": "FLOAT"}
_ONLY_RENAME = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose")


class FloatNode(NamedTuple):
    """A node that computes on floats, which depend on the inputs."""

    name: str
    op_type: str
    inputs: list[str]
    outputs: list[str]
    clips_at: float | None = None  # for a QuantizeLinear, the largest magnitude that it can hold

    @property
    def only_renames(self) -> bool:
        """Whether its output has its input's values, so that looking at it shows nothing new."""
        return self.op_type in _ONLY_RENAME


def float_nodes(model: ir.Model) -> list[FloatNode]:
    """Returns them in the order in which they run, with those of a loop or branch too."""
    computed = _computed_values(model)
    nodes = []
    for node in model.graph.all_nodes():
        inputs = [
            str(value.name) for value in node.inputs if value is not None and value in computed and _is_a_float(value)
        ]
        outputs = [str(value.name) for value in node.outputs if value in computed and _is_a_float(value)]
        if node.name and (inputs or outputs) and node.op_type not in ("Shape", "Size"):
            nodes.append(FloatNode(node.name, node.op_type, inputs, outputs, _clipping_limit(node)))
    return nodes


def inner_tensors(model: ir.Model) -> list[ir.Value]:
    """Returns the float tensors of the main graph that could be made outputs. Sizes and weights could not."""
    usable = _computed_values(model) - exact_values(model)
    tensors = [*model.graph.inputs, *(value for node in model.graph for value in node.outputs)]
    return [value for value in tensors if value in usable and _is_a_float(value)]


def input_specs(model: ir.Model, shapes: Shapes) -> list[InputSpec]:
    """Returns the model's inputs as an engine would take them. A size that `shapes` leaves open is 1."""
    given = match_names(shapes, [str(value.name) for value in model.graph.inputs], "--shapes")
    specs = []
    for value in model.graph.inputs:
        own_shape = [size if isinstance(size, int) else 1 for size in value.shape or ()]
        shape = given.get(str(value.name), own_shape)
        onnx_type = value.dtype.name if value.dtype else "UNDEFINED"
        specs.append(InputSpec(str(value.name), _TENSORRT_TYPES.get(onnx_type, onnx_type), shape, shape, shape))
    return specs


def _is_a_float(value: ir.Value | None) -> bool:
    return value is not None and isinstance(value.type, ir.TensorType) and value.dtype in _FLOATS


def _computed_values(model: ir.Model) -> set[ir.Value | None]:
    """Returns the values that depend on an input."""
    computed: set[ir.Value | None] = set()
    for graph in model.graphs():
        computed.update(value for value in graph.inputs if not value.is_initializer())
    for node in model.graph.all_nodes():
        if not computed.isdisjoint(node.inputs) or list(subgraphs_of(node)):
            computed.update(node.outputs)
    return computed


def _clipping_limit(node: ir.Node) -> float | None:
    if node.op_type != "QuantizeLinear":
        return None
    scale = constant_of(node.inputs[1])
    dtype = node.outputs[0].dtype
    if scale is None or dtype not in _LARGEST_LEVEL:
        return None
    zero = constant_of(input_of(node, 2))
    zero_level = 0.0 if zero is None else float(np.min(zero.astype(np.float32)))
    return float(np.max(scale)) * (_LARGEST_LEVEL[dtype] - zero_level)
