"""Layer times as a program's profiler prints them: the stock `trt.Profiler`, and the one in TensorRT's old samples."""

from __future__ import annotations

import re

import numpy as np

from trtview.formats.fragment import Fragment, FragmentKind, Reader
from trtview.formats.text.log_lines import split_log, without_quoting
from trtview.formats.text.log_numbers import NUMBER, number_in
from trtview.model.layer import occurrence_keys
from trtview.model.run import LayerTimes

_STOCK_TIME = re.compile(rf": ({NUMBER}) ?ms$")
_SAMPLE_TIME = re.compile(r"[ \t](\d{1,12}[.,]\d{3})ms$")
_SAMPLE_TOTAL = re.compile(rf"Time over all layers: ({NUMBER})")
_SAMPLE_NAME_WIDTH = 40
_SAMPLE_ROUNDING_MS = 0.0006
_TRTEXECS_OWN = ("min", "max", "mean", "median", "percentile", "Sleep time", "Idle time")
Row = tuple[str, float]


def read_printed_profiles(text: str) -> list[Fragment]:
    if "ms" not in text:
        return []
    lines = [line.text for line in split_log(without_quoting(text)) if line.severity in ("", "I")]
    return _read_sample_prints(lines) or _read_stock_print(lines)


def _row(line: str, time: re.Pattern[str]) -> Row | None:
    found = time.search(line, max(len(line) - 60, 0))
    name = line[: found.start()].strip(" \t") if found else ""
    return (name, number_in(found[1])) if found and name else None


def _read_sample_prints(lines: list[str]) -> list[Fragment]:
    """Each print holds means, and ends with its total."""
    rows: list[Row] = []
    fragments, is_aligned = [], True
    for line in lines:
        if total := _SAMPLE_TOTAL.search(line):
            fragments += [_sample_print(rows, number_in(total[1]))] if rows else []
            rows = []
        elif row := _row(line, _SAMPLE_TIME):
            rows.append(row)
            is_aligned = is_aligned and line.strip().rfind(" ") == _SAMPLE_NAME_WIDTH
    # With no total to go by, only its columns tell such a print from any other list of times.
    return [*fragments, _sample_print(rows, None)] if len(rows) > 1 and is_aligned else fragments


def _sample_print(rows: list[Row], total_ms: float | None) -> Fragment:
    mean_ms = np.array([ms for _, ms in rows])
    fragment = Fragment(FragmentKind.PROFILE, profiled_names=[name for name, _ in rows], times=LayerTimes(mean_ms))
    if total_ms is None:
        fragment.cut_short("its list has no total, so it is cut short or was pasted in part")
    elif abs(total_ms - mean_ms.sum()) > _SAMPLE_ROUNDING_MS * (len(rows) + 1):
        fragment.cut_short(f"its rows add up to {mean_ms.sum():.3f} ms of {total_ms:.3f} ms, so rows are missing")
        fragment.times.stated_percent = 100 * mean_ms / total_ms if total_ms > mean_ms.sum() else None
    return fragment


def _read_stock_print(lines: list[str]) -> list[Fragment]:
    """One line per layer and inference, with no mark between inferences."""
    rows = [row for line in lines if (row := _row(line, _STOCK_TIME)) and row[0] not in _TRTEXECS_OWN]
    names = [name for name, _ in rows]
    if len(set(names)) < 2 and not (names and names[0].startswith("{ForeignNode[")):
        return []
    inferences = _inferences(names)
    fragment = Fragment(FragmentKind.PROFILE, is_a_guess=True)
    if len(inferences) > 1 and len(last := inferences[-1]) < len(inferences[-2]):
        fragment.warn(f"its last inference has only {len(last)} layers, and was left out")
        inferences.pop()
    columns: dict[tuple[str, int], int] = {}
    cells = [
        (number, columns.setdefault(key, len(columns)), rows[position][1])
        for number, inference in enumerate(inferences)
        for position, key in zip(inference, occurrence_keys(names[inference.start : inference.stop]))
    ]
    table_ms = np.zeros((len(inferences), len(columns)))  # a layer that did not run took no time
    for number, column, ms in cells:
        table_ms[number, column] = ms
    fragment.profiled_names = [name for name, _ in columns]
    fragment.times = LayerTimes(table_ms.mean(0), np.median(table_ms, 0), None, table_ms.sum(0), len(inferences))
    if any(re.fullmatch(r"\s*(\.{3,}|…)\s*", line) for line in lines):
        fragment.cut_short("its list has an ellipsis, so rows are missing")
    return [fragment]


def _inferences(names: list[str]) -> list[range]:
    """A name can recur within an inference, so this looks for the period of the whole list."""
    starts = [position for position, name in enumerate(names) if name == names[0]]
    for period in starts[1:20]:
        if names[period:] == names[:-period] and (len(names) >= 2 * period or len(names) - period > 1):
            starts = list(range(0, len(names), period))
            break
    else:
        # A conditional varies the sequence, but most of it still comes round again.
        starts = starts if 2 * len(set(names)) <= len(names) else [0]
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(names)])]


READER = Reader(read_printed_profiles, rb"\dms\r?\n")
