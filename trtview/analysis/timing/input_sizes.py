"""The input sizes that a program gives one engine, which are told apart by their copies and their grids."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.model.run import Run
from trtview.model.samples import headline_metric
from trtview.model.stats import Array, Stats, median, summarise

FEWEST_OF_A_SIZE = 5  # that tell its usual time
_LEAST_SHARE = 0.01
_MOST_LISTED = 16


class InputSize(NamedTuple):
    """The warm inferences of one size."""

    input_bytes: float | None
    share: float
    latency_ms: Stats
    compute_ms: float | None


def input_sizes(run: Run) -> list[InputSize]:
    """Returns the commonest, from the fastest up, or none where there is only one."""
    sizes = run.samples["size"][run.warm]
    counts = np.bincount(sizes)
    common = np.flatnonzero(counts >= max(FEWEST_OF_A_SIZE, _LEAST_SHARE * len(sizes)))
    if len(common) < 2:
        return []
    metric = headline_metric(run.samples)
    found = []
    for size in common[np.argsort(-counts[common])][:_MOST_LISTED]:
        rows = run.samples[run.warm & (run.samples["size"] == size)]
        if latency := summarise(rows[metric]):
            share = len(rows) / len(sizes)
            found.append(InputSize(median(rows["input_bytes"]) or None, share, latency, median(rows["compute_ms"])))
    return sorted(found, key=lambda size: size.latency_ms.median or 0)


def as_if_one_size(times_ms: Array, sizes: Array) -> Array:
    """Scales each size's times to those of the commonest, so that a large input is no spike."""
    counts = np.bincount(sizes)
    known = np.flatnonzero(counts >= FEWEST_OF_A_SIZE)
    if len(known) < 2:
        return times_ms
    by_size = np.lexsort((times_ms, sizes))
    middles = np.cumsum(counts) - (counts + 1) // 2
    medians_ms = times_ms[by_size[middles[known]]]
    scales = np.ones(len(counts))
    scales[known] = medians_ms[np.argmax(counts[known])] / medians_ms
    return np.asarray(times_ms * scales[sizes])
