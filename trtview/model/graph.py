"""The ONNX graph, and what else is known of the model behind an engine."""

from __future__ import annotations

from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Mapping, NamedTuple


class GraphNode(NamedTuple):
    """A node of the ONNX graph."""

    name: str
    type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class Graph(NamedTuple):
    """An ONNX graph."""

    nodes: list[GraphNode]
    outputs: list[str]
    skeleton: bytes = b""  # the model without its weights, from which shapes can be inferred
    modules: Mapping[str, str] = MappingProxyType({})  # by node, where the exporter wrote them down


@dataclass
class Origins:
    """What is known of the model behind the engine."""

    graph: Graph | None = None
    region_members: dict[str, list[str]] = field(default_factory=dict)  # from a verbose build log
    op_types: dict[str, str] = field(default_factory=dict)
    built_layers: list[str] = field(default_factory=list)  # the top-level layers, with regions unopened
