"""Each layer by its FLOPs per byte and the rate that it reached."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.cost.floors import Floors
from trtview.analysis.cost.time_shares import TimeShares
from trtview.analysis.cost.workload import Workload

MOST_POINTS = 2000


class Point(NamedTuple):
    cell: int
    ms: float
    share: float  # of all layers' time
    # Both None for a layer that does no products, or whose work is unknown.
    flops_per_byte: float | None
    tflops: float | None


def roofline_points(shares: TimeShares, workload: Workload, floors: Floors) -> list[Point]:
    """Costliest first. Data in cache can beat the memory's rate, and such a point is held at the roof."""
    points = []
    for cell in sorted(shares.cells, key=lambda cell: -shares.measured_ms[cell])[:MOST_POINTS]:
        ms, (flops, moved, _) = float(shares.measured_ms[cell]), workload.of(cell)
        if ms > 0 and flops and moved:
            unclamped_ms = floors.unclamped_ms(cell) or 0
            points.append(Point(cell, ms, shares.share([cell]), flops / moved, flops / max(ms, unclamped_ms) / 1e9))
        elif ms > 0:
            points.append(Point(cell, ms, shares.share([cell]), None, None))
    return points
