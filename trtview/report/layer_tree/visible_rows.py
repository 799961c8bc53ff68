"""A list of tree rows that is built without touching each of them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from trtview.analysis.structure.tree_node import Node
from trtview.model.stats import Array


class VisibleRows:
    """Stretches of siblings, each a parent and positions among its children."""

    def __init__(self) -> None:
        self._stretches: list[tuple[Node, Array]] = []
        self._starts = [0]
        self._largest: tuple[Array | None, float] = (None, 0.0)

    def extend(self, parent: Node, positions: Array) -> None:
        if len(positions):
            self._stretches.append((parent, positions))
            self._starts.append(self._starts[-1] + len(positions))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, row: int) -> Node:
        row = range(len(self))[row]
        stretch = bisect_right(self._starts, row) - 1
        parent, positions = self._stretches[stretch]
        return parent.children[int(positions[row - self._starts[stretch]])]

    def __iter__(self) -> Iterator[Node]:
        return (parent.children[position] for parent, positions in self._stretches for position in positions.tolist())

    def largest_closed(self, values: Array) -> float:
        """The largest sum among the rows that are not opened into timed rows of their own."""
        if values is not self._largest[0]:
            self._largest = (values, self._find_largest(np.nan_to_num(values)))
        return self._largest[1]

    def _find_largest(self, values: Array) -> float:
        sums = {parent: parent.child_sums(values) for parent in dict.fromkeys(parent for parent, _ in self._stretches)}
        for parent, own in sums.items():
            if parent.parent and own.any():
                sums[parent.parent][parent.position] = 0
        return max((float(sums[parent][positions].max()) for parent, positions in self._stretches), default=0.0)

    def find(self, node: Node) -> int | None:
        for start, (parent, positions) in zip(self._starts, self._stretches):
            if parent is node.parent and len(found := np.flatnonzero(positions == node.position)):
                return start + int(found[0])
        return None
