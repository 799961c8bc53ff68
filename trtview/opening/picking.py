"""Picks one of several runs or engines, by number or name."""

from __future__ import annotations

from collections.abc import Sequence

from trtview.analysis.compare.layer_overlap import SAME_ENGINE_ABOVE, layer_overlap
from trtview.model.errors import UsageError
from trtview.model.run import Run

_MOST_LISTED = 50
_MOST_DIGITS = 8


def pick_index(names: Sequence[str], choice: str | None, noun: str, how: str) -> int:
    """Returns the index of the only name that fits `choice`: a number from 1, or a name or part of one.

    With no choice, every name fits. Unless exactly one does, the error lists the `noun`s and ends with `how`.
    """
    fitting = _fitting_indices(names, choice)
    if len(fitting) == 1:
        return fitting[0]
    listing = "; ".join(f"{number}: {name}" for number, name in enumerate(names[:_MOST_LISTED], 1))
    if choice is None:
        raise UsageError(f"There are {len(names)} {noun}s ({listing}). {how}.")
    raise UsageError(f"{choice} does not name exactly one {noun} ({listing}). {how}.")


def _fitting_indices(names: Sequence[str], choice: str | None) -> list[int]:
    if choice is None:
        return list(range(len(names)))
    if choice.isdecimal() and len(choice) <= _MOST_DIGITS and 1 <= int(choice) <= len(names):
        return [int(choice) - 1]
    whole_names = [index for index, name in enumerate(names) if name == choice]
    tuning_steps = [index for index, name in enumerate(names) if name.endswith(f"+{choice}")]
    parts = [index for index, name in enumerate(names) if choice in name]
    return whole_names or tuning_steps or parts


def pick_run(runs: list[Run], choice: str | None, how: str = "Pick one with --run") -> Run:
    return runs[pick_index([run.name for run in runs], choice, "run", how)]


def pick_counterpart(runs: list[Run], others: Sequence[Run]) -> Run:
    """Returns a program's only engine, or the one that has most of its layers in common with the other runs."""
    engines = [run for run in runs if not run.is_outside_tensorrt]
    their_names: set[str] = set()
    for other in others:
        their_names |= _layer_names(other)
    overlaps = [layer_overlap(_layer_names(engine), their_names) for engine in engines]
    best = max(overlaps, default=0)
    if best > SAME_ENGINE_ABOVE and overlaps.count(best) == 1:
        return engines[overlaps.index(best)]
    return pick_run(engines, choice=None)


def _layer_names(run: Run) -> set[str]:
    return {layer.name for layer in run.layers}
