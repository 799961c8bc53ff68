"""The times that TensorRT's profiler gives for each layer."""

from __future__ import annotations

from dataclasses import dataclass

from trtview.model.stats import Array

# How far the times in a printed table can be from the true ones.
MOST_ROUNDING_MS = 0.006  # of one row's total
MOST_RELATIVE_ERROR = 1e-3  # of the sum of all rows


@dataclass
class LayerTimes:
    """Profiler times. Each array has an entry for each layer."""

    mean_ms: Array | None = None
    median_ms: Array | None = None
    p99_ms: Array | None = None
    total_ms: Array | None = None  # summed over all profiled inferences
    inferences: int | None = None
    trend_ms: Array | None = None  # a row for each recent block
    first_ms: Array | None = None  # a fresh process's first inference
    after_idle_ms: Array | None = None
    host_ms: Array | None = None  # in a program: the host's time in each layer's launch
    is_partial: bool = False  # rows are missing, so shares cannot be worked out from those that are here
    stated_percent: Array | None = None  # the file's own
    slow_ms: Array | None = None  # the longest, but for the slowest tenth
    is_held: bool = False  # taken on a held stream and less the events' cost, so they are as true as kernels' times
