"""Counts, durations and sizes as text.

A bound such as 999.5 is the least value that rounds up into the next unit or the next number of digits.
"""

from __future__ import annotations

import math

_BYTES_PER_UNIT = {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10}
_LEAST_SHOWN_MS = 0.0005


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Returns a count with its noun, such as "1 layer" or "2,048 layers"."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {plural or noun + 's'}"


def duration_text(ms: float | None) -> str:
    """Returns a duration to three significant digits, in the unit that suits it."""
    if ms is None or math.isnan(ms):
        return "n/a"
    unit = unit_name(ms)
    return f"{number_in(unit, ms)} {unit}"


def number_in(unit: str, ms: float) -> str:
    """Returns a duration's number in s, ms or us."""
    if unit == "s":
        return number_text(ms / 1000)
    if unit == "us":
        return number_text(ms * 1000)
    return number_text(ms)


def unit_name(ms: float) -> str:
    """Names the unit that suits a duration."""
    if abs(ms) >= 999.5:
        return "s"
    if 0 < abs(ms) < 0.09995:
        return "us"
    return "ms"


def in_one_unit(*durations_ms: float | None) -> list[str]:
    """Returns durations that are read side by side. Where they would have different units, all are in ms."""
    units = {unit_name(ms) for ms in durations_ms if ms and not math.isnan(ms)}
    unit = units.pop() if len(units) == 1 else "ms"
    texts = []
    for ms in durations_ms:
        if ms is None or math.isnan(ms):
            texts.append("n/a")
        elif unit == "ms" and abs(ms) < _LEAST_SHOWN_MS:
            texts.append("0 ms")
        else:
            texts.append(f"{number_in(unit, ms)} {unit}")
    return texts


def rough_duration_text(ms: float) -> str:
    """Returns a duration to two significant digits, as suits an estimate."""
    if ms < 0.0995:
        return f"{_to_two_digits(ms * 1000):g} us"
    return f"{_to_two_digits(ms):g} ms"


def _to_two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def number_text(value: float) -> str:
    """Returns a number to three significant digits, with every whole digit and at most three decimals."""
    size = abs(value)
    if size == 0:
        return "0"
    if size >= 1e7:
        return f"{value:.2e}"
    if size >= 99.95:
        return f"{value:,.0f}"
    if size >= 9.995:
        return f"{value:.1f}"
    if size >= 0.9995:
        return f"{value:.2f}"
    return f"{value:.3f}"


def ratio_text(ratio: float) -> str:
    if ratio >= 9.95:
        return f"{ratio:,.0f}"
    return f"{ratio:.1f}"


def gap_text(gap_s: float) -> str:
    if gap_s < 0.9995:
        return f"{gap_s * 1000:.4g} ms"
    return f"{gap_s:.4g} s"


def bytes_text(size: float, unit_of: float = 0) -> str:
    """Returns a size in the unit that suits it, or that suits a larger size beside it."""
    for unit, unit_bytes in _BYTES_PER_UNIT.items():
        if max(size, unit_of) >= unit_bytes:
            return f"{size / unit_bytes:.1f} {unit}"
    return f"{size:.0f} B"


def setup_text(batch: int, contexts: int, cuda_graph: bool) -> str:
    launching = "CUDA graph" if cuda_graph else "plain launches"
    return f"batch {batch}, {counted(contexts, 'context')}, {launching}"


def percent_span_text(low: float, high: float) -> str:
    if high < math.inf:
        return f"{low:+.1%} to {high:+.1%}"
    return f"{low:+.1%} upwards"


def error_text(error: float) -> str:
    """Returns a relative error as a percentage with two significant digits, or whole from 10%."""
    percent = 100 * error
    if percent >= 9.95:
        return f"{percent:,.0f}%"
    if 0 < percent < 0.001:
        return "<0.001%"
    return f"{percent:.2g}%"
