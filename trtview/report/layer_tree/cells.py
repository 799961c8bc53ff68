"""The figures and labels of a tree's row, shared by the report and the interface."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import Tree
from trtview.analysis.structure.tree_node import Node
from trtview.model.stats import Array
from trtview.report.plain_words import plain_type

BASIS_TITLES = {"kernel": "kernel", "profiler": "profiler", "total": "summed", None: "time"}
INFERRED_MARK = " (inferred)"
_MICROSECONDS_BELOW_MS = 10.0
_EXPONENT_FROM_MS = 1e5
_ONE_THING = ("layer", "repeat", "kernel")  # kinds of row that are one thing, or repeats of one


class Unit(NamedTuple):
    """The unit in which a table gives its times."""

    name: str
    per_ms: float
    decimals: int

    def text(self, ms: float | None) -> str:
        if ms is None:
            return ""
        if math.isnan(ms):
            return "n/a"
        if abs(ms) >= _EXPONENT_FROM_MS:
            return f"{ms:.2e}"
        return f"{ms * self.per_ms:.{self.decimals}f}"

    def signed_text(self, ms: float | None) -> str:
        if ms is not None and ms > 0:
            return f"+{self.text(ms)}"
        return self.text(ms)


class RowLabel(NamedTuple):
    """What a row is called."""

    text: str
    suffix: str  # its count and whether it is inferred, which are never cut


class AgainstFloor(NamedTuple):
    """How near a row comes to the GPU's peak, and what bounds it."""

    share_of_peak: float
    bound: str


def unit_for(total_ms: float) -> Unit:
    if total_ms < _MICROSECONDS_BELOW_MS:
        return Unit("us", per_ms=1000, decimals=1)
    return Unit("ms", per_ms=1, decimals=3)


def node_ms(node: Node, values: Array) -> float | None:
    """Sums a row's values. It gives None for a row that has no time of its own, and NaN where none was measured."""
    if not node.leaves:
        return None
    if len(node.leaves) == 1:
        return float(values[node.leaves[0]])
    own = values[node.leaf_array]
    if np.isnan(own).all():
        return math.nan
    return float(np.nansum(own))


def percent_text(percent: float | None) -> str:
    if percent is None or math.isnan(percent):
        return ""
    return f"{percent:.1f}"


def label_and_suffix(tree: Tree, node: Node) -> RowLabel:
    text, is_inferred = tree.label(node)
    if node.kind in ("layer", "repeat") and text == tree.contents.layers[node.leaves[0]].type:
        text = plain_type(text)
    suffix = ""
    if node.count > 1:
        suffix += f"  x{node.count}"
    if is_inferred:
        suffix += INFERRED_MARK
    return RowLabel(text, suffix)


def is_closed_region(node: Node) -> bool:
    """Says whether a row is a region that TensorRT times as one layer."""
    return node.kind == "region" and len(node.leaves) == 1


def stall_mark(node: Node, is_stalled: Array) -> str:
    """Marks a row whose figure leaves out a stall. Of a row that holds other things, only those are marked."""
    is_one_thing = node.kind in _ONE_THING or is_closed_region(node)
    if is_one_thing and is_stalled[node.leaf_array].any():
        return " (stalled)"
    return ""


def against_floor(analysis: RunAnalysis, node: Node) -> AgainstFloor | None:
    """Sets a row against its floor, if it is one thing or repeats of one."""
    if node.kind not in _ONE_THING or analysis.basis == "total":
        return None
    if node.kind == "kernel" and node.parent and node.parent.kind == "layer":
        return None  # its layer has the figure
    floors = [floor for floor in map(analysis.floors.of, node.leaves) if floor]
    if not floors or len(floors) < len(node.leaves):
        return None
    measured_ms = float(analysis.shares.measured_ms[node.leaf_array].sum())
    if not measured_ms:
        return None
    return AgainstFloor(sum(floor.ms for floor in floors) / measured_ms, floors[0].bound.value)
