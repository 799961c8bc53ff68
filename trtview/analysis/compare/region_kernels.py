"""Lines a closed region's kernels up with the open layers that do its work, by the matrix products of the model."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.leaves import leaf_values

_BLOCKS_NUMBER = re.compile(r"(?<=\.)\d+(?=[./])")
_AT_THE_START = "before the first matmul"


class LinedUp(NamedTuple):
    """A product, or all between it and the next, summed over the blocks that repeat it."""

    title: str
    a_ms: float
    b_ms: float

    @property
    def delta_ms(self) -> float:
        return self.b_ms - self.a_ms


class _Step(NamedTuple):
    """A kernel or a layer, with the products that it computes."""

    products: Sequence[str]
    ms: float


def lined_up_kernels(comparison: Comparison, group: Group) -> list[LinedUp]:
    """Returns nothing unless one side of the group is a closed region whose kernels are tied to nodes."""
    sides = (group.match.a, group.match.b)
    is_closed = [_is_one_region(contents, rows) for contents, rows in zip(comparison.contents, sides)]
    if comparison.basis != "kernel" or sum(is_closed) != 1 or not all(sides):
        return []
    runs = (comparison.a, comparison.b)
    closed = is_closed.index(True)
    opened = 1 - closed
    kernels = _kernels(comparison.contents[closed], sides[closed][0], leaf_values(runs[closed], "kernel").tolist())
    products = {product for step in kernels for product in step.products}
    layers = _layers(comparison.contents[opened], sides[opened], leaf_values(runs[opened], "kernel").tolist(), products)
    if not any(step.products for step in layers):
        return []

    fused_with = {product: step.products for step in layers for product in step.products}
    steps_by_side = {closed: kernels, opened: layers}
    in_a = _by_title(steps_by_side[0], fused_with)
    in_b = _by_title(steps_by_side[1], fused_with)
    lines = [LinedUp(title, in_a.get(title, 0.0), in_b.get(title, 0.0)) for title in {**in_a, **in_b}]
    return sorted(lines, key=lambda line: -abs(line.delta_ms))


def _is_one_region(contents: LayerContents, rows: list[int]) -> bool:
    return len(rows) == 1 and contents.layers[rows[0]].is_opaque_region


def _kernels(contents: LayerContents, row: int, leaf_ms: list[float]) -> list[_Step]:
    tied = contents.traits.product_of_launch
    return [
        _Step([tied[launch]] if launch in tied else [], leaf_ms[len(contents.layers) + launch])
        for launch in contents.launches_of.get(row, ())
    ]


def _layers(contents: LayerContents, rows: list[int], leaf_ms: list[float], products: set[str]) -> list[_Step]:
    timed = [row for row in sorted(rows) if leaf_ms[row] > 0]
    return [_Step([name for name in contents.node_names(row) if name in products], leaf_ms[row]) for row in timed]


def _by_title(steps: Iterable[_Step], fused_with: dict[str, Sequence[str]]) -> dict[str, float]:
    """Products that the open side fuses count as one, with all that the closed side runs between them."""
    summed_ms = defaultdict[str, float](float)
    title = _AT_THE_START
    for products, ms in steps:
        if not products:
            summed_ms[title] += ms
            continue
        together = fused_with.get(products[0], products)
        name = " + ".join(dict.fromkeys(_BLOCKS_NUMBER.sub("*", product) for product in together))
        summed_ms[name] += ms
        title = f"after {name}" if products[-1] == together[-1] else name
    return summed_ms
