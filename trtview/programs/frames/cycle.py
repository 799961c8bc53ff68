"""Learns what repeats in a process: from its own ranges where it has them, and else from the order of its engines."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean, median, pstdev
from typing import NamedTuple

from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.results import Inference

FEWEST_TURNS = 8
_MOST_INFERENCES_IN_A_FRAME = 64  # a range with more is a whole job
_MOST_OF_THEM = 0.8
_PAUSE_OVER_USUAL_GAP = 5
_RARE_SHARE = 0.2
_MOST_SPREAD_OF_TURNS = 0.5  # of their mean length. Random requests have nearly 1

Key = str | Engine  # a range's name, or an engine


class Item(NamedTuple):
    """One of the program's own ranges, or an inference."""

    start_ns: int
    end_ns: int
    thread: int
    key: Key
    launch_ns: int  # an inference's enqueue, and a range's start
    inference: Inference | None = None


class Cycle(NamedTuple):
    """How to cut a process's time into frames."""

    key: Key
    encloses: bool  # each range of that name is a frame. Otherwise a frame starts at each such item
    is_per_thread: bool  # or else a frame takes in what all threads do


def find_cycle(items: Sequence[Item]) -> Cycle | None:
    ordered = sorted(items, key=outer_first)
    inferences = [item for item in ordered if item.inference]
    if len(inferences) < FEWEST_TURNS:
        return None
    by_name = defaultdict[Key, list[Item]](list)
    for item in ordered:
        if not item.inference:
            by_name[item.key].append(item)
    launches = _Launches(inferences)
    stages = {name: ranges for name, ranges in by_name.items() if launches.could_be_a_stage(ranges)}

    regular = [item for item in ordered if item.inference or item.key in stages]
    for cycle in _enclosing_ranges(stages, launches):
        if not _has_siblings(cycle, regular, len(stages[cycle.key])):
            return cycle
    return _by_order(regular)


def outer_first(item: Item) -> tuple[int, int]:
    return item.launch_ns, -item.end_ns


def outermost(items: Sequence[Item]) -> Iterator[Item]:
    """Yields those that began in no range of their thread. The items are in the order of `outer_first`."""
    open_until_ns: dict[int, int] = {}
    for item in items:
        if item.launch_ns >= open_until_ns.get(item.thread, 0):
            yield item
            if not item.inference:
                open_until_ns[item.thread] = item.end_ns


class _Launches:
    """When each thread launched its inferences."""

    def __init__(self, inferences: list[Item]) -> None:
        self._of_all = [item.launch_ns for item in inferences]
        self._by_thread = defaultdict[int, list[int]](list)
        for item in inferences:
            self._by_thread[item.thread].append(item.launch_ns)

    def count_in(self, outer: Item, is_per_thread: bool) -> int:
        times_ns = self._by_thread[outer.thread] if is_per_thread else self._of_all
        return bisect_left(times_ns, outer.end_ns) - bisect_left(times_ns, outer.start_ns)

    def could_be_a_stage(self, ranges: list[Item]) -> bool:
        if len(ranges) < FEWEST_TURNS:
            return False
        return median(self.count_in(each, is_per_thread=True) for each in ranges) <= _MOST_INFERENCES_IN_A_FRAME

    def lie_in(self, ranges: list[Item], is_per_thread: bool) -> bool:
        """Returns whether most of those that came while such ranges were in use lie in one."""
        since_the_first = ranges[0]._replace(end_ns=ranges[-1].end_ns)
        threads = {each.thread for each in ranges} if is_per_thread else {0}
        total = sum(self.count_in(since_the_first._replace(thread=thread), is_per_thread) for thread in threads)
        return sum(self.count_in(each, is_per_thread) for each in ranges) >= _MOST_OF_THEM * total > 0


def _enclosing_ranges(stages: dict[Key, list[Item]], launches: _Launches) -> Iterator[Cycle]:
    """Yields the ranges that hold the inferences, the longest first."""
    longest_first = sorted(stages, key=lambda name: -median(each.end_ns - each.start_ns for each in stages[name]))
    for name in longest_first:
        if launches.lie_in(stages[name], is_per_thread=True):
            yield Cycle(name, encloses=True, is_per_thread=True)
    for name in longest_first:
        if _come_in_turn(stages[name]) and launches.lie_in(stages[name], is_per_thread=False):
            yield Cycle(name, encloses=True, is_per_thread=False)


