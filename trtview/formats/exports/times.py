"""trtexec's --exportTimes."""

from __future__ import annotations

import math
import struct
from typing import Any

import numpy as np

from trtview.formats.fragment import Fragment, FragmentKind, Reader
from trtview.model.errors import InputError
from trtview.model.notice import NoticeKind
from trtview.model.samples import blank_rows

_KEYS = (
    "startEnqMs",
    "endEnqMs",
    "startH2dMs",
    "startComputeMs",
    "endD2hMs",
    "h2dMs",
    "computeMs",
    "d2hMs",
    "latencyMs",
)
# 7.1 and 7.2 put the enqueue's times in the In pair and the input copy's in the Enq pair.
_KEYS_7_1 = (
    "startInMs",
    "endInMs",
    "startEnqMs",
    "startComputeMs",
    "endOutMs",
    "inMs",
    "computeMs",
    "outMs",
    "latencyMs",
)
_KEYS_7_0 = ("", "", "startInMs", *_KEYS_7_1[3:])
_ROW = struct.Struct(f"<{len(_KEYS) + 1}d")


def mentions_times(text: str) -> bool:
    return '"computeMs"' in text[:8192]


def pack_row(record: dict[str, Any]) -> Any:
    """A JSON object hook. A packed row takes a tenth of a dict's memory, which tells at a million rows."""
    if "computeMs" not in record:
        return record
    keys = _KEYS if "inMs" not in record else _KEYS_7_1 if "startEnqMs" in record else _KEYS_7_0
    try:
        return _ROW.pack(*map(record.get, keys), "endToEndMs" in record)
    except (struct.error, OverflowError):
        return _ROW.pack(*(_number(record.get(key), key) for key in keys), "endToEndMs" in record)


def _number(value: Any, key: str) -> float:
    if value is None:
        return math.nan
    if not isinstance(value, int | float) or abs(value) > 1e300:
        raise InputError(f'a row\'s "{key}" is {str(value)[:40]!r}, which is not a time')
    return float(value)


def is_times_row(row: Any) -> bool:
    return isinstance(row, bytes) or (isinstance(row, dict) and "computeMs" in row)


def read_times(rows: list[Any]) -> Fragment:
    for number, row in enumerate(rows, 1):
        if not is_times_row(row):
            raise InputError(f'row {number} of its times has no "computeMs"')
    packed = b"".join(row if isinstance(row, bytes) else pack_row(row) for row in rows)
    table = np.frombuffer(packed, "<f8").reshape(len(rows), -1).copy()
    table[~(np.abs(table) < 1e15)] = np.nan
    enqueue_start, enqueue_end, start, compute_start, end, h2d, compute, d2h, latency, has_end_to_end = table.T
    if (compute < 0).any():
        raise InputError(f'row {np.argmax(compute < 0) + 1} of its times has a negative "computeMs"')
    samples = blank_rows(len(rows))
    samples["iteration"] = np.arange(len(rows))
    samples["at_s"] = np.where(np.isnan(start), compute_start / 1000, start / 1000)
    samples["enqueue_ms"] = enqueue_end - enqueue_start
    samples["h2d_ms"], samples["compute_ms"], samples["d2h_ms"] = h2d, compute, d2h
    samples["latency_ms"] = np.where(np.isnan(latency), np.nan_to_num(h2d) + compute + np.nan_to_num(d2h), latency)
    fragment = Fragment(
        FragmentKind.TIMES,
        samples=samples,
        ends_ms=end.copy(),
        compute_starts_ms=compute_start.copy(),
        always_holds_warm_up=bool(has_end_to_end[0]),
    )
    # A key that no row has is only absent.
    is_nan = np.isnan([h2d, compute, d2h, latency])
    if is_nan[1].any() or (is_nan.any(axis=1) & ~is_nan.all(axis=1)).any():
        fragment.warn("some of its times are nan, and were left out", NoticeKind.NOT_A_NUMBER)
    return fragment


def _read(document: Any) -> list[Fragment]:
    return [read_times(document)] if isinstance(document, list) and is_times_row(document[0]) else []


READER = Reader(_read, rb'"computeMs"')
