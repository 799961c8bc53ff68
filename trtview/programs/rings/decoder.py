"""Turns a ring's records into events. Nothing else knows what a record's fields mean."""

from __future__ import annotations

from collections.abc import Callable
from itertools import starmap
from weakref import WeakValueDictionary

from trtview.inject import records
from trtview.inject.records import RECORD, RING_RECORDS, Kind, Record
from trtview.model.device import DeviceFacts
from trtview.model.evidence import ThreadCounters
from trtview.programs import events
from trtview.programs.events import Direction, Event, EventInEnqueue, Holding, RangeSequence
from trtview.programs.rings.names import Names

_STAGES = {stage.value: events.Stage[stage.name] for stage in records.Stage}
_WORK_KINDS = {records.KERNEL: "kernel", records.COPY: "copy", records.MEMSET: "memset"}
_HOLDINGS = {records.HELD: Holding.HELD, records.MARKED: Holding.MARKED}
_GRID_HASH_MASK = (1 << records.GRID_HASH_BITS) - 1
_LONGEST_GPU_NAME = 128
_LONGEST_PCI_ADDRESS = 32
_LARGEST_ATTRIBUTE = (1 << 31) - 1


class Decoder:
    """Decodes one ring. Its records are untrusted, and one that makes no sense gives no event."""

    def __init__(self) -> None:
        self._names = Names()
        self._sequences = WeakValueDictionary[int, RangeSequence]()  # by hash, for as long as someone knows them
        self._in_enqueue: list[EventInEnqueue] | None = None  # while an enqueue's events are arriving
        self._is_cut = False
        self._decoded: list[Event] = []
        self._readers: dict[int, Callable[[Record], Event | EventInEnqueue | None]] = {
            Kind.TEXT: self._names.add_piece,
            Kind.DROPPED: _loss,
            Kind.AWAKE: self._awake,
            Kind.CUPTI_STATE: _cupti_state,
            Kind.DEVICE: self._device,
            Kind.EVENTS: self._begin_enqueue,
            Kind.PUSH: self._push,
            Kind.POP: _pop,
            Kind.ENQUEUE: self._end_enqueue,
            Kind.COPY_IN: _copy_in,
            Kind.COPY_OUT: _copy_out,
            Kind.STREAM_WAIT: _stream_wait,
            Kind.EVENT_WAIT: _event_wait,
            Kind.DEVICE_WAIT: _device_wait,
            Kind.EVENT_RECORDED: _event_recorded,
            Kind.EVENT_FOLLOWED: _event_followed,
            Kind.ALLOCATE: _allocation,
            Kind.FREE: _free,
            Kind.LOAD: _code_load,
            Kind.LAUNCH: self._launch,
            Kind.GRAPH_LAUNCH: _graph_launch,
            Kind.GRAPH_CREATED: _graph_created,
            Kind.CAPTURED: self._captured,
            Kind.GRAPH_INCLUDED: _graph_included,
            Kind.INSTANTIATED: _graph_instantiated,
            Kind.WINDOW: _window_stage,
            Kind.GPU_WORK: self._gpu_work,
            Kind.GPU_TIME: _gpu_time,
            Kind.OWN_RANGE: self._own_range,
            Kind.STALL: _stall,
        }

    def decode(self, data: bytes) -> list[Event]:
        """Returns the events that these records complete."""
        self._decoded = decoded = []
        for record in starmap(Record, RECORD.iter_unpack(data)):
            reader = self._readers.get(record.kind)
            event = reader(record) if reader else None
            if event is None:
                continue
            if self._in_enqueue is not None:
                self._add_to_enqueue(self._in_enqueue, event)
            elif not isinstance(event, (events.RangePushed, events.RangePopped)):
                decoded.append(event)
        return decoded

    def _awake(self, record: Record) -> None:
        if record.detail & records.READS_COUNTERS:
            self._decoded.append(events.StallsWatched())
        if record.detail & records.WAS_DORMANT:
            self._decoded.append(events.JoinedLate())

    def _begin_enqueue(self, record: Record) -> None:
        self._in_enqueue = []
        self._is_cut = bool(record.detail)

    def _add_to_enqueue(self, gathered: list[EventInEnqueue], event: Event | EventInEnqueue) -> None:
        if len(gathered) >= RING_RECORDS:  # no enqueue has so many, so its end is not coming
            self._in_enqueue = None
        elif isinstance(event, EventInEnqueue):
            gathered.append(event)

    def _end_enqueue(self, record: Record) -> events.Enqueue:
        ranges = self._sequences.get(record.value)
        if ranges is None:
            ranges = self._sequences.setdefault(record.value, RangeSequence())
        enqueue = events.Enqueue(
            record.thread,
            record.start_ns,
            record.end_ns,
            ranges,
            events=self._in_enqueue,
            executable=record.more or None,
            is_cut=self._is_cut,
            device=record.detail >> records.MANNER_BITS,
            stream=None if record.extra == records.NO_STREAM else record.extra,
            timer=record.id,
            owner=record.name,
            grids=record.spare & _GRID_HASH_MASK,
            wait_ns=record.spare >> records.GRID_HASH_BITS,
            is_synchronous=bool(record.detail & records.SYNCHRONOUS),
            is_remembered=bool(record.detail & records.REMEMBERED),
        )
        self._in_enqueue = None
        self._is_cut = False
        return enqueue

    def _push(self, record: Record) -> events.RangePushed:
        return events.RangePushed(self._names[record.name], record.start_ns)

    def _own_range(self, record: Record) -> events.OwnRange:
        return events.OwnRange(record.thread, record.start_ns, record.end_ns, self._names[record.name])

    def _kernel_name(self, record: Record) -> str:
        return self._names[record.name] if record.name else ""

    def _launch(self, record: Record) -> events.Launch:
        device = record.spare if self._in_enqueue is None else None
        return events.Launch(record.id, record.extra, record.start_ns, self._kernel_name(record), device)

    def _captured(self, record: Record) -> events.Captured:
        kind = _WORK_KINDS.get(record.detail, "kernel")
        grid = _sizes(record.more) if kind == "kernel" else ()
        return events.Captured(record.extra, kind, self._kernel_name(record), grid)

    def _gpu_work(self, record: Record) -> events.GpuWork:
        kind = _WORK_KINDS.get(record.detail, "kernel")
        name = self._kernel_name(record) or kind
        work = events.GpuWork(kind, name, record.id, record.start_ns, record.end_ns, record.thread, node=record.value)
        if kind == "kernel":
            work.grid = _sizes(record.extra)
            work.block = _sizes(record.more)
        return work

    def _device(self, record: Record) -> events.Device:
        facts = DeviceFacts(
            compute_capability=f"{_attribute(record.more)}.{_attribute(record.spare)}",
            sm_count=_attribute(record.start_ns) or None,
            sm_clock_mhz=_attribute(record.end_ns) / 1000 or None,
            memory_clock_mhz=_attribute(record.value) / 1000 or None,
            bus_width_bits=_attribute(record.extra) or None,
        )
        name = self._names[record.name][:_LONGEST_GPU_NAME]
        pci_address = self._names[record.id][:_LONGEST_PCI_ADDRESS]
        return events.Device(name, pci_address, facts, number=record.detail)


