"""The GPU memory of two engines, and the gate on its growth."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.compare.gate import PASSED, TRIPPED, UNJUDGED, GateResult
from trtview.analysis.memory.parts import memory_parts
from trtview.model.run import Run
from trtview.wording.quantities import bytes_text

_MIB = 1 << 20


class Sizes(NamedTuple):
    """One part's bytes on each side."""

    a: int
    b: int


def memory_of_both(a: Run, b: Run) -> dict[str, Sizes]:
    """Returns the engine's parts that both sides know. What CUDA takes is no part of an engine."""
    ours = memory_parts(a)
    theirs = memory_parts(b)
    if ours is None or theirs is None:
        return {}
    found = {"activations": Sizes(ours.of_a_context, theirs.of_a_context)}
    if ours.persistent is not None and theirs.persistent is not None:
        found["persistent"] = Sizes(ours.persistent, theirs.persistent)
    are_weights_alike = (a.environment.memory.weights is None) == (b.environment.memory.weights is None)
    if ours.weights is not None and theirs.weights is not None and are_weights_alike:
        found["weights"] = Sizes(ours.weights, theirs.weights)
    if ours.io is not None and theirs.io is not None and a.shape_sets[1:] == b.shape_sets[1:]:  # each has buffers
        found["io"] = Sizes(ours.io, theirs.io)
    return found


def total_of(parts: dict[str, Sizes]) -> Sizes:
    return Sizes(sum(sizes.a for sizes in parts.values()), sum(sizes.b for sizes in parts.values()))


def _rounding_bytes(run: Run) -> int:
    """Returns how far the size of its weights may be off. A log gives a plan's size in whole MiB."""
    facts = run.environment.memory
    is_exact = facts.weights is not None or "plan" in (run.environment.memory_bytes or {})
    return 0 if is_exact else _MIB


def check_memory(a: Run, b: Run, limit: float) -> GateResult:
    parts = memory_of_both(a, b)
    a_bytes, b_bytes = total_of(parts)
    if "weights" not in parts or not a_bytes:
        reason = "the weights and activations of both sides are not known alike. Name the engines, or their recordings."
        return GateResult(UNJUDGED, f"The gate on memory cannot be judged: {reason}")
    change = b_bytes / a_bytes - 1
    figures = f"{bytes_text(b_bytes)} is {change:+.1%} on {bytes_text(a_bytes)}, against a limit of {limit * 100:g}%."
    if abs(b_bytes - (1 + limit) * a_bytes) < max(_rounding_bytes(a), _rounding_bytes(b)):
        reason = "A log gives a plan's size in whole MiB, which is too coarse here. Name the engines."
        return GateResult(UNJUDGED, f"The gate on memory cannot be judged: {figures} {reason}")
    if change > limit:
        return GateResult(TRIPPED, f"The gate on memory tripped: {figures}")
    return GateResult(PASSED, f"The gate on memory passed: {figures}")
