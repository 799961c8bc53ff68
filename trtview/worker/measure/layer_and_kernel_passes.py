"""The layer and kernel passes, which run in short blocks between the clean ones."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
from collections import deque
from collections.abc import Iterator, Sequence
from statistics import median

from trtview.model.errors import OutOfMemoryError, TrtviewError
from trtview.model.samples import Pass
from trtview.protocol.codec import Message
from trtview.protocol.messages import KernelMap, KernelProblem, KernelsTimed, LayerNames, LayersTimed, TurnDone
from trtview.protocol.requests import ProfileFirstRun, ProfileLayers, TraceKernels
from trtview.protocol.roles import ServeTraces
from trtview.trace import cupti
from trtview.worker.channel import Cancelled
from trtview.worker.children import await_message
from trtview.worker.launcher import WorkerProcess
from trtview.worker.measure.block_runner import BlockRunner
from trtview.worker.measure.held_layers import Holder, hold_for
from trtview.worker.measure.layer_timer import LayerTimer
from trtview.worker.measure.timing import Timing, from_table

_LAYER_BLOCK_S = 0.02
_LAYER_BLOCK_RUNS = 24
# A pass has settled once the totals of this many blocks in a row lie within this ratio.
_SETTLED_BLOCKS = 3
_SETTLED_WITHIN = 1.03
_TRACES_WHERE_MEMORY_IS_SHORT = 5
_TRACER_LOAD_TIMEOUT_S = 240.0
_TRACER_TURN_TIMEOUT_S = 60.0
_TRACER_TURN_TIMEOUT_RUNS = 100  # the time of this many inferences is added to that
_RELAYED = (LayerNames, LayersTimed, KernelMap, KernelsTimed)


class Passes:
    """Owns what the passes need: a second context that has a profiler, and the tracing process."""

    def __init__(self, runner: BlockRunner) -> None:
        self._runner = runner
        self._channel = runner.channel
        self._schedule = runner.settings.schedule
        self._wants_layers = "layers" in self._schedule.passes
        self._tracer: WorkerProcess | None = None
        self._cupti_path: str | None = None
        self._is_loaded = False
        self._is_prepared = False
        self._layer_totals_ms: deque[float] = deque(maxlen=_SETTLED_BLOCKS)
        self._kernel_totals_ms: deque[float] = deque(maxlen=_SETTLED_BLOCKS)
        self._holder: Holder | None = None  # where kernels are wanted and cannot be traced
        self.timer: LayerTimer | None = None

    @property
    def have_settled(self) -> bool:
        """Whether some pass is running, and more blocks would change the result of none."""
        running = []
        if self.timer:
            running.append(self._layer_totals_ms)
        if self._tracer:
            running.append(self._kernel_totals_ms)
        return bool(running) and all(map(_has_settled, running))

    def load(self) -> None:
        """Does the slow part of `prepare`, if memory allows. It times nothing, so others may load beside it."""
        self._cupti_path = self._find_cupti()
        profiles_a_cold_start = self._wants_layers and self._schedule.probes
        wants_tracer = bool(self._cupti_path) or profiles_a_cold_start
        copies = [self._wants_layers, wants_tracer].count(True)
        self._is_loaded = copies == 0
        if self._is_loaded:
            return
        self._channel.status("Preparing the layer and kernel passes")
        if not self._runner.model.has_room(copies):
            return
        with contextlib.suppress(OutOfMemoryError):
            if wants_tracer:
                self._start_tracer()  # it loads while this process creates its second context
            if self._wants_layers:
                self._create_timer()
            self._await_tracer()
            self._is_loaded = True
        if not self._is_loaded:
            self.close()

    def prepare(self) -> None:
        """Gets both passes ready. Where memory is too short for that, it runs them once instead."""
        # A cancel in the middle of the tracer's turn would leave it running under the clean blocks.
        with self._channel.cancellable_as(None):
            if not self._is_loaded:
                self.load()
            if self._is_loaded:
                with contextlib.suppress(OutOfMemoryError):
                    self._first_turns()
                    self._is_prepared = True
                    return
                self.close()
            self._run_once_in_the_engines_place()

    def _run_once_in_the_engines_place(self) -> None:
        self._channel.warn("GPU memory is short, so layers and kernels are measured once, in turn, and not live.")
        turns: list[Message] = []
        if self._wants_layers:
            turns.append(ProfileLayers())
        if self._cupti_path:
            turns += [TraceKernels()] * _TRACES_WHERE_MEMORY_IS_SHORT
        with self._runner.unloaded():
            self._start_tracer()
            self._await_tracer()
            self._first_turns(turns)
            self.close()

    def run_layers(self) -> None:
        timer = self.timer
        if timer is None:
            return
        if self._holder and self._run_held_layers(timer, self._holder):
            return
        activity = self._runner.activity(timer.method, Pass.LAYERS)
        rows = self._runner.warmth.block(
            timer.infer, activity, _LAYER_BLOCK_S, at_most=_LAYER_BLOCK_RUNS, on_settled=timer.discard
        )
        self._layer_totals_ms.append(timer.median_total_ms)
        timer.send("warm")
        self._runner.send(rows)

    def _run_held_layers(self, timer: LayerTimer, holder: Holder) -> bool:
        """Takes turns with the profiler and without. Returns False, for good, where this engine cannot be held."""
        runner = self._runner
        infer_plainly = runner.infer_call(timer.method)
        held_ms = []
        totals_ms = []

        def infer_both_ways() -> Timing:
            plain, was_held = holder.infer(infer_plainly)
            if was_held:
                held_ms.append(plain.compute_ms)
            profiled, was_held = holder.infer(timer.infer)
            if was_held:
                totals_ms.append(profiled.compute_ms)
            else:
                timer.discard_latest()
            return profiled

        timer.discard()
        activity = runner.activity(timer.method, Pass.LAYERS)
        runner.send(runner.warmth.block(infer_both_ways, activity, _LAYER_BLOCK_S, at_most=_LAYER_BLOCK_RUNS))
        if held_ms and totals_ms:
            self._layer_totals_ms.append(median(held_ms))
            timer.send("held", median(held_ms))
        elif holder.is_hopeless:
            self._holder = None
        timer.discard()
        return self._holder is not None

    def _hold_instead_of_tracing(self) -> None:
        if hold := hold_for(self._runner):
            self._holder = Holder(hold)

    def run_kernels(self) -> None:
        if self._tracer:
            with self._surviving_the_tracer():
                self._tracer_turn(TraceKernels())

    def close(self) -> None:
        self.timer = None
        self._is_prepared = False
        self._is_loaded = False
        self._stop_tracer()
        gc.collect()  # frees the second context

    @contextlib.contextmanager
    def room_for_a_child(self) -> Iterator[None]:
        """Where memory is short, gives up the passes and then the engine itself for the time being."""
        model = self._runner.model
        if model.has_room(copies=1):
            yield
            return
        was_prepared = self._is_prepared
        self.close()
        try:
            if model.has_room(copies=1):
                yield
            else:
                with self._runner.unloaded():
                    yield
        except (Cancelled, TrtviewError):
            if was_prepared and self._runner.is_loaded:
                self.prepare()
            raise
        if was_prepared:
            self.prepare()

    def _create_timer(self) -> None:
        runner = self._runner
        timed_context = runner.model.second_context()
        self.timer = LayerTimer(runner.loader.trt, timed_context, self._channel, runner.method, table_prefix="main-")

    def _find_cupti(self) -> str | None:
        """Returns the path of CUPTI, or tells the viewer why kernels are not traced."""
        if "kernels" not in self._schedule.passes:
            problem = "The kernel pass was left out by --passes."
        elif cupti.other_tool_in("NVTX_INJECTION64_PATH"):
            problem = "Another profiler, such as Nsight Systems, is attached (NVTX_INJECTION64_PATH is set)."
        elif path := cupti.find_library(self._runner.loader.driver.device.driver_cuda):
            return path
        else:
            problem = "libcupti was not found. `trtview doctor` gives the command that installs it."
            self._hold_instead_of_tracing()
        self._channel.send(KernelProblem(problem))
        return None

    def _start_tracer(self) -> None:
        runner = self._runner
        at_the_first_shape = dataclasses.replace(
            runner.settings.engine, shape_sets=runner.model.shape_sets[:1], profile=runner.model.profile
        )
        role = ServeTraces(
            at_the_first_shape,
            transfers=runner.settings.method.transfers,
            needs_final_kernels=runner.loader.needs_final_kernels,
        )
        environment = {}
        if self._cupti_path:
            environment = {"NVTX_INJECTION64_PATH": self._cupti_path, "TRTVIEW_OWN_CUPTI": self._cupti_path}
        self._tracer = WorkerProcess(role, environment=environment)
        runner.watch.child_ids.append(self._tracer.pid)

    def _await_tracer(self) -> None:
        """Waits until the tracer, if there is one, has loaded the engine."""
        if tracer := self._tracer:
            with self._surviving_the_tracer():
                await_message(tracer, self._channel, TurnDone, tracer.start_request, timeout_s=_TRACER_LOAD_TIMEOUT_S)

    def _first_turns(self, further_turns: Sequence[Message] = ()) -> None:
        """Has the tracer profile its cold start. Without CUPTI it is of no use after these turns."""
        if self._tracer:
            with self._surviving_the_tracer():
                for request in [ProfileFirstRun(), *further_turns]:
                    self._tracer_turn(request)
        if not self._cupti_path:
            self._stop_tracer()

    def _tracer_turn(self, request: Message) -> None:
        """Leaves the GPU to the tracer for one request, and sends on what it measured."""
        assert self._tracer
        warmth = self._runner.warmth
        request_id = self._tracer.send(request)
        timeout_s = _TRACER_TURN_TIMEOUT_S + _TRACER_TURN_TIMEOUT_RUNS * warmth.typical_ms / 1000
        reply = await_message(self._tracer, self._channel, TurnDone, request_id, relay=_RELAYED, timeout_s=timeout_s)
        timings = sorted(from_table(reply.timings))
        if reply.kernels_ms:
            self._kernel_totals_ms.append(reply.kernels_ms)
        in_pass = Pass.KERNELS if isinstance(request, TraceKernels) else Pass.LAYERS
        self._runner.send(warmth.from_the_tracer(timings, in_pass, is_first=isinstance(request, ProfileFirstRun)))

    @contextlib.contextmanager
    def _surviving_the_tracer(self) -> Iterator[None]:
        """Lets the run go on with profiler times, whatever happens to the tracing process."""
        try:
            yield
        except TrtviewError as error:
            can_still_run_in_turn = self._runner.is_loaded and not self._is_prepared
            if isinstance(error, OutOfMemoryError) and can_still_run_in_turn:
                raise
            self._stop_tracer()
            if self._cupti_path and self._runner.is_loaded:
                self._hold_instead_of_tracing()
            self._channel.send(KernelProblem(str(error)))
            self._channel.warn(f"Kernels are not being traced. {error}")

    def _stop_tracer(self) -> None:
        if self._tracer:
            self._tracer.close()
            self._runner.watch.child_ids.remove(self._tracer.pid)
            self._tracer = None


def _has_settled(totals_ms: deque[float]) -> bool:
    return len(totals_ms) == _SETTLED_BLOCKS and max(totals_ms) <= _SETTLED_WITHIN * min(totals_ms)
