"""Chooses the points of a sweep: saturation in a closed loop first, then open loops where they can win."""

from __future__ import annotations

import math
from typing import Callable

from trtview.model.capacity import LoadPoint, Setup
from trtview.wording.quantities import setup_text
from trtview.worker.capacity.load_trials import LoadTrials

Progress = Callable[[str, float], None]
_CONTEXTS = (1, 2, 4, 8, 16)
_WORTHWHILE = 1.04  # a smaller gain does not pay for more memory or a graph
_HIGHEST_LOAD = 0.95  # of saturation. Nearer to it, a queue grows too slowly for a short trial to show
_TRIAL_S = 0.8
_TRIED_WITHIN = 0.85  # of the budget, as a short trial can be lucky
_MOST_SETUPS_TRIED, _MOST_TRIES_OF_A_SETUP, _MOST_CONFIRMATIONS = 5, 4, 4
_CURVE_LOADS = (0.3, 0.6, 0.8, _HIGHEST_LOAD)


def _is_promising(point: LoadPoint, budget_ms: float) -> bool:
    return point.meets(_TRIED_WITHIN * budget_ms) and point.has_room(budget_ms)


class Search:
    def __init__(self, trials: LoadTrials, progress: Progress) -> None:
        self._trials, self._test, self._progress = trials, trials.test, progress
        self._saturated: dict[Setup, LoadPoint] = {}

    def run(self) -> None:
        self._find_saturation()
        test, setups = self._test, self._worthwhile_setups()
        if setups and test.offered_per_s:
            self._confirm(self._quickest_at(setups, test.offered_per_s), test.offered_per_s, 0.5)
        elif setups and test.budget_ms:
            self._meet_budget(setups, test.budget_ms)
        elif setups:
            self._draw_curve(setups)

    def _most_per_s(self, setup: Setup) -> float:
        return self._saturated[setup].rate

    def _find_saturation(self) -> None:
        batches, budget_ms, graph = self._trials.batches, self._test.budget_ms or math.inf, self._test.cuda_graph
        best_per_s, flat_steps = 0.0, 0
        for place, batch in enumerate(batches):
            fraction = 0.5 * place / len(batches)
            graphs = self._add_contexts(batch, True, fraction) if graph is not False else []
            plain = self._add_contexts(batch, False, fraction, graphs[:1]) if not (graph and graphs) else []
            measured = graphs + plain
            if not measured or self._test.batches:
                continue
            per_s = max(point.rate for point in measured)
            best_per_s, flat_steps = max(best_per_s, per_s), (flat_steps + 1) * (per_s < _WORTHWHILE * best_per_s)
            # The next takes longer to run, and longer to fill.
            next_ms = min(point.p50_ms or 0 for point in measured) + 1000 * batch / best_per_s
            if flat_steps == 2 or next_ms > budget_ms:
                return

    def _add_contexts(
        self, batch: int, cuda_graph: bool, fraction: float, to_match: list[LoadPoint] | None = None
    ) -> list[LoadPoint]:
        """While more of them help. Plain launches get more only where one keeps up with a graph."""
        points: list[LoadPoint] = []
        for contexts in [self._test.contexts] if self._test.contexts else _CONTEXTS:
            setup = Setup(batch, contexts, cuda_graph)
            self._progress(f"Finding saturation: {setup_text(*setup)}", fraction)
            point = self._trials.saturate(setup)
            if point.problem:
                break
            self._saturated[setup] = point
            points.append(point)
            has_stalled = len(points) > 1 and point.rate < _WORTHWHILE * points[-2].rate
            if has_stalled or any(_WORTHWHILE * point.rate < each.rate for each in to_match or ()):
                break
        return points

    def _worthwhile_setups(self) -> list[Setup]:
        """Those that beat every simpler one of their batch."""
        kept: list[Setup] = []
        for setup in sorted(self._saturated):
            rivals = (self._most_per_s(each) for each in kept if each.batch == setup.batch)
            kept += [setup] * (self._most_per_s(setup) > _WORTHWHILE * max(rivals, default=0))
        return kept

    def _expected_p99_ms(self, setup: Setup, load: float) -> float:
        """Rough queueing theory, which only says where to look first."""
        most_per_s, is_fixed = self._most_per_s(setup), self._test.arrivals == "fixed"
        alone_ms = min(each.p50_ms or 0 for other, each in self._saturated.items() if other[::2] == setup[::2])
        service_ms = alone_ms + ((self._saturated[setup].p50_ms or 0) - alone_ms) * load**2
        waited_for = setup.batch - 1 + (0 if is_fixed else 1.8 * math.sqrt(setup.batch - 1))
        queued = 0 if is_fixed else 2.3 * load / (1 - load)
        return service_ms + 1000 * (waited_for / load + queued) / most_per_s

    def _quickest_at(self, setups: list[Setup], rate_hz: float) -> Setup:
        """Or the one that serves most, where none can carry that load."""
        loads = {setup: load for setup in setups if (load := rate_hz / self._most_per_s(setup)) <= _HIGHEST_LOAD}
        return min(
            loads,
            key=lambda setup: self._expected_p99_ms(setup, loads[setup]),
            default=max(setups, key=self._most_per_s),
        )

    def _expected_load(self, setup: Setup, budget_ms: float) -> tuple[bool, float]:
        """Whether some load should meet the budget, and the highest that does, or else the one that comes nearest."""
        loads = [_HIGHEST_LOAD - step / 40 for step in range(37)]
        meeting = [load for load in loads if self._expected_p99_ms(setup, load) <= budget_ms]
        return bool(meeting), meeting[0] if meeting else min(loads, key=lambda load: self._expected_p99_ms(setup, load))

    def _meet_budget(self, setups: list[Setup], budget_ms: float) -> None:
        def promise(setup: Setup) -> tuple[bool, float]:
            should_meet, load = self._expected_load(setup, _TRIED_WITHIN * budget_ms)
            return should_meet, load * self._most_per_s(setup) if should_meet else -self._expected_p99_ms(setup, load)

        passed: list[LoadPoint] = []
        for place, setup in enumerate(sorted(setups, key=promise, reverse=True)[:_MOST_SETUPS_TRIED]):
            to_beat = max((point.rate for point in passed if _is_promising(point, budget_ms)), default=0.0)
            passed += self._raise_load(setup, budget_ms, to_beat, 0.5 + 0.3 * place / _MOST_SETUPS_TRIED)
        passed.sort(key=lambda point: (_is_promising(point, budget_ms), point.rate))
        for attempt in range(_MOST_CONFIRMATIONS if passed else 0):
            setup, rate_hz = passed[-1].setup, passed[-1].offered_per_s or 0
            point = self._confirm(setup, rate_hz, 0.8 + 0.2 * attempt / _MOST_CONFIRMATIONS)
            if point.has_room(budget_ms):
                return
            # Back off, unless another setup has passed at a rate as high. A lower rate fills a batch more slowly.
            lower_hz = rate_hz * (0.95 if point.meets(budget_ms) else 0.88 - 0.1 * attempt)
            passed = [each for each in passed if each.setup != setup]
            if not passed or passed[-1].rate < lower_hz:
                passed.append(LoadPoint(*setup, offered_per_s=lower_hz))

    def _raise_load(self, setup: Setup, budget_ms: float, to_beat_per_s: float, fraction: float) -> list[LoadPoint]:
        """Bisects the load. Returns the points that met the budget."""
        most_per_s, passed = self._most_per_s(setup), []
        low, high = _WORTHWHILE * to_beat_per_s / most_per_s, _HIGHEST_LOAD
        should_meet, load = self._expected_load(setup, _TRIED_WITHIN * budget_ms)
        if low > high or (to_beat_per_s and (not should_meet or low > 1.2 * load)):
            return []
        load = max(load, low)
        for _ in range(_MOST_TRIES_OF_A_SETUP):
            self._progress(f"Trying {load * most_per_s:,.0f} a second: {setup_text(*setup)}", fraction)
            point = self._trials.offer(setup, load * most_per_s, _TRIAL_S)
            passed += [point] * point.meets(budget_ms)
            low, high = (load, high) if _is_promising(point, budget_ms) else (low, load)
            if point.problem or high - low < 0.04 or (not should_meet and point.tail_ms > 1.5 * budget_ms):
                break
            load = max((low + high) / 2, high - 0.15) if load == high else (low + high) / 2
        return passed

    def _confirm(self, setup: Setup, rate_hz: float, fraction: float) -> LoadPoint:
        self._progress(f"Confirming {rate_hz:,.0f} a second: {setup_text(*setup)}", fraction)
        return self._trials.offer(setup, rate_hz, self._test.confirm_s, is_confirmation=True)

    def _draw_curve(self, setups: list[Setup]) -> None:
        """The best setup of each batch, at the loads that no smaller batch reaches with ease."""
        fastest, reached_per_s = list({setup.batch: setup for setup in setups}.values()), 0.0
        for place, setup in enumerate(fastest):
            most_per_s = self._most_per_s(setup)
            if most_per_s > _WORTHWHILE * reached_per_s:
                for load in (load for load in _CURVE_LOADS if load * most_per_s > 0.8 * reached_per_s):
                    text = f"Trying {load * most_per_s:,.0f} a second: {setup_text(*setup)}"
                    self._progress(text, 0.5 + 0.5 * (place + load) / len(fastest))
                    self._trials.offer(setup, load * most_per_s, _TRIAL_S)
                reached_per_s = most_per_s
