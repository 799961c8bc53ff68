"""What ONNX defines about a node, and the parts of a graph that every edit needs."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import onnx
import onnx_ir as ir

from trtview.model.stats import Array


def opset_of(model: ir.Model) -> int:
    return model.opset_imports.get("", 1)


def schema_of(node: ir.Node, opset: int) -> onnx.defs.OpSchema | None:
    """Returns the node's definition. A TensorRT plugin has none."""
    if node.domain or not onnx.defs.has(node.op_type):
        return None
    try:
        return onnx.defs.get_schema(node.op_type, opset)
    except onnx.defs.SchemaError:  # it came with a later opset
        return None


def subgraphs_of(node: ir.Node) -> Iterator[ir.Graph]:
    for attribute in node.attributes.values():
        if attribute.type == ir.AttributeType.GRAPH:
            yield attribute.as_graph()
        elif attribute.type == ir.AttributeType.GRAPHS:
            yield from attribute.as_graphs()


def input_of(node: ir.Node, place: int) -> ir.Value | None:
    """Returns an optional input, which the node may leave out."""
    if place < len(node.inputs):
        return node.inputs[place]
    return None


def before_identities(value: ir.Value) -> ir.Value:
    node = value.producer()
    while node is not None and node.op_type == "Identity" and node.inputs[0] is not None:
        value = node.inputs[0]
        node = value.producer()
    return value


def constant_tensor(value: ir.Value | None) -> ir.TensorProtocol | None:
    """Returns the value's fixed contents, unread.

    An initializer that is also an input has none, as a caller can replace it.
    """
    if value is None:
        return None
    source = before_identities(value)
    if source.is_graph_input():
        return None
    return ir.convenience.get_const_tensor(source)


def constant_of(value: ir.Value | None) -> Array | None:
    tensor = constant_tensor(value)
    if tensor is None:
        return None
    return tensor.numpy()


def new_initializer(graph: ir.Graph, name: str, values: Array) -> ir.Value:
    while name in graph.initializers:
        name += "_"
    tensor = ir.tensor(np.asarray(values, order="C"), name=name)
    value = ir.Value(name=name, shape=ir.Shape(values.shape), type=ir.TensorType(tensor.dtype), const_value=tensor)
    graph.register_initializer(value)
    return value
