"""The per-layer table of --dumpProfile, in each of its layouts, whole or pasted in part."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from trtview.formats.text.log_lines import LogLine, prefix_pattern
from trtview.formats.text.log_numbers import COUNT, NUMBER, count_in, number_in
from trtview.model.errors import InputError
from trtview.model.notice import Notice, NoticeKind
from trtview.model.run import LayerTimes

_TITLE = re.compile(rf"=== Profile \(({COUNT}) iterations")
_NUMBER = re.compile(rf"{NUMBER}%?")
_TOTAL_RUNTIME = re.compile(rf" total runtime = ({NUMBER})")
_ELLIPSIS = re.compile(r"\s*[\[(<]?(?:\.{3,}|…+|⋮)")
_MOST_ROUNDING_MS = 0.006  # of one row's total
_LONGEST_HEADER = 20_000


class Layout(NamedTuple):
    header: re.Pattern[str]
    columns: tuple[str, ...]
    name_first: bool
    row: re.Pattern[str] | None  # the decimals that give a row away where the header was not pasted


_LAYOUTS = (
    Layout(
        re.compile(r"Time\(ms\)\s+Avg\.\(ms\)\s+Median\(ms\)\s+Time\(%\)\s+Layer$"),
        ("total", "mean", "median", "percent"),
        False,
        re.compile(r"\s*\d+[.,]\d\d\s+\d+[.,]\d{4}\s+\d+[.,]\d{4}\s+\d+[.,]\d\s+\S"),
    ),
    Layout(
        re.compile(r"Layer\s+Time \(ms\)\s+Avg\. Time \(ms\)\s+Median Time \(ms\)\s+Time \\?%$"),
        ("total", "mean", "median", "percent"),
        True,
        re.compile(r".*\S\s+\d+[.,]\d\d\s+\d+[.,]\d{4}\s+\d+[.,]\d{4}\s+\d+[.,]\d$"),
    ),
    Layout(
        re.compile(r"Layer\s+Time \(ms\)\s+Avg\. Time \(ms\)\s+Time \\?%$"),
        ("total", "mean", "percent"),
        True,
        re.compile(r".*\S\s+\d+[.,]\d\d\s+\d+[.,]\d{4}\s+\d+[.,]\d$"),
    ),
    Layout(
        re.compile(r"TensorRT layer name\s+Runtime, %\s+Invocations\s+Runtime, ms$"),
        ("percent", "count", "total"),
        True,
        None,
    ),
)


class Table(NamedTuple):
    names: list[str]
    times: LayerTimes
    end: int  # the first line after it
    notices: list[Notice]


def read_table(lines: list[LogLine], start: int) -> Table | None:
    """The table whose header is on that line, if there is one."""
    text = lines[start].text
    if "ms" not in text or len(text) > _LONGEST_HEADER:
        return None
    for layout in _LAYOUTS:
        if header := layout.header.search(text):
            title = _TITLE.search(" ".join(line.text for line in lines[max(0, start - 2) : start]))
            prefix = prefix_pattern(text[: header.start()])
            return _read_rows(lines, start + 1, layout, prefix, count_in(title[1]) if title else None)
    return None


def read_headless_table(lines: list[LogLine]) -> Table | None:
    for start, line in enumerate(lines):
        for layout in _LAYOUTS:
            if layout.row and len(line.text) < _LONGEST_HEADER and layout.row.match(line.text):
                quoting = re.match(r"[>\s]*(\d{4}-\d\d-\d\dT[\d:.]+Z?)?", line.text)
                table = _read_rows(lines, start, layout, prefix_pattern(quoting[0] if quoting else ""), None)
                table.notices.append(Notice("its table has no header, so rows may be missing from the top"))
                return table if len(table.names) > 1 else None
    return None


def _split_row(text: str, layout: Layout) -> tuple[str, list[str]] | None:
    count = len(layout.columns)
    # Only blanks separate columns: str.split() would also break at control characters in a name.
    fields = re.split(r"[ \t]+", (text[::-1] if layout.name_first else text).strip(" \t"), maxsplit=count)
    if layout.name_first:
        fields = [field[::-1] for field in fields]
    numbers = fields[:count][:: -1 if layout.name_first else 1]
    if len(fields) <= count or not all(map(_NUMBER.fullmatch, numbers)):
        return None
    return fields[count], numbers


def _read_rows(lines: list[LogLine], start: int, layout: Layout, prefix: re.Pattern[str], count: int | None) -> Table:
    names: list[str] = []
    rows: list[list[str]] = []
    total_ms, is_wrapped, is_elided = None, False, False
    end = start
    for position in range(start, len(lines)):
        severity, text = lines[position]
        if "&&&& " in text or _TITLE.search(text) or any(other.header.search(text[-200:]) for other in _LAYOUTS):
            break
        if "count" in layout.columns and (stated := _TOTAL_RUNTIME.search(text)):
            total_ms, end = number_in(stated[1]), position + 1
            break
        known = None if severity and not prefix.pattern else prefix.match(text)
        text = text[known.end() if known else 0 :]
        row = _split_row(text, layout) if severity in ("", "I") else None
        if row is None:
            if _ELLIPSIS.match(text):
                is_elided = True
            elif text and not severity and position == end > start and lines[end - 1].severity:
                is_wrapped = True
            continue
        end = position + 1
        if row[0] == "Total" and not number_in(row[1][layout.columns.index("percent")].rstrip("%")) < 100:
            total_ms = number_in(row[1][layout.columns.index("total")])
            if names:
                break
            continue  # the table was sorted by time
        names.append(row[0])
        rows.append(row[1])
    if total_ms is None and names and end == len(lines) and not layout.name_first:
        del names[-1], rows[-1]  # the file ends without a line break, perhaps inside this name
    if not names and total_ms is None:
        raise InputError("its profile table has no whole row")
    times = _times(rows, layout, count)
    problems = _missing_rows(times, total_ms, is_elided)
    if is_wrapped and total_ms is not None:
        problems.insert(0, "its table's lines seem to be wrapped, so names may be cut")
    times.is_partial = bool(problems)
    return Table(names, times, end, [Notice(text, NoticeKind.CUT_SHORT) for text in problems])


def _missing_rows(times: LayerTimes, total_ms: float | None, is_elided: bool) -> list[str]:
    assert times.total_ms is not None
    summed_ms = float(np.nansum(times.total_ms))
    if total_ms is None:
        return ["its table has no Total row, so it is cut short or was pasted in part"]
    if abs(total_ms - summed_ms) > _MOST_ROUNDING_MS * (len(times.total_ms) + 1) + 1e-3 * total_ms:
        return [
            f"its table's rows add up to {summed_ms:.2f} ms and its Total is {total_ms:.2f} ms, so rows are missing"
        ]
    return ["its table has an ellipsis, so rows are missing"] if is_elided else []


def _times(rows: list[list[str]], layout: Layout, count: int | None) -> LayerTimes:
    columns = {
        name: np.array([number_in(row[index].rstrip("%")) for row in rows]) for index, name in enumerate(layout.columns)
    }
    if "count" in columns:
        columns["mean"] = columns["total"] / np.maximum(columns["count"], 1)
        count = int(np.nan_to_num(columns["count"]).max(initial=0))
    elif count and rows and not re.search(r"[.,]\d{3,}$", rows[0][1]):
        columns["mean"] = columns["total"] / count  # 7.x rounds its averages to 0.01 ms
    return LayerTimes(
        columns["mean"], columns.get("median"), None, columns["total"], count, stated_percent=columns["percent"]
    )
