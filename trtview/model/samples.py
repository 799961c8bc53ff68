"""Iterations as columns. The numbers in these enums are stored in recordings, so they never change."""

from __future__ import annotations

from collections.abc import Mapping
from enum import IntEnum, IntFlag
from functools import lru_cache

import numpy as np

from trtview.model.evidence import EVIDENCE_COLUMNS
from trtview.model.stats import Array, evenly_picked


class Pass(IntEnum):
    """What watched an inference. Nothing watches a clean one."""

    CLEAN = 0
    LAYERS = 1
    KERNELS = 2
    TRIAL = 3  # as clean, but with another method than the run's own
    HELD = 4  # on a stream that waited until all of it was queued


class State(IntEnum):
    """What came before an inference."""

    WARM = 0
    FIRST = 1
    WARM_UP = 2
    AFTER_IDLE = 3
    AFTER_SHAPE_CHANGE = 4
    SETTLING = 5  # follows trtview's own bookkeeping or another pass


class Method(IntFlag):
    """How an inference was made. With no flag it has pinned memory, plain launches and a blocking wait."""

    PAGEABLE = 1
    GRAPH = 2
    SPIN = 4
    KEEP_WARM = 8
    BESIDE_CUPTI = 16  # which was loaded into the program, and slows its launches


HOST_PHASES = ("h2d_call_ms", "enqueue_ms", "d2h_call_ms", "wait_ms")
GPU_PHASES = ("h2d_ms", "compute_ms", "d2h_ms")
TIME_COLUMNS = ("wall_ms", *HOST_PHASES, *GPU_PHASES, "latency_ms")
METRICS = ("compute_ms", "enqueue_ms", "h2d_ms", "d2h_ms", "latency_ms", "wall_ms")
_ROWS_TO_TELL_BY = 64

MOST_SHAPE_SETS = 255  # a sample stores its shape in one byte
SAMPLE = np.dtype(
    [
        ("iteration", "<i8"),
        ("at_s", "<f8"),
        ("pass", "u1"),
        ("state", "u1"),
        ("method", "u1"),
        ("shape", "u1"),  # index into the run's shape sets
        ("since_gap", "u1"),  # 0 for the run that ends an idle gap, 1 for the next
        ("thinned", "u1"),  # 1 where the row is already counted in a summary
        ("gap_s", "<f4"),
        *((name, "<f4") for name in TIME_COLUMNS),
        ("between_ms", "<f4"),  # in a program: the wall time outside the host's phases
        ("size", "<u2"),  # in a program: which of the engine's input sizes, counted as they first came
        ("input_bytes", "<f4"),
        ("launches", "<f4"),  # of a held inference whose kernels are not traced: the nodes of its CUDA graph
        *EVIDENCE_COLUMNS,
    ]
)

TELEMETRY = np.dtype(
    [
        ("at_s", "<f8"),
        ("sm_mhz", "<f4"),
        ("memory_mhz", "<f4"),
        ("pstate", "<f4"),
        ("power_w", "<f4"),
        ("temperature_c", "<f4"),
        ("throttle_bits", "<f4"),
        ("pcie_generation", "<f4"),
        ("pcie_width", "<f4"),
        ("other_processes", "<f4"),
        ("busy_percent", "<f4"),
        ("memory_mib", "<f4"),  # in use on the whole GPU
        ("wake_gap_s", "<f4"),  # set on the reading taken when an idle gap ends
    ]
)

# NVML's clock event reasons that mean the GPU is being held back.
THROTTLE_REASONS = {
    0x4: "power cap",
    0x8: "hardware slowdown",
    0x20: "thermal limit",
    0x40: "hardware thermal limit",
    0x80: "power brake",
}


def throttle_names(bits: float) -> list[str]:
    if not np.isfinite(bits):
        return []
    return [name for bit, name in THROTTLE_REASONS.items() if int(bits) & bit]


def is_throttled(telemetry: Array) -> Array:
    bits = np.nan_to_num(telemetry["throttle_bits"], posinf=0, neginf=0).astype(np.int64)
    return np.asarray((bits & sum(THROTTLE_REASONS)) != 0)


def blank_rows(count: int, dtype: np.dtype[np.void] = SAMPLE) -> Array:
    """Returns rows whose measurements are all missing."""
    return np.frombuffer(bytearray(_blank_row(dtype) * count), dtype)


@lru_cache(maxsize=None)
def _blank_row(dtype: np.dtype[np.void]) -> bytes:
    row = np.zeros(1, dtype)
    for name in dtype.names or ():
        if dtype[name] == np.float32:
            row[name] = np.nan
    return row.tobytes()


def to_columns(rows: Array) -> dict[str, Array]:
    return {name: rows[name] for name in rows.dtype.names or ()}


def from_columns(columns: Mapping[str, Array], dtype: np.dtype[np.void] = SAMPLE) -> Array:
    """Makes rows of columns. Unknown ones are ignored and absent ones are missing, so later versions can add some."""
    rows = blank_rows(len(columns["at_s"]), dtype)
    for name in dtype.names or ():
        if name in columns:
            rows[name] = columns[name]
    return rows


def is_warm(rows: Array) -> Array:
    """Says of each row whether the end-to-end figures come from it.

    Rows from before CUPTI was loaded and from after are never mixed: the figures come from whichever are more.
    """
    is_steady = is_clean_and_warm(rows)
    is_beside_cupti = is_steady & (rows["method"] & Method.BESIDE_CUPTI != 0)
    if 2 * np.count_nonzero(is_beside_cupti) > np.count_nonzero(is_steady):
        return np.asarray(is_beside_cupti)
    return np.asarray(is_steady & ~is_beside_cupti)


def is_clean_and_warm(rows: Array) -> Array:
    return np.asarray((rows["pass"] == Pass.CLEAN) & (rows["state"] == State.WARM) & (rows["shape"] == 0))


def is_held(rows: Array) -> Array:
    """Says of each row whether its compute time is the GPU's work alone."""
    return np.asarray((rows["pass"] == Pass.HELD) & (rows["state"] == State.WARM))


def headline_metric(rows: Array) -> str:
    """Picks the time that stands for a whole inference: the first of these that most rows have.

    trtexec has no wall time, and a program that is not seen to wait has only the enqueue.
    """
    picked = evenly_picked(rows, _ROWS_TO_TELL_BY)
    for metric in ("wall_ms", "latency_ms", "enqueue_ms"):
        if np.isfinite(picked[metric]).sum() > len(picked) / 2:
            return metric
    return "latency_ms"


class GrowingRows:
    """Append-only storage. A view handed out earlier stays valid and never changes."""

    def __init__(self, dtype: np.dtype[np.void], rows: Array | None = None) -> None:
        self._rows: Array = np.empty(0, dtype) if rows is None else rows
        self._count = len(self._rows)

    def append(self, rows: Array) -> None:
        end = self._count + len(rows)
        if end > len(self._rows):
            grown = np.empty(end + end // 2, self._rows.dtype)
            grown[: self._count] = self.view()
            self._rows = grown
        self._rows[self._count : end] = rows
        self._count = end

    def view(self) -> Array:
        return self._rows[: self._count]


def warm_span_s(warm: Array) -> tuple[int, float]:
    """Returns how many of these rows directly follow another, and the time from start to start that they took."""
    follows = np.diff(warm["iteration"]) == 1
    if not follows.any():  # a block of one, as a slow or paced engine gives
        return len(warm), float(warm["wall_ms"].sum() / 1000 + np.nansum(warm["gap_s"]))
    return int(follows.sum()), float(np.diff(warm["at_s"])[follows].sum())
