"""The sides of a recorded gate on launch-bound engines, of which one process alone says little."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from trtview.model.run import Run
from trtview.model.samples import is_held


def are_sides_of_a_held_diff(a: Run, b: Run) -> bool:
    sides = (a.labels.get("side"), b.labels.get("side"))
    is_one_diff = a.paths == b.paths and sides in ((1, 2), (2, 1))
    return is_one_diff and _was_held(a) and _was_held(b)


def whole_side(picked: Run, recorded: Sequence[Run]) -> list[Run]:
    """Returns every process of the picked run's engine, as the live diff had them."""
    by_process = {}  # a round that ran out of memory was started again under its number
    for run in recorded:
        if run.labels.get("side") == picked.labels["side"] and run.warm.any():
            by_process[str(run.labels.get("process"))] = replace(run, was_interleaved=_was_held(run))
    return list(by_process.values()) or [picked]


def _was_held(run: Run) -> bool:
    return bool(is_held(run.samples).any())
