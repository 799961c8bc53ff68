"""Layers whose mean time is mostly the cold first inference's."""

from __future__ import annotations

import numpy as np

from trtview.model.run import Run
from trtview.wording.quantities import counted

_LEAST_EXCESS_SHARE = 0.25
_LONGEST_NAME = 60


def cold_rows(run: Run) -> list[int]:
    """Returns the rows that could hold half of what the layers' sum has over the warm runs.

    Where both were timed under the profiler, that came from the warm-up. How much of such a row is warm is unknown.
    A row whose median gives the cold run away has stalled, and its usual time is used instead.
    """
    if not run.was_timed_under_profiler:
        return []
    means_ms = run.layer_ms("profiler")
    compute = run.latency("compute_ms")
    if means_ms is None or not compute or not compute.mean:
        return []
    excess_ms = np.nansum(means_ms) - compute.mean
    if excess_ms < _LEAST_EXCESS_SHARE * compute.mean:
        return []
    rows: list[int] = np.flatnonzero(means_ms >= excess_ms / 2).tolist()
    return rows


def cold_means_text(run: Run) -> str:
    """Words the doubt about a run that has `cold_rows`."""
    first, *others = (run.layers[row].name[:_LONGEST_NAME] for row in cold_rows(run))
    text = f"the layer times include the cold first inference, probably in {first}"
    if others:
        text += f" or {counted(len(others), 'other layer')}"
    return text
