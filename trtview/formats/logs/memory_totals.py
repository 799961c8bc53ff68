"""Reads what a log says of an engine's GPU memory.

A build prints a scratch total and then an activation total for each optimisation profile, and the weights once. It can
also make engines that it throws away: one to calibrate with, or several to time at a high optimisation level.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from trtview.formats.text.log_numbers import NUMBER, number_in
from trtview.model.memory import MemoryFacts
from trtview.model.stats import finite

_MIB = 1 << 20
_BYTES = r"(?P<size>[0-9]{1,15})(?: bytes)?$"
_TOTAL = re.compile(rf"(?:Total|Max) (?P<part>Activation|Weights|Scratch|Device Persistent) Memory: {_BYTES}")
_PLAN = re.compile(r"Loaded engine size: (?P<mib>[0-9]{1,9}) Mi?B$")
_CONTEXT_IN_BYTES = re.compile(rf"Allocated activation device memory of size {_BYTES}")
_CONTEXT_IN_MIB = re.compile(
    rf"(?:context with device memory size|Maximum device memory size across all profiles): (?P<mib>{NUMBER}) MiB$"
)
_ENGINE_IS_MADE = re.compile(r"Engine generation completed|TensorRT-managed allocation in ")
_ENGINE_IS_KEPT = "Chose this engine with backend strategy"
_ENGINE_IS_DROPPED = ("Skip backend strategy", "Starting Calibration")


class _Profile(NamedTuple):
    """The totals of one optimisation profile, in bytes."""

    activations: int  # with the scratch
    scratch: int | None


@dataclass
class _Engine:
    """The totals of one engine that a build made."""

    profiles: list[_Profile] = field(default_factory=list)
    weights: int | None = None
    persistent: int | None = None  # the most of any profile
    waiting_scratch: int | None = None  # for its profile's activation total
    is_made: bool = False

    def add(self, part: str, size: int) -> None:
        if part == "Weights":
            self.weights = size
            return
        if part == "Device Persistent":
            self.persistent = max(self.persistent or 0, size)
            return
        # Up to 8.5, a far larger activation total comes before each profile's scratch.
        self.profiles = [profile for profile in self.profiles if profile.scratch is not None]
        if part == "Scratch":
            self.waiting_scratch = size
        else:
            self.profiles.append(_Profile(size, self.waiting_scratch))
            self.waiting_scratch = None

    def facts(self) -> MemoryFacts:
        """Returns those of the largest profile, as a context has room for any."""
        if not self.profiles:
            return MemoryFacts(weights=self.weights)
        largest = max(self.profiles, key=lambda profile: profile.activations)
        return MemoryFacts(
            weights=self.weights, activations=largest.activations, scratch=largest.scratch, persistent=self.persistent
        )


class MemoryReader:
    """Collects the memory of the engine that a log ends with."""

    def __init__(self) -> None:
        self._engines: list[_Engine] = []  # that may be the one in the plan
        self._is_loaded = False
        self._plan: int | None = None
        self._context: int | None = None

    def read(self, text: str) -> None:
        if total := _TOTAL.search(text):
            self._engine_being_built().add(total["part"], int(total["size"]))
        elif plan := _PLAN.search(text):
            self._is_loaded = True
            self._plan = int(plan["mib"]) * _MIB or None
            self._context = None
        elif self._engines and not self._is_loaded:
            self._follow_build(text)
        elif context := _CONTEXT_IN_BYTES.search(text):
            self._context = int(context["size"]) or None
        elif context := _CONTEXT_IN_MIB.search(text):
            self._context = round((finite(number_in(context["mib"])) or 0) * _MIB) or None

    def _engine_being_built(self) -> _Engine:
        if self._is_loaded:  # all so far was of another engine
            self._engines = []
            self._is_loaded = False
            self._plan = None
        self._context = None
        if not self._engines or self._engines[-1].is_made:
            self._engines.append(_Engine())
        return self._engines[-1]

    def _follow_build(self, text: str) -> None:
        if _ENGINE_IS_MADE.search(text):
            self._engines[-1].is_made = True
        elif _ENGINE_IS_KEPT in text:
            del self._engines[:-1]
        elif any(words in text for words in _ENGINE_IS_DROPPED):
            self._engines.pop()

    def facts(self) -> MemoryFacts:
        """Returns what is known. The size of a context that was really made goes before the build's total."""
        facts = self._facts_of_the_build()
        facts.plan = self._plan
        if self._context:
            facts.activations = self._context
        return facts

    def _facts_of_the_build(self) -> MemoryFacts:
        """Returns none where the build made several engines, and nothing tells which of them it kept."""
        candidates = [engine.facts() for engine in self._engines]
        if len(candidates) == 1:
            return candidates[0]
        if context := self._context:
            return min(candidates, key=lambda facts: abs((facts.activations or 0) - context), default=MemoryFacts())
        return MemoryFacts()
