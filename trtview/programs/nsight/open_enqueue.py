"""Gathers what happens in one of TensorRT's enqueues, whose range is known from its start to its end at once."""

from __future__ import annotations

from trtview.programs.events import EventInEnqueue, GpuSpan, GpuWork, RangePopped, RangePushed
from trtview.programs.nsight.rows import Range

_MOST_EVENTS = 1_000_000


class OpenEnqueue:
    """The events so far of an enqueue that the rows have not passed yet."""

    def __init__(self, span: Range) -> None:
        self.span = span
        self.events: list[EventInEnqueue] = []
        self.texts: list[str] = []  # of its ranges
        self.work: list[GpuWork] = []
        self.executable: int | None = None  # a graph that it launched
        self.graph_on_gpu: GpuSpan | None = None
        self.stream: int | None = None  # the first that it used
        self.wait_ns = 0  # after its last launch
        self.changes_a_graph = False
        self.is_captured = False
        self.lacks_work = False  # it launched a kernel that is not in the capture
        self._ends_ns: list[int] = []  # of the ranges that are open

    @property
    def is_cut(self) -> bool:
        return len(self.events) >= _MOST_EVENTS

    def note_work_on(self, stream: int) -> None:
        self.wait_ns = 0
        if self.stream is None:
            self.stream = stream

    def push(self, inner: Range) -> None:
        if not self.is_cut:
            self.add(RangePushed(inner.text, inner.start_ns), inner.start_ns)
            self.texts.append(inner.text)
            self._ends_ns.append(inner.end_ns)

    def add(self, event: EventInEnqueue, at_ns: int) -> None:
        if not self.is_cut:
            self.pop_until(at_ns)
            self.events.append(event)

    def pop_until(self, at_ns: int) -> None:
        while self._ends_ns and self._ends_ns[-1] <= at_ns:
            self.events.append(RangePopped(self._ends_ns.pop()))
