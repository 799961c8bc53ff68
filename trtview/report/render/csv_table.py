"""The layers as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.run import Run
from trtview.report.render.json_report import layers_json
from trtview.wording.quantities import printable

_COLUMNS = ("name", "mean_ms", "median_ms", "percent", "kernel_ms", "p99_ms", "type", "precision", "tactic", "region")


def _inert(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else text


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    out = io.StringIO()
    # Quoted throughout, as some spreadsheets split at a semicolon and would start a new cell there.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([header, *([_inert(value) for value in row] for row in rows)])
    return out.getvalue()


def report_csv(runs: Sequence[Run]) -> str:
    rows = (
        [*(layer[column] for column in _COLUMNS), " | ".join(op["name"] for op in layer["ops"]), run.name]
        for run in runs
        for layer in layers_json(RunAnalysis(run))
    )
    return csv_text([*_COLUMNS, "ops", "run"], rows)


def records_csv(records: list[dict[str, Any]], columns: Sequence[str]) -> str:
    """Lists become one cell."""
    cells = ([record[column] for column in columns] for record in records)
    return csv_text(
        columns, ([" | ".join(map(str, cell)) if isinstance(cell, list) else cell for cell in row] for row in cells)
    )
