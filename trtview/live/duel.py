"""Measures engines against each other: in several rounds of fresh processes, which take turns on the GPU."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable

from trtview.live.session import Job, Session
from trtview.model.errors import GpuError, OutOfMemoryError
from trtview.model.run import Run

Progress = Callable[[str], None]
_TURN_S = 0.05
_PASS_BLOCKS = 8


def measure_together(jobs: list[Job], rounds: int, seconds: float, progress: Progress) -> list[list[Run]]:
    """For each job, a run per round. `seconds` is each job's clean time over all rounds."""
    results: list[list[Run]] = [[] for _ in jobs]
    is_memory_short = False
    for number in range(rounds):

        def report(text: str, number: int = number) -> None:
            progress(f"Round {number + 1} of {rounds}: {text}")

        # Which process starts first and goes first rotates, in case it matters.
        order = [(index + number) % len(jobs) for index in range(len(jobs))]
        ordered = [jobs[index] for index in order]
        runs = []
        if not is_memory_short:
            try:
                runs = _round(ordered, seconds / rounds, number == 0, report)
            except OutOfMemoryError:
                is_memory_short = True
        if is_memory_short:
            runs = [_round([job], seconds / rounds, number == 0, report)[0] for job in ordered]
            for run in runs:
                run.warnings.append("GPU memory is short, so the engines ran in turn and not interleaved.")
        for index, run in zip(order, runs):
            results[index].append(run)
        for job in jobs:
            job.settings.is_build_reused = True
    return results


def _round(jobs: list[Job], seconds: float, with_layers: bool, progress: Progress) -> list[Run]:
    with contextlib.ExitStack() as stack:
        sessions = []
        for job in jobs:
            settings = dataclasses.replace(job.settings, takes_turns=True, probes=False)
            sessions.append(
                stack.enter_context(contextlib.closing(Session(dataclasses.replace(job, settings=settings))))
            )
            if settings.is_onnx and not settings.is_build_reused:
                _finish_turn(sessions[-1], 1, progress)  # builders time tactics, so they get the GPU to themselves
        for session in sessions:
            _finish_turn(session, 1, progress)
        progress("measuring")
        for turn in range(max(2, round(seconds / _TURN_S))):
            for session in sessions if turn % 2 == 0 else reversed(sessions):
                session.send("turn", seconds=_TURN_S)
                _finish_turn(session, session.turns_done + 1, progress)
        for session in sessions if with_layers else []:
            session.send("passes", blocks=_PASS_BLOCKS)
            _finish_turn(session, session.turns_done + 1, progress)
        return [session.run for session in sessions]


def _finish_turn(session: Session, turns: int, progress: Progress) -> None:
    while session.turns_done < turns:
        session.poll(0.1)
        if session.has_ended:
            raise session.failure or GpuError("The worker ended early.")
        if session.status.text:
            progress(f"{session.run.name}: {session.status.text}")
