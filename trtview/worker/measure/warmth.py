"""The one owner of warmth: whether a run is first, warm-up, settling, after idle, after a shape change, or warm.

Every inference is reported here, so an experiment cannot forget to say that it disturbed or cooled the GPU.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import Callable, NamedTuple

import numpy as np

from trtview.model.samples import Method, Pass, State
from trtview.model.stats import Array
from trtview.worker.measure.timing import NO_LIMIT, Clock, Infer, Timing, run_for, to_rows

COOLS_AFTER_S = 0.1
SETTLING_RUNS = 3  # how many runs trtview's own bookkeeping slows
_DISTURBS_AFTER_S = 0.01
# Bookkeeping costs the next few runs a fraction of a millisecond, which a slow engine does not feel.
_SLOW_ENGINE_MS = 50.0
_SETTLE_S = 0.002
_SETTLE_AFTER_DISTURBANCE_S = 0.015
_LONGEST_WARM_UP_STRETCH_S = 0.5


class Readiness(Enum):
    """What the next run would meet."""

    UNUSED = auto()  # nothing has run
    COOL = auto()  # a warm-up is owed
    DISTURBED = auto()  # something else ran last, or there was a short pause
    STEADY = auto()


class Activity(NamedTuple):
    """A kind of run. A change from one to another disturbs the GPU."""

    in_pass: Pass
    method: Method
    shape: int = 0


class Warmth:
    """Runs or receives timings, and gives them back as labelled rows.

    While two engines take turns, a gap is the other's turn and the GPU stays warm: it is not `is_cooled_by_gaps`.
    """

    def __init__(self, warm_up_s: float, origin_s: float, now: Clock, is_cooled_by_gaps: bool = True) -> None:
        self._warm_up_s = warm_up_s
        self._origin_s = origin_s
        self._now = now
        self._is_cooled_by_gaps = is_cooled_by_gaps
        self._owed_s = 0.0  # of warm-up
        self._latest: Activity | None = None  # None after an interruption
        self.last_run_at: float | None = None
        self.typical_ms = 0.0

    def readiness(self, activity: Activity) -> Readiness:
        """Returns what a run of that activity would meet now."""
        if self.last_run_at is None:
            return Readiness.UNUSED
        idle_s = self._now() - self.last_run_at
        has_cooled = self._warm_up_s > 0 and self._cools(idle_s)
        if self._owed_s > 0 or has_cooled:
            return Readiness.COOL
        if activity == self._latest and idle_s < _DISTURBS_AFTER_S:
            return Readiness.STEADY
        return Readiness.DISTURBED

    def cool(self) -> None:
        """Notes that a whole warm-up is owed."""
        self._owed_s = self._warm_up_s

    def interrupt(self) -> None:
        """Notes a call into the driver that is too brief to show as a pause."""
        if self.typical_ms <= _SLOW_ENGINE_MS:
            self._latest = None

    def first_runs(self, infer: Infer, activity: Activity) -> Array:
        """Runs the first inference and the start of the warm-up, back to back."""
        first = infer()
        seconds = min(self._warm_up_s, _LONGEST_WARM_UP_STRETCH_S)
        following = run_for(infer, seconds, self._now) if seconds else []
        rows = self._rows([first], following, State.WARM_UP, activity)
        rows["state"][0] = State.FIRST
        self._owed_s = self._warm_up_s - seconds
        later_half = rows[len(rows) // 2 :]
        self.typical_ms = float(np.median(later_half["wall_ms"]))
        return rows

    def warm_up(self, infer: Infer, activity: Activity) -> Iterator[Array]:
        """Runs stretches of warm-up until none is owed, and yields the rows of each."""
        if self.readiness(activity) is not Readiness.COOL:
            return
        self._notice_idleness(self._now())
        # A pause between the stretches does not add to what is left, or it might never end.
        left_s = self._owed_s
        while left_s > 0:
            settling = self.settle(infer, activity)
            seconds = min(left_s, _LONGEST_WARM_UP_STRETCH_S)
            timings = run_for(infer, seconds, self._now)
            rows = self._rows(settling, timings, State.WARM_UP, activity)
            left_s -= max(timings[-1].ended - timings[0].started, seconds)
            self._owed_s = left_s
            yield rows

    def block(
        self,
        infer: Infer,
        activity: Activity,
        seconds: float,
        at_most: int = NO_LIMIT,
        on_settled: Callable[[], None] | None = None,
    ) -> Array:
        """Settles, and then runs for that long."""
        settling = self.settle(infer, activity)
        if on_settled:
            on_settled()
        timings = run_for(infer, seconds, self._now, at_most=at_most)
        # Only end-to-end figures must wait for a warm-up.
        is_warm = self._owed_s <= 0 or activity.in_pass in (Pass.LAYERS, Pass.KERNELS)
        state = State.WARM if is_warm else State.WARM_UP
        rows = self._rows(settling, timings, state, activity)
        if is_warm and activity.in_pass == Pass.CLEAN and activity.shape == 0:
            self.typical_ms = float(np.median(rows["wall_ms"][len(settling) :]))
        return rows

    def settle(self, infer: Infer, activity: Activity) -> list[Timing]:
        """Runs inferences that absorb whatever came before. Hand them back with the runs that follow."""
        is_steady = self.readiness(activity) is Readiness.STEADY
        self._notice_idleness(self._now())
        if self.typical_ms > _SLOW_ENGINE_MS:
            if is_steady:
                return []
            return [infer()]
        seconds = _SETTLE_S if is_steady else _SETTLE_AFTER_DISTURBANCE_S
        return run_for(infer, seconds, self._now, at_least=SETTLING_RUNS)

    def side_by_side(self, timings: list[Timing], in_flight: int, activity: Activity) -> Array:
        """Labels runs that overlapped. Those that fill or drain the lanes have fewer beside them, and do not count."""
        filling = max(in_flight, min(2 * in_flight, len(timings) // 4))
        state = State.WARM_UP if self._owed_s > 0 else State.WARM
        rows = self._rows(timings[:filling], timings[filling:], state, activity)
        rows["state"][-in_flight:] = State.SETTLING
        return rows

    def uncounted(self, timings: list[Timing], activity: Activity) -> Array:
        """Labels runs that were made only to get going again."""
        rows = self._rows(timings, [], State.SETTLING, activity)
        self._latest = None
        return rows

    def held(self, timings: list[Timing], were_held: list[bool], activity: Activity) -> Array:
        """Labels runs on a held stream. Those that outlasted their hold do not count, and none do where most did."""
        rows = self.uncounted(timings, activity)
        if 2 * sum(were_held) > len(were_held):
            rows["state"][were_held] = State.WARM
        return rows

    def woken(self, before: list[Timing], after: list[Timing], gap_s: float, activity: Activity) -> Array:
        """Labels the runs on both sides of an idle gap."""
        rows = self._rows(before, after, State.AFTER_IDLE, activity)
        rows["gap_s"][len(before) :] = gap_s
        rows["since_gap"][len(before) :] = np.arange(len(after))
        self._latest = None
        if gap_s >= COOLS_AFTER_S:
            self.cool()
        return rows

    def reshaped(self, before: list[Timing], after: Timing, activity: Activity, old_shape: int) -> Array:
        """Labels the runs on both sides of a change of shape."""
        rows = self._rows(before, [after], State.AFTER_SHAPE_CHANGE, activity)
        rows["shape"][:-1] = old_shape
        self._latest = None
        return rows

    def paced(self, timings: list[Timing], gaps_s: list[float], activity: Activity, is_late: bool) -> Array:
        """Labels runs that each follow a gap.

        The gap is part of the method, so they are warm, unless bookkeeping outlasted it and slowed the first few.
        """
        slowed = 0
        if is_late:
            slowed = min(SETTLING_RUNS, len(timings) - 1)
        rows = self._rows(timings[:slowed], timings[slowed:], State.WARM, activity)
        rows["gap_s"] = gaps_s
        return rows

    def from_the_tracer(self, timings: list[Timing], in_pass: Pass, is_first: bool) -> Array:
        """Labels runs that the tracing process made."""
        state = State.FIRST if is_first else State.WARM
        return self._rows([], timings, state, Activity(in_pass, Method(0)))

    def _cools(self, idle_s: float) -> bool:
        return self._is_cooled_by_gaps and idle_s > COOLS_AFTER_S

    def _notice_idleness(self, until_s: float) -> None:
        if self.last_run_at is not None and self._cools(until_s - self.last_run_at):
            self.cool()

    def _rows(self, settling: list[Timing], counted: list[Timing], state: State, activity: Activity) -> Array:
        """Returns the runs as rows, the counted ones in that state, and notes that they were the latest."""
        timings = settling + counted
        rows = to_rows(timings, self._origin_s)
        rows["pass"] = activity.in_pass
        rows["method"] = activity.method
        rows["shape"] = activity.shape
        rows["state"] = state
        rows["state"][: len(settling)] = State.SETTLING
        if timings:
            self._notice_idleness(timings[0].started)
            self.last_run_at = max(self.last_run_at or 0, timings[-1].ended)
            self._latest = activity
        return rows
