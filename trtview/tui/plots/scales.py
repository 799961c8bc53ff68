"""From values to places along an axis, with round ticks."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from trtview.model.stats import Array
from trtview.report.lines import Line


def round_step(least: float) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(max(least, 1e-12)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * 0.999)


def tick_text(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e7 else f"{round(value, 9):.7g}"


class Scale(NamedTuple):
    low: float
    high: float
    is_log: bool = False

    def fraction(self, values: Array | float) -> Array:
        if self.is_log:
            return np.asarray(np.log(np.maximum(values, 1e-30) / self.low) / math.log(self.high / self.low))
        return np.asarray(np.subtract(values, self.low) / (self.high - self.low))

    def place(self, values: Array | float, count: int) -> Array:
        """Which of so many places each falls in. What is off the scale goes to its end."""
        return np.asarray(np.clip(np.nan_to_num(self.fraction(values)) * count, 0, count - 1).astype(np.int64))

    def ticks(self, most: int) -> list[float]:
        if not self.is_log or self.high < 5 * self.low:
            step = round_step((self.high - self.low) / max(most, 1))
            return [step * n for n in range(math.ceil(self.low / step - 1e-6), math.floor(self.high / step + 1e-6) + 1)]
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for factors in ((1, 2, 5), (1, 3), (1,)):
            ticks = [each for p in powers for f in factors if self.low <= (each := f * 10.0**p) <= self.high]
            if len(ticks) <= most + 1:
                return ticks
        return ticks[:: math.ceil(len(ticks) / max(most, 1))]

    def rounded_out(self, most_ticks: int) -> Scale:
        """To whole ticks, so that it holds still while live values wander."""
        if self.is_log:
            return Scale(1 / round_step(1 / self.low), round_step(self.high * 1.01), True)
        step = round_step((self.high - self.low) / max(most_ticks, 1))
        return Scale(math.floor(self.low / step) * step, (math.floor(self.high / step) + 1) * step)


def horizontal_axis(scale: Scale, columns: int, unit: str, cursor: int | None = None) -> list[Line]:
    """A rule with ticks, and their labels."""
    rule, labels, free_from = ["─"] * columns, [" "] * columns, 0
    for tick in scale.ticks(columns // 11):
        column, text = int(scale.place(tick, columns)), f"{tick_text(tick)} {unit}".strip()
        start = min(max(column - len(text) // 2, 0), columns - len(text))
        rule[column] = "┬"
        if start >= free_from:
            labels[start : start + len(text)], free_from = text, start + len(text) + 1
    line: Line = [("".join(rule), "faint")]
    if cursor is not None:
        line = [("".join(rule[:cursor]), "faint"), ("▲", "bold"), ("".join(rule[cursor + 1 :]), "faint")]
    return [line, [("".join(labels), "dim")]]


def most_ticks_in(rows: int) -> int:
    return max(rows // 3, min(rows - 1, 4), 1)


def with_vertical_axis(lines: list[Line], scale: Scale, width: int) -> list[Line]:
    rows = len(lines)
    labels = {rows - 1 - int(scale.place(tick, rows)): tick_text(tick) for tick in scale.ticks(most_ticks_in(rows))}
    return [
        [(f"{labels.get(row, ''):>{width - 2}} ", "dim"), ("┤" if row in labels else "│", "faint"), *line]
        for row, line in enumerate(lines)
    ]
