"""Measures one point of a sweep, on a real engine or a simulated one."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Callable, NamedTuple, Protocol

import numpy as np

from trtview.model.capacity import FEWEST_BATCHES_FOR_A_P99, FEWEST_REQUESTS_FOR_A_P99, LoadPoint, LoadTest, Setup
from trtview.model.errors import OutOfMemoryError, TrtviewError
from trtview.model.stats import summarise
from trtview.worker.capacity.arrival_luck import spared_wait_ms
from trtview.worker.capacity.load_loops import Clock, Served, arrivals_s, closed_loop, open_loop
from trtview.worker.measure.lanes import Slot

_CLOSED_S = 0.25
_MOST_REQUESTS = 20_000_000
_LONGEST_OVER_USUAL = 4


class Prepared(NamedTuple):
    slots: list[Slot]
    facts: dict[str, Any]  # fields of a LoadPoint


class Server(Protocol):
    batches: list[int]

    def prepare(self, setup: Setup) -> Prepared:
        """Raises TrtviewError for a setup that cannot run."""


class LoadTrials:
    def __init__(
        self,
        server: Server,
        test: LoadTest,
        now: Clock,
        report: Callable[[LoadPoint], None],
        warm_up_s: float = 0.2,
        seed: int = 0,
    ) -> None:
        self.batches, self.test, self.now = server.batches, test, now
        self._server, self._report, self._warm_up_s = server, report, warm_up_s
        self._generator = np.random.default_rng(seed)
        self._ended_at = -math.inf
        self._saturated: dict[Setup, LoadPoint] = {}

    def saturate(self, setup: Setup) -> LoadPoint:
        def run(slots: list[Slot]) -> Served:
            served = closed_loop(slots, _CLOSED_S, self.now)
            return served._replace(per_s=served.per_s * setup.batch)

        self._saturated[setup] = self._measure(LoadPoint(*setup), run)
        return self._saturated[setup]

    def offer(self, setup: Setup, rate_hz: float, seconds: float, is_confirmation: bool = False) -> LoadPoint:
        """For a setup that has been saturated. A low rate gets longer, to gather enough for a p99."""
        enough = max(FEWEST_REQUESTS_FOR_A_P99, FEWEST_BATCHES_FOR_A_P99 * setup.batch)
        wanted = min(max(rate_hz * seconds, min(enough, _LONGEST_OVER_USUAL * rate_hz * seconds)), _MOST_REQUESTS)
        count = max(math.ceil(wanted / setup.batch), 2 * setup.contexts) * setup.batch
        scheduled_s = arrivals_s(rate_hz, count, self.test.arrivals == "fixed", self._generator)
        longest_wait_s = max(10 * (self.test.budget_ms or 0) / 1000, 0.5, 20 * setup.batch / rate_hz)
        most_per_s, spared_ms = self._saturated[setup].rate, 0.0
        if self.test.arrivals != "fixed":
            spared_ms = spared_wait_ms(scheduled_s, setup.batch, most_per_s, self.test.confirm_s, self._generator)
        return self._measure(
            LoadPoint(
                *setup,
                offered_per_s=rate_hz,
                spared_ms=spared_ms,
                is_overloaded=rate_hz > most_per_s,
                is_confirmation=is_confirmation,
            ),
            lambda slots: open_loop(slots, scheduled_s, setup.batch, longest_wait_s, self.now),
        )

    def _measure(self, point: LoadPoint, run: Callable[[list[Slot]], Served]) -> LoadPoint:
        try:
            slots, facts = self._server.prepare(point.setup)
            has_cooled = self.now() - self._ended_at > 0.1
            closed_loop(slots, self._warm_up_s if has_cooled else 0.02, self.now)
            served = run(slots)
        except TrtviewError as error:
            point = dataclasses.replace(point, problem=str(error), is_out_of_memory=isinstance(error, OutOfMemoryError))
        else:
            latency, lag = summarise(served.latencies_ms), summarise(served.host_lags_ms)
            assert latency
            point = dataclasses.replace(
                point,
                samples_per_s=float(served.per_s),
                p50_ms=latency.median,
                p99_ms=latency.p99,
                requests=len(served.latencies_ms) * (1 if point.offered_per_s else point.batch),
                seconds=served.seconds,
                host_share=served.host_share,
                host_lag_ms=lag.p99 if lag else None,
                is_overloaded=point.is_overloaded or served.is_overloaded,
                **facts,
            )
        self._ended_at = self.now()
        self._report(point)
        return point
