"""A table of rows that open, sort and filter, and have a detail."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trtview.report.document import Json
from trtview.wording.escaping import printable


class PageColumn(NamedTuple):
    """A column, as the page's script knows it."""

    title: str
    is_text: bool = False
    is_minor: bool = False  # left out on a phone
    is_signed: bool = False  # it sorts by size too
    is_remark: bool = False  # on a phone it stands under the name


class PageCell(NamedTuple):
    """What a cell says, and what it sorts by."""

    text: str
    key: float | str | None


def searched(words: Iterable[str | None]) -> list[str]:
    """Returns a row's `words`, by which the filter finds it though the row does not show them."""
    return [printable(word) for word in dict.fromkeys(words) if word]


def row_json(label: str, figures: Sequence[PageCell], facts: Sequence[tuple[str, str]], **more: object) -> Json:
    """Returns a row for the page's script. Of `more`, only what is not empty is kept."""
    row: Json = {
        "label": printable(label),
        "texts": [printable(cell.text) for cell in figures],
        "keys": [cell.key for cell in figures],
        "facts": [(name, printable(value)) for name, value in facts],
    }
    for key, value in more.items():
        if value:
            row[key] = printable(value) if isinstance(value, str) else value
    return row


def table_json(
    columns: Sequence[PageColumn], rows: list[Json], groupings: dict[str, list[int]], **more: object
) -> Json:
    """Returns a table for the page's script. `groupings` lists the top rows of each by their numbers."""
    return {"columns": [column._asdict() for column in columns], "rows": rows, "groupings": groupings, **more}
