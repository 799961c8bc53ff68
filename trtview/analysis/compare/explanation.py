"""Why B differs from A: the change split into kernels, gaps and copies, and rolled up by kind and by module."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.quantised import quantising_cost
from trtview.analysis.compare.roll_ups import RollUps
from trtview.analysis.compare.verdict import LAYER_SUM
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.timing.accounting import account
from trtview.analysis.timing.graph_obstacle import graph_obstacle
from trtview.analysis.timing.launch_limit import has_long_enqueue, seems_launch_bound
from trtview.analysis.timing.phases import Phases, median_phases, phase_name
from trtview.model.run import Run
from trtview.model.samples import HOST_PHASES
from trtview.wording.quantities import duration_text

_NOTABLE_SHARE = 0.05  # of A's time
_SAME_KERNELS_SHARE = 0.01  # of their time in A
_MOST_SHARE_IN_REGIONS = 0.25  # of the change
_COPY_CALLS = ("h2d_call_ms", "d2h_call_ms")
_PHASE_ADVICE = {
    "enqueue_ms": "Launching is work for the host: other threads slow it.",
    "wait_ms": "The wait holds whatever the GPU had left to do, other work included, and the time to wake from it.",
    "between_ms": "That is the program's own code between its calls, allocations included.",
}


class Split(NamedTuple):
    """The change in each part of the compute time, as B less A."""

    kernels_ms: float
    gaps_ms: float
    copies_ms: float


class PhaseTimes(NamedTuple):
    """Each side's median in one phase."""

    a_ms: float
    b_ms: float


class Reason(NamedTuple):
    """A finding about a diff."""

    id: str
    title: str
    message: str
    advice: str
    cost_ms: float | None


def is_host_limited(comparison: Comparison) -> bool:
    """Says whether both sides wait for the host's launches."""
    if not comparison.are_traced_alike:
        return False
    return all(seems_launch_bound(run) and has_long_enqueue(run) for run in (comparison.a, comparison.b))


def how_to_see_past_launches(comparison: Comparison) -> str:
    if comparison.a.program or comparison.b.program or not _can_both_be_captured(comparison):
        return "Compare their kernels alone (--metric layers)."
    return "Compare them as CUDA graphs (--useCudaGraph)."


