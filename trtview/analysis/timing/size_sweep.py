"""How an engine's time grows with the size of its inputs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from trtview.analysis.structure.kinds import Kind
from trtview.analysis.timing.startup import ShapeCost
from trtview.model.environment import elements_of
from trtview.model.notice import NoticeKind
from trtview.model.run import Run
from trtview.model.size_ladder import FEWEST_SIZES

_STEEPEST_USUAL_POWER = 2  # as attention grows with the length
_CLEARLY = 1.25
_LEAST_STEP_MS = 0.02
_LEAST_SHARE_OF_GROWTH = 0.05


class Cliff(NamedTuple):
    """Two neighbouring sizes whose compute times are out of line."""

    smaller: ShapeCost
    larger: ShapeCost


class Growth(NamedTuple):
    """The profiler's time for some layers at the smallest and the largest size."""

    kind: Kind
    smallest_ms: float
    largest_ms: float
    layer: str  # that adds most

    @property
    def factor(self) -> float:
        return self.largest_ms / self.smallest_ms


def in_order_of_size(costs: Sequence[ShapeCost]) -> list[ShapeCost]:
    return sorted(costs, key=lambda cost: cost.elements)


def cliffs(run: Run, costs: Sequence[ShapeCost]) -> list[Cliff]:
    """Returns each step on which the time falls, or grows faster than with the square of the size."""
    may_lack_its_kernels = any(notice.kind is NoticeKind.LAZY_KERNELS for notice in run.notices)
    if len(costs) < FEWEST_SIZES or may_lack_its_kernels or run.shared_gpu_share:  # either makes false steps
        return []
    found = []
    for smaller, larger in pairwise(in_order_of_size(costs)):
        if not smaller.compute_ms or not larger.compute_ms or not 0 < smaller.elements < larger.elements:
            continue
        ratio = larger.compute_ms / smaller.compute_ms
        steepest = (larger.elements / smaller.elements) ** _STEEPEST_USUAL_POWER
        is_material = abs(larger.compute_ms - smaller.compute_ms) >= _LEAST_STEP_MS
        if is_material and not 1 / _CLEARLY < ratio < _CLEARLY * steepest:
            found.append(Cliff(smaller, larger))
    return found


def growth_by_kind(run: Run, kinds: Sequence[Kind]) -> list[Growth]:
    """Returns the kinds that add a notable part of the time, the one that grows fastest first."""
    profiled = sorted(run.layer_ms_by_shape, key=lambda shape: elements_of(run.shape_sets[shape]))
    if len(profiled) < 2:
        return []
    smallest = run.layer_ms_by_shape[profiled[0]]
    largest = run.layer_ms_by_shape[profiled[-1]]
    names_by_kind = defaultdict[Kind, list[str]](list)
    for name, kind in {layer.name: kind for layer, kind in zip(run.layers, kinds)}.items():
        if name in smallest and name in largest:
            names_by_kind[kind].append(name)

    least_added_ms = max(_LEAST_SHARE_OF_GROWTH * (sum(largest.values()) - sum(smallest.values())), _LEAST_STEP_MS)
    found = []
    for kind, names in names_by_kind.items():
        adds_most = max(names, key=lambda name: largest[name] - smallest[name])
        growth = Growth(kind, sum(map(smallest.__getitem__, names)), sum(map(largest.__getitem__, names)), adds_most)
        if growth.smallest_ms > 0 and growth.largest_ms - growth.smallest_ms >= least_added_ms:
            found.append(growth)
    return sorted(found, key=lambda growth: -growth.factor)
