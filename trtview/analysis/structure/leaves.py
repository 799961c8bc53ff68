"""The leaves of a run, and their times.

A leaf is a layer or a kernel's launch. The layers are numbered first and the launches after them, so that one array
holds a figure for all of them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.analysis.structure.module_lists import Path
from trtview.model.run import Run
from trtview.model.stats import Array


class PlacedLeaf(NamedTuple):
    """A leaf with its path from the module that is being opened."""

    path: Path
    leaf: int

    def one_level_down(self) -> PlacedLeaf:
        return PlacedLeaf(self.path[1:], self.leaf)


def leaf_values(run: Run, basis: str | None) -> Array:
    """Returns each leaf's time in milliseconds, or NaN.

    Kernels have a time only on the kernel basis, so that one column never mixes two kinds of time.
    """
    layer_ms = run.layer_ms(basis)
    if layer_ms is None:
        layer_ms = np.full(len(run.layers), np.nan)
    if not run.trace:
        launch_ms = np.empty(0)
    elif basis == "kernel":
        launch_ms = run.trace.usual_ms
    else:
        launch_ms = np.full(len(run.trace.launches), np.nan)
    return np.concatenate([layer_ms, launch_ms])


def leaf_percents(run: Run, basis: str | None) -> Array:
    """Returns each leaf's share of the whole, or NaN where that is unknown."""
    values = leaf_values(run, basis)
    layer_count = len(run.layers)
    percents = np.full(len(values), np.nan)
    if basis == "kernel":
        all_launches_ms = values[layer_count:].sum()  # the layers hold the same time again
        if all_launches_ms > 0:
            percents = 100 * values / all_launches_ms
    elif (layer_percents := run.layer_percent(basis)) is not None:
        percents[:layer_count] = layer_percents
    return percents