class Explanation:
    """Where a comparison's change lies, and the reasons that stand out."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison

    @cached_property
    def split(self) -> Split | None:
        """The change in kernels, gaps and copies, where both sides have kernel times and a compute time."""
        if self.comparison.judgement.is_on_throughput or not self.comparison.are_traced_alike:
            return None
        a = account(self.comparison.a)
        b = account(self.comparison.b)
        if a.kernels_ms is None or a.gaps_ms is None or a.copies_ms is None:
            return None
        if b.kernels_ms is None or b.gaps_ms is None or b.copies_ms is None:
            return None
        return Split(
            kernels_ms=b.kernels_ms - a.kernels_ms, gaps_ms=b.gaps_ms - a.gaps_ms, copies_ms=b.copies_ms - a.copies_ms
        )

    @cached_property
    def phases(self) -> dict[str, PhaseTimes]:
        """Each phase on the host, where a side is a program."""
        if self.comparison.a.seen.gpu_time and self.comparison.b.seen.gpu_time:
            return {}
        if not self.comparison.are_traced_alike:
            return {}
        a = _warm_phases(self.comparison.a)
        b = _warm_phases(self.comparison.b)
        names = (*HOST_PHASES, "between_ms", "wall_ms")
        return {name: PhaseTimes(a[name], b[name]) for name in names if name in a and name in b}

    @cached_property
    def by_kind(self) -> dict[str, float]:
        return self._roll_ups.by_kind() if self._roll_ups else {}

    @cached_property
    def by_module(self) -> dict[str, float]:
        return self._roll_ups.by_module() if self._roll_ups else {}

    @cached_property
    def reasons(self) -> list[Reason]:
        if self.comparison.judgement.is_on_throughput:
            return []  # each of these explains the time of one inference
        candidates = (self._quantising(), self._largest_phase(), self._host_limit(), self._gaps(), self._largest_kind())
        return [reason for reason in candidates if reason]

    @cached_property
    def _roll_ups(self) -> RollUps | None:
        if not self.comparison.basis or self.comparison.flaw_in_sums:
            return None
        return RollUps(self.comparison)

    @cached_property
    def _a_kernels_ms(self) -> float:
        return account(self.comparison.a).kernels_ms or 0

    @property
    def _are_kernels_the_same(self) -> bool:
        return self.split is not None and abs(self.split.kernels_ms) <= _SAME_KERNELS_SHARE * self._a_kernels_ms

    @property
    def _do_sides_differ(self) -> bool:
        return self.comparison.judgement.verdict in ("slower", "faster")

    def _quantising(self) -> Reason | None:
        """Leads where one side is quantised, and that made it slower or cost it much of its gain."""
        cost = quantising_cost(self.comparison) if self._roll_ups else None
        if cost is None:
            return None
        lost_ms = sum(cost.slower.values()) + cost.added_ms
        if lost_ms < _NOTABLE_SHARE * (self.comparison.a_total_ms or 0):
            return None
        outcome = "does not pay" if cost.all_ms >= 0 else "pays less than it could"
        title = f"{cost.precision} {outcome} in {cost.side}"
        message = f"{title}. {cost.text}"
        advice = "Take the Q/DQ nodes off the layers that got slower."
        if cost.products_ms < 0:
            advice = "Put Q/DQ nodes on residual branches and poolings too, so that the conversions fuse."
        return Reason(id="quantization-cost", title=title, message=message, advice=advice, cost_ms=lost_ms)

    def _largest_phase(self) -> Reason | None:
        """Names the phase on the host in which the slower side loses most."""
        a = self.comparison.a
        b = self.comparison.b
        judged = self.comparison.judgement
        if not self._do_sides_differ or judged.metric == LAYER_SUM or judged.is_on_enqueue:
            return None
        delta_ms = judged.delta_ms or 0
        deltas_ms = {name: times.b_ms - times.a_ms for name, times in self.phases.items() if name != "wall_ms"}
        if not deltas_ms:
            return None
        phase = _furthest_towards(delta_ms, deltas_ms)
        if deltas_ms[phase] * delta_ms <= 0:  # even that one moved the other way
            return None
        if delta_ms > 0:
            side = "B"
            advice = _phase_advice(side, b, phase)
        else:
            side = "A"
            advice = _phase_advice(side, a, phase)
        fast_ms, slow_ms = sorted(self.phases[phase])
        title = f"{side} loses most in {phase_name(phase)}"
        message = f"{title}: {duration_text(slow_ms)} against {duration_text(fast_ms)}."
        if a.trace and b.trace:
            message += (
                f" Kernels keep the GPU busy for {duration_text(a.trace.busy_ms)} in A and "
                f"{duration_text(b.trace.busy_ms)} in B."
            )
        return Reason(id="phase-changed", title=title, message=message, advice=advice, cost_ms=slow_ms - fast_ms)

    def _host_limit(self) -> Reason | None:
        """Says so where the sides are the same because both wait for the host."""
        judged = self.comparison.judgement
        if judged.verdict != "same" or judged.metric == LAYER_SUM or not is_host_limited(self.comparison):
            return None
        message = "Both are launch-bound, so the host sets their speed, and a difference on the GPU would not show."
        hidden_ms = None
        if self.split:
            hidden_ms = abs(self.split.kernels_ms)
            if hidden_ms > _NOTABLE_SHARE * self._a_kernels_ms:
                message = (
                    "They are the same only because both are launch-bound. B's kernels are "
                    f"{_change_text(self.split.kernels_ms)}."
                )
        return Reason(
            id="both-launch-bound",
            title="Both are launch-bound",
            message=message,
            advice=how_to_see_past_launches(self.comparison),
            cost_ms=hidden_ms,
        )

    def _gaps(self) -> Reason | None:
        """Says so where the gaps between launches changed."""
        split = self.split
        if not split or self.comparison.judgement.verdict == "same":
            return None
        a_compute_ms = self.comparison.a.median_ms("compute_ms") or 0
        if abs(split.gaps_ms) < _NOTABLE_SHARE * a_compute_ms:
            return None
        if self._are_kernels_the_same:
            kernels = "take the same time as A's, but"
        elif split.kernels_ms * split.gaps_ms < 0:
            kernels = f"are {_change_text(split.kernels_ms)}, but"
        else:
            kernels = f"are {_change_text(split.kernels_ms)}, and"
        moved = "grew" if split.gaps_ms > 0 else "shrank"
        advice = "Gaps depend on the host's speed and on how kernels are launched."
        if _can_both_be_captured(self.comparison):
            advice += " To compare the engines alone, run both as CUDA graphs (--useCudaGraph)."
        return Reason(
            id="launch-gaps",
            title=f"Launching got {_slower_or_faster(split.gaps_ms)}",
            message=f"B's kernels {kernels} its launch gaps {moved} by {duration_text(abs(split.gaps_ms))}.",
            advice=advice,
            cost_ms=abs(split.gaps_ms),
        )

    def _largest_kind(self) -> Reason | None:
        """Names the kind of layer that accounts for most of the layers' change."""
        delta_ms = self.comparison.layers_delta_ms or 0
        a_total_ms = self.comparison.a_total_ms or 0
        if not self._do_sides_differ or abs(delta_ms) <= _NOTABLE_SHARE * a_total_ms or not self._roll_ups:
            return None
        if self._are_kernels_the_same:
            return None  # the layers' profiler times then differ only by their wait for launches
        if abs(self.by_kind.get(Kind.OTHER.value, 0)) > _MOST_SHARE_IN_REGIONS * abs(delta_ms):
            return None  # any kind could be behind a change in closed regions
        kind = _furthest_towards(delta_ms, self.by_kind)
        kind_ms = self.by_kind[kind]
        side_without = self._roll_ups.side_without(Kind(kind))
        if side_without == "A" and kind_ms > 0:
            title = f"B adds {kind} layers"
            detail = f"B's {kind} layers, of which A has none, add {duration_text(kind_ms)}"
        elif side_without == "B" and kind_ms < 0:
            title = f"B has no {kind} layers"
            detail = f"B has none of A's {kind} layers, which saves {duration_text(-kind_ms)}"
        else:
            title = f"{kind.capitalize()} got {_slower_or_faster(kind_ms)}"
            detail = f"B's {kind} layers are {_change_text(kind_ms)}"
        return Reason(
            id="kind-changed",
            title=title,
            message=f"{detail}, by {self.comparison.basis} time.",
            advice="",
            cost_ms=abs(kind_ms),
        )


