"""Interleaved blocks with one thing switched."""

from dataclasses import dataclass
from typing import List, Optional


@dataclass(frozen=True)
class Trial:
    """Each value is a block's median."""

    cure: str
    before: str
    after: str
    measured: str  # what the values are the wall time of
    before_ms: List[float]
    after_ms: List[float]
    before_compute_ms: List[float]
    after_compute_ms: List[float]
    problem: Optional[str]
