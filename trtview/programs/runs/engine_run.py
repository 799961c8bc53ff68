"""The run of one engine in one process: its inferences as samples and as totals, and its layers and kernels."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Sequence
from statistics import median

import numpy as np

from trtview.model.kernel_trace import union_ms
from trtview.model.program import ProgramFacts
from trtview.model.samples import State
from trtview.programs.events import is_default
from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.flight import Flight
from trtview.programs.inferences.results import Inference, LayersLearned, LayersTimedOnHost, TracedInference
from trtview.programs.runs.kernel_sequences import KernelSequences, kernel_times
from trtview.programs.runs.program_run import ProgramRun, launch_record
from trtview.programs.runs.sample_rows import Sample, Sight, sample_rows
from trtview.protocol import messages
from trtview.protocol.codec import Message

_LAYER_TABLE = "ranges"
_RECENT_PERIODS = 15
_RECENT_GPU_TIMES = 64
_MOST_THREADS = 1024


@dataclasses.dataclass(slots=True)
class _Totals:
    """Sums over an engine's inferences."""

    inferences: int = 0
    graphs: int = 0
    awaited: int = 0
    chained: int = 0
    device_waits: int = 0
    overlapping: int = 0
    copied_bytes: int = 0
    pageable_bytes: int = 0
    # Over all but the first.
    paced_ns: int = 0
    allocating: int = 0
    allocation_ns: int = 0
    pageable_ns: int = 0


