"""The layers as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from typing import Any

from trtview.analysis.study import Study
from trtview.model.run import Run
from trtview.model.text import printable
from trtview.report.json_report import layers_json

_COLUMNS = ("name", "mean_ms", "median_ms", "percent", "kernel_ms", "p99_ms", "type", "precision", "tactic", "region")


def _inert(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else text


def report_csv(runs: Sequence[Run]) -> str:
    out = io.StringIO()
    # Quoted throughout, as some spreadsheets split at a semicolon and would start a new cell there.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*_COLUMNS, "ops", "run"])
    for run in runs:
        for layer in layers_json(Study(run)):
            ops = " | ".join(op["name"] for op in layer["ops"])
            writer.writerow([_inert(value) for value in (*(layer[column] for column in _COLUMNS), ops, run.name)])
    return out.getvalue()
