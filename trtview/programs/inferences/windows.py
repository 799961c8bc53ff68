"""Follows the windows of a process from their opening to their close."""

from __future__ import annotations

import math
from collections import deque
from enum import IntEnum
from typing import NamedTuple

from trtview.programs.events import GpuWork, Stage, WindowStage
from trtview.programs.inferences.engines import Engine, Engines
from trtview.programs.inferences.graphs import Graphs
from trtview.programs.inferences.held_times import HeldTimes
from trtview.programs.inferences.kernel_window import KernelWindow
from trtview.programs.inferences.results import Window

_DISTURBED_AFTER_A_WINDOW_NS = 1_000_000
_RECENT_WINDOWS = 16
_MOST_STUCK = 4096


class Disturbance(IntEnum):
    """What a window slowed."""

    NONE = 0
    ENGINES = 1
    EVERYTHING = 2


class _Stretch(NamedTuple):
    """A time during which tracing slowed the process."""

    from_ns: int
    to_ns: float
    slowed: Disturbance = Disturbance.EVERYTHING


class Windows:
    """The window in progress, and what earlier ones leave to remember."""

    def __init__(self, engines: Engines, graphs: Graphs, disturbs: bool) -> None:
        self.stuck_correlations: set[int] = set()
        self._engines = engines
        self._graphs = graphs
        self._disturbs = disturbs
        self._held_times = HeldTimes()
        self._current: KernelWindow | None = None
        self._disturbed = deque[_Stretch](maxlen=_RECENT_WINDOWS)
        self._reference: Engine | None = None  # work outside the engines is counted per inference of this one

    def open_at(self, at_ns: int) -> KernelWindow | None:
        """Returns the window that traces a launch made then."""
        if self._current and self._current.is_open_at(at_ns):
            return self._current
        return None

    def disturbance(self, start_ns: int, end_ns: int) -> Disturbance:
        worst = Disturbance.NONE
        for from_ns, to_ns, slowed in reversed(self._disturbed if self._disturbs else ()):
            if to_ns < start_ns:
                break
            if from_ns <= end_ns:
                worst = max(worst, slowed)
        return worst

    def add_work(self, work: GpuWork) -> None:
        if self._current:
            self._current.add_work(work)

    def note_loss(self) -> None:
        if self._current:  # its end may be among what was lost
            self._current.note_loss()

    def reach(self, event: WindowStage) -> Window | None:
        """Takes a stage, and returns the window where that closes it."""
        if event.stage is Stage.OPENING:
            self._begin(event.at_ns, event.is_by_events)
        elif self._current and event.stage is Stage.CLOSED:
            return self._close(self._current, event.at_ns, event.is_full)
        elif self._current:
            self._current.reach(event)
        return None

    def _begin(self, at_ns: int, is_by_events: bool) -> None:
        if self._current:
            self._disturbed[-1] = _Stretch(self._current.opening_ns, at_ns)
        self._current = KernelWindow(at_ns, self._held_times if is_by_events else None)
        self._disturbed.append(_Stretch(at_ns, math.inf))

    def _close(self, window: KernelWindow, at_ns: int, is_full: bool) -> Window:
        self._current = None
        slowed = Disturbance.EVERYTHING if window.slows_more_than_engines else Disturbance.ENGINES
        self._disturbed[-1] = _Stretch(window.opening_ns, at_ns + _DISTURBED_AFTER_A_WINDOW_NS, slowed)
        if window.is_empty or not window.is_whole:
            return Window(window.opening_ns, at_ns, was_empty=window.is_empty, needs_cupti=is_full)

        stuck = self.stuck_correlations
        stuck.update(window.repeated_correlations()[: _MOST_STUCK - len(stuck)])
        traced = window.traced_inferences(self._graphs, stuck)
        outside = None
        if not window.has_any_of(stuck):
            self._reference = self._reference or max(self._engines.in_order, key=lambda engine: engine.begun)
            outside = window.work_outside(self._reference, self._graphs)
        has_no_whole_period = is_full and not (outside and outside.periods)
        needs_cupti = has_no_whole_period or window.has_untimed_graph
        return Window(window.opening_ns, at_ns, False, traced, outside, needs_cupti)
