"""Breaks the GPU memory of a process with one context into its parts."""

from __future__ import annotations

from typing import NamedTuple

from trtview.model.run import Run


class MemoryParts(NamedTuple):
    """In bytes, and None where unknown. No byte is in two parts."""

    weights: int | None
    activations: int | None  # with the scratch, where that is not known apart
    scratch: int | None
    persistent: int | None  # which each context keeps between inferences, and only a log tells
    io: int | None
    cuda: int | None  # the context and the libraries, which is what the others leave of the process's

    @property
    def of_a_context(self) -> int:
        """What each execution context takes while it runs, and can share with others."""
        return (self.activations or 0) + (self.scratch or 0)

    @property
    def of_the_engine(self) -> int:
        return (self.weights or 0) + self.of_a_context + (self.persistent or 0) + (self.io or 0)

    @property
    def total(self) -> int:
        return self.of_the_engine + (self.cuda or 0)


def memory_parts(run: Run) -> MemoryParts | None:
    """Returns None where not even the activations are known. The plan's size stands in for the weights."""
    facts = run.environment.memory
    sizes = run.environment.memory_bytes or {}
    activations = sizes.get("activations", facts.activations)
    if activations is None:
        return None
    scratch = min(facts.scratch, activations) if facts.scratch else None
    weights = sizes.get("plan", facts.plan) if facts.weights is None else facts.weights
    parts = MemoryParts(weights, activations - (scratch or 0), scratch, facts.persistent, sizes.get("io"), cuda=None)
    if facts.process and facts.process > parts.of_the_engine:
        return parts._replace(cuda=facts.process - parts.of_the_engine)
    return parts
