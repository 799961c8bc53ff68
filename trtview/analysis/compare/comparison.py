"""B against A: a verdict, and the aligned layers that account for it."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from trtview.analysis.compare.alignment.pairing import UNMATCHED, Match
from trtview.analysis.compare.alignment.passes import align
from trtview.analysis.compare.caveats import notes_on_times, unknown_noise_note, versions_note
from trtview.analysis.compare.changes import Changes
from trtview.analysis.compare.comparability import clock_difference, obstacles
from trtview.analysis.compare.launch_bound import launch_bound_of
from trtview.analysis.compare.overlap import (
    computes_overlap_differently,
    ms_per_inference,
    queues_differently,
    throughput_per_s,
)
from trtview.analysis.compare.verdict import (
    LAYER_SUM,
    THROUGHPUT,
    Judgement,
    Metric,
    Noise,
    default_metric,
    is_distorted_by_overlap,
    judge,
    parse_metric,
)
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.timing.accounting import total_ms
from trtview.analysis.timing.cold_means import cold_rows
from trtview.analysis.timing.launch_limit import seems_launch_bound
from trtview.analysis.timing.phases import phase_id
from trtview.analysis.timing.watching_cost import MOST_SHARE_BETWEEN_TRACERS, are_captured_alike, most_watching_ms
from trtview.model.check import Check
from trtview.model.errors import InputError, UsageError
from trtview.model.intervals import MIN_EFFECT
from trtview.model.run import Run
from trtview.model.samples import headline_metric
from trtview.wording.quantities import duration_text

_MOST_SHAPES_CHECKED = 50
# How far apart two processes can time one engine: by clocks and power, or by the host's speed where that sets it.
_GPU_NOISE_SHARE = 0.1
_HOST_NOISE_SHARE = 0.35


class Group(NamedTuple):
    """Layers that do the same work, and their summed time on each side."""

    match: Match
    a_ms: float | None
    b_ms: float | None

    @property
    def delta_ms(self) -> float | None:
        if self.a_ms is None or self.b_ms is None:
            return None
        return self.b_ms - self.a_ms


class SumFlaw(Enum):
    """Why the layers' times cannot be added up."""

    MISSING_ROWS = "a side's layers are incomplete"
    COLD_INFERENCE = "a side's layer times include the cold first inference"


def shared_basis(runs: Sequence[Run]) -> str | None:
    """Returns the best kind of layer time that all the runs have."""
    for basis in ("kernel", "profiler"):
        if all(basis in run.bases for run in runs):
            return basis
    return None


def flaw_in_sum(run: Run, basis: str | None) -> SumFlaw | None:
    values = run.layer_ms(basis)
    if run.times.is_partial or (values is not None and np.isnan(values).any()):
        return SumFlaw.MISSING_ROWS
    if cold_rows(run):
        return SumFlaw.COLD_INFERENCE
    return None


def layer_values(run: Run, basis: str | None) -> list[float] | None:
    """Returns each layer's time, with 0 for a layer that has none."""
    values = run.layer_ms(basis)
    if values is None:
        return None
    times_ms: list[float] = np.where(np.isnan(values), 0.0, values).tolist()
    return times_ms


