"""Cuts a process's ranges and inferences into frames, once it has learned what repeats."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from trtview.programs.events import OwnRange
from trtview.programs.frames.cycle import Cycle, Item, find_cycle, outer_first
from trtview.programs.inferences.results import Inference

_ITEMS_TO_LEARN_FROM = 2000
_LEARN_AGAIN_AFTER_NS = 2_000_000_000
_UNFRAMED_THAT_END_A_CYCLE = 200


class Frame(NamedTuple):
    """One turn of the cycle."""

    start_ns: int
    end_ns: int
    items: list[Item]  # in the order of `outer_first`


class FrameCutter:
    """Holds the items that are in no frame yet."""

    def __init__(self) -> None:
        self.cycle: Cycle | None = None
        self._items: list[Item] = []
        self._learn_at_ns = 0
        self._unframed = 0  # inferences since the last frame, up to the last cut
        self._added = 0  # inferences since the last cut

    def add_range(self, own: OwnRange) -> None:
        self._items.append(Item(own.start_ns, own.end_ns, own.thread, own.name, own.start_ns))

    def add_inference(self, inference: Inference) -> None:
        calls = inference.calls
        launch = calls.launch
        item = Item(calls.start_ns, calls.end_ns, launch.thread, calls.engines[0], launch.start_ns, inference)
        self._items.append(item)
        self._added += 1

    def cut(self, settled_ns: float, has_ended: bool) -> list[Frame]:
        """Returns the frames that ended by then. No inference that began earlier is still to come."""
        if self._unframed > _UNFRAMED_THAT_END_A_CYCLE:  # such as that of a warm-up
            self.cycle = None
            self._unframed = 0
        if self.cycle is None and self._items:
            self._learn(is_last_chance=has_ended)
        if self.cycle is None:
            del self._items[:-_ITEMS_TO_LEARN_FROM]
            return []

        lanes = defaultdict[int, list[Item]](list)
        for item in sorted(self._items, key=outer_first):
            lanes[item.thread if self.cycle.is_per_thread else 0].append(item)
        self._items = []
        frames = []
        for lane in lanes.values():
            frames += self._cut_lane(self.cycle, lane, settled_ns, has_ended)
        self._unframed = 0 if frames else self._unframed + self._added
        self._added = 0
        return sorted(frames, key=attrgetter("start_ns"))

    def _learn(self, is_last_chance: bool) -> None:
        """Looks at a few items each time, and at many only now and then, as most programs have no cycle."""
        latest_ns = self._items[-1].end_ns
        if len(self._items) > _ITEMS_TO_LEARN_FROM / 4 and latest_ns < self._learn_at_ns and not is_last_chance:
            return
        self._learn_at_ns = latest_ns + _LEARN_AGAIN_AFTER_NS
        self.cycle = find_cycle(self._items[-_ITEMS_TO_LEARN_FROM:])

    def _cut_lane(self, cycle: Cycle, lane: list[Item], settled_ns: float, has_ended: bool) -> list[Frame]:
        """Returns the lane's frames, and keeps the latest of its items that come after them."""
        if cycle.encloses:
            frames = list(_enclosed(cycle, lane, settled_ns))
        else:
            frames = list(_in_order(cycle, lane, settled_ns, has_ended))
        done = 0
        if frames:
            last = frames[-1]
            done_ns = last.end_ns if cycle.encloses else last.items[-1].launch_ns + 1
            done = bisect_left(lane, done_ns, key=attrgetter("launch_ns"))
        self._items += lane[done:][-_ITEMS_TO_LEARN_FROM:]
        return frames


def _enclosed(cycle: Cycle, lane: list[Item], settled_ns: float) -> Iterator[Frame]:
    until_ns = 0
    for position, outer in enumerate(lane):
        if outer.key != cycle.key or outer.start_ns < until_ns:
            continue
        if outer.end_ns > settled_ns:
            return
        until_ns = outer.end_ns
        end = bisect_left(lane, until_ns, lo=position, key=attrgetter("launch_ns"))
        inside = [item for item in lane[position + 1 : end] if item.inference or item.thread == outer.thread]
        yield Frame(outer.start_ns, outer.end_ns, inside)


def _in_order(cycle: Cycle, lane: list[Item], settled_ns: float, has_ended: bool) -> Iterator[Frame]:
    """A frame is whole once the next has begun, and ends with its last item."""
    firsts = [position for position, item in enumerate(lane) if item.key == cycle.key]
    for first, following in zip(firsts, [*firsts[1:], None]):
        next_start_ns = math.inf if following is None else lane[following].launch_ns
        if next_start_ns > settled_ns or (following is None and not has_ended):
            return
        # A range that outlasts the frame is around several.
        items = [item for item in lane[first:following] if item.inference or item.end_ns <= next_start_ns]
        if items and (following is not None or len(items) > 1):
            yield Frame(items[0].start_ns, max(item.end_ns for item in items), items)
