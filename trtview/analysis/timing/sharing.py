"""How much other work on the GPU slows an engine in a program."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.model.run import Run
from trtview.model.stats import median

_FEWEST = 10  # inferences of each kind
_LEAST_SHARE = 0.05


class Sharing(NamedTuple):
    """The GPU time of an engine's inferences with other streams busy, and without."""

    share: float  # of the inferences
    beside_ms: float
    alone_ms: float | None  # None where it hardly ever runs alone

    @property
    def slowdown(self) -> float | None:
        return self.beside_ms / self.alone_ms - 1 if self.alone_ms else None


def sharing_of(run: Run) -> Sharing | None:
    """Compares inferences of its commonest input size."""
    samples = run.samples
    is_timed = run.warm & np.isfinite(samples["compute_ms"]) & np.isfinite(samples["other_streams"])
    if not is_timed.any():
        return None
    is_timed &= samples["size"] == np.argmax(np.bincount(samples["size"][is_timed]))
    is_beside = samples["other_streams"][is_timed] > 0
    times_ms = samples["compute_ms"][is_timed]
    if is_beside.sum() < _FEWEST or is_beside.mean() < _LEAST_SHARE:
        return None
    alone_ms = median(times_ms[~is_beside]) if (~is_beside).sum() >= _FEWEST else None
    return Sharing(float(is_beside.mean()), float(np.median(times_ms[is_beside])), alone_ms)
