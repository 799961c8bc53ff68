"""Measures engines against each other: in several rounds of fresh processes, which take turns on the GPU."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Callable

from trtview.collect.recorder import Recorder
from trtview.collect.worker_session import Job, WorkerSession
from trtview.model.errors import GpuError, OutOfMemoryError
from trtview.model.notice import Notice
from trtview.model.run import Run
from trtview.protocol.requests import RunPasses, TakeTurn

Progress = Callable[[str], None]
_TURN_S = 0.05
_PASS_BLOCKS = 8
_IN_TURN = Notice("GPU memory is short, so the engines ran one after the other.")


class InterleavedRuns:
    """Holds a run per job and round. `round_s` is each job's clean time in one round."""

    def __init__(self, jobs: list[Job], round_s: float, progress: Progress, recorder: Recorder | None = None) -> None:
        self._recorder = recorder
        self._recorded = 0
        self._jobs = jobs
        self._round_s = round_s
        self._progress = progress
        self._is_memory_short = False
        self.runs: list[list[Run]] = [[] for _ in jobs]

    def measure(self, rounds: int) -> None:
        while len(self.runs[0]) < rounds:
            self._one_round(rounds)

    def measure_until(self, is_settled: Callable[[], bool], deadline: float) -> None:
        """Every look at the result is another chance to stop on luck, so the rounds double between looks."""
        round_s = 0.0
        while not is_settled():
            rounds = 2 * len(self.runs[0])
            while len(self.runs[0]) < rounds:
                started = time.perf_counter()
                if started + round_s > deadline:
                    return
                self._one_round(rounds)
                round_s = time.perf_counter() - started

    def _one_round(self, rounds: int) -> None:
        number, jobs = len(self.runs[0]), self._jobs

        def report(text: str) -> None:
            self._progress(f"Round {number + 1} of {rounds}: {text}")

        # Which process starts first and goes first rotates, in case it matters.
        order = [(index + number) % len(jobs) for index in range(len(jobs))]
        ordered = [
            dataclasses.replace(jobs[index], labels={"side": index + 1, "process": number + 1}) for index in order
        ]
        runs = []
        if not self._is_memory_short:
            try:
                runs = self._take_turns(ordered, number == 0, report)
            except OutOfMemoryError:
                self._is_memory_short = True
        if self._is_memory_short:
            runs = [self._take_turns([job], number == 0, report)[0] for job in ordered]
            for earlier, run in zip(self.runs, runs):
                first = earlier[0] if earlier else run
                first.notices += [_IN_TURN] * (_IN_TURN not in first.notices)
        for index, run in zip(order, runs):
            run.was_interleaved = len(jobs) > 1 and not self._is_memory_short
            self.runs[index].append(run)
        for job in jobs:
            job.settings.is_build_reused = True

    def _take_turns(self, jobs: list[Job], with_layers: bool, progress: Progress) -> list[Run]:
        with contextlib.ExitStack() as stack:
            sessions = []
            for job in jobs:
                settings = dataclasses.replace(job.settings, takes_turns=True, probes=False)
                session = WorkerSession(dataclasses.replace(job, settings=settings), self._recorder, self._recorded)
                self._recorded += 1
                sessions.append(stack.enter_context(contextlib.closing(session)))
                if settings.is_onnx and not settings.is_build_reused:
                    _await_reply(session, session.start_request, progress)  # a builder times tactics, so it runs alone
            for session in sessions:
                _await_reply(session, session.start_request, progress)
            progress("measuring")
            for turn in range(max(2, round(self._round_s / _TURN_S))):
                for session in sessions if turn % 2 == 0 else reversed(sessions):
                    _await_reply(session, session.send(TakeTurn(_TURN_S)), progress)
            for session in sessions if with_layers else []:
                _await_reply(session, session.send(RunPasses(_PASS_BLOCKS)), progress)
            return [session.run for session in sessions]


def _await_reply(session: WorkerSession, request: int, progress: Progress) -> None:
    while session.last_answered != request:
        session.poll(0.1)
        if session.has_ended:
            raise session.failure or GpuError("The worker ended early.")
        if session.status.text:
            progress(f"{session.run.name}: {session.status.text}")
