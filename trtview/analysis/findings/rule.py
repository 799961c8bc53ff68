"""What a rule reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum


class Scope(str, Enum):
    """Which inferences a finding is about. Findings are listed in this order."""

    STEADY = "steady"  # every warm inference
    TAIL = "tail"  # the first run, wake-ups and spikes
    MEMORY = "memory"
    NOTE = "note"  # asks for no change


class Outside(Enum):
    """The parts of an inference that are in no layer."""

    GAPS = "gaps"
    H2D = "h2d"
    D2H = "d2h"
    WAIT = "wait"
    ALLOCATION = "allocation"


class LaunchCure(Enum):
    """What makes a run's launches cheaper."""

    GRAPH = "graph"
    GRAPH_AND_SPIN = "graph and spin"  # the graph's gain is otherwise lost in the wait
    NONE = "none"  # a graph is in use, cannot be captured or measured no faster


Part = int | Outside  # an int is a leaf of the layer tree


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Something that a rule found in a run, with its evidence, its advice and its likely gain."""

    id: str
    title: str = ""
    message: str  # the claim and its evidence
    advice: str
    code: str = ""  # a few lines of PyTorch, or flags
    scope: Scope = Scope.NOTE
    layers: Sequence[int] = ()  # their rows, costliest first
    cost_ms: float | None = None  # the time that it is about, in each inference that it strikes
    saved_ms: Mapping[Part, float] = field(default_factory=dict)  # what the change is likely to save, by where
    saves_bytes: int | None = None  # of GPU memory, an estimate
    is_measured: bool = False
    gives_way: bool = False  # left out where other findings save most of the same time
    ruled_out_by: str = ""  # the id of a finding that advises the opposite
    includes: str = ""  # the id of a finding whose change is a part of this one's
    changes_the_precision: bool = False  # of the whole engine, which a plan does only once
    cure: str = ""  # the trial that measures its change on the same engine
    launch_cure: LaunchCure | None = None  # set where the launches would hide much of its gain
    ranks_as_ms: float = 0.0  # its place among the gains, where that is above its own
    is_broad: bool = False  # it speeds most layers up, and leaves other changes to them their share
    is_about_a_slow_group: bool = False
    casts_doubt: bool = False  # on the measuring itself, so even a summary gives it whole
    is_general: bool = False  # it names slow layers, and knows no cause

    @property
    def gain_ms(self) -> float | None:
        """All that the change is likely to save, or None where that is unknown."""
        return float(sum(self.saved_ms.values())) or None
