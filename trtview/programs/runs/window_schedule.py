"""When to trace a process's kernels, and for how long."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from trtview.programs.inferences.results import Window
from trtview.programs.runs.engine_run import EngineRun

MOST_TIME_SHARE = 0.04  # opening and closing take the rest of 5%
_FEWEST_PERIODS = 3  # that tell an engine's pace
_PERIODS_UNTIL_STOPPED = 3
_PERIODS_IN_A_WINDOW = 4
_FEWEST_INFERENCES = 6
_MOST_INFERENCES = 300
_SHORTEST_LIMIT_NS = 20_000_000
_SHORTEST_USEFUL_NS = 2_000_000
_LEAST_SHARE_OF_WANTED = 0.6
_MARGIN_ON_A_PAUSE = 1.3
_SHORTEST_REST_NS = 1_000_000_000
_MOST_EARLY_TRIES = 3


class Tracing(Enum):
    """How kernels may be timed."""

    NONE = auto()
    EVENTS = auto()  # on a held stream, which leaves nothing behind in the process
    AS_NEEDED = auto()  # by events, until something needs CUPTI
    CUPTI = auto()


class WindowRequest(NamedTuple):
    """A window closes at whichever of these it reaches first."""

    inferences: int
    longest_ms: int
    is_by_cupti: bool = False


class WindowSchedule:
    """Keeps the windows of one process within their share of the time."""

    def __init__(self, started_ns: int) -> None:
        self.spent_ns = 0
        self._started_ns = started_ns
        self._latest = Window(started_ns, started_ns, was_empty=False)
        self._is_asked = False
        self._has_asked_for_an_empty_one = False
        self._begun_before: dict[EngineRun, int] = {}
        self._early_tries = Counter[EngineRun]()

    def note_closed(self, window: Window) -> None:
        self._latest = Window(window.opening_ns, window.closed_ns, window.was_empty)
        self.spent_ns += window.closed_ns - window.opening_ns
        self._is_asked = False

    def forget_request(self) -> None:
        self._is_asked = False

    def empty_window(self) -> WindowRequest | None:
        """Returns, once, a request that only has the process describe its GPUs."""
        if self._has_asked_for_an_empty_one:
            return None
        self._has_asked_for_an_empty_one = True
        return WindowRequest(inferences=0, longest_ms=0)

    def next_window(
        self, runs: Sequence[EngineRun], pause_between_bursts_ns: int, now_ns: int, is_by_cupti: bool
    ) -> WindowRequest | None:
        """Returns a request where one is due. An engine with no kernels yet is not kept waiting."""
        if self._is_asked:
            return None
        periods_ns = {run: median(run.periods_ns) for run in runs if self._is_running(run, now_ns)}
        untraced = [run for run in periods_ns if not run.busy_ms and self._early_tries[run] < _MOST_EARLY_TRIES]
        if not periods_ns or not (untraced or self._has_rested(now_ns)):
            return None
        wanted_ns = _PERIODS_IN_A_WINDOW * max(periods_ns[run] for run in untraced or periods_ns)
        limit_ns = self._limit_ns(wanted_ns, pause_between_bursts_ns, now_ns)
        if limit_ns is None:
            return None

        self._is_asked = True
        self._begun_before = {run: run.engine.begun for run in runs}
        self._early_tries.update(untraced)
        expected = math.ceil(sum(wanted_ns / period_ns for period_ns in periods_ns.values()))
        inferences = min(max(expected, _FEWEST_INFERENCES), _MOST_INFERENCES)
        return WindowRequest(inferences, int(limit_ns / 1e6), is_by_cupti)

    def _is_running(self, run: EngineRun, now_ns: int) -> bool:
        """Returns whether an engine has a known pace, has run on since the last window, and has not stopped."""
        if len(run.periods_ns) < _FEWEST_PERIODS:
            return False
        if run.engine.begun <= self._begun_before.get(run, 0) + _FEWEST_INFERENCES:
            return False
        return now_ns - run.latest_start_ns < _PERIODS_UNTIL_STOPPED * median(run.periods_ns) + _SHORTEST_LIMIT_NS

    def _has_rested(self, now_ns: int) -> bool:
        lasted_ns = self._latest.closed_ns - self._latest.opening_ns
        return now_ns - self._latest.closed_ns > max(_SHORTEST_REST_NS, lasted_ns / MOST_TIME_SHARE)

    def _limit_ns(self, wanted_ns: float, pause_between_bursts_ns: int, now_ns: int) -> float | None:
        """Returns how long a window may last, or None where that would be too short to be of use."""
        waiting_ns = 0.0
        if self._latest.was_empty:  # a window is asked for after a burst, so it must last until the next
            waiting_ns = _MARGIN_ON_A_PAUSE * pause_between_bursts_ns
        affordable_ns = MOST_TIME_SHARE * (now_ns - self._started_ns) - self.spent_ns
        limit_ns = min(max(waiting_ns + 2 * wanted_ns, _SHORTEST_LIMIT_NS), affordable_ns)
        if limit_ns < waiting_ns + max(_LEAST_SHARE_OF_WANTED * wanted_ns, _SHORTEST_USEFUL_NS):
            return None
        return limit_ns
