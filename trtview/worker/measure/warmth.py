"""The one owner of warmth: whether a run is first, warm-up, settling, after idle, after a shape change, or warm.

Every inference is reported here, so an experiment cannot forget to say that it disturbed or cooled the GPU.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from enum import Enum, auto
from typing import Callable, NamedTuple

import numpy as np

from trtview.model.samples import Method, Pass, State
from trtview.model.stats import Array
from trtview.worker.measure.timed_inference import ENDED, STARTED, Step, Timing, run_for, to_rows

COOLS_AFTER_S = 0.1
SETTLING_RUNS = 3  # trtview's own bookkeeping slows so many
_DISTURBS_AFTER_S = 0.01
# Bookkeeping costs the next few runs a fraction of a millisecond, which a slow engine does not feel.
_SLOW_ENGINE_MS = 50.0
_SETTLE_S = 0.002
_SETTLE_AFTER_DISTURBANCE_S = 0.015
_LONGEST_WARM_UP_STRETCH_S = 0.5


class Readiness(Enum):
    UNUSED = auto()  # nothing has run
    COOL = auto()  # a warm-up is owed
    DISTURBED = auto()  # something else ran last, or there was a short pause
    STEADY = auto()


class Activity(NamedTuple):
    of: Pass
    method: Method
    shape: int = 0


class Warmth:
    """Runs or receives timings, and gives them back as labelled rows."""

    def __init__(
        self,
        warm_up_s: float,
        origin_s: float,
        is_cooled_by_gaps: bool = True,
        now: Callable[[], float] = time.perf_counter,
    ) -> None:
        """While two engines take turns, a gap is the other's turn and the GPU stays warm."""
        self._warm_up_s = warm_up_s
        self._origin_s = origin_s
        self._is_cooled_by_gaps = is_cooled_by_gaps
        self._now = now
        self._owed_s = 0.0
        self._latest: Activity | None = None  # None after an interruption
        self.last_run_at: float | None = None
        self.typical_ms = 0.0

    def phase(self, activity: Activity) -> Readiness:
        """What a run of that activity would meet now."""
        if self.last_run_at is None:
            return Readiness.UNUSED
        idle_s = self._now() - self.last_run_at
        if self._owed_s > 0 or (self._warm_up_s > 0 and self._cools(idle_s)):
            return Readiness.COOL
        return Readiness.STEADY if activity == self._latest and idle_s < _DISTURBS_AFTER_S else Readiness.DISTURBED

    def cool(self) -> None:
        self._owed_s = self._warm_up_s

    def interrupt(self) -> None:
        """For a call into the driver that is too brief to show as a pause."""
        if self.typical_ms <= _SLOW_ENGINE_MS:
            self._latest = None

    def first_runs(self, step: Step, activity: Activity) -> Array:
        """The first inference and the start of the warm-up, back to back."""
        first = [step()]
        seconds = min(self._warm_up_s, _LONGEST_WARM_UP_STRETCH_S)
        rows = self._rows(first, run_for(step, seconds, now=self._now) if seconds else [], State.WARM_UP, activity)
        rows["state"][0] = State.FIRST
        self._owed_s = self._warm_up_s - seconds
        self.typical_ms = float(np.median(rows["wall_ms"][len(rows) // 2 :]))
        return rows

    def warm_up(self, step: Step, activity: Activity) -> Iterator[Array]:
        """Stretches of it, until none is owed. A pause between them does not add to it, or it might never end."""
        if self.phase(activity) is not Readiness.COOL:
            return
        self._notice_idleness(self._now())
        owed_s = self._owed_s
        while owed_s > 0:
            settling = self.settle(step, activity)
            seconds = min(owed_s, _LONGEST_WARM_UP_STRETCH_S)
            timings = run_for(step, seconds, now=self._now)
            rows = self._rows(settling, timings, State.WARM_UP, activity)
            self._owed_s = owed_s = owed_s - max(timings[-1][ENDED] - timings[0][STARTED], seconds)
            yield rows

    def block(
        self,
        step: Step,
        activity: Activity,
        seconds: float,
        at_most: int = 1 << 30,
        on_settled: Callable[[], None] | None = None,
    ) -> Array:
        settling = self.settle(step, activity)
        if on_settled:
            on_settled()
        timings = run_for(step, seconds, at_most=at_most, now=self._now)
        # Only end-to-end figures must wait for a warm-up.
        is_warm = self._owed_s <= 0 or activity.of in (Pass.LAYERS, Pass.KERNELS)
        rows = self._rows(settling, timings, State.WARM if is_warm else State.WARM_UP, activity)
        if is_warm and activity.of == Pass.CLEAN and activity.shape == 0:
            self.typical_ms = float(np.median(rows["wall_ms"][len(settling) :]))
        return rows

    def side_by_side(self, timings: list[Timing], in_flight: int, activity: Activity) -> Array:
        """Those that fill the lanes, and those that drain them, have fewer beside them than the rest."""
        edge = max(in_flight, min(2 * in_flight, len(timings) // 4))
        rows = self._rows(timings[:edge], timings[edge:], State.WARM_UP if self._owed_s > 0 else State.WARM, activity)
        rows["state"][-in_flight:] = State.SETTLING
        return rows

    def settle(self, step: Step, activity: Activity) -> list[Timing]:
        """Runs that absorb whatever came before. Hand them back with the runs that follow."""
        is_steady = self.phase(activity) is Readiness.STEADY
        self._notice_idleness(self._now())
        if self.typical_ms > _SLOW_ENGINE_MS:
            return [] if is_steady else [step()]
        seconds = _SETTLE_S if is_steady else _SETTLE_AFTER_DISTURBANCE_S
        return run_for(step, seconds, at_least=SETTLING_RUNS, now=self._now)

    def uncounted(self, timings: list[Timing], activity: Activity) -> Array:
        rows = self._rows(timings, [], State.SETTLING, activity)
        self._latest = None
        return rows

    def woken(self, before: list[Timing], after: list[Timing], gap_s: float, activity: Activity) -> Array:
        rows = self._rows(before, after, State.AFTER_IDLE, activity)
        rows["gap_s"][len(before) :], rows["since_gap"][len(before) :] = gap_s, np.arange(len(after))
        self._latest = None
        if gap_s >= COOLS_AFTER_S:
            self.cool()
        return rows

    def reshaped(self, before: list[Timing], after: Timing, activity: Activity, old_shape: int) -> Array:
        rows = self._rows(before, [after], State.AFTER_SHAPE_CHANGE, activity)
        rows["shape"][:-1] = old_shape
        self._latest = None
        return rows

    def paced(self, timings: list[Timing], gaps_s: list[float], activity: Activity, is_late: bool) -> Array:
        """The gap is part of the method, so these are warm, unless bookkeeping outlasted it and slowed the first."""
        slowed = min(SETTLING_RUNS * is_late, len(timings) - 1)
        rows = self._rows(timings[:slowed], timings[slowed:], State.WARM, activity)
        rows["gap_s"] = gaps_s
        return rows

    def from_the_tracer(self, timings: list[Timing], of: Pass, is_first: bool) -> Array:
        return self._rows([], timings, State.FIRST if is_first else State.WARM, Activity(of, Method(0)))

    def _cools(self, idle_s: float) -> bool:
        return self._is_cooled_by_gaps and idle_s > COOLS_AFTER_S

    def _notice_idleness(self, until_s: float) -> None:
        if self.last_run_at is not None and self._cools(until_s - self.last_run_at):
            self.cool()

    def _rows(self, settling: list[Timing], counted: list[Timing], state: State, activity: Activity) -> Array:
        timings = settling + counted
        rows = to_rows(timings, self._origin_s)
        rows["pass"], rows["method"], rows["shape"] = activity
        rows["state"] = state
        rows["state"][: len(settling)] = State.SETTLING
        if timings:
            self._notice_idleness(timings[0][STARTED])
            self.last_run_at, self._latest = max(self.last_run_at or 0, timings[-1][ENDED]), activity
        return rows
