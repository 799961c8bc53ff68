"""The least time that each layer could take on the device, and what sets it."""

from __future__ import annotations

from enum import Enum
from functools import cached_property
from typing import NamedTuple

from trtview.analysis.cost.peaks import peaks_of
from trtview.analysis.cost.workload import Workload
from trtview.analysis.structure.kernel_names import precision_of_kernel
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.tree import cell_values
from trtview.model.run import Run

_SHORTEST_KERNEL_MS = 0.0015
_LONGEST_LAUNCH_MS = 0.015  # a kernel that takes longer is slow for another reason, however little its work
_MOST_TIME_WITHOUT_A_FLOOR = 0.1


class Bound(str, Enum):
    COMPUTE = "compute"
    MEMORY = "memory"
    LAUNCH = "launch"


class Floor(NamedTuple):
    ms: float
    bound: Bound


class Floors:
    def __init__(self, run: Run, contents: LayerContents, workload: Workload, basis: str | None) -> None:
        self._contents, self._workload = contents, workload
        self.peaks = peaks_of(run.environment)
        self._measured_ms: list[float] = cell_values(run, None if basis == "total" else basis).tolist()

    def _least_ms(self, cell: int) -> tuple[float, float] | None:
        """By the compute's peak, and by the memory's."""
        if not self.peaks.bytes_per_ms:
            return None
        flops, moved, _ = self._workload.of(cell)
        rate = self.flops_per_ms(cell) if flops else 1.0
        return (flops / rate, moved / self.peaks.bytes_per_ms) if moved and flops is not None and rate else None

    def unclamped_ms(self, cell: int) -> float | None:
        least_ms = self._least_ms(cell)
        return least_ms and max(least_ms)

    def is_tiny(self, cell: int) -> bool:
        """Too little work to fill the GPU."""
        floor_ms = self.unclamped_ms(cell)
        return floor_ms is not None and floor_ms < _SHORTEST_KERNEL_MS

    def of(self, cell: int) -> Floor | None:
        """Data in cache beats the memory's rate, so a floor is never above the measured time."""
        if not (least_ms := self._least_ms(cell)):
            return None
        floor_ms, measured_ms = max(least_ms), self._measured_ms[cell]
        is_all_launch = floor_ms < _SHORTEST_KERNEL_MS and not measured_ms > _LONGEST_LAUNCH_MS
        bound = Bound.COMPUTE if least_ms[0] > least_ms[1] else Bound.MEMORY
        return Floor(
            measured_ms if measured_ms < floor_ms else floor_ms,
            Bound.LAUNCH if is_all_launch else bound,
        )

    def share_of_peak(self, cell: int) -> float | None:
        floor, measured_ms = self.of(cell), self._measured_ms[cell]
        return floor.ms / measured_ms if floor and measured_ms > 0 else None

    @cached_property
    def total_ms(self) -> float | None:
        """None where the layers that have no floor take a tenth of the time."""
        if not self.peaks.bytes_per_ms or self._workload.total_flops is None:
            return None
        floor_ms = lacking_ms = all_ms = 0.0
        for row, measured_ms in enumerate(self._measured_ms[: len(self._contents.layers)]):
            floor, ms = self.of(row), measured_ms if measured_ms > 0 else 0.0
            floor_ms, lacking_ms, all_ms = (
                floor_ms + (floor.ms if floor else 0),
                lacking_ms + ms * (not floor),
                all_ms + ms,
            )
        return floor_ms if floor_ms and lacking_ms <= _MOST_TIME_WITHOUT_A_FLOOR * all_ms else None

    def flops_per_ms(self, cell: int) -> float | None:
        contents, rates = self._contents, self.peaks.flops_per_ms
        layer = contents.layers[cell] if cell < len(contents.layers) else None
        precision = (
            self._workload.region_precision(cell)
            if layer and layer.is_opaque_region
            else contents.traits.precision(cell)
        )
        if precision == "FP32" and layer and precision_of_kernel(layer.tactic or "") != "FP32":
            return rates.get("TF32") or rates.get("FP32")  # nothing says that it is not TF32
        return rates.get(precision or "")
