"""The layers that a finding is about, weighed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from trtview.analysis.findings.rule import Finding, Part, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.cold_means import cold_rows
from trtview.analysis.timing.launch_limit import seems_launch_bound

LEAST_GAIN_SHARE = 0.02  # of the layers' time: less is within the difference between two builds
_NOTABLE_OVERLAP = 0.1


def _are_layer_times_swollen(analysis: RunAnalysis) -> bool:
    summed_ms, compute_ms = analysis.accounting.profiler_sum_ms, analysis.run.median_ms("compute_ms")
    return bool(analysis.basis == "profiler" and summed_ms and compute_ms and summed_ms > 1.5 * compute_ms)


def are_layer_times_sound(analysis: RunAnalysis) -> bool:
    """Profiler times also hold the wait for each launch, and without a separate run the cold first inference."""
    if analysis.basis != "profiler":
        return analysis.basis == "kernel"
    return not seems_launch_bound(analysis.run) and not _are_layer_times_swollen(analysis)


class Stake:
    def __init__(self, analysis: RunAnalysis, saved_share_by_cell: Mapping[int, float]) -> None:
        self._analysis, self._shares = analysis, analysis.shares
        measured_ms, cold = self._shares.measured_ms, cold_rows(analysis.run)
        self._saved_share = {
            cell: share for cell, share in saved_share_by_cell.items() if measured_ms[cell] > 0 and cell not in cold
        }
        self.cells = sorted(self._saved_share, key=lambda cell: -measured_ms[cell])
        self.share = self._shares.share(self.cells)

    @classmethod
    def evenly(cls, analysis: RunAnalysis, cells: Iterable[int], saved_share: float) -> Stake:
        return cls(analysis, dict.fromkeys(cells, saved_share))

    @property
    def rows(self) -> list[int]:
        return [row for row in dict.fromkeys(map(self._analysis.contents.traits.row_of, self.cells)) if row >= 0]

    @property
    def cost_ms(self) -> float | None:
        cost_ms = self._shares.cost_ms
        return None if cost_ms is None else float(cost_ms[self.cells].sum())

    @property
    def is_worth_a_change(self) -> bool:
        measured_ms = self._shares.measured_ms
        saved_ms = sum(measured_ms[cell] * share for cell, share in self._saved_share.items())
        return bool(self.cells) and bool(self.share * saved_ms / measured_ms[self.cells].sum() >= LEAST_GAIN_SHARE)

    def finding(
        self, name: str, title: str, message: str, advice: str, code: str = "", gives_way: bool = True
    ) -> Finding:
        shares, saved_ms = self._shares, dict[Part, float]()
        if _are_layer_times_swollen(self._analysis):
            message += " The layer times are too inflated to estimate a gain from."
        elif shares.cost_ms is not None:
            saved_ms.update((cell, float(shares.cost_ms[cell]) * share) for cell, share in self._saved_share.items())
        own_ms = shares.measured_ms[self.cells]
        overlap = 1 - float(own_ms @ shares.exposed[self.cells]) / float(own_ms.sum())
        if overlap > _NOTABLE_OVERLAP:
            message += f" Other streams run at the same time, so the gain is discounted by {overlap:.0%}."
        return Finding(
            name, message, advice, self.cost_ms, self.rows, title, Scope.STEADY, saved_ms, False, code, gives_way
        )
