"""Builds the rows that every grouping shares: regions, layers, kernels and operations, with repeats folded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import groupby

from trtview.analysis.structure import layer_names
from trtview.analysis.structure.kernel_names import mnemonic_operations, readable
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.layer_members import MNEMONICS, Members, Op, Region
from trtview.analysis.structure.repeats import find_loops, fold_by_role
from trtview.analysis.structure.tree_node import Node
from trtview.wording.quantities import counted

CLOSED_REGION_NOTES = (
    "A fused region is many operations timed as one row.",
    "Add its ONNX file, or run the engine live, to open it.",
)
_LONGEST_FLAT_OP_LIST = 12
_USUALLY_COSTLY_OPS = ("Conv", "MatMul", "Gemm", "LSTM", "GRU", "Softmax")


class NodeMaker:
    """Makes the nodes for layers and launches. Each node gets a function that makes its children."""

    def __init__(self, contents: LayerContents) -> None:
        self._contents = contents
        self._layer_count = len(contents.layers)

    def leaves_of(self, launches: list[int]) -> list[int]:
        return [self._layer_count + launch for launch in launches]

    def launches_first(self, leaves: list[int]) -> list[int]:
        """Orders a node's leaves so that the first says whether it is made of whole layers."""
        return sorted(leaves, key=lambda leaf: leaf < self._layer_count)

    def group(self, label: str, leaves: list[int], kind: str = "group") -> Node:
        return Node(kind, label, self.launches_first(leaves), partial(self.leaf_nodes, leaves), count=len(leaves))

    def leaf_nodes(self, leaves: list[int]) -> list[Node]:
        """Returns the layers among some leaves, and then their kernels."""
        layers = [self.layer_or_closed_region(leaf) for leaf in leaves if leaf < self._layer_count]
        launches = [leaf - self._layer_count for leaf in leaves if leaf >= self._layer_count]
        return layers + self.folded_kernels(launches)

    # Layers and regions

    def layer(self, row: int) -> Node:
        return Node("layer", "", (row,), partial(self._inside_layer, row))

    def layer_or_closed_region(self, row: int) -> Node:
        region = self._contents.region_of.get(row)
        if region is None or not region.is_opaque:
            return self.layer(row)
        node = Node("region", "", (row,), partial(self._inside_layer, row), source=region)
        node.remark = region.name
        return node

    def open_region(self, region: Region) -> Node:
        return Node("region", "", region.rows, partial(self._inside_open_region, region), source=region)

    def _inside_layer(self, row: int) -> list[Node]:
        layer = self._contents.layers[row]
        members = self._contents.members(row)
        launches = self._contents.launches_of.get(row, [])
        if layer.is_opaque_region:
            return self._inside_closed_region(members, launches)
        if len(launches) == 1:
            return [self._kernel(launches, members.ops)]
        is_only_itself = len(members.ops) == 1 and members.ops[0].name == layer.name
        if is_only_itself:
            return self.kernels(launches)
        return self.kernels(launches) + _op_list(members.ops)

    def _inside_closed_region(self, members: Members, launches: list[int]) -> list[Node]:
        if launches:
            return self.kernels(launches) + _untied_ops(members)
        if members.ops:
            return _op_list(members.ops)
        return [Node("note", text) for text in CLOSED_REGION_NOTES]

    def _inside_open_region(self, region: Region) -> list[Node]:
        contents = self._contents
        idle = [row for row in region.rows if contents.launches_nothing(row)]
        working = sorted(set(region.rows) - set(idle))
        order = self._traced_order(working) or working
        names = [contents.layers[row].name for row in order]
        nodes = _with_loops(order, names, self._folded_layers, noun="layer", first_leaf=0)
        if idle:
            nodes.append(self.group("rows that launch nothing", idle, kind="repeat"))
        return nodes + _untied_ops(contents.loose_members(region))

    def _traced_order(self, rows: list[int]) -> list[int]:
        """Returns the rows as they ran. A trace has a loop's layers once per trip, and the profiler once in all."""
        launches = sorted(self._contents.launches_in(rows))
        owners = [self._contents.launches[launch].layer for launch in launches]
        return [row for row, _ in groupby(owners)]

    def _folded_layers(self, rows: list[int]) -> list[Node]:
        """Returns one node for the layers that play the same role in each block."""
        labels = [self._contents.label(row) for row in rows]
        texts = [layer_names.stem(label.text) for label in labels]
        roles = fold_by_role([self._signature(row, text) for row, text in zip(rows, texts)])
        nodes = []
        for positions in roles:
            first = positions[0]
            if len(positions) == 1:
                nodes.append(self.layer_or_closed_region(rows[first]))
                continue
            label = merged_label([texts[position] for position in positions])
            repeat = self.group(label, [rows[position] for position in positions], kind="repeat")
            repeat.is_inferred = labels[first].is_inferred
            nodes.append(repeat)
        _tell_apart(nodes, roles, texts)
        return nodes

    def _signature(self, row: int, text: str) -> Hashable:
        """Returns what a layer's repeats share: its label but for the indices, its first grid and its first shape."""
        pattern = layer_names.without_indices(text.replace("/", "."))
        grid = None
        if launches := self._contents.launches_of.get(row):
            grid = self._contents.launches[launches[0]].grid
        shape = None
        if outputs := self._contents.layers[row].outputs:
            shape = outputs[0].dimensions
        return pattern, grid, shape

    # Kernels

    def kernels(self, launches: list[int]) -> list[Node]:
        """Returns the nodes for launches that ran in turn, with their loops."""
        records = [self._contents.launches[launch] for launch in launches]
        identities = [(record.name, record.grid) for record in records]
        if any(loop.body > 1 for loop in find_loops(identities)):
            # Myelin unrolls a loop and numbers each copy of its body, so trips are counted by what the kernels do.
            identities = [(readable(record.name).text, record.grid) for record in records]
        return _with_loops(launches, identities, self.folded_kernels, noun="kernel", first_leaf=self._layer_count)

    def folded_kernels(self, launches: list[int]) -> list[Node]:
        """Returns one node for the launches that play the same role in each block."""
        records = [self._contents.launches[launch] for launch in launches]
        texts = [readable(record.name).text for record in records]
        roles = fold_by_role([(text, record.grid) for text, record in zip(texts, records)])
        nodes = []
        for positions in roles:
            nodes.append(self._kernel([launches[position] for position in positions]))
        _tell_apart(nodes, roles, texts)
        return nodes

    def _kernel(self, launches: list[int], ops: list[Op] | None = None) -> Node:
        name = self._contents.launches[launches[0]].name
        label = readable(name)
        return Node(
            "kernel",
            label.text,
            self.leaves_of(launches),
            partial(_op_nodes, ops or self._inferred_ops(name, launches)),
            count=len(launches),
            is_inferred=label.is_inferred,
        )

    def _inferred_ops(self, kernel_name: str, launches: list[int]) -> list[Op]:
        """Returns the products that a kernel's launches are tied to, or else the operations in its name."""
        tied = self._contents.traits.product_of_launch
        if products := [tied[launch] for launch in launches if launch in tied]:
            return [Op(name, type="MatMul", inferred=True) for name in products]
        return [Op(name, type=name, inferred=True) for name in mnemonic_operations(kernel_name)]


