"""What happens in one process of a program, whichever source tells of it.

Times are nanoseconds on the host's clock, except those of `GpuWork`. A correlation ties a call to the work that it
gave the GPU. Graphs, nodes, streams and CUDA's events go by the driver's handles.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from trtview.model.device import DeviceFacts
from trtview.model.evidence import ThreadCounters

DEFAULT_STREAM = 0
_ONE_DEVICE = 1 << 56


def is_default(stream: int) -> bool:
    """Says whether it is some GPU's default stream, which has the GPU's number in its top byte and nothing else."""
    return stream % _ONE_DEVICE == DEFAULT_STREAM


@dataclass(slots=True)
class RangePushed:
    """An NVTX range was opened."""

    text: str
    at_ns: int = 0  # 0 where it was not stamped


@dataclass(slots=True)
class RangePopped:
    """The innermost range was closed."""

    at_ns: int = 0


@dataclass(slots=True)
class Launch:
    """A call that gave the GPU a kernel, or a copy or memset of its own."""

    correlation: int  # 0 outside a window
    stream: int | None = None
    at_ns: int = 0  # 0 inside an enqueue
    name: str = ""  # of its kernel, where the driver tells
    device: int | None = None


class GpuSpan(NamedTuple):
    """From the start of some work on the GPU to its end, on the host's clock."""

    start_ns: int
    end_ns: int


@dataclass(slots=True)
class GraphLaunch:
    """A call that ran a CUDA graph."""

    thread: int
    start_ns: int
    end_ns: int
    executable: int
    correlation: int = 0
    stream: int | None = None
    on_gpu: GpuSpan | None = None  # of its engines' work, where the source knows
    device: int | None = None  # where the source tells a process's GPUs apart
    timer: int = 0  # by which a `GpuTime` will name it


@dataclass(slots=True)
class GraphCreated:
    """A new graph was made, perhaps with the handle of an earlier one."""

    graph: int


@dataclass(slots=True)
class NodeCreated:
    """A launch was captured as a node of a graph."""

    node: int
    graph: int


@dataclass(slots=True)
class Captured:
    """A launch was captured into a graph, as a node whose id is not known."""

    graph: int
    kind: str  # as that of `GpuWork`
    name: str = ""
    grid: tuple[int, ...] = ()


@dataclass(slots=True)
class GraphIncluded:
    """A graph gained all that another holds."""

    graph: int
    other: int


@dataclass(slots=True)
class NodeCloned:
    """A node was copied into another graph."""

    node: int
    graph: int
    original: int


@dataclass(slots=True)
class GraphInstantiated:
    """An executable graph was made or updated from a graph."""

    executable: int
    graph: int


GraphChange = GraphCreated | NodeCreated | Captured | GraphIncluded | NodeCloned | GraphInstantiated
EventInEnqueue = RangePushed | RangePopped | Launch | GraphLaunch | GraphChange


class RangeSequence:
    """Stands for an enqueue's ranges and kernels. Enqueues that have the same ones may share one such object."""


@dataclass(slots=True)
class Enqueue:
    """A call to one of TensorRT's `enqueue` or `execute` functions."""

    thread: int
    start_ns: int
    end_ns: int
    ranges: RangeSequence
    events: Sequence[EventInEnqueue] | None = None  # may be left out where an earlier enqueue had the same ranges
    executable: int | None = None  # a graph that the engine launched
    is_cut: bool = False  # its later events are missing
    on_gpu: GpuSpan | None = None
    device: int | None = None
    stream: int | None = None  # None where its calls were not seen
    timer: int = 0
    owner: int = 0  # the same for a context's enqueues until its shape changes, and 0 where there is no such sign
    grids: int = 0  # a hash, which differs with the input's size
    wait_ns: int = 0  # for the GPU, after its last launch
    is_synchronous: bool = False  # it returns once the GPU is done
    is_remembered: bool = False  # it came before the watching, and tells only of graphs


class Direction(Enum):
    """Which way a copy goes, as seen from the GPU."""

    IN = auto()
    OUT = auto()


@dataclass(slots=True)
class Copy:
    """A call that copies between the host and the GPU."""

    thread: int
    start_ns: int
    end_ns: int
    direction: Direction
    size_bytes: int = 0
    stream: int = DEFAULT_STREAM
    is_blocking: bool = False
    is_pageable: bool = False
    gpu_ns: int | None = None  # where the source knows


