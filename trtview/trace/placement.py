"""Places each piece of GPU work in the layer whose NVTX range was open when it was launched."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from trtview.trace.cupti import Records, Work

_REGION_PREFIX = "{ForeignNode["


class Placed(NamedTuple):
    work: Work
    layer: str | None
    occurrence: int  # which of the profiler's rows with that name
    region: str | None


def in_launch_order(work: list[Work]) -> list[Work]:
    return sorted(work, key=lambda item: (item.correlation, item.start_ns))


def place(records: Records, layer_names: list[str]) -> list[Placed]:
    """`records` are one inference's, and `layer_names` are the profiler's rows."""
    rows = Counter(layer_names)
    seen: Counter[str] = Counter()
    markers = sorted(records.markers, key=lambda marker: (marker.at_ns, marker.name is None))
    open_ranges: dict[int, tuple[str, int]] = {}
    position = 0
    placed = []
    for work in in_launch_order(records.work):
        launched_ns = records.call_start_ns.get(work.correlation)
        while launched_ns is not None and position < len(markers) and markers[position].at_ns <= launched_ns:
            _, marker_id, name = markers[position]
            position += 1
            if name is None:
                open_ranges.pop(marker_id, None)
            else:
                is_nested_twin = any(name == outer for outer, _ in open_ranges.values())
                seen[name] += not is_nested_twin
                # A loop opens a range on every trip, even where the profiler gives its body one row.
                open_ranges[marker_id] = (name, (seen[name] - 1) % max(rows[name], 1))
        innermost_first = list(open_ranges.values())[::-1] if launched_ns is not None else []
        layer, occurrence = next((entry for entry in innermost_first if entry[0] in rows), (None, 0))
        region = next((name for name, _ in innermost_first if name.startswith(_REGION_PREFIX)), None)
        placed.append(Placed(work, layer, occurrence, region))
    return placed
