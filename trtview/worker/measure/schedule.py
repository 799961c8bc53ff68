"""The measuring worker's main loop: clean blocks, with the other passes and any experiments between them."""

from __future__ import annotations

import contextlib
import time
from functools import partial
from typing import Callable, NoReturn

from trtview.model.errors import TrtviewError
from trtview.model.notice import NoticeKind
from trtview.model.samples import Method
from trtview.protocol import messages, requests
from trtview.protocol.codec import Message
from trtview.protocol.roles import Measure
from trtview.worker.channel import Cancelled, Channel
from trtview.worker.children import with_built_engine
from trtview.worker.experiments import cold_starts, cures, idle_gaps
from trtview.worker.experiments.shape_tour import add_the_profiles_sizes, profile_each_shape, tour_shapes
from trtview.worker.measure.block_runner import BlockRunner
from trtview.worker.measure.description import describe
from trtview.worker.measure.held_turns import take_held_turn
from trtview.worker.measure.layer_and_kernel_passes import Passes
from trtview.worker.measure.pacer import Pacer
from trtview.worker.tensorrt.runtime_module import is_rtx

_BLOCK_S = 0.2
_BLOCKS_PER_LAYER_PASS = 2
_BLOCKS_PER_KERNEL_PASS = 4
_BLOCKS_PER_SHAPE_TOUR = 10
_PACED_BLOCKS_PER_PASS = 16  # other passes wake the GPU, which a paced run is there to avoid
_OPENING_SHAPE_TOURS = 3
_PROBE_GAP_S = 0.25
_LAZY_KERNELS = (
    "TensorRT-RTX compiles faster kernels for a dynamic shape in the background, so times can step down during the "
    "first seconds. Reset the statistics after that, or lengthen --warmUp."
)
_CAPTURE_FAILED = "This engine cannot be captured in a CUDA graph, so it runs with plain launches."


def measure(channel: Channel, role: Measure) -> None:
    python_ms = channel.now_s() * 1000
    runner = BlockRunner(channel, with_built_engine(channel, role.settings), python_ms)
    with contextlib.closing(Passes(runner)) as passes:
        Scheduler(runner, passes).run()


