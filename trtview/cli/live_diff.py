"""Measures the live sides of a diff against each other, for as long as the verdict needs."""

from __future__ import annotations

import argparse
import contextlib
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from trtview.analysis.compare.gate import is_settled, status_by_parts
from trtview.analysis.compare.launch_bound import launch_bound_of, may_wait_for_the_host
from trtview.analysis.compare.verdict import Metric, judge, parse_metric
from trtview.cli import console, feeds
from trtview.collect.interleaving import InterleavedRuns
from trtview.collect.worker_session import Job
from trtview.model.check import Check, Verdict
from trtview.model.errors import TrtviewError, UsageError
from trtview.model.notice import Notice, NoticeKind
from trtview.model.run import Run
from trtview.report.studies.check_answer import verdict_text

_SIDE_B = 1


class Sides(NamedTuple):
    """What is to be compared."""

    runs: list[list[Run]]  # for each side: one where it was opened, and one for each process where it was measured
    outputs: Check | None  # of B against A, where both are live and are meant to agree


def measure_in_turns(jobs: list[Job], chosen: argparse.Namespace) -> Sides:
    """Measures the jobs, and compares the outputs of two. A recording keeps any doubt on those."""
    settings = jobs[0].settings
    duration_s = settings.schedule.duration_s
    if settings.method.is_paced or len(settings.engine.shape_sets) > 1 or duration_s is None:
        raise UsageError(
            "A live diff runs one shape back to back for a fixed time. Record each side, and compare the recordings."
        )
    rounds = chosen.processes if len(jobs) > 1 else 1
    recorder = feeds.recorder_for("diff", chosen, holds_many_runs=True)
    is_default_gate = chosen.fail_above is not None and not chosen.metric
    wants_held = may_wait_for_the_host if is_default_gate else None
    with contextlib.closing(console.ProgressLine()) as progress:
        interleaved = InterleavedRuns(jobs, duration_s / rounds, progress.show, recorder, wants_held=wants_held)
        try:
            _measure(interleaved, rounds, chosen)
            progress.close()  # the comparison has a line of its own
            outputs = _compare_outputs(jobs, chosen)
            if outputs and outputs.verdict is not Verdict.RIGHT:
                interleaved.record_notice(_SIDE_B, _notice_of(outputs, jobs[0]))
        finally:
            if recorder:
                recorder.close(keep_autosave=False)
    return Sides(interleaved.runs, outputs)


def _compare_outputs(jobs: list[Job], chosen: argparse.Namespace) -> Check | None:
    if len(jobs) != 2 or len(chosen.sides) != 2 or chosen.different_outputs:
        return None
    from trtview.cli.check_engines import check_engines

    expected = replace(jobs[0], name="A")
    found = replace(jobs[1], name="B")
    try:
        return check_engines(expected, found, [expected.settings.engine.input_files], chosen.tolerance)
    except TrtviewError as error:  # the times are worth reporting all the same
        return Check("B", "A", chosen.tolerance, warnings=[f"The outputs could not be compared. {error}"])


def _notice_of(outputs: Check, expected: Job) -> Notice:
    evidence = verdict_text(replace(outputs, expected_name=expected.name))
    return Notice(f"Its outputs were checked: {evidence}", NoticeKind.OTHER_OUTPUTS)


def _measure(interleaved: InterleavedRuns, rounds: int, chosen: argparse.Namespace) -> None:
    """Measures the rounds: fewer where the result is soon clear, and more where a gate cannot yet decide."""
    deadline = time.perf_counter() + chosen.time_limit
    metric = parse_metric(chosen.metric) if chosen.metric else Metric()
    if metric is None:  # the verdict is on the layers, whose times more rounds would not sharpen
        interleaved.measure(rounds)
        return
    is_clear = None
    if chosen.duration is None and metric.statistic == "median":
        limit = chosen.min_effect if chosen.fail_above is None else chosen.fail_above
        is_clear = partial(_is_beyond_doubt, metric=metric, limit=limit)
    interleaved.measure(rounds, is_clear)
    if chosen.fail_above is not None and len(interleaved.runs) == 2:
        interleaved.measure_until(lambda: _can_gate_decide(interleaved.runs, metric, chosen.fail_above), deadline)


def _is_beyond_doubt(sides: list[list[Run]], metric: Metric, limit: float) -> bool:
    first, *others = sides
    return all(_is_pair_beyond_doubt(first, other, metric, limit) for other in others)


def _is_pair_beyond_doubt(a: list[Run], b: list[Run], metric: Metric, limit: float) -> bool:
    judgement = judge(a, b, metric, limit)
    launch_bound = launch_bound_of(a, b)
    if launch_bound and status_by_parts(judgement, launch_bound, limit) is not None:
        return True  # more turns would sharpen neither the held time nor the count
    return judgement.is_beyond_doubt


def _can_gate_decide(sides: list[list[Run]], metric: Metric, fail_above: float) -> bool:
    first, second = sides
    return is_settled(judge(first, second, metric, 0), fail_above, launch_bound_of(first, second))
