"""What is asked of a worker. Each request is sent with an id, which a status, a reply or a cancel names."""

from dataclasses import dataclass
from typing import Optional

from trtview.protocol.codec import Message


@dataclass(frozen=True)
class Start(Message):
    """The first request. One of `roles` follows it."""

    KIND = "start"
    protocol: int
    started_at: float  # on the perf_counter clock, which processes share
    parent: int  # the id of the process that started the worker


@dataclass(frozen=True)
class Quit(Message):
    """Stop."""

    KIND = "quit"


@dataclass(frozen=True)
class Pause(Message):
    """Leave the GPU idle, or go on."""

    KIND = "pause"
    paused: bool


@dataclass(frozen=True)
class Cancel(Message):
    """Stop the request whose id is `target`, if it still runs, and drop the viewer's requests that are waiting."""

    KIND = "cancel"
    target: int


@dataclass(frozen=True)
class IdleOnce(Message):
    """Time the first runs after one gap."""

    KIND = "idle"
    gap_s: float


@dataclass(frozen=True)
class SweepIdleGaps(Message):
    """Time the first runs after every gap in the settings."""

    KIND = "sweep"


@dataclass(frozen=True)
class RepeatColdStart(Message):
    """Time the start of `count` fresh processes."""

    KIND = "cold"
    count: int


@dataclass(frozen=True)
class TryCure(Message):
    """Alternate blocks with and without a cure."""

    KIND = "cure"
    cure: str
    gap_s: Optional[float] = None


@dataclass(frozen=True)
class TourShapes(Message):
    """Run each of the other shapes for a moment."""

    KIND = "shapes"


@dataclass(frozen=True)
class SweepSizes(Message):
    """Add shapes from the profile's smallest to its largest, and run each."""

    KIND = "sweep_sizes"


@dataclass(frozen=True)
class TakeTurn(Message):
    """Run one clean block, and reply."""

    KIND = "turn"
    seconds: float


@dataclass(frozen=True)
class TakeHeldTurn(Message):
    """Run one block on a held stream, if the engine can be held, and reply."""

    KIND = "held_turn"
    seconds: float
    counts_launches: bool = False  # by capturing a CUDA graph


@dataclass(frozen=True)
class LoadPasses(Message):
    """Load what the layer and kernel passes need, and reply."""

    KIND = "load_passes"


@dataclass(frozen=True)
class RunPasses(Message):
    """Run the layer and kernel passes until they settle, at most `blocks` times, and reply."""

    KIND = "passes"
    blocks: int


@dataclass(frozen=True)
class ProfileFirstRun(Message):
    """To the tracer: profile its first inference, and reply."""

    KIND = "first"


@dataclass(frozen=True)
class ProfileLayers(Message):
    """To the tracer: profile warm inferences, and reply."""

    KIND = "layers"


@dataclass(frozen=True)
class TraceKernels(Message):
    """To the tracer: trace some inferences, and reply."""

    KIND = "trace"