class Scheduler:
    """Decides what the GPU does next."""

    def __init__(self, runner: BlockRunner, passes: Passes) -> None:
        self._runner = runner
        self._passes = passes
        self._channel = runner.channel
        self._method = runner.settings.method
        self._schedule = runner.settings.schedule
        self._pacer = Pacer(runner)
        self._blocks = 0
        self._measured_s = 0.0

    def run(self) -> None:
        self._start()
        if self._schedule.takes_turns:
            self._take_turns()
        else:
            self._measure_alone()

    def _start(self) -> None:
        """Runs the first inferences, describes the engine and warms it up."""
        runner = self._runner
        runner.start()
        self._send_description()
        self._send_layer_info()
        compiles_lazily = is_rtx(runner.loader.trt) and not runner.loader.needs_final_kernels
        if compiles_lazily and runner.model.timed_context.has_dynamic_shapes:
            self._channel.warn(_LAZY_KERNELS, NoticeKind.LAZY_KERNELS)
        if runner.ranges.is_wanted and not runner.ranges.is_on:
            self._channel.warn("A profiler is attached, but trtview's ranges need the nvtx package: pip install nvtx")
        runner.add_lanes()
        runner.warm_up()
        if self._method.cuda_graph:
            self._switch_to_a_graph()
        self._channel.status("")

    def _send_description(self) -> None:
        runner = self._runner
        uses_graph = bool(runner.method & Method.GRAPH)
        self._channel.send(describe(runner.loader, runner.model, runner.settings, runner.watch.monitor, uses_graph))

    def _send_layer_info(self) -> None:
        layer_info = self._runner.model.layer_info_json()
        if layer_info is None:
            self._channel.warn(
                f"{self._runner.loader.trt.__name__} has no engine inspector, so layers have names only."
            )
        else:
            self._channel.send(messages.LayerInfo(layer_info))

    def _switch_to_a_graph(self) -> None:
        if self._runner.model.timed_context.can_use_graph():
            self._runner.method |= Method.GRAPH
            self._send_description()
        else:
            self._channel.warn(_CAPTURE_FAILED, NoticeKind.CAPTURE_FAILED)

    def _measure_alone(self) -> None:
        self._cycle()
        self._prepare_passes()
        for request in self._opening_experiments():
            self._channel.queue(request)
        while self._channel.requests or not self._has_measured_enough():
            was_paused = self._runner.hold_while_paused()
            if was_paused and self._method.in_flight == 1:
                self._wake_from_a_pause()
            if self._channel.requests:
                self._serve_next_request()
            self._cycle()

    def _prepare_passes(self) -> None:
        self._passes.prepare()
        self._passes.run_layers()
        self._passes.run_kernels()
        self._channel.status("")

    def _opening_experiments(self) -> list[Message]:
        """Returns the probes that run unasked, and then the experiments that the settings ask for."""
        experiments = self._probes()
        if len(self._runner.model.shape_sets) > 1:
            experiments += [requests.TourShapes()] * _OPENING_SHAPE_TOURS
        if self._schedule.size_sweep:
            experiments.append(requests.SweepSizes())
        if self._schedule.cold_starts:
            experiments.append(requests.RepeatColdStart(self._schedule.cold_starts))
        if self._schedule.idle_sweep:
            experiments.append(requests.SweepIdleGaps())
        experiments += [requests.TryCure(cure) for cure in self._schedule.cures]
        return experiments

    def _probes(self) -> list[Message]:
        if not self._schedule.probes or self._method.is_paced:
            return []
        probes: list[Message] = []
        if self._method.in_flight == 1:
            probes.append(requests.IdleOnce(_PROBE_GAP_S))
        is_graph_untried = not self._method.cuda_graph and "graph" not in self._schedule.cures
        if self._runner.is_launch_bound and is_graph_untried:
            probes.append(requests.TryCure("graph"))
        return probes

    def _has_measured_enough(self) -> bool:
        if self._schedule.duration_s is None or self._measured_s < self._schedule.duration_s:
            return False
        return self._runner.warm_iterations >= self._schedule.iterations

    def _wake_from_a_pause(self) -> None:
        idle_s = time.perf_counter() - (self._runner.warmth.last_run_at or 0)
        rounded_idle_s = float(f"{idle_s:.2g}")
        idle_gaps.wake(self._runner, rounded_idle_s)

    def _serve_next_request(self) -> None:
        envelope = self._channel.next_request()
        with contextlib.suppress(Cancelled), self._channel.cancellable_as(envelope.request):
            self._run_experiment(envelope.message)
        self._channel.status("")

    def _run_experiment(self, request: Message) -> None:
        runner = self._runner
        if self._method.in_flight > 1 and _is_about_idling(request):
            self._channel.warn("Wake-ups are measured with one inference in flight. Leave out --infStreams.")
        elif isinstance(request, requests.IdleOnce):
            idle_gaps.probe_idle(runner, self._passes.timer, request.gap_s)
        elif isinstance(request, requests.SweepIdleGaps):
            idle_gaps.sweep(runner)
        elif isinstance(request, requests.TourShapes):
            self._tour_shapes()
        elif isinstance(request, requests.SweepSizes):
            add_the_profiles_sizes(runner)
            for _ in range(_OPENING_SHAPE_TOURS):
                self._tour_shapes()
        elif isinstance(request, requests.RepeatColdStart):
            self._in_fresh_processes(partial(cold_starts.repeat_cold_start, runner, request.count))
        elif isinstance(request, requests.TryCure) and request.cure in cures.IN_FRESH_PROCESSES:
            self._in_fresh_processes(partial(cures.try_cure, runner, request.cure, request.gap_s))
        elif isinstance(request, requests.TryCure):
            cures.try_cure(runner, request.cure, request.gap_s)

    def _in_fresh_processes(self, experiment: Callable[[], None]) -> None:
        """Makes room for an experiment that starts children, and runs it. A failed child does not end the run."""
        try:
            with self._passes.room_for_a_child():
                experiment()
        except TrtviewError as error:
            if not self._runner.is_loaded:
                raise
            self._channel.warn(f"The experiment stopped. {error}")

    def _cycle(self) -> None:
        """Runs one clean block, and whatever is due after it."""
        started = time.perf_counter()
        if self._method.is_paced:
            self._pacer.block(_BLOCK_S, follows_other_work=self._is_due(_PACED_BLOCKS_PER_PASS))
        else:
            self._runner.block(_BLOCK_S)
        self._runner.read_telemetry()
        self._blocks += 1
        self._run_due_passes()
        self._measured_s += time.perf_counter() - started
        if self._is_due(_BLOCKS_PER_SHAPE_TOUR):
            self._tour_shapes()

    def _tour_shapes(self) -> None:
        profile_each_shape(self._runner, self._passes.timer)
        tour_shapes(self._runner)

    def _is_due(self, every_blocks: int) -> bool:
        return self._blocks % every_blocks == 0

    def _run_due_passes(self) -> None:
        if self._method.is_paced:
            layers_every = _PACED_BLOCKS_PER_PASS
            kernels_every = _PACED_BLOCKS_PER_PASS
        else:
            layers_every = _BLOCKS_PER_LAYER_PASS
            kernels_every = _BLOCKS_PER_KERNEL_PASS
        if self._is_due(layers_every):
            self._passes.run_layers()
        if self._is_due(kernels_every):
            self._passes.run_kernels()
        has_an_end = self._schedule.duration_s is not None
        if has_an_end and self._passes.have_settled and not self._channel.requests:
            self._passes.close()

    def _take_turns(self) -> NoReturn:
        """Runs only on request, until it is stopped. To compare engines, the viewer alternates their workers."""
        self._runner.loader.runtime_cache.save()
        self._runner.warmth.cool()  # by the first turn, as the other engine is still loading
        self._channel.send(messages.TurnDone(spare_copies=self._runner.model.spare_copies), self._channel.start_request)
        while True:
            envelope = self._channel.next_request()
            self._take_turn(envelope.message)
            self._channel.send(messages.TurnDone(), envelope.request)

    def _take_turn(self, request: Message) -> None:
        if isinstance(request, requests.LoadPasses):
            self._passes.load()
        elif isinstance(request, requests.RunPasses):
            self._run_passes_until_settled(request.blocks)
        elif isinstance(request, requests.TakeTurn):
            self._runner.block(request.seconds)
            self._runner.read_telemetry()
        elif isinstance(request, requests.TakeHeldTurn):
            take_held_turn(self._runner, request.seconds, request.counts_launches)

    def _run_passes_until_settled(self, most_blocks: int) -> None:
        self._prepare_passes()
        for _ in range(most_blocks):
            self._passes.run_layers()
            self._passes.run_kernels()
            if self._passes.have_settled:
                break
        self._passes.close()


def _is_about_idling(request: Message) -> bool:
    if isinstance(request, requests.TryCure):
        return request.cure == "keep-warm"
    return isinstance(request, (requests.IdleOnce, requests.SweepIdleGaps))