def merged_label(texts: list[str]) -> str:
    """Returns one label for texts that differ only in their numbers, which become stars."""
    pieces = [layer_names.NUMBER_OR_TEXT.findall(text) for text in texts]
    label = ""
    for variants in zip(*pieces):
        if len(set(variants)) == 1:
            label += variants[0]
        else:
            label += "*"
    return label


def _with_loops(
    items: list[int],
    identities: Sequence[Hashable],
    fold: Callable[[list[int]], list[Node]],
    noun: str,
    first_leaf: int,
) -> list[Node]:
    """Returns a node for each loop, among the folded rest.

    `items` are layers or launches in the order in which they ran. Each ends up in exactly one node.
    """
    nodes = []
    in_loops: set[int] = set()
    for loop in find_loops(identities):
        body = sorted(set(items[loop.start : loop.end]) - in_loops)
        if body and loop.body > 1:
            in_loops.update(body)
            label = f"Loop: {loop.trips} trips of {counted(loop.body, noun)}"
            leaves = [first_leaf + item for item in body]
            nodes.append(Node("loop", label, leaves, partial(fold, body), is_inferred=True))
    nodes += fold(sorted(set(items) - in_loops))
    return sorted(nodes, key=lambda node: node.leaves[0])


def _tell_apart(nodes: list[Node], roles: list[list[int]], texts: list[str]) -> None:
    """Gives the repeats that share a label a remark on what runs just before them."""
    repeats_with_label = Counter(node.label for node in nodes if node.count > 1)
    for node, positions in zip(nodes, roles):
        if node.count > 1 and repeats_with_label[node.label] > 1:
            last = positions[-1]
            before = _work_before(last, texts)
            if before is not None and before != texts[last]:
                node.remark = f"after {before}"


def _work_before(position: int, texts: list[str]) -> str | None:
    for earlier in reversed(range(position)):
        if texts[earlier] not in ("memset", "copy"):
            return texts[earlier]
    return None


def _untied_ops(members: Members) -> list[Node]:
    """Returns a node for a region's operations that are tied to no row or kernel, if it has any."""
    if not members.ops or members.evidence == MNEMONICS:
        return []
    label = f"{counted(len(members.ops), 'op')} from the {members.evidence}"
    return [Node("untied", label, make_children=partial(_op_list, members.ops), is_inferred=members.ops[0].inferred)]


def _op_list(ops: list[Op]) -> list[Node]:
    """Lists a few operations one by one, and many by their types."""
    if len(ops) <= _LONGEST_FLAT_OP_LIST:
        return _op_nodes(ops)
    nodes = []
    for op_type, count in Counter(op.type for op in ops).most_common():
        make_children = partial(_op_nodes, [op for op in ops if op.type == op_type])
        label = op_type or "unknown type"
        nodes.append(Node("op", label, make_children=make_children, count=count, is_inferred=ops[0].inferred))
    # The operations that usually cost the most come first, since none has a time to be sorted by.
    return sorted(nodes, key=lambda node: node.label not in _USUALLY_COSTLY_OPS)


def _op_nodes(ops: list[Op]) -> list[Node]:
    return [Node("op", op.name, source=op, is_inferred=op.inferred) for op in ops]
