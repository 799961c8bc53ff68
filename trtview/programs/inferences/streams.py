"""What each stream and each CUDA event waits for, which says whose input a copy is and whose end a wait learns of."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple, TypeVar

from trtview.programs.events import Copy, EventFollowed, EventRecorded, Launch, Wait
from trtview.programs.inferences.flight import Flight

_MOST_STREAMS = 1024
_MOST_EVENTS = 16_384
_MOST_FEEDING = 256
_MOST_WORKING = 64
_LONGEST_UNAWAITED_NS = 200_000_000  # for which a launch may be taken to run

_Value = TypeVar("_Value")


class Stream:
    """One stream. As it runs in order, the end of one of its inferences means the end of all before."""

    def __init__(self) -> None:
        self.flights = deque[Flight]()  # that were enqueued on it, and have not landed
        self.awaited: dict[Stream, Flight] = {}  # on each stream, the last inference that this one waits for
        self.latest: Flight | None = None  # whose output a copy on it would be
        self.feeding: list[Copy | Launch] = []  # what its next inference will have waited for
        self.device: int | None = None
        self.launched_ns = 0  # when the program last launched a kernel of its own on it
        self.idle_ns = 0  # when a wait last found it idle

    def feed(self, call: Copy | Launch) -> None:
        if len(self.feeding) >= _MOST_FEEDING:
            del self.feeding[: _MOST_FEEDING // 2]
        self.feeding.append(call)

    def take_feeding(self, up_to: Copy | Launch | None) -> list[Copy | Launch]:
        """Gives up what fed it as far as that call, or nothing where an inference has taken that call since."""
        for position, call in enumerate(self.feeding, start=1):
            if call is up_to:
                taken = self.feeding[:position]
                del self.feeding[:position]
                return taken
        return []

    def mark(self) -> Mark:
        return Mark(self, self.awaited.copy(), self.latest, self.feeding[-1] if self.feeding else None)

    def was_busy(self, from_ns: int, to_ns: int) -> bool:
        """Returns whether it had work then. Where nobody waits for its launches, only a recent one counts."""
        if self.flights and self.flights[0].launch.start_ns < to_ns:
            return True
        if self.launched_ns <= self.idle_ns:
            return self.idle_ns > from_ns
        longest_ns = _LONGEST_UNAWAITED_NS if self.idle_ns else to_ns - from_ns
        return self.launched_ns > from_ns - longest_ns

    def is_on(self, device: int | None) -> bool:
        return device is None or self.device in (None, device)


class Mark(NamedTuple):
    """A place in a stream, such as where an event was recorded."""

    stream: Stream
    awaited: dict[Stream, Flight]
    latest: Flight | None
    last_feeding: Copy | Launch | None


class Streams:
    """The streams and events of one process, by their handles."""

    def __init__(self) -> None:
        self.working: dict[Stream, None] = {}  # those that lately ran kernels, in that order
        self._streams: dict[int, Stream] = {}
        self._marks: dict[int, Mark] = {}  # by event

    def __getitem__(self, handle: int) -> Stream:
        stream = self._streams.get(handle)
        if stream is None:
            stream = self._streams[handle] = Stream()
            _forget_oldest(self._streams, _MOST_STREAMS)
        return stream

    def mark_of(self, event: int) -> Mark | None:
        return self._marks.get(event)

    def record(self, recorded: EventRecorded) -> None:
        self._marks.pop(recorded.event, None)  # so that it counts as new
        self._marks[recorded.event] = self[recorded.stream].mark()
        _forget_oldest(self._marks, _MOST_EVENTS)

    def follow(self, followed: EventFollowed) -> None:
        mark = self._marks.get(followed.event)
        stream = self[followed.stream]
        if mark is None or mark.stream is stream:
            return
        for home, flight in mark.awaited.items():
            known = stream.awaited.get(home)
            if not flight.is_awaited and (known is None or known.number < flight.number):
                stream.awaited[home] = flight
        if mark.latest and (stream.latest is None or stream.latest.number < mark.latest.number):
            stream.latest = mark.latest
        for call in mark.stream.take_feeding(mark.last_feeding):
            stream.feed(call)

    def note_work_on(self, stream: Stream) -> None:
        if stream not in self.working:
            self.working[stream] = None
            _forget_oldest(self.working, _MOST_WORKING)

    def note_idle_device(self, wait: Wait) -> None:
        """A kernel that the host has waited for feeds no later inference."""
        for stream in self.working:
            if stream.is_on(wait.device) and stream.launched_ns <= wait.start_ns:
                stream.feeding = [call for call in stream.feeding if isinstance(call, Copy)]
                if stream.launched_ns > stream.idle_ns:
                    stream.idle_ns = wait.end_ns

    def count_busy_beside(self, home: Stream, flight: Flight) -> int:
        others = [stream for stream in self.working if stream is not home and stream.is_on(home.device)]
        return sum(stream.was_busy(flight.launch.start_ns, flight.end_ns) for stream in others)


def _forget_oldest(table: dict[_Value, Stream] | dict[_Value, Mark] | dict[_Value, None], most: int) -> None:
    if len(table) > most:
        del table[next(iter(table))]