def _can_both_be_captured(comparison: Comparison) -> bool:
    return not graph_obstacle(comparison.a) and not graph_obstacle(comparison.b)


def _warm_phases(run: Run) -> Phases:
    phases = median_phases(run.samples[run.warm])
    if "wall_ms" in phases:
        phases.setdefault("between_ms", 0.0)
    return phases


def _furthest_towards(whole_delta_ms: float, deltas_ms: dict[str, float]) -> str:
    """Returns the name of the part that moved furthest in the direction of the whole."""
    return max(deltas_ms, key=lambda name: deltas_ms[name] * whole_delta_ms)


def _phase_advice(side: str, run: Run, phase: str) -> str:
    if phase in _COPY_CALLS and run.environment.method.get("pinned") is False:
        return f"{side} copies with pageable memory, and such a call blocks. Pin the buffers."
    advice = _PHASE_ADVICE.get(phase, "")
    if phase == "enqueue_ms" and not graph_obstacle(run):
        advice += " A CUDA graph removes most of it."
    return advice


def _slower_or_faster(delta_ms: float) -> str:
    return "slower" if delta_ms > 0 else "faster"


def _change_text(delta_ms: float) -> str:
    return f"{duration_text(abs(delta_ms))} {_slower_or_faster(delta_ms)}"
