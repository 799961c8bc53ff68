"""The kinds of study that a run can hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from trtview.model.run import Run
from trtview.report.document import Json, Records, Study
from trtview.report.studies import capacity, tuning


class StudyKind(NamedTuple):
    key: str  # in the JSON
    is_in: Callable[[Run], object]
    study: Callable[[Run], Study]
    data: Callable[[Run], Json]
    records: Callable[[Run], Records]


KINDS = (
    StudyKind("capacity", lambda run: run.sweep, capacity.study, capacity.data, capacity.records),
    StudyKind("tuning", lambda run: run.tuning, tuning.study, tuning.data, tuning.records),
)
