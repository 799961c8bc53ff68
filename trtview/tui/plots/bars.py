"""Horizontal bars: of several parts, labelled within, and two-sided."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from trtview.model.stats import Array
from trtview.report.lines import Line, bar, pad


def whole_cells(sizes: Sequence[float] | Array, width: int) -> list[int]:
    """Shares of the width that add up to it."""
    sums = list(accumulate(map(float, sizes), initial=0.0))
    return [end - start for start, end in pairwise(round(each / (sums[-1] or 1) * width) for each in sums)]


def coloured_bar(share: float, width: int, parts: Sequence[tuple[float, str]]) -> Line:
    """`parts` has the size and the style of each."""
    drawn = bar(share, width).rstrip() or "▏" * (share > 0)
    line, start = [], 0
    for cells, (_, style) in zip(whole_cells([size for size, _ in parts], len(drawn)), parts):
        line.append((drawn[start : start + cells], f"{style} bar"))
        start += cells
    return [*line, (" " * (width - start), "")]


class Part(NamedTuple):
    size: float
    labels: Sequence[str]  # ever shorter
    style: str
    is_waiting: bool = False


def labelled_bar(parts: Sequence[Part], width: int) -> Line:
    parts = [part for part in parts if part.size > 0]
    line: Line = []
    for cells, part in zip(whole_cells([part.size for part in parts], width - len(parts)), parts):
        label = next((label for label in part.labels if len(label) <= cells), "")
        if part.is_waiting:
            line.append(
                ((f" {label} " if label and len(label) + 3 <= cells else label).center(cells + 1, "░"), part.style)
            )
        else:
            line.append(("▏" + pad(label, cells), f"{part.style} reverse"))
    return line


def two_sided_bar(share: float, width: int) -> Line:
    """From the middle: to the right for a positive share, which is a slowdown."""
    side = (width - 1) // 2
    halves = min(round(abs(share) * side * 2), side * 2) or int(share != 0)
    left = ("▐" * (halves % 2) + "█" * (halves // 2)) * (share < 0)
    right = (bar(share, side).rstrip() or "▏") if share > 0 else ""
    return [(left.rjust(side), "good bar"), ("│", "faint"), (right.ljust(width - side - 1), "bad bar")]
