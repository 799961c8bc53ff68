"""Turns the rows of one process into the events that a ring would have given."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from trtview.programs import events
from trtview.programs.events import GpuSpan, GpuWork, RangeSequence
from trtview.programs.nsight.graph_links import GraphLinks
from trtview.programs.nsight.open_enqueue import OpenEnqueue
from trtview.programs.nsight.output import Output
from trtview.programs.nsight.own_ranges import OwnRanges
from trtview.programs.nsight.rows import NEVER_NS, WHOLE_GRAPH, Call, GraphMade, NodeMade, Range, Role, Row
from trtview.programs.nsight.shortfalls import Shortfalls

_SYNCHRONOUS = "ExecutionContext::execute"
_ENQUEUES = ("ExecutionContext::enqueue", _SYNCHRONOUS)
_LONGEST_POLL_PAUSE_NS = 20_000_000
_MOST_SEQUENCES = 1000


class Scope(NamedTuple):
    """What counts in one process."""

    from_ns: int
    to_ns: int
    duration_ns: int  # of the whole capture
    other_domains: Collection[int]  # of NVTX, that are known not to be TensorRT's
    default_streams: Collection[int]
    has_orders: bool  # it says which stream or event each wait was for


class _Polling(NamedTuple):
    """A run of queries that have not succeeded yet."""

    since_ns: int
    latest_ns: int


class _SequenceKey(NamedTuple):
    """What enqueues that share a `RangeSequence` have in common."""

    device: int | None
    texts: tuple[str, ...]


class Decoder:
    """Takes rows in order of their starts, and puts what they complete in `output`."""

    def __init__(self, scope: Scope) -> None:
        self.output = Output()
        self.shortfalls = Shortfalls()
        self._scope = scope
        self._open: dict[int, OpenEnqueue] = {}  # by thread, like the next two
        self._polling: dict[int, _Polling] = {}
        self._devices: dict[int, int] = {}  # where its latest enqueue ran
        self._sequences: dict[_SequenceKey, RangeSequence] = {}
        self._graphs = GraphLinks()
        self._own_ranges = OwnRanges()
        self._latest_ns = scope.from_ns

    def take(self, row: Row) -> None:
        if row.start_ns - self._latest_ns > self._scope.duration_ns:
            return  # a range that was open as the capture ended can be written on another clock
        self._latest_ns = max(self._latest_ns, row.start_ns)
        for enqueue in self._open.values():
            if enqueue.span.end_ns <= row.start_ns:
                self._close_until(row.start_ns)
                break
        self._pass_on_own_ranges(row.start_ns)
        match row:
            case Call():
                self._take_call(row)
            case Range():
                self._take_range(row)
            case NodeMade():
                change = self._graphs.take_node(row, is_in_an_enqueue=row.thread in self._open)
                self._change_graph([change], row.thread, row.start_ns)
            case GraphMade():
                self._graphs.take_graph(row)

    def finish(self) -> None:
        for enqueue in list(self._open.values()):
            if self._was_cut_off(enqueue):
                del self._open[enqueue.span.thread]
        self._close_until(self._scope.to_ns)
        self._pass_on_own_ranges(min(self._scope.to_ns, self._latest_ns + self._scope.duration_ns, NEVER_NS))
        self.output.close_window()

    def _pass_on_own_ranges(self, at_ns: int) -> None:
        for own in self._own_ranges.ended_by(at_ns):
            self.output.add(own)

    # Enqueues

    def _take_range(self, opened: Range) -> None:
        enqueue = self._open.get(opened.thread)
        if opened.text.startswith(_ENQUEUES) and (enqueue is None or enqueue.span.end_ns > NEVER_NS):
            self._open[opened.thread] = OpenEnqueue(opened)
        elif enqueue and (opened.domain == enqueue.span.domain or opened.domain not in self._scope.other_domains):
            enqueue.push(opened)
        elif not enqueue and opened.domain in self._scope.other_domains and opened.start_ns >= self._scope.from_ns:
            self._own_ranges.add(opened)

    def _was_cut_off(self, last: OpenEnqueue) -> bool:
        """Says whether a thread's last enqueue lacks an engine's later ranges, as the capture's end closed it."""
        texts = tuple(last.texts)
        known = [key.texts for key in self._sequences]
        return texts not in known and any(whole[: len(texts)] == texts for whole in known)

    def _close_until(self, at_ns: int) -> None:
        ended = [enqueue for enqueue in self._open.values() if enqueue.span.end_ns <= at_ns]
        for enqueue in sorted(ended, key=lambda enqueue: enqueue.span.end_ns):
            del self._open[enqueue.span.thread]
            self._close(enqueue)

    def _close(self, enqueue: OpenEnqueue) -> None:
        span = enqueue.span
        is_early = span.start_ns < self._scope.from_ns
        if span.end_ns > self._scope.to_ns or (is_early and not enqueue.is_captured):
            return  # a part of an enqueue would look like another engine
        enqueue.pop_until(span.end_ns)
        device = self._devices.get(span.thread)
        ranges = self._sequence_of(_SequenceKey(device, tuple(enqueue.texts)))
        self._graphs.note_captured(span.thread, ranges)
        inner = enqueue.events
        if is_early:
            inner = [event for event in inner if not isinstance(event, events.GraphLaunch)]
        if enqueue.lacks_work:
            self.shortfalls.without_work += 1
            enqueue.work.clear()
        closed = events.Enqueue(span.thread, span.start_ns, span.end_ns, ranges, inner, enqueue.executable)
        closed.is_cut = enqueue.is_cut
        closed.on_gpu = enqueue.graph_on_gpu or _span_of(enqueue.work)
        closed.stream = enqueue.stream
        closed.grids = hash(tuple(work.grid for work in enqueue.work if not work.node))
        closed.wait_ns = enqueue.wait_ns
        closed.is_synchronous = span.text.startswith(_SYNCHRONOUS)
        closed.device = device
        self.output.add_inference(closed, enqueue.work)

    def _sequence_of(self, key: _SequenceKey) -> RangeSequence:
        if len(self._sequences) > _MOST_SEQUENCES:
            self._sequences.clear()
        return self._sequences.setdefault(key, RangeSequence())

    # Calls

    def _take_call(self, call: Call) -> None:
        if call.has_failed and call.role is not Role.POLL:
            return
        enqueue = self._open.get(call.thread)
        if call.role is Role.BEGIN_CAPTURE:
            self._graphs.begin_capture(call.thread)
        elif call.role is Role.END_CAPTURE:
            self._graphs.end_capture(call.thread)
        elif call.role is Role.GRAPH_LAUNCH:
            self._take_graph_launch(call, enqueue)
        elif self._graphs.is_capturing(call.thread) and not call.work:
            self._take_captured_call(call, enqueue)
        elif enqueue:
            self._take_engines_call(call, enqueue)
        elif call.start_ns >= self._scope.from_ns:
            self._take_programs_call(call)

    def _take_captured_call(self, call: Call, enqueue: OpenEnqueue | None) -> None:
        if call.role not in (Role.LAUNCH, Role.COPY):
            return
        if enqueue is None:
            self._graphs.note_other_work(call.thread)
        elif not enqueue.is_captured:
            enqueue.is_captured = True
            self._change_graph([self._graphs.made_up_node(call.thread)], call.thread, call.start_ns)

    def _take_engines_call(self, call: Call, enqueue: OpenEnqueue) -> None:
        if call.work:
            self._devices[call.thread] = call.device
            enqueue.add(events.Launch(call.correlation, self._stream_of(call)), call.start_ns)
            enqueue.work += call.work
            enqueue.note_work_on(self._stream_of(call))
        elif "Launch" in call.name:  # a copy or a memset of nothing has no work
            enqueue.lacks_work = True
        elif call.role is Role.RECORD and call.stream is not None and enqueue.stream is None:
            enqueue.note_work_on(self._known_as(call.stream))  # it forks from the stream that it was given
        elif call.role is Role.WAIT and enqueue.span.text.startswith(_SYNCHRONOUS):
            enqueue.wait_ns += call.end_ns - call.start_ns

    def _take_programs_call(self, call: Call) -> None:
        span = (call.thread, call.start_ns, call.end_ns)
        match call.role:
            case Role.COPY if call.direction:
                self.output.add(self._copy_of(call, call.direction))
            case Role.COPY | Role.LAUNCH:
                self.output.outside.add(call)
            case Role.WAIT:
                self.output.add(self._wait_of(call, call.start_ns))
            case Role.DEVICE_WAIT:
                self.output.add(events.Wait(*span, is_device_wide=True))
            case Role.POLL:
                self._take_poll(call)
            case Role.RECORD if call.event is not None and call.stream is not None:
                self.output.add(events.EventRecorded(call.event, self._known_as(call.stream)))
            case Role.FOLLOW if call.event is not None and call.stream is not None:
                self.output.add(events.EventFollowed(call.event, self._known_as(call.stream)))
            case Role.ALLOCATE:
                self.output.add(events.Allocation(*span))
            case Role.FREE:
                self.output.add(events.Free(*span))
            case Role.START_UP:
                self.output.note_start_up()
                self.output.add(events.CodeLoad(*span))

    def _copy_of(self, call: Call, direction: events.Direction) -> events.Copy:
        work = call.work[0]
        copy = events.Copy(call.thread, call.start_ns, call.end_ns, direction, call.size_bytes)
        if self._scope.has_orders:  # or else it goes by its thread, as a copy on the default stream does
            copy.stream = self._stream_of(call)
        copy.is_blocking = "Async" not in call.name
        copy.is_pageable = work.is_pageable
        copy.gpu_ns = max(work.end_ns - work.start_ns, 0)
        return copy

    def _wait_of(self, call: Call, start_ns: int) -> events.Wait:
        wait = events.Wait(call.thread, start_ns, call.end_ns, event=call.event, is_a_query=call.role is Role.POLL)
        if call.event is None and call.stream is not None:
            wait.stream = self._known_as(call.stream)
        return wait

    def _take_poll(self, call: Call) -> None:
        """Makes one wait of a run of queries that ends in a success."""
        polling = self._polling.pop(call.thread, None)
        if polling and call.end_ns - polling.latest_ns > _LONGEST_POLL_PAUSE_NS:
            polling = None
        if call.has_failed:
            self._polling[call.thread] = _Polling(polling.since_ns if polling else call.start_ns, call.end_ns)
        elif polling:
            self.output.add(self._wait_of(call, polling.since_ns))

    def _stream_of(self, call: Call) -> int:
        return self._known_as(call.work[0].stream)

    def _known_as(self, stream: int) -> int:
        return events.DEFAULT_STREAM if stream in self._scope.default_streams else stream

    # Graphs

    def _change_graph(self, changes: Sequence[events.GraphChange], thread: int, at_ns: int) -> None:
        enqueue = self._open.get(thread)
        for change in changes:
            if enqueue:
                enqueue.changes_a_graph = True
                enqueue.add(change, at_ns)
            else:
                self.output.add(change)

    def _take_graph_launch(self, call: Call, enqueue: OpenEnqueue | None) -> None:
        if call.start_ns < self._scope.from_ns:
            return
        if not call.work:
            self.shortfalls.without_work += 1
            return
        link = self._graphs.link(call)
        if link is None:
            self.shortfalls.unknown_graphs += 1
            return
        if enqueue and enqueue.changes_a_graph:
            self._change_graph(link.changes, call.thread, call.start_ns)  # after the nodes that it has just made
        else:
            for change in link.changes:
                self.output.add(change)

        nodes = [work for work in call.work if work.kind != WHOLE_GRAPH]
        if not nodes:
            self.shortfalls.whole_graphs += 1
            self.shortfalls.mixed_whole_graphs += link.is_mixed
        launch = events.GraphLaunch(
            call.thread, call.start_ns, call.end_ns, link.executable, call.correlation, self._stream_of(call)
        )
        launch.on_gpu = _span_of(self._graphs.engines_work(nodes) if nodes else call.work)
        launch.device = call.device
        if enqueue is None:
            self.output.add_inference(launch, nodes)
            return
        self._devices[call.thread] = call.device
        enqueue.add(launch, call.start_ns)
        enqueue.note_work_on(self._stream_of(call))
        enqueue.executable = link.executable
        enqueue.graph_on_gpu = launch.on_gpu
        enqueue.work += nodes


def _span_of(work: Sequence[GpuWork]) -> GpuSpan | None:
    if not work:
        return None
    return GpuSpan(min(item.start_ns for item in work), max(item.end_ns for item in work))
