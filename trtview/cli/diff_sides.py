"""From the sides that `trtview diff` is given to their runs. Results are opened, and engines are measured."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from trtview.analysis.compare.recorded_sides import are_sides_of_a_held_diff, whole_side
from trtview.cli import inputs
from trtview.cli.engine_jobs import make_picked_job
from trtview.cli.live_diff import Sides, measure_in_turns
from trtview.cli.outputs import clear_outputs
from trtview.collect.worker_session import Job
from trtview.model.check import Check
from trtview.model.errors import UsageError
from trtview.model.profile import Profile
from trtview.model.run import Run
from trtview.model.studies import CapacitySearch
from trtview.opening.paths import Opened
from trtview.opening.picking import pick_counterpart, pick_run


@dataclass
class _Side:
    """One thing to compare. It starts with its runs, with a job that will give them, or with candidates."""

    name: str  # as it was typed
    runs: list[Run] = field(default_factory=list)
    job: Job | None = None
    candidates: list[Run] = field(default_factory=list)  # a program's engines, of which the other sides pick one


class TwoPrograms(NamedTuple):
    """Sides that are compared whole."""

    a: Profile
    b: Profile


def open_or_measure(chosen: argparse.Namespace) -> Sides | TwoPrograms:
    picks = _per_side(chosen.run, "--run", len(chosen.sides))
    pythons = _per_side(chosen.python, "--python", len(chosen.sides))
    opened_sides = _open_sides(chosen)
    if not chosen.run and not chosen.rebuilds and _are_whole_programs(opened_sides):
        inputs.warn_of_live_flags(chosen)
        return TwoPrograms(*(opened.profile for opened in opened_sides))
    sides = []
    for name, opened, pick, python in zip(chosen.sides, opened_sides, picks, pythons):
        _check_comparable(name, opened, chosen)
        if opened.runs:
            sides.append(_opened_side(name, opened, pick))
        else:
            sides += _live_sides(name, opened, pick, python, chosen)
    outputs = _measure_live_sides(sides, chosen)
    _pick_counterparts(sides)
    _take_whole_sides(sides, opened_sides)
    _tell_names_apart(sides)
    return Sides([side.runs for side in sides], outputs)


def _are_whole_programs(sides: list[Opened]) -> bool:
    """Says whether there are two, with more to compare than one engine."""
    programs = [opened.profile.program for opened in sides]
    if len(sides) != 2 or not all(programs):
        return False
    has_several_engines = any(program and len(program.engines) > 1 for program in programs)
    return has_several_engines or all(opened.profile.frames for opened in sides)


def _per_side(values: list[str], flag: str, count: int) -> list[str | None]:
    """Returns each side's value of an option that is given once for all, or once for each."""
    if not values:
        return [None] * count
    if len(values) == 1:
        return [values[0]] * count
    if len(values) != count:
        raise UsageError(f"{flag} was given {len(values)} times. Give it once, or once for each of the {count} sides.")
    return list(values)


def _paths_of(side: str) -> list[str]:
    """Splits a side at its commas, unless a file has that very name."""
    if os.path.exists(side):
        return [side]
    return [path for path in side.split(",") if path] or [side]


def _open_sides(chosen: argparse.Namespace) -> list[Opened]:
    """Opens each side, and clears the outputs."""
    paths = []
    for side in chosen.sides:
        paths += _paths_of(side)
    with inputs.clearing_if_unreadable([chosen.output, chosen.record], paths, chosen, inputs.files_in_options(chosen)):
        opened_sides = [inputs.open_with_progress(_paths_of(side), chosen) for side in chosen.sides]
    inputs.check_stretch_is_used(opened_sides, chosen)
    written = [chosen.output]
    if not all(opened.runs for opened in opened_sides):  # only live sides are recorded
        written.append(chosen.record)
    clear_outputs(written, inputs.inputs_of(opened_sides, chosen), chosen.force)
    return opened_sides


def _check_comparable(name: str, opened: Opened, chosen: argparse.Namespace) -> None:
    if chosen.rebuilds and (opened.runs or opened.engines or opened.archives):
        raise UsageError(f"--rebuilds takes an ONNX model, and {name} is not one.")
    if opened.profile.studies_of(CapacitySearch):
        raise UsageError(
            f"{name} is a capacity search, which has no one time to compare. `trtview report` takes several."
        )


def _opened_side(name: str, opened: Opened, pick: str | None) -> _Side:
    if len(opened.runs) == 1:
        return _Side(name, runs=[opened.runs[0]])
    if opened.profile.program and not pick:
        return _Side(name, candidates=opened.runs)
    with _naming_side(name):
        return _Side(name, runs=[pick_run(opened.runs, pick)])


def _live_sides(
    name: str, opened: Opened, pick: str | None, python: str | None, chosen: argparse.Namespace
) -> list[_Side]:
    """Returns the side of an engine or a model, or with --rebuilds one side for each build."""
    if not opened.archives:
        pick = None  # it is meant for the sides that hold several runs
    job = dataclasses.replace(make_picked_job(opened, chosen, pick), python=python)
    if not chosen.rebuilds:
        return [_Side(name, job=dataclasses.replace(job, name=name))]
    return [_Side(name, job=_rebuild_of(job, number)) for number in range(1, chosen.rebuilds + 1)]


def _rebuild_of(job: Job, number: int) -> Job:
    settings = job.settings.with_build(rebuild=number)
    return dataclasses.replace(job, name=f"{job.name}, build {number}", settings=settings)


def _measure_live_sides(sides: list[_Side], chosen: argparse.Namespace) -> Check | None:
    """Gives each live side its runs, and returns the check of their outputs."""
    jobs = [side.job for side in sides if side.job]
    if not jobs:
        inputs.warn_of_live_flags(chosen)
        return None
    live_sides = [side for side in sides if side.job]
    measured = measure_in_turns(jobs, chosen)
    for side, runs in zip(live_sides, measured.runs):
        side.runs = runs
    return measured.outputs


def _pick_counterparts(sides: list[_Side]) -> None:
    """Picks, out of each program's engines, the one that is like the other sides."""
    decided = [side.runs[0] for side in sides if not side.candidates]
    for side in sides:
        if side.candidates:
            with _naming_side(side.name):
                side.runs = [pick_counterpart(side.candidates, decided)]


def _take_whole_sides(sides: list[_Side], opened_sides: list[Opened]) -> None:
    """Gives the two sides of a recorded launch-bound gate all their processes, so that it decides as it did live."""
    if len(sides) != 2 or any(side.job for side in sides):
        return
    if not are_sides_of_a_held_diff(sides[0].runs[0], sides[1].runs[0]):
        return
    for side, opened in zip(sides, opened_sides):
        side.runs = whole_side(side.runs[0], opened.runs)


def _tell_names_apart(sides: list[_Side]) -> None:
    """Names the runs as their sides were typed, where only that tells them apart."""
    run_names = {side.runs[0].name for side in sides}
    typed_names = {side.name for side in sides}
    if len(run_names) < len(sides) and len(typed_names) == len(sides):
        for side in sides:
            side.runs[0].name = side.name


@contextlib.contextmanager
def _naming_side(name: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from error
