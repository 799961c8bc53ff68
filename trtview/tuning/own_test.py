"""The user's own test of accuracy: a command that is given an engine and prints a score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from trtview.collect.turns import Progress
from trtview.model.errors import InputError
from trtview.tuning.child_command import last_line_of

_NAME = "The --accuracy command"


class MaxDrop(NamedTuple):
    """How far a score may fall below the baseline's."""

    amount: float
    is_a_share: bool  # of the baseline's score. Otherwise it is in the score's own units

    def least_score(self, baseline_score: float) -> float:
        if self.is_a_share:
            return baseline_score - self.amount * abs(baseline_score)
        return baseline_score - self.amount


class OwnTest:
    """Scores each engine once. A higher score is a better one."""

    def __init__(self, command: Sequence[str], max_drop: MaxDrop) -> None:
        self._command = command
        self._scores: dict[str, float] = {}  # by the engine's path
        self.max_drop = max_drop

    def score(self, engine_path: str, progress: Progress) -> float:
        if engine_path not in self._scores:
            progress("Running your test of accuracy")
            line = last_line_of([*self._command, engine_path], _NAME, lambda: progress(""))
            self._scores[engine_path] = _score_in(line)
        return self._scores[engine_path]


def _score_in(line: str) -> float:
    """Returns the number that ends the line."""
    last_word = line.replace("=", " ").replace(":", " ").removesuffix("%").rstrip().rpartition(" ")[2]
    try:
        score = float(last_word)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError(f"{_NAME} must end its output with a score, and its last line was {line!r}.")
    return score
