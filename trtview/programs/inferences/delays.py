"""Remembers what lately held a process's threads up, to give the evidence for any stretch of time."""

from __future__ import annotations

import bisect
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import TypeVar

from trtview.model.evidence import Evidence, HostCounters, evidence_of
from trtview.programs.events import Allocation, CodeLoad, Free, HostReading, Stall

NO_EVIDENCE = Evidence()
_MOST_THREADS = 256
_MOST_STALLS = 4096  # of one thread
_MOST_CALLS = 1024
_MOST_READINGS = 2048
_MOST_THAT_OUTLAST = 4  # a stretch, having begun in it
_END = attrgetter("end_ns")

_Span = TypeVar("_Span", bound=Stall | Allocation | Free | CodeLoad)


class Delays:
    """The recent stalls and slow calls of one process."""

    def __init__(self) -> None:
        self.sees_stalls = False
        self._stalls = defaultdict[int, deque[Stall]](lambda: deque(maxlen=_MOST_STALLS))  # by thread
        self._calls = deque[Allocation | Free | CodeLoad](maxlen=_MOST_CALLS)
        self._readings: list[HostReading] = []
        self._latest_ns = 0

    @property
    def stalled_threads(self) -> Collection[int]:
        return self._stalls.keys()

    def add_stall(self, stall: Stall) -> None:
        self._stalls[stall.thread].append(stall)
        self._latest_ns = max(self._latest_ns, stall.end_ns)
        if len(self._stalls) > _MOST_THREADS:
            del self._stalls[min(self._stalls, key=lambda thread: self._stalls[thread][-1].end_ns)]

    def add_call(self, call: Allocation | Free | CodeLoad) -> None:
        self._calls.append(call)
        self._latest_ns = max(self._latest_ns, call.end_ns)

    def add_reading(self, reading: HostReading) -> None:
        if len(self._readings) >= _MOST_READINGS:
            del self._readings[: _MOST_READINGS // 2]
        self._readings.append(reading)

    def evidence(self, threads: Collection[int], start_ns: int, end_ns: int) -> Evidence:
        if self._latest_ns <= start_ns:
            return NO_EVIDENCE
        found = self._of_calls(threads, start_ns, end_ns)
        for thread in threads:
            for stall in self._stalls_within(thread, start_ns, end_ns):
                of_the_stall = evidence_of(stall.counters, self._host_counters(stall))
                found = of_the_stall if found is NO_EVIDENCE else found.plus(of_the_stall)
        return found

    def _stalls_within(self, thread: int, start_ns: int, end_ns: int) -> list[Stall]:
        """Returns those that lie mostly in the stretch. Nothing says where in a stall its time was lost."""
        found = []
        for stall in _ending_in_or_soon_after(self._stalls.get(thread, ()), start_ns, end_ns):
            inside_ns = min(stall.end_ns, end_ns) - max(stall.start_ns, start_ns)
            if 2 * inside_ns > stall.end_ns - stall.start_ns:
                found.append(stall)
        return found

    def _of_calls(self, threads: Collection[int], start_ns: int, end_ns: int) -> Evidence:
        """Counts any thread's calls, as they hold the driver's lock. Another thread's free may only be waiting."""
        allocation_ns = 0
        load_ns = 0
        for call in _ending_in_or_soon_after(self._calls, start_ns, end_ns):
            inside_ns = max(min(call.end_ns, end_ns) - max(call.start_ns, start_ns), 0)
            if isinstance(call, CodeLoad):
                load_ns += inside_ns
            elif isinstance(call, Allocation) or call.thread in threads:
                allocation_ns += inside_ns
        if not allocation_ns and not load_ns:
            return NO_EVIDENCE
        return Evidence(allocation_ms=allocation_ns / 1e6, load_ms=load_ns / 1e6)

    def _host_counters(self, stall: Stall) -> HostCounters:
        """Returns what grew between the last reading before the stall and the first after it."""
        readings = self._readings
        if not readings:
            return HostCounters()
        before = readings[max(bisect.bisect(readings, stall.start_ns, key=_time_of) - 1, 0)]
        after = readings[min(bisect.bisect(readings, stall.end_ns, key=_time_of), len(readings) - 1)]
        runnable_ns = 0
        if stall.thread in before.runnable_ns:
            runnable_ns = after.runnable_ns.get(stall.thread, 0) - before.runnable_ns[stall.thread]
        throttled_ns = after.throttled_ns - before.throttled_ns
        return HostCounters(max(throttled_ns, 0) / 1e6, max(runnable_ns, 0) / 1e6, after.has_stolen_time)


def _ending_in_or_soon_after(spans: Sequence[_Span], start_ns: int, end_ns: int) -> list[_Span]:
    """The spans are in order of their ends. A scan would make a viewer that is behind fall further behind."""
    first = bisect.bisect(spans, start_ns, key=_END)
    last = bisect.bisect(spans, end_ns, lo=first, key=_END) + _MOST_THAT_OUTLAST
    return [spans[place] for place in range(first, min(last, len(spans)))]


def _time_of(reading: HostReading) -> int:
    return reading.at_ns
