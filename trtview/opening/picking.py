"""Picks one of several runs or engines, by number or name."""

from __future__ import annotations

from collections.abc import Sequence

from trtview.model.errors import InputError
from trtview.model.run import Run

_MOST_LISTED = 50


def pick_index(names: Sequence[str], choice: str | None, noun: str, how: str) -> int:
    """`choice` is a number from 1, or a name or part of one."""
    if choice is None:
        hits = list(range(len(names)))
    elif choice.isdecimal() and len(choice) < 9 and 0 < int(choice) <= len(names):
        hits = [int(choice) - 1]
    else:
        hits = [i for i, name in enumerate(names) if name == choice]
        hits = hits or [i for i, name in enumerate(names) if name.endswith(f"+{choice}")]  # a tuning's step
        hits = hits or [i for i, name in enumerate(names) if choice in name]
    if len(hits) != 1:
        listing = "; ".join(f"{number}: {name}" for number, name in enumerate(names[:_MOST_LISTED], 1))
        problem = f"There are {len(names)} {noun}s" if choice is None else f"{choice} does not name exactly one {noun}"
        raise InputError(f"{problem} ({listing}). {how}.")
    return hits[0]


def pick_run(runs: list[Run], choice: str | None, how: str = "Pick one with --run") -> Run:
    return runs[pick_index([run.name for run in runs], choice, "run", how)]


def pick_counterpart(runs: list[Run], others: Sequence[Run]) -> Run:
    """Of a program's engines, the only one, or the one that has most of its layers in common with the others."""
    engines = [run for run in runs if not run.is_outside_tensorrt]
    theirs = {layer.name for other in others for layer in other.layers}
    own = [{layer.name for layer in run.layers} for run in engines]
    shares = [len(names & theirs) / max(len(names | theirs), 1) for names in own]
    best = [run for run, share in zip(engines, shares) if share == max(shares) > 0.5]
    return best[0] if len(best) == 1 else pick_run(engines, None)
