"""Horizontal bars: of several parts, labelled within, and two-sided."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from trtview.model.stats import Array
from trtview.report.lines import Line, Span, bar, pad

_SLIVER = "▏"


class Part(NamedTuple):
    """One stretch of a labelled bar."""

    size: float
    labels: Sequence[str]  # ever shorter
    style: str
    is_waiting: bool = False


def split_width(sizes: Sequence[float] | Array, width: int) -> list[int]:
    """Shares out the columns in proportion to the sizes, so that they add up to the width."""
    sums = list(accumulate(map(float, sizes), initial=0.0))
    total = sums[-1] or 1
    edges = [round(size / total * width) for size in sums]
    return [end - start for start, end in pairwise(edges)]


def _visible_bar(share: float, width: int) -> str:
    """Returns a bar without padding, which is at least a sliver for any share above zero."""
    drawn = bar(share, width).rstrip()
    if share > 0 and width > 0 and not drawn:
        return _SLIVER
    return drawn


def coloured_bar(share: float, width: int, parts: Sequence[tuple[float, str]]) -> Line:
    """Returns a bar in several colours. `parts` has the size and the style of each."""
    drawn = _visible_bar(share, width)
    lengths = split_width([size for size, _ in parts], len(drawn))
    line: Line = []
    start = 0
    for length, (_, style) in zip(lengths, parts):
        line.append((drawn[start : start + length], f"{style} bar"))
        start += length
    return [*line, (" " * (width - start), "")]


def plain_bar(share: float, width: int, style: str) -> Line:
    """Returns a bar in one colour."""
    return coloured_bar(share, width, [(1, style)])


def progress_bar(fraction: float, width: int) -> Line:
    """Returns a bar and its right end, sized for a status line of that width."""
    return [(bar(fraction, min(20, width // 6)), "accent"), ("│", "dim")]


def labelled_bar(parts: Sequence[Part], width: int) -> Line:
    """Returns a bar of the whole width, in which each part shows the longest of its labels that fits."""
    parts = [part for part in parts if part.size > 0]
    rooms = split_width([part.size for part in parts], width - len(parts))
    return [_labelled_span(part, room) for part, room in zip(parts, rooms)]


def _labelled_span(part: Part, room: int) -> Span:
    """Draws a part, which takes one column more than its label's room."""
    label = next((label for label in part.labels if len(label) <= room), "")
    if not part.is_waiting:
        return _SLIVER + pad(label, room), f"{part.style} reverse"
    if label and len(label) + 3 <= room:
        label = f" {label} "
    return label.center(room + 1, "░"), part.style


def two_sided_bar(share: float, width: int) -> Line:
    """Returns a bar from the middle. It goes to the right for a positive share, which is a slowdown."""
    side = (width - 1) // 2
    left = ""
    right = ""
    if share < 0:
        left = _leftward_bar(-share, side)
    elif share > 0:
        right = _visible_bar(share, side)
    return [(left.rjust(side), "good bar"), ("│", "faint"), (right.ljust(width - side - 1), "bad bar")]


def _leftward_bar(share: float, width: int) -> str:
    """Draws in half blocks, which are the finest that fill a column from the right."""
    halves = max(min(round(share * width * 2), width * 2), 1)
    blocks = "█" * (halves // 2)
    if halves % 2:
        return "▐" + blocks
    return blocks
