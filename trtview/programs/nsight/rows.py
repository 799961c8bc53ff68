"""The rows of a capture that say what a program did. Times are nanoseconds since the capture began."""

from __future__ import annotations

import re
from enum import Enum
from typing import NamedTuple

from trtview.programs.events import Direction, GpuWork

WHOLE_GRAPH = "graph"  # the kind of the work of a graph that was traced as one
NEVER_NS = 1 << 62  # later than any time. A range that was never closed ends after it


class Role(Enum):
    """What a call to CUDA does. The runtime and the driver each have a name for it."""

    COPY = r"cu(da)?Memcpy"
    LAUNCH = r"cu(da)?(Launch(?!HostFunc)|Memset)"
    GRAPH_LAUNCH = r"cu(da)?GraphLaunch"
    WAIT = r"cu(da)?(Stream|Event)Synchronize"
    DEVICE_WAIT = r"(cuCtx|cudaDevice|cudaThread)Synchronize"
    POLL = r"cu(da)?(Stream|Event)Query"
    RECORD = r"cu(da)?EventRecord"
    FOLLOW = r"cu(da)?StreamWaitEvent"
    ALLOCATE = r"(cuMemAlloc|cudaMalloc)(?!Async|FromPool)|(cuMem|cuda)Host(Alloc|Register)"
    FREE = r"(cuMem|cuda)(Free(?!Async)|HostUnregister)"
    BEGIN_CAPTURE = r"cu(da)?StreamBeginCapture"
    END_CAPTURE = r"cu(da)?StreamEndCapture"
    INSTANTIATE = r"cu(da)?GraphInstantiate"
    START_UP = r"cuInit|cu(Module|Library)Load"


def role_of(name: str) -> Role | None:
    return next((role for role in Role if re.match(role.value, name)), None)


class Range(NamedTuple):
    """An NVTX range that a thread pushed and popped."""

    start_ns: int
    end_ns: int
    thread: int  # with its process
    domain: int
    text: str


class Call(NamedTuple):
    """A call to CUDA, with the work that it gave the GPU."""

    start_ns: int
    end_ns: int
    thread: int
    role: Role
    name: str
    correlation: int
    has_failed: bool
    work: list[GpuWork]
    device: int = 0  # like the next two, of its first piece of work
    direction: Direction | None = None  # None unless it copied between the host and the GPU
    size_bytes: int = 0
    stream: int | None = None  # that it waited for or ordered, where the capture says
    event: int | None = None


class NodeMade(NamedTuple):
    """A graph's node was captured, or cloned from another."""

    start_ns: int
    thread: int
    node: int
    original: int  # 0 unless it is a clone


class GraphMade(NamedTuple):
    """A graph was made. Nsight tells of that where it traces graphs whole."""

    start_ns: int
    thread: int
    graph: int


Row = Range | Call | NodeMade | GraphMade
