"""The shape of every tensor in an ONNX model. Import it only where the `onnx` extra is installed."""

from __future__ import annotations

import contextlib
from math import prod
from typing import Any

import numpy as np
import onnx

Shape = tuple[int, ...]
_MOST_FOLDED_ELEMENTS = 64


def load_at(skeleton: bytes, input_shapes: dict[str, list[int]]) -> onnx.ModelProto:
    model = onnx.load_from_string(skeleton)
    del model.graph.value_info[:]  # the exporter's own, which keep its symbols
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for value in model.graph.input:
        for size, ran in zip(value.type.tensor_type.shape.dim, input_shapes.get(value.name, ())):
            size.dim_value = ran
    return model


def _shape(of_type: onnx.TypeProto) -> Shape | None:
    sizes = of_type.tensor_type.shape.dim
    is_known = of_type.tensor_type.HasField("shape") and all(size.HasField("dim_value") for size in sizes)
    return tuple(size.dim_value for size in sizes) if is_known else None


def _known_shapes(types: dict[str, onnx.TypeProto]) -> dict[str, Shape]:
    return {name: shape for name, each in types.items() if (shape := _shape(each)) and min(shape) > 0}


def _given_types(graph: onnx.GraphProto) -> dict[str, onnx.TypeProto]:
    weights = {each.name: onnx.helper.make_tensor_type_proto(each.data_type, each.dims) for each in graph.initializer}
    return {value.name: value.type for value in (*graph.input, *graph.value_info, *graph.output)} | weights


def inferred_shapes(model: onnx.ModelProto) -> dict[str, Shape]:
    return _known_shapes(_given_types(onnx.shape_inference.infer_shapes(model, data_prop=True).graph))


def folded_shapes(model: onnx.ModelProto) -> dict[str, Shape]:
    """Slower, but it follows the arithmetic on shapes that exporters write, at which inference alone stops."""
    types, opsets = _given_types(model.graph), {each.domain: each.version for each in model.opset_import}
    values: dict[str, Any] = {}
    # The library raises all kinds of errors for a node that it does not know, or a tensor without its data.
    for tensor in model.graph.initializer:
        with contextlib.suppress(Exception):
            if tensor.data_location == onnx.TensorProto.DEFAULT and prod(tensor.dims) <= _MOST_FOLDED_ELEMENTS:
                values[tensor.name] = onnx.numpy_helper.to_array(tensor)
    for node in model.graph.node:
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            _fold(node, opsets, types, values)
    return _known_shapes(types)


def _fold(
    node: onnx.NodeProto, opsets: dict[str, int], types: dict[str, onnx.TypeProto], values: dict[str, Any]
) -> None:
    from onnx.reference import ReferenceEvaluator

    names = [name for name in node.input if name]
    feeds = {name: values[name] for name in names if name in values}
    schema = onnx.defs.get_schema(node.op_type, opsets[node.domain], node.domain)
    data = {name: onnx.numpy_helper.from_array(value) for name, value in feeds.items()}
    types.update(onnx.shape_inference.infer_node_outputs(schema, node, {name: types[name] for name in names}, data))
    if node.op_type in ("Shape", "Size") and (shape := _shape(types[names[0]])) is not None:
        feeds = {names[0]: np.broadcast_to(np.float32(0), shape)}
    results = [_shape(types[name]) for name in node.output]
    is_small = all(shape is not None and prod(shape) <= _MOST_FOLDED_ELEMENTS for shape in results)
    is_plain = not any(each.HasField("g") or each.t.data_location for each in node.attribute)  # no loop, and no file
    if is_small and is_plain and feeds.keys() == set(names):
        values.update(zip(node.output, map(np.asarray, ReferenceEvaluator(node, opsets=opsets).run(None, feeds))))
