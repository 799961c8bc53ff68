"""What building gives: inferences, their engines' layers, and what each window traced."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trtview.model.evidence import Evidence
from trtview.programs.events import GpuWork, OwnRange, ProcessNews
from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.flight import Flight
from trtview.trace.ranges import LayerKey, Place


class Inference(NamedTuple):
    """One inference that is finished."""

    calls: Flight
    size: int  # which of its engine's input sizes
    evidence: Evidence
    is_in_window: bool  # so timing its kernels disturbed it
    is_beside_cupti: bool


class LayersLearned(NamedTuple):
    """An engine has shown new layers."""

    engine: Engine
    names: list[str]  # of all its layers
    region_numbers: list[int | None]
    information: dict[LayerKey, str]  # the inspector's JSON, where the ranges hold it


class LayersTimedOnHost(NamedTuple):
    """How long one enqueue spent in each of its engine's layers."""

    engine: Engine
    host_ns: list[int]


class PlacedWork(NamedTuple):
    """A piece of GPU work, and where it was launched."""

    work: GpuWork
    place: Place


class TracedInference(NamedTuple):
    """What the GPU did for one engine in one inference."""

    engine: Engine
    work: list[PlacedWork]


class OutsideWork(NamedTuple):
    """What no engine launched during so many whole periods of one engine."""

    reference: Engine
    periods: int
    work: list[GpuWork]


class Window(NamedTuple):
    """A window that has closed. One that lost events gives no work."""

    opening_ns: int
    closed_ns: int
    was_empty: bool  # no inference began in it
    traced: Sequence[TracedInference] = ()
    outside: OutsideWork | None = None
    needs_cupti: bool = False  # events could not time all that the program launched


Result = Inference | LayersLearned | LayersTimedOnHost | Window | OwnRange | ProcessNews
