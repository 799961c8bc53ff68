"""A document's records as CSV."""

from __future__ import annotations

import csv
import io
from typing import Any

from trtview.report.document import Document, Format, Output, Records
from trtview.wording.escaping import printable

_STARTS_OF_A_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def _inert(value: Any) -> Any:
    """Makes a cell of a value. A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, list):
        value = " | ".join(map(str, value))
    if not isinstance(value, str):
        return value
    text = printable(value)
    if text.lstrip().startswith(_STARTS_OF_A_FORMULA):
        return f"'{text}"
    return text


def render(document: Document, _output: Output) -> str:
    return csv_text(document.records())


def csv_text(records: Records) -> str:
    out = io.StringIO()
    # Quoted throughout, as some spreadsheets split at a semicolon and would start a new cell there.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(records.columns)
    for record in records.rows:
        writer.writerow([_inert(record[column]) for column in records.columns])
    return out.getvalue()


FORMAT = Format("csv", render, [".csv"], holds_warnings=False)
