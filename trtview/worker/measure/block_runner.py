"""Holds the loaded engine, and runs and sends the blocks of inferences that every experiment is made of."""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from trtview.model.samples import Method, Pass, State, is_warm
from trtview.model.size_ladder import FEWEST_SIZES
from trtview.model.stats import Array
from trtview.protocol.messages import ColdStarted, Log, Samples, Status
from trtview.protocol.settings import Settings
from trtview.wording.quantities import counted
from trtview.worker.channel import Channel
from trtview.worker.cuda.nvtx_ranges import Ranges
from trtview.worker.measure.gpu_watch import GpuWatch, monitor_for
from trtview.worker.measure.loaded_engine import LoadedEngine
from trtview.worker.measure.several_in_flight import SeveralInFlight
from trtview.worker.measure.stall_watch import StallWatch
from trtview.worker.measure.timing import Infer
from trtview.worker.measure.warmth import Activity, Warmth
from trtview.worker.tensorrt.loader import Loader, StartupClock

COLD_START_RUNS = 200
_LAUNCH_BOUND_SHARE = 0.8  # of the compute time, that the enqueue takes


class BlockRunner:
    """Loads an engine and runs it. Where a function takes a `method`, None stands for the run's own."""

    def __init__(self, channel: Channel, settings: Settings, python_ms: float) -> None:
        schedule = settings.schedule
        self.channel = channel
        self.settings = settings
        self.clock = StartupClock(channel, python_ms)
        is_a_sweep = schedule.size_sweep or len(settings.engine.shape_sets) >= FEWEST_SIZES
        self.loader = Loader(settings.engine, self.clock, needs_final_kernels=schedule.takes_turns or is_a_sweep)
        self.ranges = Ranges()
        monitor = monitor_for(self.loader.driver.device, settings.method)
        self.watch = GpuWatch(channel, monitor, is_sharing_expected=schedule.takes_turns)
        if schedule.starts_alone or not schedule.takes_turns:
            self.watch.warn_if_in_use()
        self.model = LoadedEngine(self.loader, self.clock, self.ranges, settings.method.transfers)
        self.method = Method(0)  # it gains GRAPH once one has been captured
        if settings.method.pageable:
            self.method |= Method.PAGEABLE
        if settings.method.spin_wait:
            self.method |= Method.SPIN
        self.warmth = Warmth(
            warm_up_s=schedule.warm_up_ms / 1000,
            origin_s=channel.started_at,
            now=time.perf_counter,
            is_cooled_by_gaps=not schedule.takes_turns,
        )
        self.is_loaded = True
        self.warm_iterations = 0
        self.is_launch_bound = False
        self._iterations = 0
        self._stalls = StallWatch()
        self._several: SeveralInFlight | None = None

    def add_lanes(self) -> None:
        """Creates the further contexts, where several inferences are to be in flight."""
        if self.settings.method.in_flight > 1:
            self.channel.status(f"Creating {counted(self.settings.method.streams, 'context')}")
            self._several = SeveralInFlight(self.loader, self.model, self.settings.method)

    def infer_call(self, method: Method | None = None) -> Infer:
        if method is None:
            method = self.method
        return self.model.timed_context.infer_call(method)

    def activity(self, method: Method | None = None, in_pass: Pass = Pass.CLEAN) -> Activity:
        """Returns the label for runs at the current shape. Another method than the run's own is never clean."""
        if method is None:
            method = self.method
        if in_pass == Pass.CLEAN and method != self.method:
            in_pass = Pass.TRIAL
        return Activity(in_pass, method, self.model.timed_context.shape)

    def send(self, rows: Array) -> None:
        """Numbers and sends the rows, with whatever TensorRT has logged."""
        rows["iteration"] = np.arange(self._iterations, self._iterations + len(rows))
        self._iterations += len(rows)
        warm = rows[is_warm(rows)]
        if len(warm):
            self.warm_iterations += len(warm)
            enqueue_ms = np.median(warm["enqueue_ms"])
            self.is_launch_bound = bool(enqueue_ms > _LAUNCH_BOUND_SHARE * np.median(warm["compute_ms"]))
        self.channel.send(Samples(rows))
        if lines := self.loader.log.take_lines():
            self.channel.send(Log(lines))
        gc.collect(0)

    def start(self) -> None:
        """Runs the first inferences, and sends them as this process's cold start."""
        self.channel.status("Running the first inference", 1.0)
        rows = self.warmth.first_runs(self.infer_call(), self.activity())
        rows["iteration"] = np.arange(len(rows))
        uncached_context_ms = self.loader.runtime_cache.spared_ms
        self.channel.send(ColdStarted(self.clock.phases_ms, rows[:COLD_START_RUNS], uncached_context_ms))
        self.send(rows)

    def warm_up(self, method: Method | None = None, in_pass: Pass = Pass.CLEAN) -> None:
        """Runs any warm-up that is owed. Clocks are slow to come back up, which is not the engine's doing."""
        for rows in self.warmth.warm_up(self.infer_call(method), self.activity(method, in_pass)):
            self.send(rows)
            self.channel.poll()

    def block(self, seconds: float, method: Method | None = None, in_pass: Pass = Pass.CLEAN) -> Array:
        """Settles, then runs for that long. Sends every row, and returns those that came after the settling."""
        self.warm_up(method, in_pass)
        activity = self.activity(method, in_pass)
        if self._several:
            timings = self._several.run_for(activity.method, seconds)
            rows = self.warmth.side_by_side(timings, self.settings.method.in_flight, activity)
        else:
            infer = self._stalls.watching(self.infer_call(method), self.warmth.typical_ms)
            rows = self.warmth.block(infer, activity, seconds)
            self._stalls.fill(rows)
        self.send(rows)
        settled: Array = rows[rows["state"] != State.SETTLING]
        return settled

    def read_telemetry(self, wake_gap_s: float | None = None) -> None:
        """Reads clocks and power. Call it straight after an inference, so that it overlaps none and breaks no gap."""
        was_read = self.watch.read(wake_gap_s)
        if was_read:
            self.warmth.interrupt()

    def hold_while_paused(self) -> bool:
        """Reads requests, waits out any pause, and returns whether there was one."""
        self.channel.poll()
        if not self.channel.paused:
            return False
        self.channel.send(Status("", paused=True))
        while self.channel.paused:
            self.channel.poll(1.0)
        self.channel.status("")
        return True

    @contextmanager
    def unloaded(self) -> Iterator[None]:
        """Gives the engine's memory to a child process for a while."""
        if self._several:
            self._several.pool.clear()
        self._several = None
        self.model.unload()
        self.is_loaded = False
        try:
            yield
        finally:
            self._load_again()

    def _load_again(self) -> None:
        self.model = LoadedEngine(self.loader, StartupClock(self.channel), self.ranges, self.settings.method.transfers)
        self.is_loaded = True
        self.add_lanes()
        infer_plainly = self.infer_call(self.method & ~Method.GRAPH)
        self.send(self.warmth.uncounted([infer_plainly()], self.activity()))
        if self.method & Method.GRAPH:
            self.model.timed_context.can_use_graph()  # captures it