@dataclass(slots=True)
class Wait:
    """A call that waits for the GPU, or a run of queries that ended in a success. A capture may not say for what."""

    thread: int
    start_ns: int
    end_ns: int
    stream: int | None = None
    event: int | None = None
    is_a_query: bool = False
    is_device_wide: bool = False
    device: int | None = None


@dataclass(slots=True)
class EventRecorded:
    """A CUDA event now stands for all that its stream has been given."""

    event: int
    stream: int


@dataclass(slots=True)
class EventFollowed:
    """A stream will wait for a CUDA event."""

    event: int
    stream: int


@dataclass(slots=True)
class Allocation:
    """A call that allocates or pins memory."""

    thread: int
    start_ns: int
    end_ns: int
    is_in_enqueue: bool = False


@dataclass(slots=True)
class Free:
    """A call that frees or unpins memory, and so waits for the whole device."""

    thread: int
    start_ns: int
    end_ns: int
    is_in_enqueue: bool = False


@dataclass(slots=True)
class CodeLoad:
    """A call that loads or compiles kernels."""

    thread: int
    start_ns: int
    end_ns: int


@dataclass(slots=True)
class OwnRange:
    """One of the program's own NVTX ranges."""

    thread: int
    start_ns: int
    end_ns: int
    name: str


@dataclass(slots=True)
class Stall:
    """A stretch in which a thread was off the CPU, or took page faults."""

    thread: int
    start_ns: int
    end_ns: int
    counters: ThreadCounters  # what they grew by


@dataclass(slots=True)
class HostReading:
    """The counters that are read from outside the process, which only grow."""

    at_ns: int
    throttled_ns: int  # by its CPU quota
    runnable_ns: Mapping[int, int]  # by thread: the time spent waiting for a CPU
    has_stolen_time: bool


class Holding(Enum):
    """Whether the stream was held while an inference was enqueued, so that its kernels ran back to back."""

    UNHELD = auto()
    HELD = auto()
    MARKED = auto()  # held, with an event after each launch


@dataclass(slots=True)
class GpuTime:
    """The time between the CUDA events around an inference."""

    timer: int
    ns: int
    holding: Holding = Holding.UNHELD


@dataclass(slots=True)
class GpuWork:
    """A kernel, copy or memset as the GPU ran it, on the tracer's clock."""

    kind: str  # "kernel", "copy" or "memset"
    name: str  # its kind, unless it is a kernel with a name
    correlation: int
    start_ns: int
    end_ns: int
    stream: int = 0
    node: int = 0  # 0 outside a graph
    grid: tuple[int, ...] = ()
    block: tuple[int, ...] = ()
    is_pageable: bool = False


class Stage(Enum):
    """How far a window has come. Launches are watched while it is open, and its work has all come when it is closed."""

    OPENING = auto()
    OPEN = auto()
    CLOSING = auto()
    CLOSED = auto()


@dataclass(slots=True)
class WindowStage:
    """A window, in which the GPU's work is traced, has reached a stage."""

    stage: Stage
    at_ns: int
    is_by_events: bool = False  # on held streams, where no tracer is loaded
    is_full: bool = False  # the program launched more of its own than events can time


@dataclass(slots=True)
class Loss:
    """Events are missing here."""

    count: int


@dataclass(slots=True)
class JoinedLate:
    """The events began after the process did, so an engine's first inference here need not be its first."""


@dataclass(slots=True)
class StallsWatched:
    """Each stall will be told of, so a thread that has none was running."""


@dataclass(slots=True)
class CuptiState:
    """CUPTI has been loaded, or could not trace."""

    status: int = 0  # 0 where it works


@dataclass(slots=True)
class Device:
    """A GPU that the process uses."""

    name: str
    pci_address: str
    facts: DeviceFacts
    number: int = 0


Call = Enqueue | GraphLaunch | Copy | Wait | Allocation | Free | CodeLoad
StreamOrder = Launch | EventRecorded | EventFollowed
Delay = Stall | HostReading | StallsWatched
ProcessNews = Loss | JoinedLate | CuptiState | Device
Event = Call | StreamOrder | GraphChange | GpuTime | GpuWork | WindowStage | OwnRange | Delay | ProcessNews
