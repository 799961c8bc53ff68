"""The state behind the stand-ins for TensorRT, CUDA and CUPTI. They replay real records from tests/data/api.

A stand-in plan is a real header followed by JSON; tests/plans.py writes them.
"""

import ctypes
import gzip
import itertools
import json
import os
import signal
import struct
import time
from pathlib import Path

VERSION = os.environ.get("DOUBLE_VERSION", "10.3.0")
RELEASE = tuple(map(int, VERSION.split(".")[:2]))
free_bytes = int(os.environ.get("DOUBLE_FREE_BYTES", 8 << 30))
clock = time  # a test that runs the worker in its own process puts a simulated one here
pinned_buffers = []
output = []  # the values that a download gives
driver_cuda = int(os.environ.get("DOUBLE_DRIVER_CUDA", 13000))
ATTRIBUTES = {
    "COMPUTE_CAPABILITY_MAJOR": 9,
    "COMPUTE_CAPABILITY_MINOR": 0,
    "MULTIPROCESSOR_COUNT": 132,
    "CLOCK_RATE": 1_980_000,
    "MEMORY_CLOCK_RATE": 3_201_000,
    "GLOBAL_MEMORY_BUS_WIDTH": 6016,
    "INTEGRATED": int(os.environ.get("DOUBLE_INTEGRATED", 0)),
}
WHOLE_GPU = 0
busy_until = {WHOLE_GPU: 0.0}  # by stream
last_queued_s = {}  # by stream
# What each new context's enqueues take, as multiples of the plan's time. Real processes differ so.
host_paces = itertools.cycle(map(float, os.environ.get("DOUBLE_HOST_PACES", "1").split(",")))
launches = 0  # that have been made so far
_next_address = 1 << 32


def sample(name, file):
    path = Path(__file__).parent.parent / "data/api" / name / f"{file}.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


def reach(stage):
    """Crashes, hangs or runs out of memory here if DOUBLE_FAULT is, say, "crash:deserialize"."""
    fault, _, at = os.environ.get("DOUBLE_FAULT", "").partition(":")
    is_the_tracer = os.environ.get("TRTVIEW_OWN_CUPTI")
    is_here = at == stage or (is_the_tracer and at == f"traced-{stage}")
    if not is_here:
        return
    if fault == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if fault == "null":
        raise TypeError("pybind11::init(): factory function returned nullptr")
    if fault == "oom":
        raise MemoryError
    clock.sleep(3600)


def allocate(size):
    """Returns an address, or 0 where memory has run out."""
    global _next_address
    reach("allocate")
    assert size > 0, "CUDA refuses to allocate 0 bytes"
    _next_address += size + 256
    return _next_address if size <= free_bytes else 0


def new_stream():
    stream = len(busy_until)
    busy_until[stream] = 0.0
    return stream


def queue(stream, seconds):
    """Gives work to the GPU, which does one piece at a time."""
    ends_at = max(stream_ends_at(stream), busy_until[WHOLE_GPU]) + seconds
    busy_until[WHOLE_GPU] = ends_at
    busy_until[stream] = ends_at
    last_queued_s[stream] = seconds


def stream_ends_at(stream):
    return max(clock.perf_counter(), busy_until[stream])


def upload(data):
    if folder := os.environ.get("DOUBLE_UPLOADS"):
        Path(folder, f"{len(data)}.bin").write_bytes(data)


class Cupti:
    """Writes the sample's records in CUPTI's own layout."""

    RECORD_BYTES = 128
    KERNEL = 10
    MARKER = 12
    NO_MORE_RECORDS = 12

    def __init__(self):
        self.kinds = set()
        self.pending = []
        self.strings = {}  # kept alive for the records that point to them
        self.inferences = 0

    def cuptiActivityRegisterCallbacks(self, lend, take):
        self.lend = lend
        self.take = take
        return int(os.environ.get("DOUBLE_CUPTI_STATUS", 0))

    def cuptiActivityEnable(self, kind):
        self.kinds.add(kind)

    def cuptiActivityDisable(self, kind):
        self.kinds.discard(kind)

    def trace(self, records):
        self.inferences += 1
        if not self.kinds:
            return
        for record in records:
            kind = {"kernel": self.KERNEL, "marker": self.MARKER, "driver": 4, "runtime": 5}[record["kind"]]
            if kind in self.kinds:
                self.pending.append(self._pack(kind, record, record.get("correlation", 0) + self.inferences * 10**6))

    def _pack(self, kind, record, correlation):
        address = self._address_of(record.get("name"))
        if kind == self.KERNEL:
            fields = (record["start"], record["end"], record["stream"], *record["grid"], *record["block"])
            packed = struct.pack("<I12xQQ16xI6i16xI8xQ", kind, *fields, correlation, address)
        elif kind == self.MARKER:
            packed = struct.pack("<IIQI20xQ", kind, record["flags"], record["t"], record["id"], address)
        else:
            packed = struct.pack("<I4xQQ8xI", kind, record["start"], record["end"], correlation)
        return packed.ljust(self.RECORD_BYTES, b"\0")

    def _address_of(self, name):
        if not name:
            return 0
        return ctypes.addressof(self.strings.setdefault(name, ctypes.create_string_buffer(name.encode())))

    def cuptiActivityFlushAll(self, _flags):
        if not self.pending:
            return
        address = ctypes.c_void_p()
        size = ctypes.c_size_t()
        most_records = ctypes.c_size_t()
        self.lend(ctypes.byref(address), ctypes.byref(size), ctypes.byref(most_records))
        data = b"".join(self.pending)
        self.pending = []
        ctypes.memmove(address, data, len(data))
        self.take(None, 0, address, size, len(data))

    def cuptiActivityGetNextRecord(self, base, valid_bytes, reference):
        record = reference._obj
        if record.value:
            record.value += self.RECORD_BYTES
        else:
            record.value = base.value
        if record.value >= base.value + valid_bytes.value:
            return self.NO_MORE_RECORDS
        return 0


class Libcuda:
    """What the worker calls in the driver's own library. It is there only with DOUBLE_LIBCUDA."""

    def cuLaunchHostFunc(self, stream, _sleep, microseconds):
        busy_until[stream.value] = stream_ends_at(stream.value) + microseconds.value / 1e6
        return 0

    def cuStreamBeginCapture_v2(self, _stream, _mode):
        self.launches_before = launches
        return 0

    def cuStreamEndCapture(self, _stream, _graph):
        return int(bool(os.environ.get("DOUBLE_NO_CAPTURE")))

    def cuGraphGetNodes(self, _graph, _nodes, count):
        count._obj.value = launches - self.launches_before
        return 0

    def cuGraphDestroy(self, _graph):
        return 0


def _load_library(name, *arguments, **options):
    if name == "libcuda.so.1" and os.environ.get("DOUBLE_LIBCUDA"):
        return Libcuda()
    if name == "libcupti-double.so":
        return cupti
    return _real_loader(name, *arguments, **options)


cupti = Cupti()
_real_loader = ctypes.CDLL
ctypes.CDLL = _load_library