def _loss(record: Record) -> events.Loss:
    return events.Loss(record.value)


def _cupti_state(record: Record) -> events.CuptiState:
    return events.CuptiState(status=record.id)


def _pop(record: Record) -> events.RangePopped:
    return events.RangePopped(record.end_ns)


def _copy_in(record: Record) -> events.Copy:
    return _copy(record, Direction.IN)


def _copy_out(record: Record) -> events.Copy:
    return _copy(record, Direction.OUT)


def _copy(record: Record, direction: Direction) -> events.Copy:
    return events.Copy(
        record.thread,
        record.start_ns,
        record.end_ns,
        direction,
        size_bytes=record.value,
        stream=record.extra,
        is_blocking=bool(record.detail & records.BLOCKING),
        is_pageable=bool(record.detail & records.PAGEABLE),
    )


def _stream_wait(record: Record) -> events.Wait:
    return events.Wait(record.thread, record.start_ns, record.end_ns, record.extra, is_a_query=bool(record.detail))


def _event_wait(record: Record) -> events.Wait:
    return events.Wait(
        record.thread, record.start_ns, record.end_ns, event=record.value, is_a_query=bool(record.detail)
    )


def _device_wait(record: Record) -> events.Wait:
    return events.Wait(record.thread, record.start_ns, record.end_ns, is_device_wide=True, device=record.detail)


def _event_recorded(record: Record) -> events.EventRecorded:
    return events.EventRecorded(event=record.value, stream=record.extra)


def _event_followed(record: Record) -> events.EventFollowed:
    return events.EventFollowed(event=record.value, stream=record.extra)


def _allocation(record: Record) -> events.Allocation:
    return events.Allocation(record.thread, record.start_ns, record.end_ns, is_in_enqueue=bool(record.detail))


def _free(record: Record) -> events.Free:
    return events.Free(record.thread, record.start_ns, record.end_ns, is_in_enqueue=bool(record.detail))


def _code_load(record: Record) -> events.CodeLoad:
    return events.CodeLoad(record.thread, record.start_ns, record.end_ns)


def _graph_launch(record: Record) -> events.GraphLaunch:
    return events.GraphLaunch(
        record.thread,
        record.start_ns,
        record.end_ns,
        executable=record.value,
        correlation=record.more,
        stream=record.extra,
        device=record.detail,
        timer=record.id,
    )


def _graph_created(record: Record) -> events.GraphCreated:
    return events.GraphCreated(graph=record.extra)


def _graph_included(record: Record) -> events.GraphIncluded:
    return events.GraphIncluded(graph=record.extra, other=record.value)


def _graph_instantiated(record: Record) -> events.GraphInstantiated:
    return events.GraphInstantiated(executable=record.value, graph=record.extra)


def _window_stage(record: Record) -> events.WindowStage | None:
    if record.detail not in _STAGES:
        return None
    is_by_events = record.id == records.BY_EVENTS
    return events.WindowStage(_STAGES[record.detail], record.start_ns, is_by_events, is_full=bool(record.extra))


def _gpu_time(record: Record) -> events.GpuTime:
    return events.GpuTime(timer=record.id, ns=record.value, holding=_HOLDINGS.get(record.detail, Holding.UNHELD))


def _stall(record: Record) -> events.Stall:
    counters = ThreadCounters(
        off_cpu_ms=record.value / 1e6,
        preemptions=record.extra,
        sleeps=record.more,
        minor_faults=record.id,
        major_faults=record.detail,
        kernel_ms=record.spare / 1e3,
    )
    return events.Stall(record.thread, record.start_ns, record.end_ns, counters)


def _sizes(packed: int) -> tuple[int, int, int]:
    """Unpacks a grid or a block, which has 32 bits for x and 16 each for y and z."""
    return packed & 0xFFFFFFFF, packed >> 32 & 0xFFFF, packed >> 48


def _attribute(value: int) -> int:
    """Returns one of the device's attributes, or 0 where the driver's was negative."""
    return value if value <= _LARGEST_ATTRIBUTE else 0
