"""What a rule reports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Finding(NamedTuple):
    id: str
    message: str  # the claim and its evidence
    advice: str
    cost_ms: float | None  # the time at stake, per inference that it strikes
    layers: Sequence[int] = ()  # costliest first
