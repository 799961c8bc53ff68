"""The measuring process's state: the loaded engine, and the blocks of inferences that every experiment is made of."""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from trtview.model.samples import TELEMETRY, Method, Pass, State, blank_rows, to_columns
from trtview.model.stats import Array
from trtview.protocol.settings import Settings
from trtview.worker.channel import Channel
from trtview.worker.cuda.nvtx_ranges import Ranges
from trtview.worker.cuda.telemetry import count_other_processes, open_monitor
from trtview.worker.measure.loaded_engine import LoadedEngine
from trtview.worker.measure.timed_inference import Step, Timing, run_for, to_rows
from trtview.worker.tensorrt.loader import Loader, StartupClock

COLD_START_RUNS = 200
COOLS_AFTER_S = 0.1
_TELEMETRY_EVERY_S = 0.5
_PROCESS_LIST_EVERY_S = 2.0
_BUSY_PERCENT = 20
_BUSY_ECHO_S = 1.2  # NVML averages over up to a second
# trtview's own pauses cost the next few runs a fraction of a millisecond, which a slow engine does not feel.
_SLOW_ENGINE_MS = 50.0
_SETTLE_RUNS = 3
_SETTLE_S = 0.002
_SETTLE_AFTER_PASS_S = 0.015


class BlockRunner:
    def __init__(self, channel: Channel, settings: Settings, python_ms: float) -> None:
        self.channel = channel
        self.settings = settings
        self.clock = StartupClock(channel, python_ms)
        self.loader = Loader(settings, self.clock)
        self.ranges = Ranges()
        self.monitor = open_monitor(self.loader.driver.device.pci_bus_id) if settings.telemetry else None
        self.child_ids: list[int] = []
        self._other_processes = float("nan")
        self._telemetry_at = self._process_list_at = 0.0
        self._warn_if_in_use()
        self.model = LoadedEngine(self.loader, self.clock, self.ranges)
        self.method = Method(Method.PAGEABLE * settings.pageable | Method.SPIN * settings.spin_wait)
        self.is_loaded = True
        self.iterations = 0
        self.warm_iterations = 0
        self.typical_ms = 0.0
        self.is_launch_bound = False
        self.is_disturbed = False  # something other than a clean block ran last
        self.has_cooled = False  # the GPU sat idle, and has not been warmed up since
        self.last_run_at = 0.0

    def step(self, method: Method | None = None) -> Step:
        return self.model.timed_context.step(self.method if method is None else method)

    def rows(self, timings: list[Timing], state: State, method: Method | None = None, of: Pass = Pass.CLEAN) -> Array:
        rows = to_rows(timings, self.channel.started_at)
        rows["iteration"] = np.arange(self.iterations, self.iterations + len(rows))
        method = self.method if method is None else method
        rows["pass"] = Pass.TRIAL if of == Pass.CLEAN and method != self.method else of
        rows["state"], rows["method"], rows["shape"] = (
            state,
            method,
            self.model.timed_context.shape if self.is_loaded else 0,
        )
        self.iterations += len(rows)
        if timings:
            self.has_cooled = self.has_cooled or (
                self._is_long_since_a_run(timings[0][0]) and not self.settings.takes_turns
            )
            self.last_run_at = max(self.last_run_at, timings[-1][4])
        return rows

    def send(self, rows: Array) -> None:
        self.channel.send("samples", to_columns(rows))
        lines = self.loader.log.take_lines()
        if lines:
            self.channel.send("log", lines=lines)
        gc.collect(0)

    def start(self) -> Array:
        """The first inference and the warm-up, back to back."""
        self.channel.status("Running the first inference", 1.0)
        step = self.step()
        timings = [step()]
        warm_up_s = self.settings.warm_up_ms / 1000
        if warm_up_s > 0:
            timings += run_for(step, min(warm_up_s, 0.5))
        rows = self.rows(timings, State.WARM_UP)
        rows["state"][0] = State.FIRST
        self.typical_ms = float(np.median(rows["wall_ms"][len(rows) // 2 :]))
        self.channel.send("cold_start", to_columns(rows[:COLD_START_RUNS]), phases_ms=self.clock.phases_ms)
        return rows

    def warm_up(self, seconds: float, method: Method | None = None, of: Pass = Pass.CLEAN) -> None:
        ends_at = time.perf_counter() + seconds
        while (left_s := ends_at - time.perf_counter()) > 0:
            self.channel.poll()
            self.is_disturbed = True
            settling = self.settle(self.step(method))
            rows = self.rows(settling + run_for(self.step(method), min(left_s, 0.5)), State.WARM_UP, method, of)
            rows["state"][: len(settling)] = State.SETTLING
            self.send(rows)
        self.has_cooled = False

    def _is_long_since_a_run(self, now: float) -> bool:
        return now - self.last_run_at > COOLS_AFTER_S and self.last_run_at > 0

    def block(self, seconds: float, method: Method | None = None, of: Pass = Pass.CLEAN) -> Array:
        """Settles, then runs for that long. Sends every row, and returns the warm ones."""
        step = self.step(method)
        if self.has_cooled or (self._is_long_since_a_run(time.perf_counter()) and not self.settings.takes_turns):
            # Clocks take a while to come back up, and that is trtview's doing and not the engine's.
            self.warm_up(self.settings.warm_up_ms / 1000, method, of)
        settling = self.settle(step)
        rows = self.rows(settling + run_for(step, seconds), State.WARM, method, of)
        rows["state"][: len(settling)] = State.SETTLING
        warm = rows[len(settling) :]
        if warm["pass"][0] == Pass.CLEAN and warm["shape"][0] == 0:
            self.warm_iterations += len(warm)
            self.typical_ms = float(np.median(warm["wall_ms"]))
            self.is_launch_bound = bool(np.median(warm["enqueue_ms"]) > 0.8 * np.median(warm["compute_ms"]))
        else:
            self.is_disturbed = True
        self.send(rows)
        return warm

    def settle(self, step: Step) -> list[Timing]:
        was_disturbed, self.is_disturbed = self.is_disturbed, False
        if self.typical_ms > _SLOW_ENGINE_MS:
            return [step()] if was_disturbed else []
        return run_for(step, _SETTLE_AFTER_PASS_S if was_disturbed else _SETTLE_S, at_least=_SETTLE_RUNS)

    def read_telemetry(self, wake_gap_s: float | None = None) -> None:
        """Only ever called straight after an inference, so that it neither overlaps one nor breaks an idle gap."""
        now = time.perf_counter()
        if self.monitor is None or (wake_gap_s is None and now - self._telemetry_at < _TELEMETRY_EVERY_S):
            return
        self._telemetry_at = now
        row = blank_rows(1, TELEMETRY)
        for name, value in self.monitor.read().items():
            row[name] = value
        if now - self._process_list_at > _PROCESS_LIST_EVERY_S:
            self._count_other_processes()
        row["at_s"], row["other_processes"] = now - self.channel.started_at, self._other_processes
        row["wake_gap_s"] = np.nan if wake_gap_s is None else wake_gap_s
        self.channel.send("telemetry", to_columns(row))
        self.is_disturbed = self.is_disturbed or self.typical_ms <= _SLOW_ENGINE_MS

    def hold_while_paused(self) -> bool:
        """Reads commands, and returns whether the GPU was left idle."""
        self.channel.poll()
        if not self.channel.paused:
            return False
        self.channel.status("", paused=True)
        self.is_disturbed = True
        while self.channel.paused:
            self.channel.poll(1.0)
        self.channel.status("")
        return True

    @contextmanager
    def unloaded(self) -> Iterator[None]:
        """Gives the engine's memory to a child process for a while."""
        self.model.unload()
        self.is_loaded = False
        try:
            yield
        finally:
            self.model = LoadedEngine(self.loader, StartupClock(self.channel, 0.0), self.ranges)
            self.is_loaded = True
            self.send(self.rows([self.step(self.method & ~Method.GRAPH)()], State.SETTLING))
            if self.method & Method.GRAPH:
                self.model.timed_context.can_use_graph()
            self.is_disturbed = True

    def _count_other_processes(self) -> None:
        self._process_list_at = time.perf_counter()
        process_ids = self.monitor.process_ids() if self.monitor else None
        if process_ids is not None and not self.settings.takes_turns:
            self._other_processes = count_other_processes(process_ids, self.child_ids)

    def _warn_if_in_use(self) -> None:
        if self.monitor is None or self.settings.takes_turns:
            return
        self._count_other_processes()
        signs = [f"{self._other_processes:.0f} other process(es)"] if self._other_processes > 0 else []
        # Where processes can be listed, a busy GPU with none on it is only the echo of one that has just ended.
        if self._other_processes != 0:
            echo_ends_at = time.perf_counter() + (0 if signs else _BUSY_ECHO_S)
            while (
                busy_percent := self.monitor.busy_percent() or 0
            ) >= _BUSY_PERCENT and time.perf_counter() < echo_ends_at:
                self.channel.sleep(0.1)
            signs += [f"{busy_percent:.0f}% busy"] * (busy_percent >= _BUSY_PERCENT)
        if signs:
            self.channel.warn(f"The GPU was already in use at the start ({', '.join(signs)}), which can inflate times.")
