"""The sizes that a sweep visits."""

from __future__ import annotations

from typing import Dict, List

FEWEST_SIZES = 3  # that make a sweep
_MOST_STEPS = 12

_Shapes = Dict[str, List[int]]


def ladder(low: int, high: int) -> list[int]:
    """Returns both ends, with the powers of two between them, and the sizes halfway to those where there is room."""
    powers = [1 << exponent for exponent in range(high.bit_length())]
    halfway = [3 * power // 2 for power in powers[1:]]
    sizes = sorted({low, high, *(size for size in (*powers, *halfway) if low < size < high)})
    if len(sizes) > _MOST_STEPS:
        sizes = [size for size in sizes if size in (low, high) or size in powers]
    return sizes


def shapes_between(low: _Shapes, high: _Shapes) -> list[_Shapes]:
    """Returns sets of shapes from the smallest to the largest. All the dimensions that can vary grow together."""
    ladders = {name: [ladder(*ends) for ends in zip(low[name], high[name])] for name in low}
    steps = max((len(sizes) for of_an_input in ladders.values() for sizes in of_an_input), default=1)
    shape_sets = []
    for step in range(steps):
        share = step / max(steps - 1, 1)
        shape_sets.append({name: [_at(share, sizes) for sizes in ladders[name]] for name in ladders})
    return shape_sets


def _at(share: float, sizes: list[int]) -> int:
    return sizes[round(share * (len(sizes) - 1))]
