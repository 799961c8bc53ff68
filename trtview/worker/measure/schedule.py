"""The measuring worker's main loop: clean blocks, with the other passes and any experiments between them."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from typing import Any

from trtview.model.errors import TrtviewError
from trtview.model.samples import Method, State
from trtview.protocol.settings import Settings
from trtview.protocol.worker_process import WorkerProcess
from trtview.worker.channel import Cancelled, Channel
from trtview.worker.children import await_event
from trtview.worker.experiments import cold_starts, cures, idle_gaps
from trtview.worker.measure.block_runner import BlockRunner
from trtview.worker.measure.passes import Passes
from trtview.worker.measure.timed_inference import Timing
from trtview.worker.tensorrt.runtime_module import is_rtx

_BLOCK_S = 0.2
_BLOCKS_PER_LAYER_PASS = 2
_BLOCKS_PER_KERNEL_PASS = 4
_BLOCKS_PER_SHAPE_TOUR = 10
_PACED_BLOCKS_PER_PASS = 16  # other passes wake the GPU, which a paced run is there to avoid
_PROBE_GAP_S = 0.25
_SHAPE_BLOCK_S = 0.05
_RUNS_SLOWED_BY_BOOKKEEPING = 3
_LAZY_KERNELS = (
    "TensorRT-RTX compiles faster kernels for a dynamic shape in the background, so times can step down during the "
    "first seconds. Reset the statistics after that, or lengthen --warmUp."
)


def measure(channel: Channel, settings: Settings) -> None:
    python_ms = channel.now_s() * 1000
    if settings.is_onnx:
        # In a process of its own, so that this one's first inference is still a cold one.
        with contextlib.closing(WorkerProcess("build", settings)) as builder:
            built = await_event(builder, channel, "built", relay=("status", "warning", "log"))
        settings = dataclasses.replace(settings, path=built.data["path"], is_onnx=False, label=settings.path)
    runner = BlockRunner(channel, settings, python_ms)
    with contextlib.closing(Passes(runner)) as passes:
        Schedule(runner, passes).run()


class Schedule:
    def __init__(self, runner: BlockRunner, passes: Passes) -> None:
        self._runner = runner
        self._passes = passes
        self._channel = runner.channel
        self._settings = settings = runner.settings
        self._is_paced = bool(settings.idle_ms or settings.rate_hz)
        self._blocks = 0
        self._measured_s = 0.0
        self._last_paced_start = 0.0

    def run(self) -> None:
        self._start()
        if self._settings.takes_turns:
            self._take_turns()
        self._cycle()
        self._prepare_passes()
        self._channel.commands.extend(self._opening_experiments())
        while self._channel.commands or not self._has_measured_enough():
            try:
                if self._runner.hold_while_paused():
                    idle_gaps.wake(self._runner, float(f"{time.perf_counter() - self._runner.last_run_at:.2g}"))
                if self._channel.commands:
                    with self._channel.cancellable():
                        self._experiment(self._channel.commands.popleft())
                    self._channel.status("")
                self._cycle()
            except Cancelled:
                self._runner.is_disturbed = True
                self._channel.status("")

    def _start(self) -> None:
        runner, settings = self._runner, self._settings
        started = runner.start()
        warmed_s = float(started["wall_ms"][1:].sum()) / 1000
        runner.send(started)
        self._describe()
        if (layer_info := runner.model.layer_info_json()) is not None:
            self._channel.send("layer_info", text=layer_info)
        else:
            self._channel.warn(f"{runner.loader.trt.__name__} has no engine inspector, so layers have names only.")
        if is_rtx(runner.loader.trt) and runner.model.timed_context.has_dynamic_shapes:
            self._channel.warn(_LAZY_KERNELS)
        if runner.ranges.is_wanted and not runner.ranges.is_on:
            self._channel.warn("A profiler is attached, but trtview's ranges need the nvtx package: pip install nvtx")
        runner.warm_up(settings.warm_up_ms / 1000 - warmed_s)
        if settings.cuda_graph:
            if runner.model.timed_context.can_use_graph():
                runner.method |= Method.GRAPH
                self._describe()
            else:
                self._channel.warn("This engine cannot be captured in a CUDA graph, so it runs with plain launches.")
        runner.is_disturbed = True
        self._channel.status("")

    def _describe(self) -> None:
        runner, settings = self._runner, self._settings
        environment = runner.model.describe()
        environment["details"].update(runner.monitor.details() if runner.monitor else {"Telemetry": "none"})
        facts = runner.loader.driver.device.facts
        environment["device"] = dataclasses.asdict(
            facts.completed_by(runner.monitor.facts()) if runner.monitor else facts
        )
        environment["method"] = {
            "pinned": not settings.pageable,
            "cuda_graph": bool(runner.method & Method.GRAPH),
            "spin_wait": settings.spin_wait,
            "transfers": settings.transfers,
            "inputs": "real" if settings.input_files else "random",
            "in_flight": 1,
            "idle_ms": settings.idle_ms,
            "rate_hz": settings.rate_hz,
        }
        self._channel.send("environment", None, **environment)

    def _prepare_passes(self) -> None:
        self._passes.prepare()
        self._passes.run_layers()
        self._passes.run_kernels()
        self._channel.status("")

    def _opening_experiments(self) -> list[dict[str, Any]]:
        settings = self._settings
        experiments: list[dict[str, Any]] = []
        if settings.probes and not self._is_paced:
            experiments.append({"command": "idle", "gap_s": _PROBE_GAP_S})
            is_graph_untried = not settings.cuda_graph and "graph" not in settings.cures
            if self._runner.is_launch_bound and is_graph_untried:
                experiments.append({"command": "cure", "cure": "graph"})
        if len(self._runner.model.shape_sets) > 1:
            experiments += [{"command": "shapes"}] * 3
        if settings.cold_starts:
            experiments.append({"command": "cold", "count": settings.cold_starts})
        if settings.idle_sweep:
            experiments.append({"command": "sweep"})
        return experiments + [{"command": "cure", "cure": cure} for cure in settings.cures]

    def _has_measured_enough(self) -> bool:
        duration_s = self._settings.duration_s
        enough_runs = self._runner.warm_iterations >= self._settings.iterations
        return duration_s is not None and self._measured_s >= duration_s and enough_runs

    def _experiment(self, command: dict[str, Any]) -> None:
        name = command["command"]
        if name == "idle":
            idle_gaps.probe_idle(self._runner, self._passes.timer, command["gap_s"])
        elif name == "sweep":
            idle_gaps.sweep(self._runner)
        elif name == "shapes":
            self._tour_shapes()
        elif name == "cure" and command["cure"] != "eager":
            cures.try_cure(self._runner, command["cure"], command.get("gap_s"))
        elif name in ("cold", "cure"):
            self._experiment_in_fresh_processes(command)

    def _experiment_in_fresh_processes(self, command: dict[str, Any]) -> None:
        try:
            with self._passes.room_for_a_child():
                if command["command"] == "cold":
                    cold_starts.repeat_cold_start(self._runner, command["count"])
                else:
                    cures.try_cure(self._runner, command["cure"])
        except TrtviewError as error:
            if not self._runner.is_loaded:
                raise
            self._channel.warn(f"The experiment stopped. {error}")  # a failed child is no reason to lose the run

    def _cycle(self) -> None:
        started = time.perf_counter()
        if self._is_paced:
            self._paced_block()
        else:
            self._runner.block(_BLOCK_S)
        self._runner.read_telemetry()
        self._blocks += 1
        if self._blocks % (_PACED_BLOCKS_PER_PASS if self._is_paced else _BLOCKS_PER_LAYER_PASS) == 0:
            self._passes.run_layers()
        if self._blocks % (_PACED_BLOCKS_PER_PASS if self._is_paced else _BLOCKS_PER_KERNEL_PASS) == 0:
            self._passes.run_kernels()
        self._measured_s += time.perf_counter() - started
        if self._blocks % _BLOCKS_PER_SHAPE_TOUR == 0:
            self._tour_shapes()

    def _paced_block(self) -> None:
        """Every run follows its gap, so the gap is part of the method and the runs count as warm."""
        runner, settings, step = self._runner, self._settings, self._runner.step()
        if self._blocks % _PACED_BLOCKS_PER_PASS == 0 or time.perf_counter() - runner.last_run_at > _BLOCK_S:
            restart = step()
            self._last_paced_start = restart[0]
            runner.send(runner.rows([restart], State.SETTLING))
        ends_at, ended = time.perf_counter() + _BLOCK_S, runner.last_run_at
        timings: list[Timing] = []
        gaps_s, is_late = [], False
        while not timings or ended < ends_at:
            due = ended + settings.idle_ms / 1000
            if settings.rate_hz:
                due = self._last_paced_start = max(due, self._last_paced_start + 1 / settings.rate_hz)
            is_late = is_late or (not timings and time.perf_counter() > due)
            if due - time.perf_counter() > 1:
                self._channel.status("", quiet_s=due - time.perf_counter())
            self._channel.sleep(due - time.perf_counter())
            timings.append(step())
            gaps_s.append(timings[-1][0] - ended)
            ended = timings[-1][4]
        rows = runner.rows(timings, State.WARM)
        rows["gap_s"] = gaps_s
        # Where trtview's bookkeeping outlasted the gap, the next runs are slowed by that and not by the pace.
        rows["state"][: min(_RUNS_SLOWED_BY_BOOKKEEPING * is_late, len(rows) - 1)] = State.SETTLING
        runner.warm_iterations += int((rows["state"] == State.WARM).sum())
        runner.send(rows)

    def _tour_shapes(self) -> None:
        runner = self._runner
        others = list(range(1, len(runner.model.shape_sets)))
        for shape in [*others, 0] if others else []:
            self._change_shape(shape)
            if runner.method & Method.GRAPH and not runner.model.timed_context.can_use_graph():
                self._channel.warn(
                    "One of the shapes cannot be captured in a CUDA graph, so it runs with plain launches."
                )
            runner.is_disturbed = True
            runner.block(_SHAPE_BLOCK_S)

    def _change_shape(self, shape: int) -> None:
        runner, timed_context = self._runner, self._runner.model.timed_context
        old_shape = timed_context.shape
        step = timed_context.step(runner.method & ~Method.GRAPH, shape=shape)
        settling = runner.settle(runner.step())  # so that the change follows a run, and not trtview's bookkeeping
        timed_context.use_shape(shape)
        rows = runner.rows([*settling, step()], State.SETTLING)
        rows["shape"][:-1], rows["state"][-1] = old_shape, State.AFTER_SHAPE_CHANGE
        runner.send(rows)

    def _take_turns(self) -> None:
        """For comparing two engines: the viewer alternates between their workers."""
        self._runner.has_cooled = True  # by the first turn, as the other engine is still loading
        while True:
            self._channel.send("turn_done")
            command = self._channel.next_command()
            self._runner.is_disturbed = True
            if command["command"] == "passes":
                self._prepare_passes()
                for _ in range(command["blocks"]):
                    self._passes.run_layers()
                    self._passes.run_kernels()
                self._passes.close()
            else:
                self._runner.block(command["seconds"])
                self._runner.read_telemetry()
