"""Figures as the cells of a table and as JSON."""

from __future__ import annotations

from trtview.model.stats import Stats
from trtview.report.document import Cell, Json, Styled
from trtview.wording.quantities import number_text


def ms_text(value: float | None) -> str:
    return "n/a" if value is None or value != value else f"{value:.3f}" if abs(value) < 100 else number_text(value)


def extra_cell(ms: float | None, warm_ms: float | None) -> Cell:
    if ms is None or warm_ms is None:
        return ""
    return Styled(
        f"{'+' if ms >= warm_ms else ''}{ms_text(ms - warm_ms)}", "bad" if ms > 1.5 * warm_ms + 0.01 else "dim"
    )


def finite_or_none(value: float) -> float | None:
    return value if value - value == 0 else None


def stats_json(stats: Stats | None) -> Json | None:
    return stats._asdict() if stats else None
