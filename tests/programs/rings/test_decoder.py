"""Records into events."""

import random
from dataclasses import astuple

import pytest

from trtview.inject.records import BLOCKING, BY_CUPTI, KERNEL, RECORD, TEXT_BYTES, Kind, Record, Stage
from trtview.model.device import DeviceFacts
from trtview.programs import events
from trtview.programs.rings.decoder import Decoder
from trtview.programs.runs.process import Process
from trtview.programs.runs.publisher import Publisher, Subject

CALL = {"thread": 1, "start_ns": 2, "end_ns": 3}


def record(kind, **fields):
    return RECORD.pack(*astuple(Record(kind, **fields)))


def text(name, content):
    data = content.encode()
    pieces = [data[at : at + TEXT_BYTES].ljust(TEXT_BYTES, b"\0") for at in range(0, len(data), TEXT_BYTES)]
    return b"".join(
        record(Kind.TEXT, name=name, id=number)[:-TEXT_BYTES] + piece for number, piece in enumerate(pieces)
    )


@pytest.mark.parametrize(
    ("data", "event"),
    [
        (
            record(Kind.COPY_OUT, **CALL, value=5, extra=6, detail=BLOCKING),
            events.Copy(1, 2, 3, events.Direction.OUT, size_bytes=5, stream=6, is_blocking=True),
        ),
        (record(Kind.STREAM_WAIT, **CALL, extra=6), events.Wait(1, 2, 3, stream=6)),
        (record(Kind.EVENT_WAIT, **CALL, value=5, detail=1), events.Wait(1, 2, 3, event=5, is_a_query=True)),
        (record(Kind.DEVICE_WAIT, **CALL, detail=1), events.Wait(1, 2, 3, is_device_wide=True, device=1)),
        (record(Kind.EVENT_RECORDED, value=5, extra=6), events.EventRecorded(event=5, stream=6)),
        (record(Kind.EVENT_FOLLOWED, value=5, extra=6), events.EventFollowed(event=5, stream=6)),
        (record(Kind.ALLOCATE, **CALL), events.Allocation(1, 2, 3)),
        (record(Kind.FREE, **CALL), events.Free(1, 2, 3)),
        (record(Kind.LOAD, **CALL), events.CodeLoad(1, 2, 3)),
        (record(Kind.LAUNCH, id=4, extra=6, start_ns=2), events.Launch(correlation=4, stream=6, at_ns=2, device=0)),
        (
            record(Kind.GRAPH_LAUNCH, **CALL, id=7, more=4, value=5, extra=6),
            events.GraphLaunch(1, 2, 3, executable=5, correlation=4, stream=6, device=0, timer=7),
        ),
        (record(Kind.GRAPH_CREATED, extra=6), events.GraphCreated(graph=6)),
        (record(Kind.INSTANTIATED, value=5, extra=6), events.GraphInstantiated(executable=5, graph=6)),
        (record(Kind.WINDOW, detail=Stage.OPEN, start_ns=2, id=BY_CUPTI), events.WindowStage(events.Stage.OPEN, 2)),
        (
            text(9, "gemm")
            + record(Kind.GPU_WORK, **CALL, detail=KERNEL, name=9, id=4, extra=8 | 2 << 32 | 3 << 48, more=64),
            events.GpuWork("kernel", "gemm", 4, 2, 3, stream=1, grid=(8, 2, 3), block=(64, 0, 0)),
        ),
        (record(Kind.GPU_TIME, id=7, value=5), events.GpuTime(timer=7, ns=5)),
        (text(9, "decode") + record(Kind.OWN_RANGE, **CALL, name=9), events.OwnRange(1, 2, 3, "decode")),
        (record(Kind.DROPPED, value=5), events.Loss(5)),
        (record(Kind.CUPTI_STATE, id=39), events.CuptiState(39)),
        (
            text(1, "H100")
            + text(2, "0000:01:00.0")
            + record(Kind.DEVICE, name=1, id=2, start_ns=132, end_ns=1_980_000, value=2**64 - 1, extra=5120, more=9),
            events.Device("H100", "0000:01:00.0", DeviceFacts("9.0", 132, 1980, None, 5120)),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_record_becomes_its_event(data, event):
    assert Decoder().decode(data) == [event]


def test_an_enqueue_holds_its_events_with_their_names_even_across_reads():
    long_name = "é" * 30 + "x" * 50
    decoder = Decoder()
    assert not decoder.decode(text(1, long_name) + record(Kind.EVENTS, detail=1) + record(Kind.PUSH, name=1))
    (enqueue,) = decoder.decode(record(Kind.PUSH, name=2) + record(Kind.POP, end_ns=8) + record(Kind.ENQUEUE, **CALL))
    assert enqueue.events == [events.RangePushed(long_name), events.RangePushed("?"), events.RangePopped(8)]
    assert enqueue.is_cut


def test_enqueues_with_one_hash_share_their_ranges():
    first, other, again = Decoder().decode(b"".join(record(Kind.ENQUEUE, value=value) for value in (1, 3, 1)))
    assert again.ranges is first.ranges
    assert other.ranges is not first.ranges
    assert again.events is None


@pytest.mark.parametrize("data", [record(0), record(99), record(Kind.POP), record(Kind.WINDOW, detail=9)])
def test_a_record_that_makes_no_sense_gives_nothing(data):
    assert Decoder().decode(data) == []


def test_random_records_are_survived():
    generator = random.Random(0)

    def field(bits):
        return generator.choice([0, 1, 2, 3, 2**bits - 1, generator.getrandbits(bits)])

    kinds = [*range(len(Kind) + 2), *[Kind.WINDOW, Kind.ENQUEUE] * 6]
    data = [RECORD.pack(generator.choice(kinds), *map(field, [2, 32, 32, 32, *[64] * 6])) for _ in range(8000)]
    process = Process(pid=1, started_ns=0)
    process.take(Decoder().decode(b"".join(data)))
    process.finish()
    sent = []
    Publisher(Subject([], 1), lambda *said: sent.append(said)).report(process, None, 1, True, True)
    assert sent
