"""The model as its modules nest, each instance on its own and in the order in which they run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.layer_names import container_of
from trtview.analysis.structure.tree import UNATTRIBUTED
from trtview.analysis.structure.tree_node import Node

_Placed = tuple[tuple[str, ...], int]  # the rest of a cell's path, and the cell


def module_tree(contents: LayerContents, cells: Sequence[int]) -> Node:
    """Its leaves have the kind "layer" and no label, even those that are a region's kernels."""
    placed = [(_with_containers(contents.traits.module(cell)), cell) for cell in cells]
    return Node("group", "model", cells, partial(_children, placed, True))


def _with_containers(path: tuple[str, ...]) -> tuple[str, ...]:
    """`blocks.3` sits in `blocks`."""
    return tuple(each for step in path for each in dict.fromkeys((container_of(step), step)))


def _children(placed: list[_Placed], is_top: bool = False) -> list[Node]:
    inside: dict[str | int, list[_Placed]] = {}
    order = {cell: place for place, (_, cell) in enumerate(placed)}
    is_named = any(path for path, _ in placed)
    for path, cell in placed:
        inside.setdefault(path[0] if path else UNATTRIBUTED if is_top and is_named else cell, []).append(
            (path[1:], cell)
        )
    # By the middle member, as one early layer, such as a time embedding's, would pull its whole block forward.
    places = {name: (name == UNATTRIBUTED, order[each[len(each) // 2][1]]) for name, each in inside.items()}
    return [
        Node("layer", "", (name,))
        if isinstance(name, int)
        else Node("group", name, [cell for _, cell in members], partial(_children, members))
        for name, members in sorted(inside.items(), key=lambda pair: places[pair[0]])
    ]
