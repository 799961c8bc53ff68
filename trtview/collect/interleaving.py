"""Measures engines against each other: in several rounds of fresh processes, which take turns on the GPU."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable

from trtview.collect.recorder import Recorder
from trtview.collect.turns import Progress, Turns, checked_timing
from trtview.collect.worker_session import Job, WorkerSession
from trtview.model.errors import OutOfMemoryError
from trtview.model.notice import Notice
from trtview.model.paired_timing import PairedTiming, in_turn
from trtview.model.run import Run
from trtview.model.samples import is_held
from trtview.protocol.codec import Envelope
from trtview.protocol.messages import Warned
from trtview.protocol.requests import LoadPasses, Quit, RunPasses, TakeHeldTurn

Sides = list[list[Run]]  # for each job, its run in each round
IsClear = Callable[[Sides], bool]
_Round = dict[int, WorkerSession]  # by side, in the order in which they started

_TURN_S = 0.05
_FEWEST_TURNS = 2
_HELD_TURNS = 2
_PASS_BLOCKS = 8
_SHARE_BEFORE_A_LOOK = 1 / 3
_IN_TURN = Notice("GPU memory is short, so the engines ran one after the other.")


class InterleavedRuns:
    """Holds a run per job and round. `round_s` is each job's clean time in one round.

    `loads_all_at_once` is for a caller that knows that the caches are warm and the memory is enough.
    `wants_held` is asked once, after the first turns. If it says so, every round also takes turns on a held stream.
    """

    def __init__(
        self,
        jobs: list[Job],
        round_s: float,
        progress: Progress,
        recorder: Recorder | None = None,
        *,
        loads_all_at_once: bool = False,
        wants_held: Callable[[Sides], bool] | None = None,
    ) -> None:
        self._wants_held = wants_held
        self._is_holding = False
        self._loads_all_at_once = loads_all_at_once
        self._recorder = recorder
        self._recorded_sides: list[int] = []  # by the number of the run in the recording
        self._jobs = jobs
        self._round_s = round_s
        self._progress = progress
        self._may_load_rounds_together = True
        self._is_memory_short = False
        self.runs: Sides = [[] for _ in jobs]

    def measure(self, rounds: int, is_clear: IsClear | None = None) -> None:
        """Measures so many rounds. Where all fit in memory at once, `is_clear` is asked once, and can end them."""
        while self._rounds_done < rounds:
            self._add_rounds(rounds, most_at_once=rounds - self._rounds_done, is_clear=is_clear)

    def measure_until(self, is_settled: Callable[[], bool], deadline: float) -> None:
        """Adds rounds until the result is settled, or another would pass the deadline.

        Every look at the result is another chance to stop on luck, so the rounds double between looks.
        """
        round_s = 0.0
        while not is_settled():
            rounds = 2 * self._rounds_done
            while self._rounds_done < rounds:
                started = time.perf_counter()
                if started + round_s > deadline:
                    return
                self._add_rounds(rounds, most_at_once=1, is_clear=None)
                round_s = time.perf_counter() - started

    def record_notice(self, side: int, notice: Notice) -> None:
        """Adds a notice to each recorded run of one job."""
        if self._recorder is None:
            return
        for number, recorded_side in enumerate(self._recorded_sides):
            if recorded_side == side:
                self._recorder.write(Envelope(Warned(notice.text, notice.kind.value), run=number))

    @property
    def _rounds_done(self) -> int:
        return len(self.runs[0])

    def _add_rounds(self, planned: int, most_at_once: int, is_clear: IsClear | None) -> None:
        """Adds one or more rounds. Where memory runs out it adds none, and the next call loads fewer engines."""
        progress = self._progress_of_round(planned)
        if self._is_memory_short:
            self._add_round_engine_by_engine(progress)
            return
        if not self._may_load_rounds_together:
            most_at_once = 1
        everyone = list(range(len(self._jobs)))
        try:
            sides = self._take_turns(everyone, most_at_once, is_clear, progress)
        except OutOfMemoryError:
            self._is_memory_short = most_at_once == 1
            self._may_load_rounds_together = False
            return
        for earlier, runs in zip(self.runs, sides):
            for run in runs:
                run.was_interleaved = len(everyone) > 1
            earlier += runs

    def _add_round_engine_by_engine(self, progress: Progress) -> None:
        sides = [self._take_turns([side], 1, None, progress)[0] for side in range(len(self._jobs))]
        for earlier, runs in zip(self.runs, sides):
            earlier += runs
            if _IN_TURN not in earlier[0].notices:
                earlier[0].notices.append(_IN_TURN)

    def _progress_of_round(self, planned: int) -> Progress:
        prefix = f"Round {self._rounds_done + 1} of {planned}: " if self._rounds_done else ""
        return lambda text: self._progress(prefix + (text or "Measuring"))

    def _take_turns(self, sides: list[int], most_rounds: int, is_clear: IsClear | None, progress: Progress) -> Sides:
        """Loads as many rounds as fit, lets all their workers take turns, and returns their runs."""
        with contextlib.ExitStack() as stack:
            rounds = self._load_rounds(sides, most_rounds, stack, progress)
            sessions = _sessions_of(rounds)
            turns = Turns(sessions, _TURN_S, progress)
            count = max(_FEWEST_TURNS, round(self._round_s / _TURN_S))
            has_every_round = len(rounds) == most_rounds > 1
            before_a_look = 2 * math.ceil(_SHARE_BEFORE_A_LOOK * count / 2)  # even, so that both orders count alike
            if not (is_clear and has_every_round and before_a_look < count):
                before_a_look = count
            turns.take(before_a_look)
            are_passes_due = not self._rounds_done
            if self._wants_held and not self._rounds_done and len(sides) > 1:
                self._is_holding = self._wants_held(_runs_of(rounds, sides))
            if self._is_holding and len(sides) > 1:
                if are_passes_due:
                    _run_passes(rounds[0], progress)  # the look needs their count of the launches
                self._is_holding = _take_held_turns(rounds, are_passes_due, progress)
                are_passes_due = False
            if is_clear and before_a_look < count and not is_clear(_runs_of(rounds, sides)):
                turns.take(count - before_a_look)
            if are_passes_due:
                _run_passes(rounds[0], progress)
            runs = _runs_of(rounds, sides)
            for session in sessions:
                session.send(Quit())  # all at once, as each takes a moment to end
            return runs

    def _load_rounds(
        self, sides: list[int], most_rounds: int, stack: contextlib.ExitStack, progress: Progress
    ) -> list[_Round]:
        """Loads one round, and all the others too where the GPU's memory has room for them."""
        first = self._start_round(sides, self._rounds_done, stack, progress)
        if not self._loads_all_at_once:
            _await_loading(first, progress)  # which fills the caches
            if min(session.spare_copies for session in first.values()) < (most_rounds + 1) * len(sides):
                return [first]
        # The others and the tracers load side by side, as nothing is timed.
        others = [self._start_round(sides, self._rounds_done + more, stack, progress) for more in range(1, most_rounds)]
        _await_loading(first, progress)
        requests = {session: session.start_request for session in _sessions_of(others)}
        if not self._rounds_done:
            for session in first.values():
                requests[session] = session.send(LoadPasses())
        for session, request in requests.items():
            session.await_reply(request, progress)
        return [first, *others]

    def _start_round(self, sides: list[int], number: int, stack: contextlib.ExitStack, progress: Progress) -> _Round:
        """Starts a worker for each side. Which one starts first and goes first rotates, in case it matters."""
        first = number % len(sides)
        sessions = {}
        for side in sides[first:] + sides[:first]:
            job = self._jobs[side]
            settings = job.settings.with_schedule(takes_turns=True, probes=False)
            labelled = dataclasses.replace(job, settings=settings, labels={"side": side + 1, "process": number + 1})
            session = WorkerSession(labelled, self._recorder, len(self._recorded_sides))
            stack.enter_context(contextlib.closing(session))
            sessions[side] = session
            self._recorded_sides.append(side)
            if settings.engine.is_onnx and not settings.build.is_build_reused:
                session.await_reply(session.start_request, progress)  # a builder times tactics, so it runs alone
                job.settings = job.settings.with_build(is_build_reused=True)
        return sessions