class EngineRun(ProgramRun):
    """Takes what was built for one engine."""

    def __init__(self, engine: Engine, started_ns: int) -> None:
        super().__init__()
        self.engine = engine
        self.periods_ns = deque[int](maxlen=_RECENT_PERIODS)
        self.latest_start_ns = 0
        self.runs_as_a_graph = False  # lately
        self.has_nameless_region = False
        self._started_ns = started_ns
        self._latest_paced_ns = 0
        self._totals = _Totals()
        self._samples: list[Sample] = []
        self._threads: set[int] = set()
        self._gpu_ns = deque[int](maxlen=_RECENT_GPU_TIMES)
        self._sequences = KernelSequences()
        self._new_layers: LayersLearned | None = None

    @property
    def has_run(self) -> bool:
        """Whether it has an inference. One that was only captured into a graph has none."""
        return self._totals.inferences > 0

    @property
    def has_several_sequences(self) -> bool:
        return self._sequences.are_several

    @property
    def rate_hz(self) -> float | None:
        if not self._totals.paced_ns:
            return None
        return 1e9 * (self._totals.inferences - 1) / self._totals.paced_ns

    @property
    def gpu_share(self) -> float | None:
        """By its kernels. Until those are timed, a graph's GPU time stands in, as a graph leaves no gaps."""
        if self.busy_ms is None and self.runs_as_a_graph and self._gpu_ns and self.rate_hz:
            return min(median(self._gpu_ns) / 1e9 * self.rate_hz, 1.0)
        return self._share_at(self.rate_hz)

    def add_layers(self, learned: LayersLearned) -> None:
        self._new_layers = learned
        self._unsent.append(messages.LayerNames(_LAYER_TABLE, learned.names, learned.region_numbers))

    def add_host_times(self, timed: LayersTimedOnHost) -> None:
        host_ms = np.array([[ns / 1e6 for ns in timed.host_ns]], np.float32)
        self._unsent.append(messages.LayersTimed(_LAYER_TABLE, "host", host_ms))

    def add_inference(self, inference: Inference, first_state: State) -> None:
        calls = inference.calls
        if self._totals.inferences:
            state = State.AFTER_IDLE if calls.arrival.is_after_idle else State.WARM
            self._count_later_inference(calls)
        else:
            state = first_state
        self._count_inference(calls)
        self._latest_paced_ns = max(self._latest_paced_ns, calls.arrival.paced_ns)
        self.latest_start_ns = max(self.latest_start_ns, calls.start_ns)
        self._samples.append(Sample(inference, state))

    def add_window(self, traced: Sequence[TracedInference], may_be_cut: bool) -> None:
        """Takes this engine's inferences in one window. With `may_be_cut`, tracing ended while they could still run."""
        shown_before = self._sequences.shown
        alike = self._sequences.add(traced)
        if not alike:
            return
        if self._sequences.shown != shown_before:
            launches = [launch_record(work, place, work.stream) for work, place in alike[0].work]
            self._unsent.append(messages.KernelMap(launches))
            self.has_nameless_region = any(launch.name == "kernel" and _is_closed(launch) for launch in launches)
        times = kernel_times(alike)
        start_ms, duration_ms = times.without_the_overlong() if may_be_cut else times
        self._unsent.append(messages.KernelsTimed(start_ms.astype(np.float32), duration_ms.astype(np.float32)))
        self.busy_ms = float(np.median(union_ms(start_ms, duration_ms)))

    def take_new_layers(self) -> LayersLearned | None:
        """Returns its layers, if they have changed since the last call."""
        learned = self._new_layers
        self._new_layers = None
        return learned

    def take_samples(self, sight: Sight) -> list[Message]:
        """Returns the inferences since the last call."""
        if not self._samples:
            return []
        first_iteration = self._totals.inferences - len(self._samples)
        rows = sample_rows(self._samples, first_iteration, self._started_ns, sight)
        self._samples = []
        return [messages.Samples(rows)]

    def facts(self, of_process: ProgramFacts) -> ProgramFacts:
        totals = self._totals
        launch_streams = self.engine.launch_streams
        facts = dataclasses.replace(
            of_process,
            threads=len(self._threads),
            streams=len(launch_streams) or None,
            inferences=totals.inferences,
            rate_hz=self.rate_hz,
            uses_default_stream=any(map(is_default, launch_streams)) if launch_streams else None,
            keeps_several_in_flight=2 * totals.overlapping > totals.inferences if totals.awaited else None,
        )
        if of_process.level == "ranges":
            return dataclasses.replace(facts, awaited_share=_mean(totals.awaited, totals.inferences) or None)
        return dataclasses.replace(
            facts,
            graph_share=_mean(totals.graphs, totals.inferences),
            awaited_share=_mean(totals.awaited, totals.inferences),
            chained_share=_mean(totals.chained, totals.inferences),
            device_wait_share=_mean(totals.device_waits, totals.inferences),
            allocating_share=_mean(totals.allocating, totals.inferences - 1),
            allocation_ms=_mean(totals.allocation_ns * 1e-6, totals.inferences - 1),
            copied_bytes=_mean(totals.copied_bytes, totals.inferences),
            pageable_bytes=_mean(totals.pageable_bytes, totals.inferences),
            pageable_ms=_mean(totals.pageable_ns * 1e-6, totals.inferences - 1),
        )

    def _count_inference(self, calls: Flight) -> None:
        totals = self._totals
        self.runs_as_a_graph = calls.is_graph
        totals.inferences += 1
        totals.graphs += self.runs_as_a_graph
        totals.awaited += calls.is_awaited
        totals.chained += calls.waits_for_another_engine
        totals.device_waits += calls.waits_for_the_device
        totals.overlapping += calls.is_behind_its_own
        totals.copied_bytes += calls.input_bytes + calls.output_bytes
        totals.pageable_bytes += calls.pageable_bytes
        if calls.gpu_ns:
            self._gpu_ns.append(calls.gpu_ns)
        if len(self._threads) < _MOST_THREADS:
            self._threads.add(calls.launch.thread)

    def _count_later_inference(self, calls: Flight) -> None:
        period_ns = calls.arrival.paced_ns - self._latest_paced_ns
        self._totals.paced_ns += max(period_ns, 0)  # threads end theirs out of order
        self._totals.pageable_ns += calls.pageable_ns
        self.periods_ns.append(max(period_ns, 1))
        if calls.allocation_ns:
            self._totals.allocating += 1
            self._totals.allocation_ns += calls.allocation_ns


def _is_closed(launch: messages.LaunchRecord) -> bool:
    """Returns whether it is in a region that shows no layers of its own, so that only its name could explain it."""
    return launch.region is not None and launch.region == launch.layer


def _mean(total: float, count: int) -> float | None:
    return total / count if count > 0 else None
