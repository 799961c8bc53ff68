"""Near saturation a p99 depends on the draw of arrivals. A simulated queue says by how much."""

from __future__ import annotations

import numpy as np

from trtview.model.stats import Array

_DRAWS = 40
_MOST_BATCHES = 10_000
_UNLUCKY_PERCENTILE = 95


def _p99_wait_s(gaps_s: Array, service_s: float) -> Array:
    """Lindley's recursion, along the last axis."""
    backlog_s = np.cumsum(service_s - gaps_s, axis=-1)
    return np.asarray(np.percentile(backlog_s - np.minimum.accumulate(backlog_s, axis=-1), 99, axis=-1))


def spared_wait_ms(
    scheduled_s: Array, batch: int, most_per_s: float, seconds: float, generator: np.random.Generator
) -> float:
    """How much longer the queue's p99 would be in an unlucky run of so many seconds at the same rate."""
    rate_hz, service_s = len(scheduled_s) / scheduled_s[-1], batch / most_per_s
    count = min(max(round(rate_hz * seconds / batch), 2), _MOST_BATCHES)
    gaps_s = generator.gamma(batch, size=(_DRAWS, count))
    gaps_s *= batch / rate_hz / gaps_s.mean(axis=1, keepdims=True)
    unlucky_s = np.percentile(_p99_wait_s(gaps_s, service_s), _UNLUCKY_PERCENTILE)
    return 1000 * max(float(unlucky_s - _p99_wait_s(np.diff(scheduled_s[batch - 1 :: batch]), service_s)), 0.0)
