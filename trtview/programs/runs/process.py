"""One process of a program: its events go in, and each of its runs gets its own results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from trtview.analysis.cost.shared_memory import has_shared_memory
from trtview.model.samples import State
from trtview.programs import events
from trtview.programs.inferences.builder import InferenceBuilder
from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.results import (
    Inference,
    LayersLearned,
    LayersTimedOnHost,
    Result,
    TracedInference,
    Window,
)
from trtview.programs.runs.engine_run import EngineRun
from trtview.programs.runs.frame_rows import FrameRows
from trtview.programs.runs.outside_run import OutsideRun
from trtview.programs.runs.program_run import ProgramRun
from trtview.programs.runs.sample_rows import Sight
from trtview.programs.runs.window_schedule import Tracing, WindowRequest, WindowSchedule
from trtview.worker.cuda.telemetry import jetson_facts

_INFERENCES_BEFORE_CUPTI = 50  # which show what it costs


class Process:
    """The runs of one process, and what is known of its GPU and of how well it is seen."""

    def __init__(self, pid: int, started_ns: int, is_traced_throughout: bool = False) -> None:
        self.pid = pid
        self.builder = InferenceBuilder(started_ns, is_traced_throughout)
        self.schedule = WindowSchedule(started_ns)
        self.engine_runs: dict[Engine, EngineRun] = {}
        self.outside_run: OutsideRun | None = None
        self.frames = FrameRows(self.builder, started_ns)
        self.cupti_status: int | None = None  # 0 once it is loaded
        self.has_driver = False  # as far as is known from outside it
        self.devices: dict[int, events.Device | None] = {}  # by number
        self._has_work_beyond_events = False
        self._started_ns = started_ns
        self._is_traced_throughout = is_traced_throughout
        self._first_state = State.FIRST

    @property
    def sight(self) -> Sight:
        return Sight(self.builder.sees_calls, self.builder.delays.sees_stalls)

    @property
    def runs(self) -> list[ProgramRun]:
        """Those that have something to show."""
        runs: list[ProgramRun] = [run for run in self.engine_runs.values() if run.has_run]
        if self.outside_run and self.outside_run.busy_ms:
            runs.append(self.outside_run)
        return runs

    def device_of(self, run: ProgramRun) -> events.Device | None:
        if isinstance(run, EngineRun) and run.engine.device is not None:
            return self.devices.get(run.engine.device)
        return next(iter(self.devices.values()), None)

    def take(self, batch: Iterable[events.Event]) -> None:
        self._add(self.builder.take(batch))

    def finish_quiet(self, now_ns: int) -> None:
        self._add(self.builder.finish_quiet(now_ns))

    def finish(self) -> None:
        self._add(self.builder.finish())

    def next_window(self, now_ns: int, tracing: Tracing) -> WindowRequest | None:
        """Returns the window to ask the process for, where one is due and possible."""
        if not self.builder.sees_calls:
            return None
        if tracing is Tracing.NONE:
            return self.schedule.empty_window()
        runs = list(self.engine_runs.values())
        wants_cupti = self._wants_cupti(tracing)
        is_early = max(run.engine.begun for run in runs) < _INFERENCES_BEFORE_CUPTI
        if wants_cupti and self.cupti_status is None and is_early:
            return None
        return self.schedule.next_window(runs, self.builder.pace.pause_between_bursts_ns, now_ns, wants_cupti)

    def _wants_cupti(self, tracing: Tracing) -> bool:
        if tracing is Tracing.EVENTS or self.cupti_status:
            return False
        if tracing is Tracing.CUPTI or self.cupti_status == 0 or self._has_work_beyond_events:
            return True
        return any(run.runs_as_a_graph or run.has_nameless_region for run in self.engine_runs.values())

    def _add(self, results: list[Result]) -> None:
        for engine in self.builder.engines.in_order[len(self.engine_runs) :]:
            self.engine_runs[engine] = EngineRun(engine, self._started_ns)
        for result in results:
            self._add_result(result)

    def _add_result(self, result: Result) -> None:
        match result:
            case Inference():
                for engine in result.calls.engines:
                    self.engine_runs[engine].add_inference(result, self._first_state)
                self.frames.cutter.add_inference(result)
            case events.OwnRange():
                self.frames.cutter.add_range(result)
            case LayersLearned():
                self.engine_runs[result.engine].add_layers(result)
            case LayersTimedOnHost():
                self.engine_runs[result.engine].add_host_times(result)
            case Window():
                self._add_window(result)
            case events.Loss():
                self.schedule.forget_request()
            case events.JoinedLate():
                self._first_state = State.WARM
            case events.CuptiState():
                self.cupti_status = result.status
                if result.status:
                    self.schedule.forget_request()
            case events.Device():
                self.devices[result.number] = _with_its_module(result)

    def _add_window(self, window: Window) -> None:
        self.schedule.note_closed(window)
        self._has_work_beyond_events |= window.needs_cupti
        by_engine = defaultdict[Engine, list[TracedInference]](list)
        for inference in window.traced:
            by_engine[inference.engine].append(inference)
        for engine, traced in by_engine.items():
            self.engine_runs[engine].add_window(traced, may_be_cut=not self._is_traced_throughout)
        if window.outside:
            self.outside_run = self.outside_run or OutsideRun(self.engine_runs[window.outside.reference])
            self.outside_run.add(window.outside)


def _with_its_module(device: events.Device) -> events.Device:
    """Adds what this machine tells of a Jetson, which CUDA does not."""
    if not has_shared_memory(device.facts.compute_capability):
        return device
    return replace(device, facts=device.facts.completed_by(jetson_facts()))
