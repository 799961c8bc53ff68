"""Takes the cost of the events out of kernel times that were measured on a held stream.

An event after a launch adds a few microseconds to it. So inferences are held in turn with those events and without,
and the same excess comes off every launch, such that both take as long.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from trtview.programs.events import Enqueue, GpuWork, Holding
from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.flight import Flight

_RECENT = 7
_MOST_SIZES = 4096
_SHORTEST_KERNEL_NS = 1000
_LARGEST_EXCESS_NS = 10_000  # more than that is other work on the GPU


class HeldTimes:
    """Knows how long each engine takes when it is held with no events between its launches."""

    def __init__(self) -> None:
        self._held_ns: dict[tuple[Engine, int], deque[int]] = {}  # by the engine and its grids
        self._excesses_ns = deque[int](maxlen=_RECENT)

    def learn_from(self, flight: Flight) -> None:
        if flight.holding is not Holding.HELD or not flight.gpu_ns:
            return
        if len(self._held_ns) >= _MOST_SIZES:
            self._held_ns.clear()
        self._held_ns.setdefault(_key_of(flight), deque(maxlen=_RECENT)).append(flight.gpu_ns)

    def corrected(self, flight: Flight, work: Sequence[GpuWork]) -> list[GpuWork]:
        """Returns an inference's work as it runs without the events, or none while that is not known."""
        held_ns = self._held_ns.get(_key_of(flight))
        if not held_ns or not flight.gpu_ns or not work:
            return []
        # Work on a side stream runs beside the main one's, so only the main one's events lengthen the whole.
        ((main_stream, count),) = Counter(item.stream for item in work).most_common(1)
        excess_ns = min(max(round((flight.gpu_ns - median(held_ns)) / count), 0), _LARGEST_EXCESS_NS)
        self._excesses_ns.append(excess_ns)

        main = [item for item in work if item.stream == main_stream]
        ends_ns = [item.end_ns for item in main]
        saved_ns = [0]
        for item in main:
            saved_ns.append(saved_ns[-1] + _taken_off(item, excess_ns))
        return [_shortened(item, excess_ns, saved_ns[bisect_right(ends_ns, item.start_ns)]) for item in work]

    def corrected_alone(self, work: GpuWork) -> GpuWork:
        """Returns a launch of the program's own, less what an event adds to the engines' launches."""
        return _shortened(work, round(median(self._excesses_ns or [0])), earlier_by_ns=0)


def _key_of(flight: Flight) -> tuple[Engine, int]:
    return flight.engines[0], flight.launch.grids if isinstance(flight.launch, Enqueue) else 0


def _taken_off(work: GpuWork, excess_ns: int) -> int:
    return max(min(excess_ns, work.end_ns - work.start_ns - _SHORTEST_KERNEL_NS), 0)


def _shortened(work: GpuWork, excess_ns: int, earlier_by_ns: int) -> GpuWork:
    end_ns = work.end_ns - earlier_by_ns - _taken_off(work, excess_ns)
    return replace(work, start_ns=work.start_ns - earlier_by_ns, end_ns=end_ns)
