"""The load generator. One thread polls every slot, so that it never sleeps through an arrival or a result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable, NamedTuple

import numpy as np

from trtview.model.stats import Array
from trtview.worker.measure.lanes import Slot

Clock = Callable[[], float]
_SETTLING_SHARE = 0.2
_FEWEST_ROUNDS = 3


class Served(NamedTuple):
    latencies_ms: Array
    per_s: float  # of what the latencies are of
    seconds: float
    host_share: float
    host_lags_ms: Array = np.zeros(0)
    is_overloaded: bool = False


def closed_loop(slots: Sequence[Slot], seconds: float, now: Clock) -> Served:
    """Each slot gets its next batch as soon as it is free."""
    began, starts = now(), []
    cycles: list[tuple[float, float, float]] = []
    for slot in slots:
        starts.append(now())
        slot.submit()
    numbered, at = [(number, *slot) for number, slot in enumerate(slots)], began
    while at < began + seconds or len(cycles) < _FEWEST_ROUNDS * len(slots):
        for number, submit, is_done in numbered:
            if is_done():
                at = now()
                submit()
                cycles.append((starts[number], at, now()))
                starts[number] = at
    while not all(slot.is_done() for slot in slots):
        pass
    started, ended, submitted = np.array(cycles[max(len(slots), int(_SETTLING_SHARE * len(cycles))) :]).T
    # By Little's law, which unlike a count is not thrown by results that come in bunches.
    per_s = len(slots) / float(np.mean(ended - started))
    return Served((ended - started) * 1000, per_s, at - began, min(float(np.mean(submitted - ended)) * per_s, 1.0))


def arrivals_s(rate_hz: float, count: int, is_fixed: bool, generator: np.random.Generator) -> Array:
    """Poisson arrivals are scaled to their exact rate, or a short trial would be easy or hard by luck."""
    sums = np.cumsum(np.ones(count) if is_fixed else generator.exponential(size=count))
    return np.asarray(sums * (count / rate_hz / sums[-1]))


def open_loop(slots: Sequence[Slot], scheduled_s: Array, batch: int, longest_wait_s: float, now: Clock) -> Served:
    """Latency counts from each request's scheduled arrival, so a stall is charged to all who arrive during it."""
    began = now() + 1e-3 + 1e-7 * len(scheduled_s)  # time to make the lists
    full_at = (began + scheduled_s[batch - 1 :: batch]).tolist()
    count, sent, host_s = len(full_at), 0, 0.0
    ended_at, lags_s = [0.0] * count, [0.0] * count
    free = [(slot, began) for slot in slots]  # each with when it was last seen at work
    flying: list[tuple[Slot, int]] = []
    at = began
    while sent < count or flying:
        before, at = at, now()
        for each in tuple(flying):
            if each[0].is_done():
                at = ended_at[each[1]] = now()
                flying.remove(each)
                free.append((each[0], before))
        # All that are due leave now. One for each round of polling would cap the rate where there are many slots.
        while sent < count and at >= full_at[sent]:
            if at - full_at[sent] > longest_wait_s and sent > len(slots):
                count = sent
            elif not free:
                break
            else:
                slot, free_since = free.pop(0)
                lags_s[sent] = at - max(full_at[sent], free_since)
                slot.submit()
                submitted_at = now()
                host_s, at = host_s + submitted_at - at, submitted_at
                flying.append((slot, sent))
                sent += 1
    is_overloaded, seconds = count < len(full_at), max(ended_at) - began
    ends_s = np.repeat(np.array(ended_at[:count]) - began, batch)
    waited_s = ends_s - scheduled_s[: len(ends_s)]
    per_s = len(ends_s) / max(seconds - waited_s.min(), scheduled_s[len(ends_s) - 1])
    if is_overloaded:
        unserved_s = scheduled_s[len(ends_s) :]
        waited_s = np.concatenate([waited_s, seconds - unserved_s[unserved_s < seconds]])
    return Served(waited_s * 1000, per_s, seconds, host_s / seconds, np.array(lags_s[:count]) * 1000, is_overloaded)
