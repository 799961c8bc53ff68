"""A table of rows that open, sort and filter, and have a detail."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from trtview.report.document import Json
from trtview.wording.escaping import printable

SortKey = float | str | None


class Column(NamedTuple):
    title: str
    is_text: bool = False
    is_minor: bool = False  # left out on a phone


def row_json(
    label: str,
    figures: Sequence[tuple[str, SortKey]],
    facts: Sequence[tuple[str, str]],
    **more: object,
) -> Json:
    """`figures` has each column's text, and what it sorts by."""
    return {
        "label": printable(label),
        "texts": [printable(text) for text, _ in figures],
        "keys": [key for _, key in figures],
        "facts": [(name, printable(value)) for name, value in facts],
        **{key: printable(value) if isinstance(value, str) else value for key, value in more.items() if value},
    }


def table_json(columns: Sequence[Column], rows: list[Json], groupings: dict[str, list[int]], **more: object) -> Json:
    return {"columns": [column._asdict() for column in columns], "rows": rows, "groupings": groupings, **more}
