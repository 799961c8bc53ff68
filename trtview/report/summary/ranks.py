"""The order in which the parts of a summary get room."""

from __future__ import annotations

from enum import IntEnum, auto


class Rank(IntEnum):
    """What comes first here is the last to be left out. The answer and its warnings have no rank, and always show."""

    ANSWER_DETAILS = auto()
    FEW_ROWS = auto()
    MEASURED_ON_PURPOSE = auto()  # such as a sweep of shapes
    TEN_ROWS = auto()
    FIRST_FINDING = auto()
    FINDING_TITLES = auto()
    SIDE_FACTS = auto()
    NEXT_FINDINGS = auto()
    OTHER_TITLES = auto()
    MORE_ROWS = auto()
    BACKGROUND = auto()
    SNIPPET = auto()