def _has_siblings(cycle: Cycle, items: list[Item], turns: int) -> bool:
    """Returns whether other ranges often come beside that one, which is then only a stage."""
    own = [item for item in items if item.key == cycle.key]
    threads = {item.thread for item in own}
    beside = [
        item
        for item in outermost(items)
        if item.thread in threads and item.key != cycle.key and own[0].start_ns < item.launch_ns < own[-1].end_ns
    ]
    return sum(not item.inference for item in beside) > _RARE_SHARE * turns


def _come_in_turn(items: Sequence[Item]) -> bool:
    in_turn = sum(later.launch_ns >= earlier.end_ns for earlier, later in pairwise(items))
    return in_turn >= _MOST_OF_THEM * (len(items) - 1)


def _by_order(items: list[Item]) -> Cycle | None:
    """Looks at the thread with the most engines, unless the threads hand one frame on from each to the next."""
    engines_by_thread = defaultdict[int, set[Key]](set)
    for item in items:
        if item.inference:
            engines_by_thread[item.thread].add(item.key)
    busiest = max(engines_by_thread, key=lambda thread: len(engines_by_thread[thread]))
    steps = list(outermost(items))
    is_handed_on = len(set().union(*engines_by_thread.values())) > len(engines_by_thread[busiest])
    if is_handed_on and _come_in_turn(steps) and (first := _first_step(steps)):
        return Cycle(first, encloses=False, is_per_thread=False)
    first = _first_step([step for step in steps if step.thread == busiest])
    return Cycle(first, encloses=False, is_per_thread=True) if first else None


def _first_step(steps: list[Item]) -> Key | None:
    """Returns the step that starts each turn: one that comes once in it, and after the longest pause."""
    gaps_ns = defaultdict[Key, list[int]](list)
    followers = defaultdict[Key, Counter[Key]](Counter)
    for earlier, later in pairwise(steps):
        gaps_ns[later.key].append(max(later.start_ns - earlier.end_ns, 0))
        followers[earlier.key][later.key] += 1
    usual_gap_ns = {key: median(gaps) for key, gaps in gaps_ns.items() if len(gaps) >= FEWEST_TURNS}
    if len(usual_gap_ns) < 2:
        return None

    after_the_pause, runner_up, *_ = sorted(usual_gap_ns, key=lambda key: -usual_gap_ns[key])
    pause_ns = _PAUSE_OVER_USUAL_GAP * max(usual_gap_ns[runner_up], 1)
    is_paced = sum(gap > pause_ns for gap in gaps_ns[after_the_pause]) >= _MOST_OF_THEM * len(gaps_ns[after_the_pause])
    if is_paced:
        return after_the_pause

    regular = [key for key in usual_gap_ns if _is_followed_alike(key, followers[key]) and _comes_steadily(key, steps)]
    if not regular:
        return None
    most_often = max(len(gaps_ns[key]) for key in regular)
    once_a_turn = [key for key in regular if len(gaps_ns[key]) >= _MOST_OF_THEM * most_often]
    first_seen = next(step.key for step in steps if step.key in once_a_turn)
    latest = max(once_a_turn, key=usual_gap_ns.__getitem__)
    return latest if usual_gap_ns[latest] > 2 * usual_gap_ns[first_seen] else first_seen


def _is_followed_alike(key: Key, followers: Counter[Key]) -> bool:
    """Returns whether one other step nearly always comes next. In requests for random models, none does."""
    ((follower, count),) = followers.most_common(1)
    return follower != key and count >= _MOST_OF_THEM * followers.total()


def _comes_steadily(key: Key, steps: list[Item]) -> bool:
    """Returns whether about as many steps come in each turn. A rare model is nearly always followed by a common one."""
    places = [place for place, step in enumerate(steps) if step.key == key]
    lengths = [later - earlier for earlier, later in pairwise(places)]
    return pstdev(lengths) <= _MOST_SPREAD_OF_TURNS * fmean(lengths)
