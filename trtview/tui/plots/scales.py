"""From values to places along an axis, with round ticks."""

from __future__ import annotations

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from trtview.model.stats import Array
from trtview.report.lines import Line, Span

COLUMNS_PER_TICK = 11
_LOG_TICKS_FROM_RATIO = 5
_TICKS_IN_A_DECADE = ((1, 2, 5), (1, 3), (1,))  # ever fewer


def round_step(least: float) -> float:
    """Returns the smallest of 1, 2 or 5 times a power of ten that reaches `least`."""
    power = 10.0 ** math.floor(math.log10(max(least, 1e-12)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * 0.999)


def tick_text(value: float) -> str:
    if 1e4 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{round(value, 9):.7g}"


class Scale(NamedTuple):
    """The values that an axis runs between."""

    low: float
    high: float
    is_log: bool = False

    @property
    def span(self) -> float:
        return self.high - self.low

    def fraction(self, values: Array | float) -> Array:
        """Returns how far along the axis each value is: 0 at its low end, and 1 at its high end."""
        if self.is_log:
            return np.asarray(np.log(np.maximum(values, 1e-30) / self.low) / math.log(self.high / self.low))
        return np.asarray(np.subtract(values, self.low) / self.span)

    def place(self, values: Array | float, count: int) -> Array:
        """Returns which of so many places each value falls in. What is off the scale goes to its end."""
        places = np.nan_to_num(self.fraction(values)) * count
        return np.asarray(np.clip(places, 0, count - 1).astype(np.int64))

    def ticks(self, most: int) -> list[float]:
        """Returns round values on the scale, with at most so many spaces between them."""
        if self.is_log and self.high >= _LOG_TICKS_FROM_RATIO * self.low:
            return self._log_ticks(most)
        spacing = round_step(self.span / max(most, 1))
        first = math.ceil(self.low / spacing - 1e-6)
        last = math.floor(self.high / spacing + 1e-6)
        return [spacing * number for number in range(first, last + 1)]

    def _log_ticks(self, most: int) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for factors in _TICKS_IN_A_DECADE:
            values = [factor * 10.0**power for power, factor in product(powers, factors)]
            ticks = [value for value in values if self.low <= value <= self.high]
            if len(ticks) <= most + 1:
                return ticks
        return ticks[:: math.ceil(len(ticks) / max(most, 1))]

    def rounded_out(self, most_ticks: int) -> Scale:
        """Returns the scale widened to whole ticks, so that it holds still while live values wander."""
        if self.is_log:
            return Scale(1 / round_step(1 / self.low), round_step(self.high * 1.01), is_log=True)
        spacing = round_step(self.span / max(most_ticks, 1))
        return Scale(math.floor(self.low / spacing) * spacing, (math.floor(self.high / spacing) + 1) * spacing)


def horizontal_axis(scale: Scale, columns: int, unit: str, cursor: int | None = None) -> list[Line]:
    """Returns a rule with ticks, and a line with those of their labels that fit."""
    rule = ["─"] * columns
    labels = [" "] * columns
    free_from = 0
    for tick in scale.ticks(columns // COLUMNS_PER_TICK):
        column = int(scale.place(tick, columns))
        rule[column] = "┬"
        text = f"{tick_text(tick)} {unit}".strip()
        start = min(max(column - len(text) // 2, 0), columns - len(text))
        if start >= free_from:
            labels[start : start + len(text)] = text
            free_from = start + len(text) + 1
    return [_with_cursor("".join(rule), cursor), [("".join(labels), "dim")]]


def _with_cursor(rule: str, cursor: int | None) -> Line:
    if cursor is None:
        return [(rule, "faint")]
    return [(rule[:cursor], "faint"), ("▲", "bold"), (rule[cursor + 1 :], "faint")]


def axis_under_plot(
    scale: Scale, columns: int, margin: int, unit: str = "", cursor: int | None = None, title: Span | None = None
) -> list[Line]:
    """Returns a horizontal axis that meets a vertical one. `title` fills the margin before its labels."""
    rule, labels = horizontal_axis(scale, columns, unit, cursor)
    corner = ("└".rjust(margin), "faint")
    lead = title or (" " * margin, "")
    return [[corner, *rule], [lead, *labels]]


def most_ticks_in(rows: int) -> int:
    return max(rows // 3, min(rows - 1, 4), 1)


def with_vertical_axis(lines: list[Line], scale: Scale, margin: int) -> list[Line]:
    """Returns the lines, each after its part of an axis that is `margin` columns wide."""
    rows = len(lines)
    labels = {rows - 1 - int(scale.place(tick, rows)): tick_text(tick) for tick in scale.ticks(most_ticks_in(rows))}
    return [with_axis_label(line, labels.get(y, ""), margin) for y, line in enumerate(lines)]


def with_axis_label(line: Line, label: str, margin: int) -> Line:
    rule = "┤" if label else "│"
    return [(f"{label:>{margin - 2}} ", "dim"), (rule, "faint"), *line]
