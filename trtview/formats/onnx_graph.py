"""Reads the node list of an ONNX model, and makes a copy of it without weights.

This reads the protobuf wire format directly. The `onnx` package would load every weight to get at the names, and
would keep a plain install from opening a graph. The fields' numbers are those of `onnx.proto`.
"""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator
from typing import NamedTuple

from trtview.formats.protobuf import Field, Message, encode_field
from trtview.model.errors import InputError
from trtview.model.graph import Graph, GraphNode

_MODEL_GRAPH = 7
_MODEL_FUNCTIONS = 25
_FUNCTION_NODE = 7
_FUNCTION_DEFAULT_ATTRIBUTE = 11
_GRAPH_NODE = 1
_GRAPH_INITIALIZER = 5
_GRAPH_INPUT = 11
_GRAPH_OUTPUT = 12
_GRAPH_SPARSE_INITIALIZER = 15
_NODE_INPUT = 1
_NODE_OUTPUT = 2
_NODE_NAME = 3
_NODE_TYPE = 4
_NODE_ATTRIBUTE = 5
_NODE_METADATA = 9
_ATTRIBUTE_TENSOR = 5
_ATTRIBUTE_GRAPH = 6
_ATTRIBUTE_TENSORS = 10
_ATTRIBUTE_GRAPHS = 11
_ATTRIBUTE_SPARSE_TENSOR = 22
_ATTRIBUTE_SPARSE_TENSORS = 23
_SPARSE_VALUES = 1
_SPARSE_INDICES = 2
_TENSOR_DATA = (4, 5, 6, 7, 9, 10, 11)  # one for each type of element, and the raw bytes
_TENSOR_EXTERNAL_DATA = 13
_ENTRY_KEY = 1
_ENTRY_VALUE = 2
_VALUE_NAME = 1
_PATH_TO_DIMENSIONS = (2, 1, 2, 1)  # an input's type, its tensor type, its shape, and each dimension
_DIMENSION_SIZE = 1

# For each kind of message, every field that can lead to a tensor, and the kind that it holds.
_TOWARDS_TENSORS = {
    "model": {_MODEL_GRAPH: "graph", _MODEL_FUNCTIONS: "function"},
    "function": {_FUNCTION_NODE: "node", _FUNCTION_DEFAULT_ATTRIBUTE: "attribute"},
    "graph": {_GRAPH_NODE: "node", _GRAPH_INITIALIZER: "tensor", _GRAPH_SPARSE_INITIALIZER: "sparse"},
    "node": {_NODE_ATTRIBUTE: "attribute"},
    "attribute": {
        _ATTRIBUTE_TENSOR: "tensor",
        _ATTRIBUTE_TENSORS: "tensor",
        _ATTRIBUTE_GRAPH: "graph",
        _ATTRIBUTE_GRAPHS: "graph",
        _ATTRIBUTE_SPARSE_TENSOR: "sparse",
        _ATTRIBUTE_SPARSE_TENSORS: "sparse",
    },
    "sparse": {_SPARSE_VALUES: "tensor", _SPARSE_INDICES: "tensor"},
}
# The fields whose messages are stripped in turn.
_STRIPPED_INSIDE = {
    "model": {_MODEL_GRAPH: "graph"},
    "graph": {_GRAPH_NODE: "node", _GRAPH_INITIALIZER: "tensor"},
    "node": {_NODE_ATTRIBUTE: "attribute"},
    "attribute": {_ATTRIBUTE_TENSOR: "tensor", _ATTRIBUTE_GRAPH: "graph"},
    "tensor": {},
}
# The fields that shape inference does without.
_NOT_FOR_SHAPES = {
    "model": {6: "doc_string", 14: "metadata_props"},
    "graph": {10: "doc_string", _GRAPH_SPARSE_INITIALIZER: "sparse_initializer", 16: "metadata_props"},
    "node": {6: "doc_string", 9: "metadata_props"},
    "attribute": {13: "doc_string"},
    "tensor": {12: "doc_string", _TENSOR_EXTERNAL_DATA: "external_data", 16: "metadata_props"},
}

_IR_VERSION_TAG = 0x08
_IR_VERSIONS = range(1, 64)
_TAGS_AFTER_IR_VERSION = b"\x12\x1a\x22\x28\x32\x3a\x42"  # of a model's fields 2 to 8
_FIRST_NEGATIVE = 1 << 63  # as an unsigned integer
_MAX_SUBGRAPH_DEPTH = 32
_MOST_KEPT_DATA_BYTES = 96  # enough for shapes, pads and scales
_MOST_SKELETON_BYTES = 64 << 20


class OnnxModel(NamedTuple):
    """What trtview needs of an ONNX file."""

    graph: Graph
    weight_files: list[str]
    dynamic_inputs: list[str]


def looks_like_onnx(head: bytes) -> bool:
    """Tells a model by its start: its IR version, and then one of its other fields."""
    if len(head) <= 3:
        return False
    first_tag, ir_version, second_tag = head[:3]
    return first_tag == _IR_VERSION_TAG and ir_version in _IR_VERSIONS and second_tag in _TAGS_AFTER_IR_VERSION


def read_onnx(path: str) -> OnnxModel:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return _read_model(Message(data, 0, len(data)), os.path.dirname(path))
    except (IndexError, ValueError, RecursionError) as error:
        raise InputError("it starts like an ONNX model, but is damaged or cut short") from error


