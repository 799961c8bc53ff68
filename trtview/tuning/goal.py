"""What the user asks of a tuning."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trtview.tuning.own_test import OwnTest
from trtview.tuning.steps.step import Step


class Goal(NamedTuple):
    """What the user allows a tuning, and gives it to work with."""

    tolerance: float
    min_effect: float
    time_limit_s: float
    steps: Sequence[Step]
    may_change_interface: bool
    may_cost_accuracy: bool = False
    own_test: OwnTest | None = None
    given_scales: Mapping[str, float] | None = None  # from a calibration cache, by the tensor's name
