"""What each layer is made of: its region, its operations and its kernels, by the best evidence at hand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from trtview.analysis.structure import layer_names
from trtview.analysis.structure.graph_walk import walk_regions
from trtview.analysis.structure.kernel_names import mnemonic_operations
from trtview.model.graph import GraphNode
from trtview.model.kernel_trace import Launch
from trtview.model.run import Run

# The evidence that a list of operations can come from.
METADATA = "layer metadata"
BUILD_LOG = "build log"
GRAPH = "ONNX graph"
NAME = "layer name"
MNEMONICS = "kernel name"

NO_LAYER = -1  # the row of a launch that no layer owns
_HEAVY_OPS = ("Conv", "MatMul", "Gemm", "ConvTranspose", "LayerNormalization")


class Op(NamedTuple):
    """One operation in a layer or a region."""

    name: str
    type: str | None
    inferred: bool


class Members(NamedTuple):
    """The operations of a layer or a region, and how they are known."""

    ops: list[Op]
    evidence: str | None


@dataclass(eq=False)
class Region:
    """A part of the network that TensorRT handed to Myelin or to a DLA."""

    name: str
    rows: list[int]
    is_opaque: bool  # TensorRT times it as one row
    foreign_node: str | None  # the name that the build gave it


class LayerMembers:
    """The regions, operations and launches of a run's layers.

    It works them out on demand, so that opening a huge engine costs only what is looked at.
    """

    def __init__(self, run: Run) -> None:
        self.layers = run.layers
        self.launches: list[Launch] = run.trace.launches if run.trace else []
        self._origins = run.origins
        self._members: dict[int, Members] = {}

    def describes(self, run: Run) -> bool:
        """Says whether a later snapshot of a live run still has this structure."""
        if run.layers is not self.layers or run.origins is not self._origins:
            return False
        if run.trace:
            return run.trace.launches is self.launches
        return not self.launches

    # Launches

    @cached_property
    def launches_of(self) -> dict[int, list[int]]:
        """The launches by row, with those that no layer owns under `NO_LAYER`."""
        owned = defaultdict(list)
        for index, launch in enumerate(self.launches):
            owned[launch.layer].append(index)
        return dict(owned)

    def launches_in(self, rows: Iterable[int]) -> list[int]:
        launches: list[int] = []
        for row in rows:
            launches += self.launches_of.get(row, ())
        return launches

    @property
    def has_placed_launches(self) -> bool:
        return any(row != NO_LAYER for row in self.launches_of)

    def kernel_count(self, rows: list[int]) -> int:
        return sum(self.launches[index].kind == "kernel" for index in self.launches_in(rows))

    def is_bookkeeping(self, row: int) -> bool:
        """Says whether it is one of Myelin's rows that do no work. A row with a kernel can be named like those."""
        return layer_names.is_bookkeeping(self.layers[row]) and row not in self.launches_of

    def launches_nothing(self, row: int) -> bool:
        if self.has_placed_launches:
            return row not in self.launches_of
        return layer_names.is_bookkeeping(self.layers[row])

    # Regions

    @cached_property
    def regions(self) -> list[Region]:
        """The regions, in the order of their first rows."""
        regions: list[Region] = []
        numbered: dict[int, Region] = {}
        for row, layer in enumerate(self.layers):
            number = layer.region_number
            if number is not None:
                if number not in numbered:
                    numbered[number] = self._empty_region(number)
                    regions.append(numbered[number])
                numbered[number].rows.append(row)
            elif layer.name.startswith(layer_names.FOREIGN_NODE):
                regions.append(Region(layer.name, [row], is_opaque=True, foreign_node=layer.name))

        for region in numbered.values():
            if launches := self.launches_in(region.rows):
                region.foreign_node = self.launches[launches[0]].region or region.foreign_node
        return regions

    def _empty_region(self, number: int) -> Region:
        """Starts an open region. Its number is its place in the build's list of top-level layers."""
        built = self._origins.built_layers
        foreign_node = None
        if number < len(built) and built[number].startswith("{Foreign"):
            foreign_node = built[number]
        return Region(f"Myelin region {number}", [], is_opaque=False, foreign_node=foreign_node)

    @cached_property
    def region_of(self) -> dict[int, Region]:
        """The region of each row that is in one."""
        by_row: dict[int, Region] = {}
        for region in self.regions:
            by_row.update(dict.fromkeys(region.rows, region))
        return by_row

    @cached_property
    def opaque_rows(self) -> list[int]:
        """The regions that TensorRT times as one row each."""
        return [region.rows[0] for region in self.regions if region.is_opaque]

    def is_generated(self, row: int) -> bool:
        """Says whether it is a row of an open Myelin region."""
        region = self.region_of.get(row)
        return region is not None and not region.is_opaque

    def stated_module(self, node: str) -> str:
        """Returns the module that the exporter wrote down for a node, if any."""
        graph = self._origins.graph
        return graph.modules.get(node, "") if graph else ""

    # Weights

    @cached_property
    def weight_of(self) -> dict[str, str]:
        """A weight's name by node. Some exporters number their nodes, and then only that says where one sits."""
        weights = {}
        for node in self._graph_nodes:
            for name in node.inputs:
                if name.endswith((".weight", ".bias")):
                    weights[node.name] = name
        return weights

    @cached_property
    def constant_tensors(self) -> set[str]:
        names: set[str] = set()
        for layer in self.layers:
            if layer.type == "Constant":
                names.update(layer.tensor_names("Outputs"))
        return names

    # Operations

    def members(self, row: int) -> Members:
        """Returns a layer's operations."""
        if row not in self._members:
            self._members[row] = self._find_members(row)
        return self._members[row]

    def model_ops(self, row: int) -> list[Op]:
        """Returns those of a layer's operations that name a node of the model."""
        members = self.members(row)
        if members.evidence == MNEMONICS:
            return []
        return members.ops

    def node_names(self, row: int) -> list[str]:
        """Returns the names in `model_ops`, without the cost of working out their types."""
        layer = self.layers[row]
        if layer.is_opaque_region:
            return [op.name for op in self.members(row).ops]
        if layer.type == "Constant":
            return []
        return self._named_nodes(row)

    def main_ops(self, row: int) -> list[str]:
        """Returns the names of a layer's operations of the heaviest kind, or of all where none stands out."""
        # Metadata spares building every layer's members, which slows the report on 26,000 layers by over a fifth.
        if names := self.layers[row].onnx_names:
            return [name for name in names if self._type_of(name) in _HEAVY_OPS] or names
        ops = self.model_ops(row)
        heavy = [op for op in ops if op.type in _HEAVY_OPS]
        return [op.name for op in heavy or ops]

    def loose_members(self, region: Region) -> Members:
        """Returns the operations of an open region that nothing ties to one of its rows."""
        members = self._region_members(region)
        if not members.ops:
            return members
        tied: set[str] = set()
        for row in region.rows:
            tied.update(op.name for op in self.members(row).ops)
        return Members([op for op in members.ops if op.name not in tied], members.evidence)

    def _find_members(self, row: int) -> Members:
        layer = self.layers[row]
        if names := layer.onnx_names:
            return Members(self._ops(names, inferred=False), METADATA)
        if layer.is_opaque_region:
            return self._region_members(self.region_of[row])
        if operations := mnemonic_operations(layer.name):
            return Members([Op(name, type=name, inferred=True) for name in operations], MNEMONICS)
        if layer.type == "Constant":
            return Members([], None)
        if names := layer_names.node_names(layer.name):
            return Members(self._ops(names, inferred=True), NAME)
        return Members([], None)

    def _region_members(self, region: Region) -> Members:
        if logged := self._origins.region_members.get(region.foreign_node or ""):
            return Members(self._ops(logged, inferred=False), BUILD_LOG)
        if walked := self._walked.get(region):
            return Members(self._ops(walked, inferred=True), GRAPH)
        return Members([], None)

    @cached_property
    def _walked(self) -> dict[Region, list[str]]:
        """Each region's nodes, as a walk of the ONNX graph finds them."""
        graph = self._origins.graph
        if graph is None or not self.regions:
            return {}

        def known_nodes(row: int) -> list[str]:
            return self._named_nodes(row) or self._origins.region_members.get(self.layers[row].name, [])

        names = walk_regions(graph, self.layers, [region.rows for region in self.regions], known_nodes)
        return dict(zip(self.regions, names))

    def _named_nodes(self, row: int) -> list[str]:
        layer = self.layers[row]
        return layer.onnx_names or layer_names.node_names(layer.name)

    def _ops(self, names: list[str], inferred: bool) -> list[Op]:
        return [Op(name, self._type_of(name), inferred) for name in names]

    def _type_of(self, node: str) -> str | None:
        return self._stated_types.get(node) or layer_names.type_in_name(node)

    @cached_property
    def _stated_types(self) -> dict[str, str]:
        """The nodes' types by name, from the graph or else from the build's log."""
        in_graph = {node.name: node.type for node in self._graph_nodes}
        return {**self._origins.op_types, **in_graph}

    @property
    def _graph_nodes(self) -> list[GraphNode]:
        if self._origins.graph is None:
            return []
        return self._origins.graph.nodes
