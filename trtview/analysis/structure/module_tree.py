"""The model as its modules nest, each instance on its own and in the order in which they run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.layer_names import container_of, is_list_member
from trtview.analysis.structure.leaves import PlacedLeaf
from trtview.analysis.structure.module_lists import Path
from trtview.analysis.structure.tree import UNATTRIBUTED
from trtview.analysis.structure.tree_node import Node


def module_tree(contents: LayerContents, leaves: Sequence[int]) -> Node:
    """Builds the tree of modules over those leaves, and returns its root.

    Each leaf's node has the kind "layer" and no label, even where it is a region's kernel.
    """
    placed = [PlacedLeaf(_with_containers(contents.traits.module(leaf)), leaf) for leaf in leaves]
    if any(member.path for member in placed):  # where no module is known, the tree stays flat
        placed = [PlacedLeaf(member.path or (UNATTRIBUTED,), member.leaf) for member in placed]
    return Node("group", "model", leaves, partial(_children, placed))


def _with_containers(path: Path) -> Path:
    """Puts each member of a list inside that list: `blocks.3` sits in `blocks`."""
    parts = []
    for part in path:
        if is_list_member(part):
            parts.append(container_of(part))
        parts.append(part)
    return tuple(parts)


def _children(placed: list[PlacedLeaf]) -> list[Node]:
    """Returns a node for each module one level down, and for each leaf that is in none of them."""
    modules: dict[str, list[PlacedLeaf]] = {}
    nodes = []
    for member in placed:
        if member.path:
            modules.setdefault(member.path[0], []).append(member.one_level_down())
        else:
            nodes.append(Node("layer", "", (member.leaf,)))
    for name, members in modules.items():
        nodes.append(Node("group", name, [member.leaf for member in members], partial(_children, members)))
    return _in_running_order(nodes, placed)


def _in_running_order(nodes: list[Node], placed: list[PlacedLeaf]) -> list[Node]:
    """Sorts the nodes by when they run, with the unattributed last."""
    position_of = {member.leaf: position for position, member in enumerate(placed)}

    def running_order(node: Node) -> tuple[bool, int]:
        # By the middle member, as one early layer, such as a time embedding's, would pull its whole block forward.
        middle_leaf = node.leaves[len(node.leaves) // 2]
        return node.label == UNATTRIBUTED, position_of[middle_leaf]

    return sorted(nodes, key=running_order)