def _read_model(model: Message, folder: str) -> OnnxModel:
    graph = model.first(_MODEL_GRAPH)
    outputs = [_value_name(value) for value in graph.all(_GRAPH_OUTPUT)]
    nodes = _nodes(graph, depth=0)
    skeleton = _without_weights(model, "model")
    if len(skeleton) > _MOST_SKELETON_BYTES:
        skeleton = b""
    locations = sorted(set(_weight_locations(model, "model")))
    return OnnxModel(
        graph=Graph(nodes, outputs, skeleton, dict(_modules(graph))),
        weight_files=[os.path.join(folder, location) for location in locations],
        dynamic_inputs=[_value_name(value) for value in graph.all(_GRAPH_INPUT) if _is_dynamic(value)],
    )


def _value_name(value: Message) -> str:
    return value.first(_VALUE_NAME).text()


def _is_dynamic(graph_input: Message) -> bool:
    """Tells whether any of an input's dimensions is a name, left out, or negative."""
    sizes = [dimension.leading_integer(_DIMENSION_SIZE) for dimension in _follow(graph_input, _PATH_TO_DIMENSIONS)]
    return any(size is None or size >= _FIRST_NEGATIVE for size in sizes)


def _follow(message: Message, path: tuple[int, ...]) -> Iterator[Message]:
    """Yields the messages at the end of a path of fields' numbers."""
    if not path:
        yield message
        return
    for inner in message.all(path[0]):
        yield from _follow(inner, path[1:])


def _nodes(graph: Message, depth: int) -> list[GraphNode]:
    """Returns a graph's nodes. A loop's or a branch's body is listed before it, as something that it depends on."""
    if depth > _MAX_SUBGRAPH_DEPTH:
        raise ValueError("subgraphs nest too deeply")
    nodes: list[GraphNode] = []
    for node in graph.all(_GRAPH_NODE):
        texts: dict[int, list[str]] = {_NODE_INPUT: [], _NODE_OUTPUT: [], _NODE_NAME: [], _NODE_TYPE: []}
        for field in node.fields():
            if field.number in texts:
                texts[field.number].append(field.content.text())
            elif field.number == _NODE_ATTRIBUTE:
                for member in _body_nodes(field.content, depth):
                    nodes.append(member)
                    texts[_NODE_INPUT] += member.outputs
        nodes.append(_graph_node(texts, index=len(nodes)))
    return nodes


def _modules(graph: Message) -> Iterator[tuple[str, str]]:
    """Yields each node's name and module, from PyTorch's `: Net/blocks.0: Block/blocks.0.fc: Linear/linear_3: op`."""
    for node in graph.all(_GRAPH_NODE):
        for entry in node.all(_NODE_METADATA):
            texts = {field.number: field.content for field in entry.fields()}
            if _ENTRY_KEY in texts and _ENTRY_VALUE in texts and texts[_ENTRY_KEY].raw() == b"namespace":
                innermost_module = texts[_ENTRY_VALUE].text().split("/")[-2:][0]
                names = [name.text() for name in node.all(_NODE_NAME)]
                yield "".join(names), innermost_module.partition(": ")[0]


def _body_nodes(attribute: Message, depth: int) -> Iterator[GraphNode]:
    for body in attribute.all(_ATTRIBUTE_GRAPH):
        yield from _nodes(body, depth + 1)


def _graph_node(texts: dict[int, list[str]], index: int) -> GraphNode:
    """Makes a node from the texts of its fields. An optional input or output that is left out has an empty name."""
    inputs = tuple(name for name in texts[_NODE_INPUT] if name)
    outputs = tuple(name for name in texts[_NODE_OUTPUT] if name)
    name = "".join(texts[_NODE_NAME])
    if not name:  # TensorRT names such a node in the same way
        suffix = outputs[0] if outputs else index
        name = f"node_of_{suffix}"
    return GraphNode(name, "".join(texts[_NODE_TYPE]), inputs, outputs)


def _weight_locations(message: Message, kind: str) -> Iterator[str]:
    """Yields the file of each external tensor, wherever in the message it lies."""
    if kind == "tensor":
        for entry in message.all(_TENSOR_EXTERNAL_DATA):
            texts = {field.number: field.content.raw() for field in entry.fields()}
            if texts.get(_ENTRY_KEY) == b"location" and _ENTRY_VALUE in texts:
                yield os.fsdecode(texts[_ENTRY_VALUE])
        return
    for field in message.fields():
        if inner_kind := _TOWARDS_TENSORS[kind].get(field.number):
            yield from _weight_locations(field.content, inner_kind)


def _without_weights(message: Message, kind: str) -> bytes:
    """Returns a copy of a message with only what shape inference needs."""
    pieces = []
    copied_to = message.start
    for field in message.fields():
        replacement = _replacement(field, kind)
        if replacement is not None:
            pieces += [message.data[copied_to : field.tag_at], replacement]
            copied_to = field.content.end
    pieces.append(message.data[copied_to : message.end])
    return b"".join(pieces)


def _replacement(field: Field, kind: str) -> bytes | None:
    """Returns what stands for a field in the copy without weights, or None where it stays as it is."""
    if field.number in _NOT_FOR_SHAPES[kind]:
        return b""
    if field.content.size_bytes <= _MOST_KEPT_DATA_BYTES:
        return None
    if kind == "tensor" and field.number in _TENSOR_DATA:
        return b""
    if inner_kind := _STRIPPED_INSIDE[kind].get(field.number):
        return encode_field(field.number, _without_weights(field.content, inner_kind))
    return None
