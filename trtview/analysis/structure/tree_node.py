"""One row of the layer tree. Its children are built when they are first asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from trtview.analysis.structure.layer_contents import Op, Region
from trtview.model.stats import Array

_NONE_OPEN: frozenset[int] = frozenset()


class Node:
    """`cells` index a vector of the layers' times followed by the launches'. An operation has none."""

    __slots__ = (
        "_cell_array",
        "_children",
        "_make",
        "_spread",
        "cells",
        "count",
        "depth",
        "is_inferred",
        "kind",
        "label",
        "open_positions",
        "parent",
        "position",
        "remark",
        "source",
    )

    def __init__(
        self,
        kind: str,
        label: str,
        cells: Sequence[int] = (),
        make_children: Callable[[], list[Node]] | None = None,
        source: Region | Op | None = None,
        count: int = 1,
        is_inferred: bool = False,
    ) -> None:
        self.kind = kind  # "group", "region", "repeat", "loop", "layer", "kernel", "untied", "op" or "note"
        self.label = label
        self.remark = ""  # shown after the label where there is room
        self.cells = cells
        self.source = source
        self.count = count
        self.is_inferred = is_inferred
        self.parent: Node | None = None
        self.position = 0  # among its parent's children
        self.open_positions: frozenset[int] = _NONE_OPEN
        self.depth = -1
        self._make = make_children
        self._children: list[Node] | None = None
        self._cell_array: Array | None = None
        self._spread: tuple[Array, Array] | None = None

    @property
    def children(self) -> list[Node]:
        if self._children is None:
            self._children = self._make() if self._make else []
            for position, child in enumerate(self._children):
                child.parent, child.position, child.depth = self, position, self.depth + 1
        return self._children

    @property
    def is_open(self) -> bool:
        return self.parent is None or self.position in self.parent.open_positions

    @is_open.setter
    def is_open(self, is_open: bool) -> None:
        if self.parent:
            others = self.parent.open_positions - {self.position}
            self.parent.open_positions = others | {self.position} if is_open else others

    @property
    def has_children(self) -> bool:
        """Without building those of a group, which can be many."""
        return self.kind in ("group", "region", "repeat", "loop", "untied") or bool(self.children)

    @property
    def cell_array(self) -> Array:
        if self._cell_array is None:
            self._cell_array = np.array(self.cells, np.int64)
        return self._cell_array

    def child_sums(self, values: Array) -> Array:
        if self._spread is None:
            sizes = [len(child.cells) for child in self.children]
            cells = np.array([cell for child in self.children for cell in child.cells], np.int64)
            self._spread = (cells, np.repeat(np.arange(len(sizes)), sizes))
        cells, owners = self._spread
        return np.bincount(owners, values[cells], len(self.children))
