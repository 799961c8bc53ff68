"""Findings about a GPU that is not used in full: too little work, or too low a clock."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from trtview.analysis.findings.affected_layers import costliest_first, rows_of
from trtview.analysis.findings.outside_layers import steady_finding
from trtview.analysis.findings.rule import Finding
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.layer import shape_text
from trtview.model.samples import is_throttled, throttle_names
from trtview.model.stats import Array, median

_LEAST_TINY_SHARE = 0.6  # of the layer time
_MOST_SHARE_OF_FLOOR_SPEED = 0.12
_BATCH_FACTOR = 8  # how many times larger the advised batch is
_FLOORS_PER_FURTHER_BATCH = 2  # the further samples' work runs at about half of the peak
_MOST_SPEED_UP = 5

_FEWEST_THROTTLED_READINGS = 2
_LEAST_THROTTLED_SHARE = 0.1  # of the readings
_NEARLY_FULL_CLOCK = 0.97


def small_batch(analysis: RunAnalysis) -> Finding | None:
    """Finds a batch too small to fill the GPU. A larger one shortens no inference, so it has a cost and no gain."""
    batch = analysis.run.batch
    floor_ms = analysis.floors.total_ms
    shares = analysis.shares
    if not batch or not floor_ms or shares.cost_ms is None:
        return None
    tiny = [leaf for leaf in shares.leaves if analysis.floors.is_tiny(leaf) and shares.measured_ms[leaf] > 0]
    tiny_share = shares.share(tiny)
    busy_ms = float(shares.cost_ms[shares.leaves].sum())
    if tiny_share < _LEAST_TINY_SHARE or floor_ms > _MOST_SHARE_OF_FLOOR_SPEED * busy_ms:
        return None
    larger_batch_ms = busy_ms + (_BATCH_FACTOR - 1) * _FLOORS_PER_FURTHER_BATCH * floor_ms
    speed_up = min(_BATCH_FACTOR * busy_ms / larger_batch_ms, _MOST_SPEED_UP)
    finding = steady_finding(
        id="small-batch",
        title="Raise the batch for more samples per second",
        message=(
            f"At a batch of {batch}, layers too small to fill the GPU take {tiny_share:.0%} of the layer time, "
            f"and the engine reaches {floor_ms / busy_ms:.0%} of the GPU's peak."
        ),
        advice=(
            f"Where requests can wait for each other, try a batch of {_BATCH_FACTOR * batch}: an estimated "
            f"{speed_up:.0f} times the samples per second, though each inference takes longer."
        ),
        code=_larger_batch_flag(analysis.run.environment.shapes or {}, batch),
        cost_ms=busy_ms * (1 - 1 / speed_up),
    )
    return replace(finding, layers=rows_of(analysis, costliest_first(analysis, tiny)))


def _larger_batch_flag(shapes: dict[str, list[int]], batch: int) -> str:
    """Returns the flag for the advised batch, or nothing unless the batch is every input's first dimension."""
    if not shapes or any(shape[:1] != [batch] for shape in shapes.values()):
        return ""
    entries = []
    for name, shape in shapes.items():
        larger_shape = [_BATCH_FACTOR * batch, *shape[1:]]
        entries.append(f"{name}:{shape_text(larger_shape)}")
    return f"--optShapes={','.join(entries)}  # of a model exported with a dynamic batch"


def throttled(analysis: RunAnalysis) -> Finding | None:
    run = analysis.run
    readings = run.telemetry
    held_back = readings[is_throttled(readings)]
    held_mhz = median(held_back["sm_mhz"])
    if len(held_back) < max(_FEWEST_THROTTLED_READINGS, _LEAST_THROTTLED_SHARE * len(readings)) or not held_mhz:
        return None
    highest_seen_mhz = float(np.nanmax(readings["sm_mhz"]))
    free_mhz = max(highest_seen_mhz, run.environment.device.highest_sm_clock_mhz or 0)
    if held_mhz > _NEARLY_FULL_CLOCK * free_mhz:
        return None
    cost_ms = None
    if compute_ms := run.median_ms("compute_ms"):
        cost_ms = compute_ms * (1 - held_mhz / free_mhz)
    return steady_finding(
        id="throttled",
        title="Stop the GPU from throttling",
        message=(
            f"The GPU was throttled ({_reasons_text(held_back)}) in {len(held_back) / len(readings):.0%} of readings, "
            f"at {held_mhz:.0f} of {free_mhz:.0f} MHz."
        ),
        advice=(
            "Check cooling and the power limit (`nvidia-smi -q -d POWER,TEMPERATURE`). Random inputs can draw more "
            "power than real ones."
        ),
        casts_doubt=True,
        cost_ms=cost_ms,
    )


def _reasons_text(readings: Array) -> str:
    reasons: set[str] = set()
    for bits in np.unique(readings["throttle_bits"]):
        reasons.update(throttle_names(bits))
    return ", ".join(sorted(reasons))


RULES = (small_batch, throttled)
