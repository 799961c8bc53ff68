"""Builds inferences from the events of one process."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, get_args

from trtview.programs import events
from trtview.programs.events import Enqueue, Event, GraphLaunch
from trtview.programs.inferences.delays import Delays
from trtview.programs.inferences.engines import Engine, Engines, Fingerprint
from trtview.programs.inferences.enqueue_contents import EnqueueContents, read_contents
from trtview.programs.inferences.flight import Flight
from trtview.programs.inferences.flights import Flights
from trtview.programs.inferences.graphs import Graphs, Origin
from trtview.programs.inferences.kernel_window import EngineLaunches
from trtview.programs.inferences.pace import Pace
from trtview.programs.inferences.results import Inference, LayersLearned, LayersTimedOnHost, Result
from trtview.programs.inferences.windows import Disturbance, Windows

_HAVE_A_SPAN = {*get_args(events.Call), events.OwnRange, events.Stall}
_LONGEST_CALL_NS = 3600 * 10**9


class InferenceBuilder:
    """The state that is carried from one batch of events to the next. The results depend on the events alone.

    Events are untrusted: whatever they say, only this process's figures suffer.
    """

    def __init__(self, started_ns: int = 0, is_traced_throughout: bool = False) -> None:
        """`started_ns` is a time before any of the process's calls. Traced throughout, no inference is set apart."""
        self.engines = Engines()
        self.pace = Pace()
        self.delays = Delays()
        self._graphs = Graphs()
        self.windows = Windows(self.engines, self._graphs, disturbs=not is_traced_throughout)
        self.sees_calls = False
        self.has_shared_graph = False
        self.has_cut_enqueue = False
        self._started_ns = started_ns
        self._is_beside_cupti = False
        self._results: list[Result] = []
        self._start_flights()

    @property
    def settled_ns(self) -> float:
        """The time up to which every inference that began has been returned."""
        return self._flights.earliest_open_ns or math.inf

    def take(self, batch: Iterable[Event]) -> list[Result]:
        """Returns what these events complete. An inference is complete once the thread that waited has moved on."""
        for event in batch:
            kind = type(event)
            if kind not in _HAVE_A_SPAN or self._has_possible_times(event):
                self._takers[kind](event)
            if self._flights.finished:
                self._hand_on_finished()
        return self._take_results()

    def finish_quiet(self, now_ns: int) -> list[Result]:
        """Returns the open inferences to which nothing more will be added, given that it is now so late."""
        self._flights.finish_quiet(now_ns)
        return self._take_results()

    def finish(self) -> list[Result]:
        """Returns every open inference, as the events have ended."""
        self._flights.finish_all()
        return self._take_results()

    def _start_flights(self) -> None:
        self._flights = flights = Flights()
        self._takers: dict[type, Callable[[Any], None]] = {
            Enqueue: self._take_enqueue,
            GraphLaunch: self._take_graph_launch,
            events.Copy: flights.take_copy,
            events.Wait: flights.take_wait,
            events.Allocation: self._take_allocation,
            events.Free: self._take_allocation,
            events.CodeLoad: self.delays.add_call,
            events.Launch: self._take_launch,
            events.EventRecorded: flights.streams.record,
            events.EventFollowed: flights.streams.follow,
            events.GpuTime: flights.take_gpu_time,
            events.GpuWork: self.windows.add_work,
            events.WindowStage: self._take_stage,
            events.OwnRange: self._pass_on,
            events.Stall: self.delays.add_stall,
            events.HostReading: self.delays.add_reading,
            events.StallsWatched: self._note_stalls_watched,
            events.Loss: self._take_loss,
            events.CuptiState: self._take_cupti_state,
            events.JoinedLate: self._pass_on,
            events.Device: self._pass_on,
            **dict.fromkeys(get_args(events.GraphChange), self._graphs.take),
        }

    def _take_results(self) -> list[Result]:
        self._hand_on_finished()
        results = self._results
        self._results = []
        return results

    def _has_possible_times(self, call: Any) -> bool:
        if self._started_ns <= call.start_ns <= call.end_ns < call.start_ns + _LONGEST_CALL_NS:
            return True
        return isinstance(call, Enqueue) and call.is_remembered

    def _pass_on(self, event: events.OwnRange | events.ProcessNews) -> None:
        self._results.append(event)

    def _note_stalls_watched(self, _event: events.StallsWatched) -> None:
        self.delays.sees_stalls = True

    def _take_cupti_state(self, state: events.CuptiState) -> None:
        self._is_beside_cupti |= state.status == 0
        self._pass_on(state)

    def _take_loss(self, loss: events.Loss) -> None:
        """Drops the open inferences, which lack some of their calls."""
        self._start_flights()
        self.pace.note_loss()
        self.windows.note_loss()
        self._pass_on(loss)

    def _take_stage(self, stage: events.WindowStage) -> None:
        if closed := self.windows.reach(stage):
            self._results.append(closed)

    def _take_allocation(self, call: events.Allocation | events.Free) -> None:
        self.delays.add_call(call)
        if not call.is_in_enqueue:
            self._flights.take_allocation(call)

    def _take_launch(self, launch: events.Launch) -> None:
        self._flights.take_launch(launch)
        if window := self.windows.open_at(launch.at_ns):
            window.add_outside_launch(launch.at_ns, launch.correlation)

    def _take_enqueue(self, enqueue: Enqueue) -> None:
        self.has_cut_enqueue |= enqueue.is_cut
        contents = None if enqueue.events is None else read_contents(enqueue.events)
        is_new_sequence = not self.engines.knows(enqueue.ranges)
        engine = self._engine_of(enqueue, contents)
        if engine is None:
            return
        self.engines.note_owner(engine, enqueue.owner, enqueue.stream)
        if contents:
            self._results += _learn_layers(engine, contents)
            for change, place in contents.graph_changes:
                self._graphs.take(change, Origin(engine, place))
            if contents.is_only_a_capture or enqueue.is_remembered:
                return
        flight = self._begin(enqueue, [engine])
        if contents:
            flight.has_new_kernels = is_new_sequence and engine.note_kernels(contents.kernel_names)
            self._trace_enqueue(flight, contents)

    def _engine_of(self, enqueue: Enqueue, contents: EnqueueContents | None) -> Engine | None:
        # An engine that replays a graph of its own shows few ranges, and then the graph says more than they do.
        has_changed_a_graph = contents is not None and bool(contents.graph_changes)
        if enqueue.executable is not None and not has_changed_a_graph:
            replayed = self._graphs.engines_in(enqueue.executable)
            if replayed:
                return replayed[0]
        if contents is None:
            return self.engines.identify(enqueue.ranges, None)
        fingerprint = Fingerprint(contents.layers, contents.kernel_names, enqueue.owner, enqueue.device, enqueue.stream)
        return self.engines.identify(enqueue.ranges, fingerprint)

    def _trace_enqueue(self, flight: Flight, contents: EnqueueContents) -> None:
        if window := self.windows.open_at(flight.launch.start_ns):
            (engine,) = flight.engines
            launched = EngineLaunches(engine, flight, contents.launches, contents.graph_launches)
            window.add_inference(launched)

    def _take_graph_launch(self, launch: GraphLaunch) -> None:
        window = self.windows.open_at(launch.start_ns)
        engines = self._graphs.engines_in(launch.executable)
        if window:
            window.add_outside_graph(launch, holds_engines=bool(engines))
        if not engines:
            self._flights.take_launch(events.Launch(0, launch.stream, launch.start_ns, device=launch.device))
            return
        self.has_shared_graph |= len(engines) > 1
        flight = self._begin(launch, engines)
        for engine in engines:
            engine.note_device(launch.device)
            if window:
                window.add_inference(EngineLaunches(engine, flight, [], [launch]))

    def _begin(self, launch: Enqueue | GraphLaunch, engines: Sequence[Engine]) -> Flight:
        self.pace.note_activity(self._flights.latest_end_ns)
        flight = self._flights.begin(launch, engines)
        self.sees_calls |= launch.stream is not None
        flight.arrival = self.pace.arrive(flight.start_ns, engines[0])
        self.pace.note_activity(flight.end_ns)
        for engine in engines:
            engine.note_begun(launch.stream, flight.input_bytes)
        return flight

    def _hand_on_finished(self) -> None:
        for flight in self._flights.finished:
            self.pace.note_activity(flight.end_ns)
            for engine in flight.engines:
                engine.note_finished(flight.arrival.gap_ns, flight.gpu_ns)
            self._results.append(self._inference_of(flight))
        self._flights.finished.clear()

    def _inference_of(self, flight: Flight) -> Inference:
        launch = flight.launch
        evidence = self.delays.evidence({launch.thread, flight.waiting_thread}, flight.start_ns, flight.end_ns)
        if flight.has_new_kernels:  # the driver loads each at its first launch, out of our sight
            evidence = evidence._replace(load_ms=(launch.end_ns - launch.start_ns) / 1e6)
        if flight.other_streams:
            evidence = evidence._replace(other_streams=flight.other_streams)
        if flight.work_ahead_ns:
            evidence = evidence._replace(queued_ms=min(flight.work_ahead_ns, flight.wait_ns) / 1e6)
        grids = launch.grids if isinstance(launch, Enqueue) else 0
        return Inference(
            flight,
            size=flight.engines[0].number_of_size(flight.input_bytes, grids),
            evidence=evidence,
            is_in_window=self.windows.disturbance(flight.start_ns, flight.end_ns) is not Disturbance.NONE,
            is_beside_cupti=self._is_beside_cupti,
        )


def _learn_layers(engine: Engine, contents: EnqueueContents) -> Iterator[LayersLearned | LayersTimedOnHost]:
    layers = contents.layers
    if engine.is_known_in_more_detail(layers):
        return
    if engine.learn(layers):
        names = [layer.name for layer in engine.layers]
        yield LayersLearned(engine, names, list(engine.layers.values()), layers.information)
    # A window or a capture slows the enqueue.
    is_undisturbed = not contents.is_in_a_window and not contents.graph_changes
    if is_undisturbed and any(layers.host_ns.values()):
        yield LayersTimedOnHost(engine, [layers.host_ns.get(layer, 0) for layer in engine.layers])
