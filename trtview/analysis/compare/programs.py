"""Two programs compared whole: their frames stage by stage, and their engines pair by pair."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.gate import PASSED, TRIPPED, UNJUDGED, GateResult, check_gate
from trtview.analysis.compare.layer_overlap import SAME_ENGINE_ABOVE, layer_overlap
from trtview.analysis.compare.verdict import Metric, parse_metric
from trtview.analysis.timing.frame_times import FrameTimes
from trtview.model.frames import Stage
from trtview.model.profile import Profile
from trtview.model.run import Run


class StageChange(NamedTuple):
    """A stage's median on each side, which is None where that side has no such stage."""

    stage: Stage
    a_ms: float | None
    b_ms: float | None

    @property
    def delta_ms(self) -> float:
        return (self.b_ms or 0) - (self.a_ms or 0)


class ProgramComparison:
    """B against A. Frames are compared where both have them."""

    def __init__(self, a: Profile, b: Profile, metric: str | None, min_effect: float) -> None:
        self.only_in_a = [run for run in a.runs if not run.is_outside_tensorrt]
        self.only_in_b = [run for run in b.runs if not run.is_outside_tensorrt]
        self.engines = [Comparison([ours], [theirs], metric, min_effect) for ours, theirs in self._take_pairs()]
        self.frames: Comparison | None = None
        self.stages: list[StageChange] = []
        if a.frames and b.frames:
            times = (FrameTimes(a.frames[0], a.runs), FrameTimes(b.frames[0], b.runs))
            statistic = ((parse_metric(metric) if metric else None) or Metric()).statistic
            self.frames = Comparison([times[0].as_run], [times[1].as_run], f"wall_{statistic}", min_effect)
            self.stages = list(self._stage_changes(*times))

    @property
    def is_of_one_engine(self) -> bool:
        return len(self.engines) == 1 and not self.only_in_a and not self.only_in_b

    @property
    def most_changed(self) -> Comparison:
        """The pair of engines that differs most. One that is proved to differ goes before any that is not."""

        def rank(pair: Comparison) -> tuple[bool, float]:
            judged = pair.judgement
            return judged.verdict in ("slower", "faster"), abs(judged.delta_ms or 0)

        return max(self.engines, key=rank)

    def gate(self, limit: float, may_outputs_differ: bool) -> GateResult:
        """Trips where the frame or any engine does, and passes only where all of them do."""
        results = {each.b.name: check_gate(each, limit, may_outputs_differ) for each in self.engines}
        if self.frames and self.frames.are_traced_alike:
            results = {"the frame": check_gate(self.frames, limit, may_outputs_differ), **results}
        for status in (TRIPPED, UNJUDGED):
            for name, result in results.items():
                if result.exit_status == status:
                    return GateResult(status, f"{result.message} That is for {name}.")
        if self.only_in_a or self.only_in_b:
            return GateResult(UNJUDGED, "The gate cannot be judged: the two have other engines. Pick one with --run.")
        return GateResult(PASSED, f"The gate passed for {', '.join(results)}.")

    def _take_pairs(self) -> list[tuple[Run, Run]]:
        """Pairs engines by their layers' names. Where as many are left on each side, their order pairs those."""
        a_order = list(self.only_in_a)
        names = {run: {layer.name for layer in run.layers} for run in (*self.only_in_a, *self.only_in_b)}
        overlaps = {(a, b): layer_overlap(names[a], names[b]) for a, b in product(self.only_in_a, self.only_in_b)}
        pairs = []
        for a, b in sorted(overlaps, key=lambda pair: -overlaps[pair]):
            if overlaps[a, b] > SAME_ENGINE_ABOVE and a in self.only_in_a and b in self.only_in_b:
                pairs.append((a, b))
                self.only_in_a.remove(a)
                self.only_in_b.remove(b)
        if len(self.only_in_a) == len(self.only_in_b):
            pairs += zip(self.only_in_a, self.only_in_b)
            self.only_in_a = []
            self.only_in_b = []
        return sorted(pairs, key=lambda pair: a_order.index(pair[0]))

    def _stage_changes(self, a: FrameTimes, b: FrameTimes) -> Iterator[StageChange]:
        counterparts = {each.a: each.b for each in self.engines}
        in_b = {b.run_of(each.stage) or each.stage: each for each in b.stages}
        for each in a.stages:
            run = a.run_of(each.stage)
            theirs = in_b.pop(counterparts.get(run, run) if run else each.stage, None)
            yield StageChange(each.stage, each.ms.median, theirs.ms.median if theirs else None)
        for each in in_b.values():
            yield StageChange(each.stage, None, each.ms.median)
