"""A run together with its analyses, each worked out once and only if it is asked for."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from trtview.analysis.cost.convolutions import Convolution
from trtview.analysis.cost.floors import Floors
from trtview.analysis.cost.lost_time import LostTime, SlowGroup
from trtview.analysis.cost.time_shares import TimeShares
from trtview.analysis.cost.workload import Workload
from trtview.analysis.memory.live_bytes import LiveBytes, live_bytes
from trtview.analysis.memory.parts import MemoryParts, memory_parts
from trtview.analysis.structure.kinds import HEAVY_KINDS, Kind
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.layer_errors import layer_errors
from trtview.analysis.timing.accounting import Accounting, account
from trtview.analysis.timing.idle import IdleCurve, idle_curves
from trtview.analysis.timing.phases import ROWS_FOR_A_MEDIAN, Phases, median_phases
from trtview.analysis.timing.spikes import Spikes, find_spikes
from trtview.analysis.timing.stalled_layers import Stall, stalls_of
from trtview.analysis.timing.startup import ShapeCost, Startup, find_startup, shape_costs
from trtview.model.dla import dla_wait_rows
from trtview.model.run import Run
from trtview.model.samples import METRICS, Method
from trtview.model.stats import Array, evenly_picked
from trtview.model.trial import TrialResult, judge_trial

_COSTLIEST_LEAVES = 16
_LEAST_SHARE_WITH_FLOORS = 0.25


class MeanAndUsual(NamedTuple):
    """The layers' times on one basis. The two differ where a layer stalled."""

    mean_ms: Array
    usual_ms: Array


class RunAnalysis:
    """Everything that can be worked out from one run."""

    contents: LayerContents
    workload: Workload

    def __init__(self, run: Run, earlier: RunAnalysis | None = None) -> None:
        """Takes over what still holds from `earlier`, which is an analysis of the same live run."""
        self.run = run
        self.basis = next(iter(run.bases), None)  # the best kind of layer time on hand
        if earlier and earlier.contents.describes(run):
            self.contents = earlier.contents
        else:
            self.contents = LayerContents(run)
        if earlier and earlier.contents is self.contents and earlier.run.environment.shapes == run.environment.shapes:
            self.workload = earlier.workload
        else:
            self.workload = Workload(run, self.contents)

    # Layers.

    @cached_property
    def floors(self) -> Floors:
        return Floors(self.run, self.contents, self.workload, self.basis)

    @cached_property
    def layer_errors(self) -> Array | None:
        """Each layer's error against the model, where a check has traced it."""
        return layer_errors(self.contents, self.run.node_errors)

    @cached_property
    def shares(self) -> TimeShares:
        return TimeShares(self.run, self.contents, self.basis)

    @cached_property
    def shown_shares(self) -> TimeShares:
        """The shares of the layer tree, which shows kernels even where they cannot be tied to the profiled layers."""
        if self.run.has_unplaced_trace and self.basis == "profiler":
            return TimeShares(self.run, self.contents, "kernel")
        return self.shares

    @cached_property
    def has_floors_where_it_counts(self) -> bool:
        """Whether some of the costliest layers have a floor."""
        leaves = np.array(self.shares.leaves, np.int64)
        if self.basis is None or not len(leaves):
            return False
        costliest_first = leaves[np.argsort(-self.shares.measured_ms[leaves])]
        costliest = costliest_first[:_COSTLIEST_LEAVES].tolist()
        with_floors = [leaf for leaf in costliest if self.floors.of(leaf)]
        return len(with_floors) >= _LEAST_SHARE_WITH_FLOORS * len(costliest)

    @cached_property
    def slow_groups(self) -> list[SlowGroup]:
        if self.basis not in ("kernel", "profiler") or not self.floors.peaks.bytes_per_ms:
            return []
        return LostTime(self.contents, self.workload, self.floors, self.shares, self.basis).notable_groups()

    @cached_property
    def timed_convolutions(self) -> dict[int, Convolution]:
        """By its row, each timed convolution whose sizes are known."""
        convolutions = {}
        for row in self.shares.of_kind(Kind.CONVOLUTION):
            if convolution := self.workload.convolution(row):
                convolutions[row] = convolution
        return convolutions

    @cached_property
    def product_precisions(self) -> dict[int, str]:
        """By its leaf, the precision of each timed convolution, matrix product and attention, where it is known."""
        traits = self.contents.traits
        precisions = {}
        for leaf in sorted(self.shares.of_kind(*HEAVY_KINDS)):
            if not traits.has_products(leaf):
                continue
            if precision := traits.precision(leaf):
                precisions[leaf] = precision
        return precisions

    @cached_property
    def mean_and_usual_ms(self) -> dict[str, MeanAndUsual]:
        """The layers' times on each basis."""
        by_basis = {}
        for basis in self.run.bases:
            mean_ms = self.run.mean_layer_ms(basis)
            usual_ms = self.run.layer_ms(basis)
            if mean_ms is not None and usual_ms is not None:
                by_basis[basis] = MeanAndUsual(mean_ms, usual_ms)
        return by_basis

    @cached_property
    def stalls(self) -> list[Stall]:
        if self.run.has_unplaced_trace:
            return stalls_of(self.run, "kernel") + stalls_of(self.run, self.basis)
        return stalls_of(self.run, self.basis)

    @cached_property
    def dla_waits(self) -> set[int]:
        return set(dla_wait_rows(self.run))

    @cached_property
    def accounting(self) -> Accounting:
        return account(self.run)

    # Memory.

    @cached_property
    def memory(self) -> MemoryParts | None:
        return memory_parts(self.run)

    @cached_property
    def live_bytes(self) -> LiveBytes | None:
        return live_bytes(self.run, self.workload)

    # Whole inferences.

    @cached_property
    def warm(self) -> Phases:
        """The median of each phase in the warm runs. Those that the run has figures for agree with those figures."""
        rows = evenly_picked(np.flatnonzero(self.run.warm), ROWS_FOR_A_MEDIAN)
        phases = median_phases(self.run.samples[rows])
        for metric in METRICS:
            median_ms = self.run.median_ms(metric)
            if median_ms is not None:
                phases[metric] = median_ms
        return phases

    @property
    def method(self) -> int:
        """The flags of `Method` that change what a phase means."""
        if self.run.seen.traffic and len(self.run.samples):  # a program can change its method as it goes
            return int(self.run.samples["method"][-1]) & Method.PAGEABLE
        is_pageable = self.run.environment.method.get("pinned") is False
        return Method.PAGEABLE if is_pageable else 0

    @cached_property
    def spikes(self) -> Spikes:
        return find_spikes(self.run)

    @cached_property
    def idle(self) -> list[IdleCurve]:
        return idle_curves(self.run)

    @cached_property
    def startup(self) -> Startup | None:
        return find_startup(self.run)

    @cached_property
    def shapes(self) -> list[ShapeCost]:
        return shape_costs(self.run)

    @cached_property
    def trials(self) -> dict[str, TrialResult]:
        return {trial.cure: judge_trial(trial) for trial in self.run.trials}

    def was_no_help(self, cure: str) -> bool:
        """Says whether a trial found that this cure gains nothing, or cannot be used."""
        tried = self.trials.get(cure)
        if tried is None:
            return False
        return tried.verdict in ("same", "slower") or bool(tried.trial.problem)
