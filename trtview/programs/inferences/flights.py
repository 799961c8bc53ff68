"""Follows each inference along its streams, from the first call that feeds it to the wait that learns of its end."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence

from trtview.programs.events import (
    Allocation,
    Copy,
    Direction,
    Enqueue,
    Free,
    GpuTime,
    GraphLaunch,
    Launch,
    Wait,
    is_default,
)
from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.flight import Flight, Leading, span_of
from trtview.programs.inferences.streams import Mark, Stream, Streams

_MOST_THREADS = 4096
_MOST_IN_FLIGHT = 1024  # on all streams
_MOST_LEADING = 256
# A call is told of when it returns, so a thread that says nothing may be in a long one.
_SILENCE_BEFORE_A_WAIT_NS = 60_000_000_000
_SILENCE_AFTER_A_WAIT_NS = 200_000_000
_STRAY_AFTER_NS = 2_000_000_000


class _Thread:
    """What one thread has done lately."""

    def __init__(self) -> None:
        self.leading = deque[Leading](maxlen=_MOST_LEADING)  # complete calls, which may lead up to its next enqueue
        self.launched: Flight | None = None  # its latest
        self.landed: Flight | None = None  # the latest whose end it learned of, which may yet gain a copy and a wait


class Flights:
    """The inferences in flight in one process. Each goes to `finished` once it can gain nothing more."""

    def __init__(self) -> None:
        self.streams = Streams()
        self.finished: list[Flight] = []
        self.latest_end_ns = 0  # of any that has landed
        self._threads: dict[int, _Thread] = {}
        self._homes: dict[Flight, Stream] = {}  # of those that have not landed, oldest first
        self._timed: dict[int, Flight] = {}  # by timer
        self._count = 0

    @property
    def earliest_open_ns(self) -> int | None:
        """The start of the oldest inference that is not finished, but for one that others have long overtaken."""
        landed = [thread.landed for thread in self._threads.values() if thread.landed]
        recent = [flight for flight in self._homes if flight.end_ns > self.latest_end_ns - _STRAY_AFTER_NS]
        return min((flight.start_ns for flight in (*recent, *landed)), default=None)

    def begin(self, launch: Enqueue | GraphLaunch, engines: Sequence[Engine]) -> Flight:
        self._count += 1
        flight = Flight(launch, engines, self._count)
        thread = self._thread(launch.thread)
        self._move_on(thread)
        thread.launched = flight
        if launch.timer:
            self._timed[launch.timer] = flight
            if len(self._timed) > _MOST_IN_FLIGHT:
                del self._timed[next(iter(self._timed))]
        if launch.stream is None:  # no call of it is seen, so no wait will be
            flight.is_awaited = isinstance(launch, Enqueue) and launch.is_synchronous
            self._finish(flight)
            return flight

        stream = self.streams[launch.stream]
        flight.reach_back(_in_order(thread.leading, stream.feeding))
        thread.leading.clear()
        stream.feeding = []
        self._put_in_flight(flight, stream)
        if isinstance(launch, Enqueue) and (launch.wait_ns or launch.is_synchronous):
            self._land(self._up_to(stream.awaited, launch.end_ns), launch, launch.end_ns)
        return flight

    def take_gpu_time(self, timed: GpuTime) -> None:
        if flight := self._timed.pop(timed.timer, None):
            flight.gpu_ns = timed.ns
            flight.holding = timed.holding

    def take_launch(self, launch: Launch) -> None:
        """Takes a kernel of the program's own. Behind an inference it is the work after that one, and feeds none."""
        if launch.stream is None:
            return
        stream = self.streams[launch.stream]
        stream.launched_ns = launch.at_ns
        stream.device = launch.device
        self.streams.note_work_on(stream)
        if stream.latest is None or stream.latest.is_awaited:
            stream.feed(launch)

    def take_copy(self, copy: Copy) -> None:
        thread = self._thread(copy.thread)
        if copy.direction is Direction.OUT:
            self._take_copy_out(copy, thread)
            return
        self._move_on(thread)
        if copy.is_blocking or is_default(copy.stream):  # other streams wait for these unasked
            thread.leading.append(copy)
        else:
            self.streams[copy.stream].feed(copy)

    def take_wait(self, wait: Wait) -> None:
        thread = self._thread(wait.thread)
        mark = self._mark_of(wait)
        landing = self._awaited_by(wait, mark)
        for flight in landing:
            flight.add_wait(wait)
        if landing:
            self._land(landing, wait, wait.end_ns)
        elif thread.landed and self._waits_for_its_output(wait, mark, thread.landed):
            thread.landed.add_wait(wait)
        elif mark:
            self._lead_with_what_was_awaited(wait, mark, thread)
        if mark and mark.stream in self.streams.working:
            mark.stream.idle_ns = wait.end_ns
        if wait.is_device_wide:
            self.streams.note_idle_device(wait)

    def take_allocation(self, call: Allocation | Free) -> None:
        thread = self._thread(call.thread)
        launched = thread.launched
        if launched and launched in self._homes:
            if isinstance(call, Allocation):
                launched.add_allocation(call)
                return
            landing = self._launched_by(call.thread)
            for flight in landing:
                flight.add_wait(call)
            self._land(landing, call, call.end_ns)
        elif isinstance(call, Free) and thread.landed and thread.landed.goes_on_at(call.start_ns):
            thread.landed.add_allocation(call)
        else:
            self._move_on(thread)
            if thread.leading or isinstance(call, Allocation):
                thread.leading.append(call)

    def finish_quiet(self, now_ns: int) -> None:
        """Finishes those to which nothing more will be added, given that it is now so late."""
        for thread in self._threads.values():
            if thread.landed and now_ns - thread.landed.end_ns > _SILENCE_AFTER_A_WAIT_NS:
                self._move_on(thread)
        for flight, home in list(self._homes.items()):
            # A program can learn of the end in ways that are not seen, such as a callback.
            is_not_awaited = not home.idle_ns and (flight.gpu_ns or len(home.flights) > 1)
            if now_ns - flight.end_ns > (_STRAY_AFTER_NS if is_not_awaited else _SILENCE_BEFORE_A_WAIT_NS):
                self._give_up_on(flight)

    def finish_all(self) -> None:
        for thread in self._threads.values():
            self._move_on(thread)
        while self._homes:
            self._give_up_on_the_oldest()

    def _thread(self, thread_id: int) -> _Thread:
        thread = self._threads.get(thread_id)
        if thread is None:
            thread = self._threads[thread_id] = _Thread()
            if len(self._threads) > _MOST_THREADS:
                self._move_on(self._threads.pop(next(iter(self._threads))))
        return thread

    def _put_in_flight(self, flight: Flight, stream: Stream) -> None:
        if len(self._homes) >= _MOST_IN_FLIGHT:
            self._give_up_on_the_oldest()
        if self._homes:
            engine = flight.engines[0]
            flight.is_behind_its_own = any(other.engines[0] is engine for other in reversed(self._homes))
        if stream.flights:
            flight.work_ahead_ns = len(stream.flights) * stream.flights[-1].engines[0].latest_gpu_ns
        self._homes[flight] = stream
        stream.device = flight.launch.device
        stream.flights.append(flight)
        stream.awaited[stream] = flight
        stream.latest = flight
        self.streams.note_work_on(stream)

    def _take_copy_out(self, copy: Copy, thread: _Thread) -> None:
        stream = self.streams[copy.stream]
        stream.feeding = []
        thread.leading.clear()
        candidates = [stream.latest, thread.landed]
        if is_default(copy.stream):
            candidates.append(thread.launched)
        flight = next((flight for flight in candidates if flight and flight.goes_on_at(copy.start_ns)), None)
        if flight is None:
            return
        flight.add_copy_out(copy)
        stream.latest = flight
        home = self._homes.get(flight)
        if home is None:
            return
        stream.awaited[home] = flight
        if copy.is_blocking or copy.is_pageable:  # the call returns once the copy is done
            self._land(self._up_to(stream.awaited, copy.start_ns), copy, copy.end_ns)

    def _mark_of(self, wait: Wait) -> Mark | None:
        if wait.stream is not None:
            return self.streams[wait.stream].mark()
        if wait.event is not None:
            return self.streams.mark_of(wait.event)
        return None

    def _awaited_by(self, wait: Wait, mark: Mark | None) -> list[Flight]:
        """Returns what a wait learns the end of, which was all launched before it began."""
        asked_ns = wait.end_ns if wait.is_a_query else wait.start_ns
        if mark:
            return self._up_to(mark.awaited, asked_ns)
        if wait.is_device_wide:
            on_its_device = [flight for flight in self._homes if wait.device in (None, flight.launch.device)]
            return [flight for flight in on_its_device if flight.launch.start_ns <= asked_ns]
        if wait.event is None:  # a capture that does not say what for
            return [flight for flight in self._launched_by(wait.thread) if flight.is_done_by(wait.end_ns)]
        return []

    def _up_to(self, last_flights: dict[Stream, Flight], at_ns: int) -> list[Flight]:
        found = []
        for home, last in last_flights.items():
            for flight in home.flights:
                if flight.number > last.number or flight.launch.start_ns > at_ns:
                    break
                found.append(flight)
        if len(last_flights) > 1:
            found.sort(key=lambda flight: flight.number)
        return found

    def _launched_by(self, thread_id: int) -> list[Flight]:
        return [flight for flight in self._homes if flight.launch.thread == thread_id]

    def _waits_for_its_output(self, wait: Wait, mark: Mark | None, landed: Flight) -> bool:
        if not landed.output_bytes or not landed.goes_on_at(wait.start_ns):
            return False
        return mark.latest is landed if mark else wait.event is None

    def _lead_with_what_was_awaited(self, wait: Wait, mark: Mark, thread: _Thread) -> None:
        """A copy in that the host has waited for can feed any stream. A kernel that it waited for feeds none."""
        thread.leading += [call for call in mark.stream.take_feeding(mark.last_feeding) if isinstance(call, Copy)]
        if thread.leading and isinstance(thread.leading[-1], Copy):
            thread.leading.append(wait)

    def _land(self, flights: list[Flight], by: Wait | Free | Copy | Enqueue, at_ns: int) -> None:
        if not flights:
            return
        thread = self._thread(by.thread)
        self.latest_end_ns = max(self.latest_end_ns, at_ns)
        has_several_engines = len(flights) > 1 and len({flight.engines[0] for flight in flights}) > 1
        for flight in flights:
            flight.end_ns = max(flight.end_ns, at_ns)
            flight.other_streams = self.streams.count_busy_beside(self._homes[flight], flight)
        for flight in flights:
            home = self._homes.pop(flight)
            home.flights.remove(flight)
            home.idle_ns = at_ns
            if home.flights:
                home.flights[0].queued_until_ns = at_ns
            flight.is_awaited = True
            flight.waiting_thread = by.thread
            flight.waits_for_another_engine = has_several_engines
            self._move_on(thread)
            thread.landed = flight

    def _move_on(self, thread: _Thread) -> None:
        if thread.landed:
            self._finish(thread.landed)
            thread.landed = None

    def _give_up_on_the_oldest(self) -> None:
        self._give_up_on(next(iter(self._homes)))

    def _give_up_on(self, flight: Flight) -> None:
        self._homes.pop(flight).flights.remove(flight)
        self._finish(flight)

    def _finish(self, flight: Flight) -> None:
        flight.is_finished = True
        self.finished.append(flight)


def _in_order(of_the_thread: Iterable[Leading], of_the_stream: Sequence[Leading]) -> Sequence[Leading]:
    if not of_the_thread:
        return of_the_stream
    return sorted([*of_the_thread, *of_the_stream], key=span_of)
