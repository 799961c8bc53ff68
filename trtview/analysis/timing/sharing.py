"""How much other work on the GPU slows an engine in a program."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.model.run import Run
from trtview.model.stats import median

_FEWEST = 10  # inferences of each kind
_LEAST_SHARE = 0.05  # of the inferences, that ran beside other work


class Sharing(NamedTuple):
    """The GPU time of an engine's inferences with other streams busy, and without."""

    share: float  # of the inferences
    beside_ms: float
    alone_ms: float | None  # None where it hardly ever runs alone

    @property
    def slowdown(self) -> float | None:
        return self.beside_ms / self.alone_ms - 1 if self.alone_ms else None


def sharing_of(run: Run) -> Sharing | None:
    """Compares the inferences beside other work with those alone, at the commonest input size.

    It returns None where the engine seldom shares the GPU.
    """
    samples = run.samples
    is_timed = run.warm & np.isfinite(samples["compute_ms"]) & np.isfinite(samples["other_streams"])
    if not is_timed.any():
        return None
    commonest_size = np.argmax(np.bincount(samples["size"][is_timed]))
    is_compared = is_timed & (samples["size"] == commonest_size)
    times_ms = samples["compute_ms"][is_compared]
    is_beside = samples["other_streams"][is_compared] > 0
    beside_ms = times_ms[is_beside]
    alone_ms = times_ms[~is_beside]
    share = len(beside_ms) / len(times_ms)
    if len(beside_ms) < _FEWEST or share < _LEAST_SHARE:
        return None
    usual_alone_ms = median(alone_ms) if len(alone_ms) >= _FEWEST else None
    return Sharing(share, float(np.median(beside_ms)), usual_alone_ms)