def timing_of(sides: Sides, metric: str) -> PairedTiming:
    """Compares the medians of two jobs, round by round."""
    before, after = sides
    before_ms = [run.median_ms(metric) or 0 for run in before]
    after_ms = [run.median_ms(metric) or 0 for run in after]
    return checked_timing(metric, before_ms, after_ms)


def _run_passes(workers: _Round, progress: Progress) -> None:
    for session in workers.values():
        session.await_reply(session.send(RunPasses(_PASS_BLOCKS)), progress)


def _take_held_turns(rounds: list[_Round], needs_a_count: bool, progress: Progress) -> bool:
    """Returns whether all could be held. Where a side has no trace, both count their launches in the other way."""
    counting = []
    if needs_a_count and not all(session.run.trace for session in rounds[0].values()):
        counting = list(rounds[0].values())
    sessions = _sessions_of(rounds)
    for turn in range(_HELD_TURNS):
        for session in in_turn(sessions, turn):
            request = TakeHeldTurn(_TURN_S, counts_launches=turn == 0 and session in counting)
            session.await_reply(session.send(request), progress)
    return all(is_held(session.run.samples).any() for session in sessions)


def _await_loading(workers: _Round, progress: Progress) -> None:
    for session in workers.values():
        session.await_reply(session.start_request, progress)


def _sessions_of(rounds: list[_Round]) -> list[WorkerSession]:
    sessions: list[WorkerSession] = []
    for workers in rounds:
        sessions += workers.values()
    return sessions


def _runs_of(rounds: list[_Round], sides: list[int]) -> Sides:
    return [[workers[side].run for workers in rounds] for side in sides]
