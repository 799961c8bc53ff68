"""The layers that a finding is about, what they cost, and what a change would save in them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from trtview.analysis.findings.rule import Finding, Part, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.cold_means import cold_rows
from trtview.analysis.timing.launch_limit import seems_launch_bound

LEAST_GAIN_SHARE = 0.02  # of the layers' time: less is within the difference between two builds
_NOTABLE_OVERLAP = 0.1
_SWOLLEN_RATIO = 1.5  # of the layers' sum to the compute time


def are_layer_times_sound(analysis: RunAnalysis) -> bool:
    """Says whether the layers' times are close to what their kernels take.

    Profiler times also hold the wait for each launch, and without a separate run the cold first inference.
    """
    if analysis.basis != "profiler":
        return analysis.basis == "kernel"
    if analysis.run.times.is_held:
        return True
    return not seems_launch_bound(analysis.run) and not _are_layer_times_swollen(analysis)


def _are_layer_times_swollen(analysis: RunAnalysis) -> bool:
    summed_ms = analysis.accounting.profiler_sum_ms
    compute_ms = analysis.run.median_ms("compute_ms")
    if analysis.basis != "profiler" or not summed_ms or not compute_ms:
        return False
    return summed_ms > _SWOLLEN_RATIO * compute_ms


def costliest_first(analysis: RunAnalysis, leaves: Iterable[int]) -> list[int]:
    measured_ms = analysis.shares.measured_ms
    return sorted(leaves, key=lambda leaf: -measured_ms[leaf])


def rows_of(analysis: RunAnalysis, leaves: Iterable[int]) -> list[int]:
    """Returns the rows of the layers that hold those leaves, once each and in the same order."""
    rows = dict.fromkeys(analysis.contents.traits.row_of(leaf) for leaf in leaves)
    return [row for row in rows if row >= 0]


class AffectedLayers:
    """Some layers or kernels, each with the share of its time that a change would save.

    Those with no time, or with a time swollen by a cold inference, are left out.
    """

    def __init__(self, analysis: RunAnalysis, saved_share_by_leaf: Mapping[int, float]) -> None:
        self._analysis = analysis
        self._shares = analysis.shares
        cold = cold_rows(analysis.run)
        self._saved_share: dict[int, float] = {}
        for leaf, saved_share in saved_share_by_leaf.items():
            if self._shares.measured_ms[leaf] > 0 and leaf not in cold:
                self._saved_share[leaf] = saved_share
        self.leaves = costliest_first(analysis, self._saved_share)
        self.share = self._shares.share(self.leaves)  # of the layer time

    @classmethod
    def evenly(cls, analysis: RunAnalysis, leaves: Iterable[int], *, saved_share: float) -> AffectedLayers:
        """Returns those leaves, with the same share saved in all of them."""
        return cls(analysis, dict.fromkeys(leaves, saved_share))

    @property
    def rows(self) -> list[int]:
        return rows_of(self._analysis, self.leaves)

    @property
    def measured_ms(self) -> float:
        """The sum of their times, as those were measured."""
        return float(self._shares.measured_ms[self.leaves].sum())

    @property
    def cost_ms(self) -> float | None:
        """What they add to an inference, where that is known."""
        cost_ms = self._shares.cost_ms
        if cost_ms is None:
            return None
        return float(cost_ms[self.leaves].sum())

    @property
    def is_worth_a_change(self) -> bool:
        if not self.leaves:
            return False
        saved_ms = sum(self._shares.measured_ms[leaf] * share for leaf, share in self._saved_share.items())
        return bool(self.share * saved_ms / self.measured_ms >= LEAST_GAIN_SHARE)

    def finding(
        self, *, id: str, title: str, message: str, advice: str, code: str = "", gives_way: bool = True
    ) -> Finding:
        """Returns a finding about these layers, with their cost, the gain and any doubts about that gain."""
        saved_ms: dict[Part, float] = {}
        if _are_layer_times_swollen(self._analysis):
            message += " The layer times are too inflated to estimate a gain from."
        else:
            saved_ms = self._saved_ms()
        overlap = self._overlapped_share()
        if overlap > _NOTABLE_OVERLAP:
            message += f" Other streams run at the same time, so the gain is discounted by {overlap:.0%}."
        return Finding(
            id=id,
            title=title,
            message=message,
            advice=advice,
            code=code,
            scope=Scope.STEADY,
            layers=self.rows,
            cost_ms=self.cost_ms,
            saved_ms=saved_ms,
            gives_way=gives_way,
        )

    def _saved_ms(self) -> dict[Part, float]:
        cost_ms = self._shares.cost_ms
        if cost_ms is None:
            return {}
        return {leaf: float(cost_ms[leaf]) * share for leaf, share in self._saved_share.items()}

    def _overlapped_share(self) -> float:
        """Returns the share of their time that is hidden behind other streams' work."""
        exposed_ms = float(self._shares.measured_ms[self.leaves] @ self._shares.exposed[self.leaves])
        return 1 - exposed_ms / self.measured_ms
