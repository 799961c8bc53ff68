"""The layout of the ring and its records. records.h says what each field holds."""

from __future__ import annotations

import ctypes
import struct
from dataclasses import dataclass
from enum import IntEnum, auto

RING_MAGIC = 0x32565254
MAILBOX_MAGIC = 0x324D5654
RING_RECORDS = 1 << 16
RING_HEADER_BYTES = 4096
MAILBOX_BYTES = 1931
TEXT_BYTES = 48
MOST_RINGS = 80
NO_OFFER = -1
NO_STREAM = (1 << 64) - 1
MANNER_BITS = 8
GRID_HASH_BITS = 24

# Problems, beside CUPTI's own statuses.
NO_CUPTI = 1000
NO_THREAD = 1001
TOO_LATE_FOR_GRAPHS = 1002

# Bits of a detail: of waking, of an enqueue and of a copy.
READS_COUNTERS = 1
WAS_DORMANT = 2
SYNCHRONOUS = 1
REMEMBERED = 2
BLOCKING = 1
PAGEABLE = 2

# Other details: the kind of some work, a window's tracer and a timer's style.
KERNEL = 0
COPY = 1
MEMSET = 2
BY_EVENTS = 0
BY_CUPTI = 1
UNHELD = 0
HELD = 1
MARKED = 2

RECORD = struct.Struct("<HHIIIQQQQQQ")


@dataclass(slots=True)
class Record:
    """One slot of a ring. What its fields mean depends on its kind."""

    kind: int
    detail: int = 0
    thread: int = 0
    id: int = 0
    name: int = 0
    start_ns: int = 0
    end_ns: int = 0
    value: int = 0
    extra: int = 0
    more: int = 0
    spare: int = 0


class Kind(IntEnum):
    """What a record tells of."""

    TEXT = auto()
    DROPPED = auto()
    AWAKE = auto()
    CUPTI_STATE = auto()
    DEVICE = auto()
    EVENTS = auto()
    PUSH = auto()
    POP = auto()
    ENQUEUE = auto()
    COPY_IN = auto()
    COPY_OUT = auto()
    STREAM_WAIT = auto()
    EVENT_WAIT = auto()
    DEVICE_WAIT = auto()
    EVENT_RECORDED = auto()
    EVENT_FOLLOWED = auto()
    ALLOCATE = auto()
    FREE = auto()
    LOAD = auto()
    LAUNCH = auto()
    GRAPH_LAUNCH = auto()
    GRAPH_CREATED = auto()
    CAPTURED = auto()
    GRAPH_INCLUDED = auto()
    INSTANTIATED = auto()
    WINDOW = auto()
    GPU_WORK = auto()
    GPU_TIME = auto()
    OWN_RANGE = auto()
    STALL = auto()


class Stage(IntEnum):
    """The detail of a window's record."""

    OPENING = 0
    OPEN = 1
    CLOSING = 2
    CLOSED = 3


class RingHeader(ctypes.Structure):
    """The start of a ring: the program's counters, and then the viewer's."""

    _fields_ = (
        ("magic", ctypes.c_uint32),
        ("pid", ctypes.c_uint32),
        ("written", ctypes.c_uint64),
        ("lost", ctypes.c_uint64),
        ("pid_namespace", ctypes.c_uint64),
        ("unused", ctypes.c_uint64 * 4),
        ("read", ctypes.c_uint64),
        ("window_inferences", ctypes.c_uint32),
        ("window_ms", ctypes.c_uint32),
        ("window_tracer", ctypes.c_uint32),
        ("window_number", ctypes.c_uint32),
    )


class Directory(ctypes.Structure):
    """Where a process finds a ring."""

    _fields_ = (
        ("token", ctypes.c_uint64),
        ("unseen", ctypes.c_uint64),
        ("offers", ctypes.c_int32 * MOST_RINGS),
    )


class Mailbox(ctypes.Structure):
    """Where a dormant process is told of a directory."""

    _fields_ = (
        ("magic", ctypes.c_uint32),
        ("directory", ctypes.c_int32),
        ("token", ctypes.c_uint64),
        ("number", ctypes.c_uint64),
    )
