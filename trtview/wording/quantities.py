"""Counts, durations and sizes as text."""

from __future__ import annotations

import math


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration_text(ms: float | None) -> str:
    """Three significant digits, in the unit that suits."""
    if ms is None or ms != ms:
        return "n/a"
    size = abs(ms)
    value, unit = (ms / 1000, "s") if size >= 999.5 else (ms * 1000, "us") if 0 < size < 0.09995 else (ms, "ms")
    return f"{number_text(value)} {unit}"


def rough_duration_text(ms: float) -> str:
    """Two significant digits, for an estimate."""
    return f"{float(f'{ms * 1000:.2g}'):g} us" if ms < 0.0995 else f"{float(f'{ms:.2g}'):g} ms"


def number_text(value: float) -> str:
    size = abs(value)
    if size == 0:
        return "0"
    if size >= 1e7:
        return f"{value:.2e}"
    return f"{value:,.0f}" if size >= 99.95 else f"{value:.{1 if size >= 9.995 else 2 if size >= 0.9995 else 3}f}"


def ratio_text(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 9.95 else f"{ratio:.1f}"


def gap_text(gap_s: float) -> str:
    return f"{gap_s * 1000:.4g} ms" if gap_s < 0.9995 else f"{gap_s:.4g} s"


def bytes_text(size: float) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size:.0f} B"


def setup_text(batch: int, contexts: int, cuda_graph: bool) -> str:
    return f"batch {batch}, {counted(contexts, 'context')}, {'CUDA graph' if cuda_graph else 'plain launches'}"


def percent_span_text(low: float, high: float) -> str:
    return f"{low:+.1%} to {high:+.1%}" if high < math.inf else f"{low:+.1%} upwards"
