"""The layer and kernel passes, which run in short blocks between the clean ones."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import os
from collections.abc import Iterator

from trtview.model.errors import OutOfMemoryError, TrtviewError
from trtview.model.samples import Method, Pass, State
from trtview.protocol.worker_process import WorkerProcess
from trtview.trace import cupti
from trtview.worker.channel import Cancelled
from trtview.worker.children import await_event
from trtview.worker.measure.block_runner import Bench
from trtview.worker.measure.layer_timer import LayerTimer
from trtview.worker.measure.timed_inference import run_for

_LAYER_BLOCK_S = 0.02
_LAYER_BLOCK_RUNS = 24
_RELAYED = ("layer_names", "layer_times", "kernel_map", "kernel_times")
_PROBE_LOAD_TIMEOUT_S = 240.0


class Passes:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._probe: WorkerProcess | None = None
        self._cupti_path: str | None = None
        self._is_prepared = False
        self.timer: LayerTimer | None = None

    def prepare(self) -> None:
        # A cancel in the middle of the tracer's turn would leave it running under the clean blocks.
        with self._bench.channel.cancellable(False):
            self._prepare()

    def _prepare(self) -> None:
        bench, settings = self._bench, self._bench.settings
        wants_layers = "layers" in settings.passes
        self._cupti_path = self._find_cupti()
        wants_probe = bool(self._cupti_path) or (wants_layers and settings.probes)
        if not (wants_layers or wants_probe):
            return
        bench.channel.status("Preparing the layer and kernel passes")
        bench.is_disturbed = True
        if bench.model.has_room(copies=wants_layers + wants_probe):
            with contextlib.suppress(OutOfMemoryError):
                if wants_probe:
                    self._start_probe()  # it loads while this process creates its second context
                if wants_layers:
                    lane = bench.model.second_lane()
                    self.timer = LayerTimer(bench.loader.trt, lane, bench.channel, bench.method, "main-")
                self._open_probe()
                self._is_prepared = True
                return
            self.close()
        bench.channel.warn("GPU memory is short, so layers and kernels are measured once, in turn, and not live.")
        with bench.unloaded():
            self._start_probe()
            self._open_probe(["layers"] * wants_layers + ["trace"] * 5 * bool(self._cupti_path))
            self.close()

    def run_layers(self) -> None:
        if self.timer is None:
            return
        bench, timer = self._bench, self.timer
        bench.is_disturbed = True
        settling = bench.settle(timer.step)
        timer.discard()
        timings = settling + run_for(timer.step, _LAYER_BLOCK_S, at_most=_LAYER_BLOCK_RUNS)
        rows = bench.rows(timings, State.WARM, timer.method, Pass.LAYERS)
        rows["state"][: len(settling)] = State.SETTLING
        timer.send("warm")
        bench.send(rows)
        bench.is_disturbed = True

    def run_kernels(self) -> None:
        if self._probe:
            with self._losing_the_probe():
                self._probe_turn("trace")

    def close(self) -> None:
        self.timer, self._is_prepared = None, False
        self._stop_probe()
        gc.collect()  # frees the second context

    @contextlib.contextmanager
    def room_for_a_child(self) -> Iterator[None]:
        """Where memory is short, gives up the passes and then the engine itself for the time being."""
        model, is_resumed = self._bench.model, self._is_prepared
        if model.has_room(copies=1):
            yield
            return
        self.close()
        try:
            with contextlib.nullcontext() if model.has_room(copies=1) else self._bench.unloaded():
                yield
        except (Cancelled, TrtviewError):
            if is_resumed and self._bench.is_loaded:
                self.prepare()
            raise
        if is_resumed:
            self.prepare()

    def _find_cupti(self) -> str | None:
        bench = self._bench
        if "kernels" not in bench.settings.passes:
            problem = "The kernel pass was left out by --passes."
        elif os.environ.get("NVTX_INJECTION64_PATH"):
            problem = "Another profiler, such as Nsight Systems, is attached (NVTX_INJECTION64_PATH is set)."
        else:
            path = cupti.find_library(bench.loader.driver.device.driver_cuda)
            if path:
                return path
            problem = "libcupti was not found. `trtview doctor` gives the command that installs it."
        bench.channel.send("kernel_problem", text=problem)
        return None

    def _start_probe(self) -> None:
        bench, path = self._bench, self._cupti_path
        settings = dataclasses.replace(
            bench.settings, shape_sets=bench.model.shape_sets[:1], profile=bench.model.profile
        )
        environment = {"NVTX_INJECTION64_PATH": path, "TRTVIEW_OWN_CUPTI": path} if path else {}
        self._probe = WorkerProcess("probe", settings, environment=environment)
        bench.child_ids.append(self._probe.pid)

    def _open_probe(self, turns: list[str] | None = None) -> None:
        if self._probe is None:
            return
        with self._losing_the_probe():
            await_event(self._probe, self._bench.channel, "turn_done", timeout_s=_PROBE_LOAD_TIMEOUT_S)
            for command in ["first", *(turns or [])]:
                self._probe_turn(command)
        if not self._cupti_path:
            self._stop_probe()

    def _probe_turn(self, command: str) -> None:
        assert self._probe
        bench = self._bench
        self._probe.send(command)
        done = await_event(self._probe, bench.channel, "turn_done", _RELAYED, timeout_s=60 + bench.typical_ms / 10)
        bench.is_disturbed = True
        timings = sorted(map(tuple, done.arrays["timings"].tolist()))
        of = Pass.KERNELS if command == "trace" else Pass.LAYERS
        bench.send(bench.rows(timings, State.FIRST if command == "first" else State.WARM, Method(0), of))

    @contextlib.contextmanager
    def _losing_the_probe(self) -> Iterator[None]:
        """Whatever happens to the tracing process, the run goes on with profiler times."""
        try:
            yield
        except TrtviewError as error:
            if isinstance(error, OutOfMemoryError) and self._bench.is_loaded and not self._is_prepared:
                raise  # there is still the fallback of running in turn
            self._stop_probe()
            self._bench.channel.send("kernel_problem", text=str(error))
            self._bench.channel.warn(f"Kernels are not being traced. {error}")

    def _stop_probe(self) -> None:
        if self._probe:
            self._probe.close()
            self._bench.child_ids.remove(self._probe.pid)
            self._probe = None
