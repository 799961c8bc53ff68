"""Joins the GPU's work in one window to the calls that launched it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from trtview.programs.events import GpuWork, GraphLaunch, Launch, Stage, WindowStage
from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.enqueue_contents import PlacedLaunch
from trtview.programs.inferences.flight import Flight
from trtview.programs.inferences.graphs import Graphs
from trtview.programs.inferences.held_times import HeldTimes
from trtview.programs.inferences.results import OutsideWork, PlacedWork, TracedInference
from trtview.trace.ranges import NOWHERE

_MOST_WORK = 500_000
_MOST_OUTSIDE_LAUNCHES = 1 << 16
_LONGEST_WORK_NS = 600 * 10**9


class EngineLaunches(NamedTuple):
    """What one engine launched in one inference."""

    engine: Engine
    flight: Flight
    launches: Sequence[PlacedLaunch]
    graph_launches: Sequence[GraphLaunch]

    @property
    def correlations(self) -> list[int]:
        launches: list[Launch | GraphLaunch] = [*(placed.launch for placed in self.launches), *self.graph_launches]
        return [launch.correlation for launch in launches if launch.correlation]


class _OutsideLaunch(NamedTuple):
    """A launch that the program made itself."""

    at_ns: int
    correlation: int


class KernelWindow:
    """Gathers the launches and the work of one window."""

    def __init__(self, opening_ns: int, held_times: HeldTimes | None) -> None:
        """It has `held_times` where events time the work, and no tracer."""
        self.opening_ns = opening_ns
        self.is_whole = True
        self.has_untimed_graph = False
        self._held_times = held_times
        self._open_ns: int | None = None  # set while launches are watched
        self._inferences: list[EngineLaunches] = []
        self._outside: list[_OutsideLaunch] = []
        self._work = defaultdict[int, list[GpuWork]](list)  # by correlation
        self._work_count = 0

    @property
    def is_empty(self) -> bool:
        return not self._inferences

    @property
    def slows_more_than_engines(self) -> bool:
        return self._held_times is None or bool(self._outside)

    def is_open_at(self, at_ns: int) -> bool:
        return self.is_whole and self._open_ns is not None and at_ns >= self._open_ns

    def reach(self, event: WindowStage) -> None:
        self._open_ns = event.at_ns if event.stage is Stage.OPEN else None

    def note_loss(self) -> None:
        self.is_whole = False

    def add_inference(self, launched: EngineLaunches) -> None:
        self._inferences.append(launched)

    def add_outside_launch(self, at_ns: int, correlation: int) -> None:
        if correlation and len(self._outside) < _MOST_OUTSIDE_LAUNCHES:
            self._outside.append(_OutsideLaunch(at_ns, correlation))

    def add_outside_graph(self, launch: GraphLaunch, holds_engines: bool) -> None:
        """Takes a graph that the program launched, which can hold work of its own beside an engine's."""
        if self._held_times is None:
            self.add_outside_launch(launch.start_ns, launch.correlation)
        elif not holds_engines:
            self.has_untimed_graph = True

    def add_work(self, work: GpuWork) -> None:
        self._work_count += 1
        if self._work_count > _MOST_WORK:
            self.is_whole = False
        if self.is_whole:
            self._work[work.correlation].append(work)

    def repeated_correlations(self) -> list[int]:
        """Returns those that several calls share. CUPTI can come to give all of a thread's calls the same one."""
        return [correlation for correlation, count in self._uses_of_correlations().items() if count > 1]

    def has_any_of(self, correlations: set[int]) -> bool:
        outside = [launch.correlation for launch in self._outside]
        return not correlations.isdisjoint([*self._uses_of_correlations(), *outside])

    def traced_inferences(self, graphs: Graphs, stuck: set[int]) -> list[TracedInference]:
        """Returns the inferences whose work is all timed, and none of whose launches has a `stuck` correlation."""
        if self._held_times:
            for launched in self._inferences:
                self._held_times.learn_from(launched.flight)
        traced = []
        for launched in self._inferences:
            if not stuck.isdisjoint(launched.correlations):
                continue
            placed = [*self._launched_work(launched), *self._graph_work(launched, graphs)]
            if placed and all(_is_timed(item.work) for item in placed):
                traced.append(TracedInference(launched.engine, self._without_events(launched, placed)))
        return [inference for inference in traced if inference.work]

    def work_outside(self, reference: Engine, graphs: Graphs) -> OutsideWork:
        """Returns what no engine launched between the first and the last inference of `reference`."""
        starts_ns = [launched.flight.launch.start_ns for launched in self._inferences if launched.engine is reference]
        if len(starts_ns) < 2:
            return OutsideWork(reference, periods=0, work=[])
        first_ns = min(starts_ns)
        last_ns = max(starts_ns)
        work = []
        for launch in self._outside:
            if first_ns <= launch.at_ns < last_ns:
                work += self._work.get(launch.correlation, [])
        own_work = [item for item in work if _is_timed(item) and not graphs.origin_of(item.node)]
        if self._held_times:
            own_work = list(map(self._held_times.corrected_alone, own_work))
        return OutsideWork(reference, periods=len(starts_ns) - 1, work=own_work)

    def _uses_of_correlations(self) -> Counter[int]:
        """Counts the inferences that launched with each correlation."""
        launched_by = defaultdict[Flight, set[int]](set)
        for launched in self._inferences:
            launched_by[launched.flight].update(launched.correlations)
        uses = Counter[int]()
        for correlations in launched_by.values():
            uses.update(correlations)
        return uses

    def _launched_work(self, launched: EngineLaunches) -> list[PlacedWork]:
        places = {launch.correlation: place for launch, place in launched.launches}
        placed = []
        for correlation, place in places.items():  # one call can launch several
            placed += [PlacedWork(work, place) for work in self._work.get(correlation, [])]
        return placed

    def _graph_work(self, launched: EngineLaunches, graphs: Graphs) -> list[PlacedWork]:
        is_the_engines_own = not isinstance(launched.flight.launch, GraphLaunch)
        placed = []
        for launch in launched.graph_launches:
            ran = sorted(self._work.get(launch.correlation, []), key=lambda work: work.node)
            graphs.learn_nodes(launch.executable, ran)
            for work in ran:
                origin = graphs.origin_of(work.node)
                if origin and origin.engine is launched.engine:
                    placed.append(PlacedWork(work, origin.place))
                elif not origin and is_the_engines_own:
                    placed.append(PlacedWork(work, NOWHERE))
        return placed

    def _without_events(self, launched: EngineLaunches, placed: list[PlacedWork]) -> list[PlacedWork]:
        if self._held_times is None:
            return placed
        if launched.graph_launches:  # events cannot get between a graph's kernels
            return []
        corrected = self._held_times.corrected(launched.flight, [item.work for item in placed])
        return [PlacedWork(work, item.place) for work, item in zip(corrected, placed)]


def _is_timed(work: GpuWork) -> bool:
    """Returns whether its times are real. CUPTI writes 0 for one that it could not take."""
    return 0 < work.start_ns <= work.end_ns < work.start_ns + _LONGEST_WORK_NS
