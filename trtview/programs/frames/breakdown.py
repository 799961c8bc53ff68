"""Shares out one frame's time among its stages, so that each instant counts once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from trtview.model import frames
from trtview.programs.frames.cycle import Item, Key
from trtview.programs.inferences.flight import Flight


class Rest(Enum):
    """The stages that are neither a range nor an engine."""

    COPIES = frames.COPIES
    BETWEEN = frames.BETWEEN


StageKey = Key | Rest


class _Span(NamedTuple):
    """A stretch of time."""

    start_ns: int
    end_ns: int


class _Group(NamedTuple):
    """Inferences that were in flight together."""

    span: _Span
    flights: list[Flight]


def break_down(start_ns: int, end_ns: int, items: Sequence[Item]) -> dict[StageKey, float]:
    """Returns each stage's nanoseconds, in their order. The items are in the order of `outer_first`.

    A range with no enqueue in it comes first, as the thread does that while the GPU works. Then come the inferences,
    and a range around one keeps what is left of it.
    """
    frame = _Span(start_ns, end_ns)
    stages: dict[StageKey, float] = {}
    launches_ns = [item.launch_ns for item in items if item.inference]
    leaves: list[_Span] = []
    around: list[Item] = []
    for item in items:
        if item.inference:
            stages.setdefault(item.key, 0)
        elif any(item.start_ns <= launch_ns < item.end_ns for launch_ns in launches_ns):
            if not around or item.start_ns >= around[-1].end_ns:
                around.append(item)
                stages.setdefault(item.key, 0)
        elif not leaves or item.start_ns >= leaves[-1].end_ns:
            leaves.append(_Span(item.start_ns, min(item.end_ns, end_ns)))
            stages[item.key] = stages.get(item.key, 0) + leaves[-1].end_ns - item.start_ns

    groups = list(_groups(items, frame))
    for group in groups:
        _share_out(_length_beside(group.span, leaves), group.flights, stages)
    for item in around:
        stages[item.key] += _own_ns(_Span(item.start_ns, min(item.end_ns, end_ns)), leaves, groups)
    stages[Rest.BETWEEN] = max(end_ns - start_ns - sum(stages.values()), 0)
    return stages


def _groups(items: Sequence[Item], frame: _Span) -> Iterator[_Group]:
    group = None
    for item in items:
        if item.inference is None:
            continue
        span = _common(_Span(item.start_ns, item.end_ns), frame)
        if group and span.start_ns < group.span.end_ns:
            group.flights.append(item.inference.calls)
            group = group._replace(span=_Span(group.span.start_ns, max(group.span.end_ns, span.end_ns)))
            continue
        if group:
            yield group
        group = _Group(span, [item.inference.calls])
    if group:
        yield group


def _share_out(total_ns: int, flights: list[Flight], stages: dict[StageKey, float]) -> None:
    """Gives the copies their calls' time, and the engines the rest by their times on the GPU."""
    copies_ns = sum(flight.copy_in_ns + flight.copy_out_ns - flight.waited_in_copy_ns for flight in flights)
    copies_ns = min(copies_ns, total_ns)
    if copies_ns:
        stages[Rest.COPIES] = stages.get(Rest.COPIES, 0) + copies_ns
    weights = [flight.gpu_ns or flight.engines[0].latest_gpu_ns or 1 for flight in flights]
    for flight, weight in zip(flights, weights):
        stages[flight.engines[0]] += (total_ns - copies_ns) * weight / sum(weights)


def _own_ns(span: _Span, leaves: list[_Span], groups: list[_Group]) -> int:
    in_groups_ns = sum(_length_beside(_common(group.span, span), leaves) for group in groups)
    return max(_length_beside(span, leaves) - in_groups_ns, 0)


def _length_beside(span: _Span, leaves: list[_Span]) -> int:
    length_ns = span.end_ns - span.start_ns
    for start_ns, end_ns in leaves:
        if start_ns < span.end_ns and end_ns > span.start_ns:
            length_ns -= min(end_ns, span.end_ns) - max(start_ns, span.start_ns)
    return length_ns


def _common(a: _Span, b: _Span) -> _Span:
    start_ns = max(a.start_ns, b.start_ns)
    return _Span(start_ns, max(min(a.end_ns, b.end_ns), start_ns))
