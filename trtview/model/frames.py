"""The repeating cycle of a program, such as one camera frame through all its stages."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from trtview.model.evidence import EVIDENCE_COLUMNS
from trtview.model.stats import Array

# Kinds of stage.
ENGINE = "engine"
RANGE = "range"
OTHER = "other"
# The stages of that last kind.
COPIES = "copies"
BETWEEN = "between stages"

FRAME = np.dtype(
    [
        ("at_s", "<f8"),
        ("ms", "<f4"),
        ("disturbance", "u1"),  # by a window or a first run: 1 where that slowed only its engines, and 2 for all of it
        ("is_extra", "u1"),  # 1 where it outlived a thinning only for being slow, and so counts in no figure
        *EVIDENCE_COLUMNS,
    ]
)
ONLY_ENGINES_DISTURBED = 1
_SLOW_RATIO = 1.5
_MOST_EXTRA_SHARE = 0.1


class Stage(NamedTuple):
    """A part of a frame."""

    name: str
    kind: str
    engine: int = 0  # the `engine` label of its run


@dataclass(eq=False)
class Frames:
    """The frames of one process."""

    pid: int
    cut_by: str | None  # the program's range that marks a frame, or None where the order of the stages does
    stages: list[Stage]
    rows: Array
    stage_ms: Array  # frames by stages
    count: int  # in all, as a long run keeps only some
    span_s: float  # from the first frame's start to the last one's
    origin: datetime | None = None


def kept_frames(rows: Array, every: int, offset: int = 0) -> Array:
    """Thins frames in place, and says which to keep: an even sample, and the slowest of the rest as extras."""
    if not len(rows):
        return np.zeros(0, bool)
    is_counted = rows["is_extra"] == 0
    is_sampled = is_counted & ((np.cumsum(is_counted) + offset) % every == 0)
    slowest = np.argsort(rows["ms"])[-max(int(_MOST_EXTRA_SHARE * len(rows) / every), 1) :]
    is_kept = is_sampled.copy()
    is_kept[slowest] |= rows["ms"][slowest] > _SLOW_RATIO * np.median(rows["ms"])
    rows["is_extra"] = ~is_sampled
    return np.asarray(is_kept)
