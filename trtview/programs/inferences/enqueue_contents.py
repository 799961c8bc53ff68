"""Reads the events of one enqueue: which ranges are layers, and in which each launch was made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trtview.programs.events import (
    Captured,
    EventInEnqueue,
    GraphChange,
    GraphLaunch,
    Launch,
    NodeCreated,
    RangePopped,
    RangePushed,
)
from trtview.trace.ranges import NEVER, LayerKey, Place, Range, holds_layer_information, place_launches


class PlacedLaunch(NamedTuple):
    """A launch, and where it was made."""

    launch: Launch
    place: Place


class PlacedChange(NamedTuple):
    """A change to a graph, and where it was made."""

    change: GraphChange
    place: Place


class Layers(NamedTuple):
    """The layers of one enqueue. A region that shows its inner layers is no layer itself."""

    top: tuple[str, ...]  # the names of the outermost, regions included
    host_ns: dict[LayerKey, int]  # has every layer, in order; 0 unless the ranges were stamped
    region_numbers: dict[LayerKey, int]  # of inner layers: their region's place among the top ones
    information: dict[LayerKey, str]  # the inspector's JSON, where the ranges hold it

    @property
    def has_inner_layers(self) -> bool:
        return bool(self.region_numbers)


class EnqueueContents(NamedTuple):
    """What one enqueue did."""

    layers: Layers
    launches: list[PlacedLaunch]
    graph_launches: list[GraphLaunch]
    graph_changes: list[PlacedChange]

    @property
    def is_only_a_capture(self) -> bool:
        has_captured = any(isinstance(placed.change, (NodeCreated, Captured)) for placed in self.graph_changes)
        return has_captured and not self.graph_launches

    @property
    def is_in_a_window(self) -> bool:
        return any(placed.launch.correlation for placed in self.launches)

    @property
    def kernel_names(self) -> tuple[str, ...]:
        """Those that it launched or captured. A name is empty where the driver does not tell it."""
        captured = [placed.change.name for placed in self.graph_changes if isinstance(placed.change, Captured)]
        return (*(placed.launch.name for placed in self.launches), *captured)


@dataclass(slots=True)
class _Span:
    """A range, from its place among the events to that of its pop."""

    push: RangePushed
    is_outermost: bool
    start: int
    end: float = NEVER
    host_ns: int = 0


def read_contents(events: Sequence[EventInEnqueue]) -> EnqueueContents:
    spans = _spans_in(events)
    ranges = [Range(span.push.text, span.start, span.end) for span in spans]
    calls = {
        position: event for position, event in enumerate(events) if not isinstance(event, (RangePushed, RangePopped))
    }
    placement = place_launches(ranges, list(calls))

    contents = EnqueueContents(_layers_of(spans, placement.layers), launches=[], graph_launches=[], graph_changes=[])
    for call, where in zip(calls.values(), placement.places):
        if isinstance(call, Launch):
            contents.launches.append(PlacedLaunch(call, where))
        elif isinstance(call, GraphLaunch):
            contents.graph_launches.append(call)
        else:
            contents.graph_changes.append(PlacedChange(call, where))
    return contents


def _spans_in(events: Sequence[EventInEnqueue]) -> list[_Span]:
    """Pairs each push with its pop."""
    spans = []
    still_open: list[_Span] = []
    for position, event in enumerate(events):
        if isinstance(event, RangePushed):
            span = _Span(event, is_outermost=not still_open, start=position)
            spans.append(span)
            still_open.append(span)
        elif isinstance(event, RangePopped) and still_open:
            span = still_open.pop()
            span.end = position
            span.host_ns = max(event.at_ns - span.push.at_ns, 0)
    return spans


def _layers_of(spans: list[_Span], keys: list[LayerKey | None]) -> Layers:
    top_names = []
    host_ns: dict[LayerKey, int] = {}
    region_numbers = {}
    information = {}
    opened_regions = set()
    outermost = None
    for span, layer in zip(spans, keys):
        if span.is_outermost:
            outermost = layer
        if layer is None:
            continue
        if span.is_outermost:
            top_names.append(layer.name)
        else:
            opened_regions.add(outermost)
            region_numbers[layer] = max(len(top_names) - 1, 0)
        host_ns[layer] = host_ns.get(layer, 0) + span.host_ns
        if holds_layer_information(span.push.text):
            information[layer] = span.push.text
    host_ns = {layer: ns for layer, ns in host_ns.items() if layer not in opened_regions}
    return Layers(tuple(dict.fromkeys(top_names)), host_ns, region_numbers, information)
