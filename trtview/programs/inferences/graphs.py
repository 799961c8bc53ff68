"""Which engine and layer each node of a CUDA graph was captured in."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from trtview.programs.events import (
    Captured,
    GpuWork,
    GraphChange,
    GraphCreated,
    GraphIncluded,
    GraphInstantiated,
    NodeCloned,
    NodeCreated,
)
from trtview.programs.inferences.engines import Engine
from trtview.trace.ranges import Place

_MOST_KEPT = 200_000  # in each table
_MOST_CAPTURED = 500_000  # in all graphs


class Origin(NamedTuple):
    """Where a node was captured."""

    engine: Engine
    place: Place


class _Step(NamedTuple):
    """A launch that was captured, by an engine or by the program."""

    launch: Captured
    origin: Origin | None


class Graphs:
    """Follows the graphs of one process.

    A capture by Nsight names each node and its clones. The stand-in sees only the launches, in their order.
    """

    def __init__(self) -> None:
        self._origins: dict[int, Origin] = {}  # by node
        self._engines_of_graph: dict[int, list[Engine]] = {}
        self._engines_of_executable: dict[int, list[Engine]] = {}
        self._steps: dict[int, list[_Step]] = {}  # by graph or executable
        self._step_count = 0

    def origin_of(self, node: int) -> Origin | None:
        return self._origins.get(node)

    def engines_in(self, executable: int) -> list[Engine]:
        return self._engines_of_executable.get(executable, [])

    def take(self, change: GraphChange, made_in: Origin | None = None) -> None:
        match change:
            case GraphCreated(graph):  # handles are reused
                self._engines_of_graph.pop(graph, None)
                self._drop_steps(graph)
            case Captured(graph):
                self._add_steps(graph, [_Step(change, made_in)])
            case GraphIncluded(graph, other):
                self._add_steps(graph, list(self._steps.get(other, ())))
            case NodeCreated(node, graph) if made_in:
                self._add_node(node, graph, made_in)
            case NodeCloned(node, graph, original) if original in self._origins:
                self._add_node(node, graph, self._origins[original])
            case GraphInstantiated(executable, graph):
                self._engines_of_executable[executable] = list(self._engines_of_graph.get(graph, ()))
                steps = list(self._steps.get(graph, ()))
                self._drop_steps(executable)
                self._keep_steps(executable, steps)
        for table in (self._origins, self._engines_of_graph, self._engines_of_executable):
            _forget_oldest(table)

    def learn_nodes(self, executable: int, ran: Sequence[GpuWork]) -> None:
        """Pairs the nodes that one launch ran with what was captured: the k-th of a kernel with the k-th of it."""
        steps = self._steps.get(executable, ())
        has_names = all(step.launch.name for step in steps if step.launch.kind == "kernel")
        waiting = defaultdict[object, deque[Origin | None]](deque)
        for launch, origin in steps:
            waiting[_likeness(launch, has_names)].append(origin)
        for work in sorted(ran, key=lambda work: work.node):
            alike = waiting[_likeness(work, has_names)]
            if alike and (origin := alike.popleft()):
                self._origins[work.node] = origin

    def _add_node(self, node: int, graph: int, origin: Origin) -> None:
        self._origins[node] = origin
        self._add_engine(graph, origin.engine)

    def _add_engine(self, graph: int, engine: Engine) -> None:
        engines = self._engines_of_graph.setdefault(graph, [])
        if engine not in engines:
            engines.append(engine)

    def _add_steps(self, graph: int, steps: list[_Step]) -> None:
        self._keep_steps(graph, steps)
        for step in steps:
            if step.origin:
                self._add_engine(graph, step.origin.engine)

    def _keep_steps(self, handle: int, steps: list[_Step]) -> None:
        if not steps:
            return
        self._steps.setdefault(handle, []).extend(steps)
        self._step_count += len(steps)
        while self._step_count > _MOST_CAPTURED:
            self._drop_steps(next(iter(self._steps)))

    def _drop_steps(self, handle: int) -> None:
        self._step_count -= len(self._steps.pop(handle, ()))


def _likeness(work: Captured | GpuWork, has_names: bool) -> object:
    if work.kind != "kernel":
        return work.kind
    return work.name if has_names else work.grid


def _forget_oldest(table: dict[int, Any]) -> None:
    """Makes room in a table that is full."""
    if len(table) > _MOST_KEPT:
        for key in list(table)[: _MOST_KEPT // 4]:
            del table[key]
