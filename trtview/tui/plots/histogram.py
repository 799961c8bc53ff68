"""How often each latency occurs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from trtview.model.stats import Array
from trtview.report.lines import LEVELS, Line
from trtview.tui.plots.scales import Scale


def scale_for(sides: Sequence[Array], is_log: bool, percentile: float = 100) -> Scale:
    low = min(float(ms.min()) for ms in sides)
    high = max(float(np.percentile(ms, percentile)) for ms in sides)
    return Scale(low * 0.98, high * 1.02, is_log)


def histogram(ms: Array, scale: Scale, columns: int, rows: int, style: str, has_log_counts: bool = False) -> list[Line]:
    """The last column takes what is beyond the scale."""
    counts = np.bincount(scale.place(ms, columns), minlength=columns)
    heights = np.log1p(counts) if has_log_counts else counts
    eighths = np.ceil(heights / heights.max() * rows * 8).astype(int)
    return [
        [("".join(LEVELS[level] for level in np.clip(eighths - row * 8, 0, 8).tolist()), style)]
        for row in range(rows - 1, -1, -1)
    ]


def sparkline(values: Array) -> str:
    """Scaled to at least a fifth either side of the mean, so that a steady layer looks steady."""
    mean = float(values.mean())
    if not mean > 0:
        return ""
    reach = max(0.2 * mean, float(np.abs(values - mean).max()))
    return "".join(
        LEVELS[level] for level in np.clip(np.round(3.4 + 2.6 * (values - mean) / reach), 1, 7).astype(int).tolist()
    )
