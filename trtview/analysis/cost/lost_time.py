"""Groups like layers, and ranks the groups by the time that they lose against what such layers really reach."""

from __future__ import annotations

from collections import defaultdict
from enum import Enum
from typing import NamedTuple

from trtview.analysis.cost.floors import Bound, Floors
from trtview.analysis.cost.time_shares import TimeShares
from trtview.analysis.cost.workload import Workload
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.model.layer import QUANTISED

NOTABLE_SHARE = 0.1  # of the layer time
FEW_CHANNELS = 8
# The share of the peak that a well-sized layer reaches. docs/measuring.md says where these come from.
USUAL_SHARE_OF_FLOPS = {Kind.CONVOLUTION: 0.4, Kind.MATMUL: 0.45, Kind.ATTENTION: 0.3}
_USUAL_SHARE_OF_QUANTISED_FLOPS = 0.25
_USUAL_SHARE_OF_BYTES = {Kind.CONVOLUTION: 0.5, Kind.MATMUL: 0.5, Kind.ATTENTION: 0.5, Kind.NORMALIZATION: 0.6}
_USUAL_SHARE_OF_A_PLAIN_PASS = 0.75
_START_MS = {"kernel": 0.003, "profiler": 0.008}  # that any layer takes beside its work
_FAR_SLOWER = 1.5  # times the usual


class Sort(Enum):
    """Layers that are slow for like reasons. Each value names one of them."""

    STEM = "convolution on few channels"
    DEPTHWISE = "depthwise convolution"
    GROUPED = "grouped convolution"
    TRANSPOSED = "transposed convolution"
    CONVOLUTION = "convolution"
    PRODUCT = "matrix product"
    ATTENTION = "attention layer"
    NORM = "norm"
    RESIZE = "resize"
    COPY = "layer that moves data"
    ELEMENTWISE = "elementwise layer"
    REDUCTION = "reduction or pooling"
    OTHER = "layer"


_SORT_OF_KIND = {
    Kind.CONVOLUTION: Sort.CONVOLUTION,
    Kind.MATMUL: Sort.PRODUCT,
    Kind.ATTENTION: Sort.ATTENTION,
    Kind.NORMALIZATION: Sort.NORM,
    Kind.DATA_MOVEMENT: Sort.COPY,
    Kind.ELEMENTWISE: Sort.ELEMENTWISE,
    Kind.REDUCTION: Sort.REDUCTION,
    Kind.POOLING: Sort.REDUCTION,
}


class SlowGroup(NamedTuple):
    """Like layers that are far slower than is usual for their work."""

    sort: Sort
    lost_ms: dict[int, float]  # by leaf, the largest first
    lost_share: float  # of the layer time


class LostTime:
    """Needs layer times that are close to the kernels' own."""

    def __init__(
        self, contents: LayerContents, workload: Workload, floors: Floors, shares: TimeShares, basis: str
    ) -> None:
        self._contents = contents
        self._workload = workload
        self._floors = floors
        self._shares = shares
        self._start_ms = _START_MS[basis]

    def notable_groups(self) -> list[SlowGroup]:
        """Returns those that lose a tenth of the layer time, the one that loses most first."""
        measured_ms = self._shares.measured_ms
        by_sort = defaultdict[Sort, dict[int, float]](dict)
        for leaf in self._shares.leaves:
            if measured_ms[leaf] <= _FAR_SLOWER * self._start_ms:
                continue
            usual_ms = self._usual_ms(leaf)
            if usual_ms and measured_ms[leaf] > _FAR_SLOWER * usual_ms:
                by_sort[self._sort_of(leaf)][leaf] = float(measured_ms[leaf] - usual_ms)
        groups = [self._group(sort, lost_ms) for sort, lost_ms in by_sort.items()]
        notable = [group for group in groups if group.lost_share >= NOTABLE_SHARE]
        return sorted(notable, key=lambda group: -group.lost_share)

    def _group(self, sort: Sort, lost_ms: dict[int, float]) -> SlowGroup:
        shares = self._shares
        lost_share = sum(shares.share([leaf]) * ms / shares.measured_ms[leaf] for leaf, ms in lost_ms.items())
        largest_first = dict(sorted(lost_ms.items(), key=lambda item: -item[1]))
        return SlowGroup(sort, largest_first, float(lost_share))

    def _usual_ms(self, leaf: int) -> float | None:
        traits = self._contents.traits
        floor = self._floors.of(leaf)
        kind = traits.kinds[leaf]
        if floor is None or kind in (Kind.OTHER, Kind.PLUGIN):  # whose work is not only its bytes
            return None
        share = _USUAL_SHARE_OF_BYTES.get(kind, _USUAL_SHARE_OF_A_PLAIN_PASS)
        if floor.bound is Bound.COMPUTE and kind in USUAL_SHARE_OF_FLOPS:
            share = USUAL_SHARE_OF_FLOPS[kind]
            if traits.precision(leaf) in QUANTISED:
                share = _USUAL_SHARE_OF_QUANTISED_FLOPS
        return self._start_ms + floor.ms / share

    def _sort_of(self, leaf: int) -> Sort:
        contents = self._contents
        kind = contents.traits.kinds[leaf]
        if leaf >= len(contents.layers):
            return _SORT_OF_KIND.get(kind, Sort.OTHER)
        if kind is Kind.CONVOLUTION:
            return self._sort_of_convolution(leaf)
        if kind is Kind.DATA_MOVEMENT and any(op.type == "Resize" for op in contents.members(leaf).ops):
            return Sort.RESIZE
        return _SORT_OF_KIND.get(kind, Sort.OTHER)

    def _sort_of_convolution(self, row: int) -> Sort:
        convolution = self._workload.convolution(row)
        if convolution is None:
            return Sort.CONVOLUTION
        if convolution.is_transposed:
            return Sort.TRANSPOSED
        if convolution.is_depthwise:
            return Sort.DEPTHWISE
        if convolution.groups > 1:
            return Sort.GROUPED
        if min(convolution.source[1], convolution.result[1]) <= FEW_CHANNELS:
            return Sort.STEM
        return Sort.CONVOLUTION
