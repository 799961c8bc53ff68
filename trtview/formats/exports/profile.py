"""trtexec's --exportProfile, and Torch-TensorRT's two profile formats."""

from __future__ import annotations

from typing import Any

import numpy as np

from trtview.formats.fragment import Fragment, FragmentKind, Reader, time_value, time_values
from trtview.model.errors import InputError
from trtview.model.run import LayerTimes
from trtview.model.stats import Array


def is_profile_row(row: Any) -> bool:
    return isinstance(row, dict) and ("timeMs" in row or "averageMs" in row or row.keys() == {"count"})


def is_torch_trace_row(row: Any) -> bool:
    return isinstance(row, dict) and row.get("ph") == "X" and str(row.get("pid")).endswith("Engine Execution")


def read_profile(rows: list[Any]) -> Fragment:
    counts = [row["count"] for row in rows if isinstance(row, dict) and "count" in row and "name" not in row]
    rows = [row for row in rows if not (isinstance(row, dict) and "count" in row and "name" not in row)]
    if len(counts) > 1:
        raise InputError('it has more than one "count" element in one list')
    count = time_value(counts[0], '"count"') if counts else np.nan
    names = _names(rows)
    if any("timeMs" not in row and "averageMs" not in row for row in rows):
        raise InputError('a row has neither "averageMs" nor "timeMs"')
    total_ms, mean_ms = _column(rows, "timeMs"), _column(rows, "averageMs")
    if count > 0 and total_ms is not None:
        mean_ms = total_ms / count if mean_ms is None else np.where(np.isnan(mean_ms), total_ms / count, mean_ms)
    times = LayerTimes(mean_ms, _column(rows, "medianMs"), None, total_ms, int(count) if count >= 0 else None)
    percents = (row.get("percentage") for row in rows)
    times.stated_percent = np.array(
        [each if type(each) in (int, float) and 0 <= each <= 100 else np.nan for each in percents]
    )
    return Fragment(FragmentKind.PROFILE, profiled_names=names, times=times)


def read_torch_trace(rows: list[Any]) -> Fragment:
    names, total_us = _names(rows), _column(rows, "dur")
    if total_us is None:
        raise InputError('its events have no "dur"')
    return Fragment(FragmentKind.PROFILE, profiled_names=names, times=LayerTimes(total_ms=total_us / 1000))


def _names(rows: list[Any]) -> list[str]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict) or not isinstance(row.get("name"), str):
            raise InputError(f'row {number} of its profile has no "name"')
    return [row["name"] for row in rows]


def _column(rows: list[dict[str, Any]], key: str) -> Array | None:
    values = time_values([row.get(key) for row in rows], f'a row\'s "{key}"')
    return None if np.isnan(values).all() else values


def _read(document: Any) -> list[Fragment]:
    first = document[0] if isinstance(document, list) else None
    if is_profile_row(first):
        return [read_profile(document)]
    return [read_torch_trace(document)] if is_torch_trace_row(first) else []


READER = Reader(_read, rb'"timeMs"|"averageMs"|Engine Execution')
