"""One run, whatever its source. Missing is None or NaN, never 0."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from trtview.model.cold_start import ColdStart
from trtview.model.environment import Environment, batch_of
from trtview.model.graph import Origins
from trtview.model.kernel_trace import KernelTrace
from trtview.model.layer import Layer
from trtview.model.layer_times import LayerTimes
from trtview.model.notice import Notice, NoticeKind
from trtview.model.program import ProgramFacts
from trtview.model.samples import METRICS, SAMPLE, TELEMETRY, is_warm
from trtview.model.seen import Seen, seen_in
from trtview.model.stalls import stalled_in_samples, stalled_in_table
from trtview.model.stats import Array, Stats, summarise
from trtview.model.trial import Trial


@dataclass(eq=False)
class Run:
    """All that is known of one engine under one method.

    A `basis` names a kind of layer time: "kernel" for traced kernels, "profiler" for the profiler's means, and
    "total" for a file that has only the profiler's sums.
    """

    # Which run it is.
    name: str
    measured_by_trtview: bool = False
    labels: dict[str, Any] = field(default_factory=dict)  # what tells it from the other runs of its profile
    origin: datetime | None = None  # the time of day from which its samples count
    commit: str | None = None  # of git, at which it was measured
    paths: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    log: list[tuple[str, str, int]] = field(default_factory=list)  # TensorRT's: severity, text and repeats

    # How it was made.
    environment: Environment = field(default_factory=Environment)
    program: ProgramFacts | None = None  # where it was watched inside one
    was_interleaved: bool = False  # it took turns on the GPU with the runs that it is compared with
    was_timed_under_profiler: bool | None = None  # its end-to-end times, where the source tells

    # The engine.
    layers: list[Layer] = field(default_factory=list)
    layer_info: dict[str, Any] | None = None  # the inspector's whole document
    origins: Origins = field(default_factory=Origins)
    tensors: list[dict[str, Any]] = field(default_factory=list)
    shape_sets: list[dict[str, list[int]]] = field(default_factory=list)

    # The times of its layers.
    times: LayerTimes = field(default_factory=LayerTimes)
    layer_ms_by_shape: dict[int, dict[str, float]] = field(default_factory=dict)  # the profiler's, by name
    trace: KernelTrace | None = None
    trace_problem: str | None = None
    node_errors: dict[str, float] = field(default_factory=dict)  # from a check, by the model's node

    # The times of whole inferences.
    samples: Array = field(default_factory=lambda: np.empty(0, SAMPLE))
    telemetry: Array = field(default_factory=lambda: np.empty(0, TELEMETRY))
    summary: dict[str, Stats] = field(default_factory=dict)  # from a log, or of a run past the retention cap
    averages_ms: dict[str, Array] = field(default_factory=dict)  # a log's means of a few runs each, in order
    approximate: bool = False
    iterations: int | None = None
    throughput_qps: float | None = None  # as trtexec counts queries: an implicit batch of N is N of them
    cold_starts: list[ColdStart] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    # Notices.

    @property
    def warnings(self) -> list[str]:
        return [notice.text for notice in self.notices]

    @property
    def own_warnings(self) -> list[str]:
        """The warnings, without those that trtexec printed, which the findings cover."""
        return [notice.text for notice in self.notices if notice.kind is not NoticeKind.TRTEXEC_WARNING]

    @property
    def has_failed(self) -> bool:
        return any(notice.kind is NoticeKind.FAILED for notice in self.notices)

    # How it was made.

    @property
    def seen(self) -> Seen:
        """Which times its source could see."""
        return seen_in(self.program) if self.program else Seen()

    @property
    def is_captured(self) -> bool:
        """Whether it comes from another tool's capture of a program."""
        return self.program is not None and self.program.captured_by is not None

    @property
    def has_whole_graphs(self) -> bool:
        """Whether its graph was timed as one, so that its kernels' times are of other inferences."""
        return self.program is not None and self.program.has_whole_graphs

    @property
    def is_whole_capture(self) -> bool:
        """Whether it holds only each kernel's total, as no inference showed in its capture."""
        return self.program is not None and self.program.is_whole_capture

    @property
    def trace_in_time(self) -> KernelTrace | None:
        """The trace, where its launches can be drawn along an inference. A whole capture's totals cannot."""
        return None if self.is_whole_capture else self.trace

    @property
    def is_outside_tensorrt(self) -> bool:
        """Whether it holds the kernels of a program that belong to no engine."""
        return self.program is not None and self.program.is_outside

    @property
    def batch(self) -> int | None:
        """The batch size, from the shapes or from the method. An implicit batch is not among the shapes."""
        environment = self.environment
        if environment.shapes and environment.implicit_batch == 1:
            return batch_of(environment.shapes)
        return environment.method.get("batch")

    @property
    def has_several_streams(self) -> bool:
        """Whether several streams ran. Each inference's compute time then holds the others' kernels too."""
        return self.environment.method.get("streams", 1) > 1

    @property
    def shared_gpu_share(self) -> float:
        """The share of the readings in which another process held the GPU."""
        if not len(self.telemetry):
            return 0.0
        return float(np.mean(self.telemetry["other_processes"] > 0))

    @property
    def may_be_timed_under_profiler(self) -> bool:
        """Whether the profiler may have slowed the end-to-end times."""
        if self.was_timed_under_profiler is not None:
            return self.was_timed_under_profiler
        if self.measured_by_trtview or len(self.samples):
            return False
        # Profiles to TensorRT 8.2 have no medians, and trtexec then timed and profiled in one run by default.
        return self.times.mean_ms is not None and self.times.median_ms is None

    # The times of whole inferences.

    @cached_property
    def warm(self) -> Array:
        """Which samples the end-to-end figures come from."""
        return is_warm(self.samples)

    def latency(self, metric: str) -> Stats | None:
        """Returns the figures of one metric over the warm inferences. They are worked out once."""
        if metric not in self._latencies:
            self._latencies[metric] = self.summary.get(metric) or summarise(self.samples[metric][self.warm])
        return self._latencies[metric]

    @cached_property
    def _latencies(self) -> dict[str, Stats | None]:
        return {}

    def median_ms(self, metric: str) -> float | None:
        stats = self.latency(metric)
        return stats.median if stats else None

    @property
    def has_latency(self) -> bool:
        return any(self.latency(metric) for metric in METRICS)

    @property
    def inferences_per_s(self) -> float | None:
        if self.throughput_qps is None:
            return None
        return self.throughput_qps / self.environment.implicit_batch

    # The times of its layers.

    @property
    def is_names_only(self) -> bool:
        """Whether the inspector gave the layers' names and nothing else."""
        if self.layer_info is None or not self.layers:
            return False
        return not any(layer.info for layer in self.layers)

    @property
    def has_unplaced_trace(self) -> bool:
        """Whether kernels were traced, but the engine emits no ranges that tie them to its layers."""
        return self.trace is not None and self.kernel_ms is None

    @property
    def profiler_basis(self) -> str:
        return "total" if self.times.mean_ms is None else "profiler"

    @property
    def bases(self) -> list[str]:
        """The kinds of layer time on hand, best first."""
        return [basis for basis in ("kernel", self.profiler_basis) if self.layer_ms(basis) is not None]

    @cached_property
    def kernel_ms(self) -> Array | None:
        """Each layer's mean time on the GPU. A layer that launches nothing takes 0."""
        if self.trace is None:
            return None
        return self.trace.sum_by_layer(self.trace.mean_ms, len(self.layers))

    def mean_layer_ms(self, basis: str | None) -> Array | None:
        if basis == "kernel":
            return self.kernel_ms
        if basis == "profiler":
            return self.times.mean_ms
        if basis == "total":
            return self.times.total_ms
        return None

    def layer_ms(self, basis: str | None) -> Array | None:
        """Returns what each layer takes in a usual inference: its mean, or its median if it stalled."""
        if basis == "kernel":
            return self._usual_kernel_ms
        if basis == "profiler":
            return self._usual_profiler_ms()
        return self.mean_layer_ms(basis)

    def stalled_layers(self, basis: str | None) -> Array:
        """Says of each layer whether a few stalls have raised its mean."""
        usual_ms = self.layer_ms(basis)
        mean_ms = self.mean_layer_ms(basis)
        if usual_ms is None or mean_ms is None:
            return np.zeros(len(self.layers), bool)
        return usual_ms < mean_ms

    def mean_layer_percent(self, basis: str | None) -> Array | None:
        """Returns each layer's share of all the means. In a partial table, only the table itself knows that."""
        mean_ms = self.mean_layer_ms(basis)
        if mean_ms is None:
            return None
        if basis != "kernel" and self.times.is_partial:
            return self.times.stated_percent
        whole_ms = np.nansum(mean_ms)
        return 100 * mean_ms / whole_ms if whole_ms > 0 else None

    def layer_percent(self, basis: str | None) -> Array | None:
        """Returns each layer's share of all layers in a usual inference."""
        percent = self.mean_layer_percent(basis)
        usual_ms = self.layer_ms(basis)
        mean_ms = self.mean_layer_ms(basis)
        if percent is None or usual_ms is None or mean_ms is None:
            return None
        stalled_share = np.divide(mean_ms - usual_ms, mean_ms, out=np.zeros(len(mean_ms)), where=mean_ms > 0)
        stalled_percent = percent * stalled_share
        kept_share = 1 - np.nansum(stalled_percent) / 100
        if kept_share > 0:
            return np.asarray((percent - stalled_percent) / kept_share)
        return None

    @cached_property
    def _usual_kernel_ms(self) -> Array | None:
        if self.trace is None:
            return None
        return self.trace.sum_by_layer(self.trace.usual_ms, len(self.layers))

    def _usual_profiler_ms(self) -> Array | None:
        times = self.times
        if times.mean_ms is None or times.median_ms is None:
            return times.mean_ms
        if times.slow_ms is not None:
            is_stalled = stalled_in_samples(times.mean_ms, times.median_ms, times.slow_ms)
        else:
            is_stalled = stalled_in_table(times.mean_ms, times.median_ms, self._compute_p90_ms())
        return np.where(is_stalled, times.median_ms, times.mean_ms)

    def _compute_p90_ms(self) -> float | None:
        if self.has_several_streams:
            return None
        # A reader can ask for layer times before it has added the latency, and `latency` would keep that lack.
        if not self.summary and not len(self.samples):
            return None
        compute = self.latency("compute_ms")
        if compute is None:
            return None
        return compute.median if compute.p90 is None else compute.p90
