"""Where and how a run was made."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from typing import TypedDict

from trtview.model.build import BuildFacts
from trtview.model.device import DeviceFacts
from trtview.model.memory import MemoryFacts

_RTX_API_VERSION = (11, 0)  # TensorRT-RTX builds as 11 does: with the model's own precisions


class MethodFacts(TypedDict, total=False):
    """How a run was made. Only what is known is there."""

    pinned: bool
    cuda_graph: bool
    spin_wait: bool
    transfers: bool
    inputs: str  # "random" or "real"
    in_flight: int  # over all streams
    idle_ms: float
    rate_hz: float | None
    streams: int
    threads: bool  # one for each stream
    batch: int


@dataclass
class Environment:
    """The GPU, the runtime, the build and the method of a run."""

    gpu: str | None = None
    tensorrt: str | None = None
    shapes: dict[str, list[int]] | None = None
    method: MethodFacts = field(default_factory=MethodFacts)
    memory_bytes: dict[str, int] | None = None
    memory: MemoryFacts = field(default_factory=MemoryFacts)
    details: dict[str, str] = field(default_factory=dict)  # shown as they are in the engine view
    device: DeviceFacts = field(default_factory=DeviceFacts)
    uses_dla: bool | None = None
    build: BuildFacts = field(default_factory=BuildFacts)
    aux_streams: int | None = None  # that the engine uses beside its main one

    @property
    def api_version(self) -> tuple[int, ...]:
        """TensorRT's major and minor version, as far as they are known."""
        name = self.tensorrt or ""
        if name.startswith("RTX"):
            return _RTX_API_VERSION
        numbers = re.findall(r"\d{1,9}", name)
        return tuple(int(number) for number in numbers[:2])

    @property
    def implicit_batch(self) -> int:
        return max(self.method.get("batch", 1), 1)


def elements_of(shapes: dict[str, list[int]]) -> int:
    """Returns the size of the largest input."""
    return max(map(math.prod, shapes.values()), default=0)


def batch_of(shapes: dict[str, list[int]]) -> int | None:
    """Returns the first dimension, where all inputs of several dimensions agree on it."""
    first_dimensions = {shape[0] for shape in shapes.values() if len(shape) > 1}
    if len(first_dimensions) != 1:
        return None
    batch = first_dimensions.pop()
    return batch if batch > 0 else None