class Comparison:
    """Two sides, each of one run, or of one for each process where they were measured live.

    A side's first run has its layers.
    """

    def __init__(
        self,
        a: Sequence[Run],
        b: Sequence[Run],
        metric: str | None = None,
        min_effect: float = MIN_EFFECT,
        outputs: Check | None = None,
        names: tuple[str, str] = ("A", "B"),
    ) -> None:
        self.sides = (a, b)
        self.names = names  # of the sides, in warnings
        self.a = a[0]
        self.b = b[0]
        self.outputs = outputs  # of B against A, where both are live engines with the same tensors
        self.is_metric_chosen = bool(metric)
        self.a_per_s = throughput_per_s(a)
        self.b_per_s = throughput_per_s(b)
        self.contents = (LayerContents(self.a), LayerContents(self.b))
        self.basis = shared_basis((self.a, self.b))
        self.a_total_ms = total_ms(self.a.layer_ms(self.basis))
        self.b_total_ms = total_ms(self.b.layer_ms(self.basis))
        self.flaw_in_sums = flaw_in_sum(self.a, self.basis) or flaw_in_sum(self.b, self.basis)
        for run in (self.a, self.b):
            if run.is_whole_capture:
                raise UsageError(f"{run.paths[0]} has no inference to compare. {run.trace_problem}")
        self.are_traced_alike = are_captured_alike(self.a, self.b)
        if not self.are_traced_alike:
            min_effect = max(min_effect, MOST_SHARE_BETWEEN_TRACERS)
        self.judgement = self._judge(metric, min_effect)
        self.launch_bound = None if metric else launch_bound_of(a, b)
        self.groups = self._groups()

        self._are_interleaved = all(run.was_interleaved for run in (*a, *b))
        # An obstacle stops the gate from judging, and a note does not.
        self.obstacles = obstacles(self.a, self.b, are_interleaved=self._are_interleaved)
        self.notes: list[str] = []
        self._check_kinds_of_layer_time()
        self.notes += self._caveats()
        if not (self.a.seen.shapes and self.b.seen.shapes):
            self._check_shapes_by_layer()
            self._check_watching_cost()

    @property
    def warnings(self) -> list[str]:
        """All that a reader should be told, with the obstacles first."""
        warnings = [*self.obstacles, *self.notes]
        if self.outputs:
            warnings += self.outputs.warnings
        for name, run in zip(self.names, (self.a, self.b)):
            warnings += [f"{name}: {text}" for text in run.own_warnings]
        return warnings

    @property
    def overlaps_differently(self) -> bool:
        """Whether the sides differ in their streams, or in the number of inferences in flight."""
        return computes_overlap_differently(self.a, self.b) or queues_differently(self.a, self.b)

    @property
    def why_unknown(self) -> str:
        """The reason to give where the verdict is unknown."""
        if self.judgement.is_on_throughput:
            return "one side runs more inferences at a time, and a side's highest throughput was not measured"
        if self.flaw_in_sums:
            return self.flaw_in_sums.value
        return "the two sides have no time in common"

    @property
    def layers_delta_ms(self) -> float | None:
        if self.a_total_ms is None or self.b_total_ms is None:
            return None
        return self.b_total_ms - self.a_total_ms

    @property
    def unexplained_ms(self) -> float | None:
        """The part of the judged change that the layers do not account for."""
        if self.judgement.is_on_throughput:
            return None  # layers are timed one inference at a time
        if self.judgement.delta_ms is None or self.layers_delta_ms is None or self.flaw_in_sums:
            return None
        return self.judgement.delta_ms - self.layers_delta_ms

    def changes(self, group: Group) -> Changes:
        return Changes(*self.contents, group.match)

    # The verdict.

    def _judge(self, asked: str | None, min_effect: float) -> Judgement:
        if not asked:
            return self._judge_by_default(min_effect)
        if asked == THROUGHPUT:
            return self._judge_throughput(min_effect)
        metric = parse_metric(asked)
        if metric is None:
            return self._judge_layers(min_effect)
        judgement = judge(*self.sides, metric, min_effect)
        if judgement.a_ms is None:
            raise _no_such_figure(asked, metric, self.a)
        if judgement.b_ms is None:
            raise _no_such_figure(asked, metric, self.b)
        return judgement

    def _judge_by_default(self, min_effect: float) -> Judgement:
        metric = default_metric(self.sides)
        if metric is None:
            return self._judge_layers(min_effect)
        if is_distorted_by_overlap(self.a, self.b, metric):
            return self._judge_throughput(min_effect)
        return judge(*self.sides, metric, min_effect)

    def _judge_throughput(self, min_effect: float) -> Judgement:
        a, b = self.sides
        return Judgement(THROUGHPUT, a_ms=ms_per_inference(a), b_ms=ms_per_inference(b), min_effect=min_effect)

    def _judge_layers(self, min_effect: float) -> Judgement:
        if self.flaw_in_sums:
            return Judgement(LAYER_SUM, a_ms=None, b_ms=None, min_effect=min_effect)
        return Judgement(LAYER_SUM, a_ms=self.a_total_ms, b_ms=self.b_total_ms, min_effect=min_effect)

    def _groups(self) -> list[Group]:
        """Returns the aligned layers, with the largest change first."""
        a_ms = layer_values(self.a, self.basis)
        b_ms = layer_values(self.b, self.basis)
        groups = [Group(match, _sum_of(a_ms, match.a), _sum_of(b_ms, match.b)) for match in align(*self.contents)]
        return sorted(groups, key=lambda group: -abs(group.delta_ms or 0))

    # Obstacles and notes.

    def _check_kinds_of_layer_time(self) -> None:
        if self.basis is not None or not self.a.bases or not self.b.bases:
            return
        kinds = f"{_best_basis_text(self.a)} against {_best_basis_text(self.b)}"
        text = f"The sides have different or unusable kinds of layer time ({kinds}), so layers have no deltas."
        if self.judgement.metric == LAYER_SUM:
            self.obstacles.append(text)
        else:
            self.notes.append(text)

    def _caveats(self) -> list[str]:
        notes = []
        if noise := unknown_noise_note(self.a, self.b, self.judgement):
            notes.append(noise)
        if self._are_most_layers_unmatched():
            notes.append("Most layers have no counterpart on the other side. Are these the same network?")
        notes += notes_on_times(self.a, self.b, self.basis, self.names)
        if versions := versions_note(self.a, self.b):
            notes.append(versions)
        if clocks := self._clocks_note():
            notes.append(clocks)
        if self._could_be_noise_between_processes():
            notes.append("Two runs of one engine can differ by this much. Measure both again before you rely on it.")
        return notes

    def _could_be_noise_between_processes(self) -> bool:
        """Says whether a change was called on the noise within runs, and is no more than processes differ by."""
        judged = self.judgement
        if judged.noise not in (Noise.RUNS, Noise.BLOCKS) or judged.verdict == "same" or judged.change is None:
            return False
        is_set_by_the_host = any(run.program or seems_launch_bound(run) for run in (self.a, self.b))
        return abs(judged.change) < (_HOST_NOISE_SHARE if is_set_by_the_host else _GPU_NOISE_SHARE)

    def _are_most_layers_unmatched(self) -> bool:
        if not self.a.layers or not self.b.layers:
            return False
        unmatched = [group for group in self.groups if group.match.matched_by == UNMATCHED]
        return len(unmatched) > (len(self.a.layers) + len(self.b.layers)) / 2

    def _clocks_note(self) -> str | None:
        clocks = clock_difference(self.a, self.b)
        if not clocks:
            return None
        if self.groups and all(self._is_known_to_be_unchanged(group) for group in self.groups):
            return f"Same tactics at a different clock: {clocks}. Weights and inputs change the power drawn."
        if self._are_interleaved:  # otherwise the clocks are an obstacle
            return f"The engines ran at different clocks: {clocks}."
        return None

    def _is_known_to_be_unchanged(self, group: Group) -> bool:
        changes = self.changes(group)
        return changes.is_tactic_known and not changes.listed()

    def _check_shapes_by_layer(self) -> None:
        """Looks for another batch in the layers, as a program's input shapes are not seen."""
        pairs = [group for group in self.groups if group.match.is_one_to_one]
        checked = [self.changes(group) for group in pairs[:_MOST_SHAPES_CHECKED]]
        known = [changes for changes in checked if changes.are_shapes_known]
        resized = [changes.shapes for changes in known if changes.shapes]
        if len(resized) > len(known) / 2:
            example = f"{resized[0].before} against {resized[0].after}"
            self.obstacles.append(f"The layers' shapes differ, as at another batch: {example}.")
        elif checked and not known:
            self.notes.append("A program's input shapes are not seen, so check that both sides ran the same ones.")

    def _check_watching_cost(self) -> None:
        """Says how much of a side's time may come from being watched more closely than the other."""
        if self.judgement.metric == LAYER_SUM and (self.a.has_whole_graphs or self.b.has_whole_graphs):
            self.obstacles.append("A CUDA graph that Nsight Systems traced whole has no layer times of its own.")
        if not self.are_traced_alike:
            self._check_unlike_captures()
            return
        if _watching_level(self.a) == _watching_level(self.b):
            return  # two programs that were watched alike pay alike
        extra_ms = most_watching_ms(self.b) - most_watching_ms(self.a)
        delta_ms = self.judgement.delta_ms
        if not extra_ms or delta_ms is None or self.judgement.metric == LAYER_SUM:
            return
        a_name, b_name = self.names
        side = b_name if extra_ms > 0 else a_name
        cost = f"Up to {duration_text(abs(extra_ms))} of {side}'s time may be the cost of watching"
        if 0 < delta_ms / extra_ms <= 1:
            self.obstacles.append(f"{cost}, which would be the whole difference. Record it with --ranges-only.")
        else:
            self.notes.append(f"{cost}, which slows launches.")

    def _check_unlike_captures(self) -> None:
        cause = "Nsight Systems slows launches, and did not trace the two sides alike"
        if self.judgement.metric != LAYER_SUM or self.basis != "kernel":
            self.obstacles.append(f"{cause}. Only the kernels' own times can be compared, where both have them.")
        elif 0 < (self.judgement.change or 0) <= MOST_SHARE_BETWEEN_TRACERS:
            self.obstacles.append(f"{cause}. Only the kernels are compared, and a tracer can change them by as much.")
        else:
            self.notes.insert(0, f"{cause}, so only the kernels' own times are compared.")


def _sum_of(layer_ms: list[float] | None, rows: list[int]) -> float | None:
    if layer_ms is None:
        return None
    return float(sum(layer_ms[row] for row in rows))


def _no_such_figure(asked: str, metric: Metric, run: Run) -> InputError:
    if not run.seen.gpu_time:
        hint = f"A program is timed on the host, as in --metric {phase_id(headline_metric(run.samples))}_p99."
    elif metric.column == "wall_ms":
        hint = "It comes from a live run or a recording."
    else:
        hint = "It comes from --exportTimes or trtexec's log."
    return UsageError(f"--metric {asked}: {run.name} has no such figure. {hint}")


def _best_basis_text(run: Run) -> str:
    basis = run.bases[0]
    return "summed over unknown runs" if basis == "total" else basis


def _watching_level(run: Run) -> str | None:
    return run.program.level if run.program else None
