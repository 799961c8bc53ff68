"""Which kinds or precisions a row of the tree is made of."""

from __future__ import annotations

import numpy as np

from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.tree_node import Node
from trtview.model.stats import Array
from trtview.report.hues import hue_of


class Colouring:
    def __init__(self, contents: LayerContents, basis: str | None, by: str) -> None:
        """`by` is "kind" or "precision"."""
        self.contents, self.basis, self.by = contents, basis, by
        traits, codes = contents.traits, dict[str, int]()
        if by == "kind":
            names = [kind.value for kind in traits.kinds]
            for row in contents.opaque_rows:
                names[row] = "fused region"
        else:
            names = [traits.precision_text(cell) or "unknown" for cell in range(len(traits.kinds))]
        self._codes = np.array([codes.setdefault(name, len(codes)) for name in names], np.int64)
        self._names = list(codes)
        traced = [row for row in contents.opaque_rows if row in contents.launches_of] if basis == "kernel" else []
        self._launches_of = {row: np.array(contents.launches_of[row]) + traits.layer_count for row in traced}
        self._is_traced = np.isin(np.arange(len(names)), traced)

    def ms_by_name(self, node: Node, values: Array) -> dict[str, float]:
        """A closed region goes by its kernels where those are timed."""
        cells = node.cell_array
        if self._launches_of:
            is_traced = self._is_traced[cells]
            cells = np.concatenate([cells[~is_traced], *map(self._launches_of.__getitem__, cells[is_traced].tolist())])
        sums = np.bincount(self._codes[cells], np.nan_to_num(values[cells]))
        return {self._names[code]: float(sums[code]) for code in np.argsort(-sums, kind="stable") if sums[code] > 0}

    def parts(self, node: Node, values: Array) -> list[tuple[float, str]]:
        """Largest first, each with its style."""
        if len(node.cells) == 1 and node.cells[0] not in self._launches_of:
            return [(1.0, hue_of(self._names[self._codes[node.cells[0]]]))]
        return [(ms, hue_of(name)) for name, ms in self.ms_by_name(node, values).items()] or [(1.0, hue_of(""))]
