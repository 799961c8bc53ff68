"""Gathers the evidence of what held up each slow inference, between one inference and the next."""

from __future__ import annotations

import math
import os
import resource
import threading
import time
from typing import NamedTuple

from trtview.model.evidence import FROM_THREAD_COUNTERS, Evidence, HostCounters, ThreadCounters, evidence_of
from trtview.model.stats import Array
from trtview.worker.host_counters import HostWatch
from trtview.worker.measure.timing import Infer, Timing

_THIS_THREAD = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)  # only Linux has the first
_SLOW_RATIO = 1.3
_READ_EVERY_S = 0.002  # and after each slow inference


class _Reading(NamedTuple):
    """The thread's counters at one time."""

    at_s: float
    cpu_s: float
    usage: resource.struct_rusage
    runnable_ns: int


class StallWatch:
    """Watches one block of inferences at a time, on the thread that made it."""

    def __init__(self) -> None:
        self._host = HostWatch(os.getpid())
        self._thread = threading.get_native_id()
        self._found: dict[int, Evidence] = {}  # by the inference's place in its block
        self._count = 0
        self._latest = self._read()
        self._throttled_ns = 0
        # In a sandbox such as gVisor, the thread's clock moves in ticks.
        self._can_see = self._read().cpu_s > self._latest.cpu_s

    def watching(self, infer: Infer, typical_ms: float) -> Infer:
        """Starts a block, and returns what runs its inferences. Call it before the settling, as it takes a while."""
        if not self._can_see:
            return infer
        self._host.look_again()
        self._throttled_ns = self._host.throttled_ns()
        self._found = {}
        self._count = 0
        self._latest = self._read()
        slow_s = _SLOW_RATIO * typical_ms / 1000 or math.inf
        read_at = 0.0

        def infer_and_look() -> Timing:
            nonlocal read_at
            timing = infer()
            is_slow = timing.ended - timing.started > slow_s
            if is_slow or timing.ended > read_at:
                read_at = timing.ended + _READ_EVERY_S
                self._look(is_slow)
            self._count += 1
            return timing

        return infer_and_look

    def fill(self, rows: Array) -> None:
        """Gives the block's rows their evidence. That of an inference which was not slow is not known."""
        for position, evidence in self._found.items():
            for name in FROM_THREAD_COUNTERS:
                rows[name][position] = getattr(evidence, name)

    def _read(self) -> _Reading:
        runnable_ns = self._host.runnable_ns(self._thread) or 0
        cpu_s = time.thread_time()
        at_s = time.monotonic()
        return _Reading(at_s, cpu_s, resource.getrusage(_THIS_THREAD), runnable_ns)

    def _look(self, is_slow: bool) -> None:
        before = self._latest
        now = self._latest = self._read()
        if not is_slow:
            return
        throttled_before_ns = self._throttled_ns
        self._throttled_ns = self._host.throttled_ns()
        host = HostCounters(
            throttled_ms=max(self._throttled_ns - throttled_before_ns, 0) / 1e6,
            runnable_ms=(now.runnable_ns - before.runnable_ns) / 1e6,
            has_stolen_time=self._host.has_stolen_time,
        )
        self._found[self._count] = evidence_of(_growth(before, now), host)


def _growth(before: _Reading, now: _Reading) -> ThreadCounters:
    return ThreadCounters(
        off_cpu_ms=max((now.at_s - before.at_s) - (now.cpu_s - before.cpu_s), 0) * 1000,
        preemptions=now.usage.ru_nivcsw - before.usage.ru_nivcsw,
        sleeps=now.usage.ru_nvcsw - before.usage.ru_nvcsw,
        minor_faults=now.usage.ru_minflt - before.usage.ru_minflt,
        major_faults=now.usage.ru_majflt - before.usage.ru_majflt,
        kernel_ms=(now.usage.ru_stime - before.usage.ru_stime) * 1000,
    )
