"""The order in which the parts of a summary get room."""

from __future__ import annotations

from enum import IntEnum, auto


class Rank(IntEnum):
    """What comes first here is the last to be left out. The answer and its warnings have no rank, and always show."""

    ANSWER_DETAILS = auto()
    EXPERIMENT = auto()  # that the user asked for, such as a sweep of shapes
    FEW_ROWS = auto()
    LONGER_EXPERIMENT = auto()
    TEN_ROWS = auto()
    FIRST_FINDING = auto()
    FINDING_TITLES = auto()
    WHOLE_EXPERIMENT = auto()
    SIDE_FACTS = auto()
    NEXT_FINDINGS = auto()
    OTHER_TITLES = auto()
    MORE_ROWS = auto()
    BACKGROUND = auto()
    SNIPPET = auto()
