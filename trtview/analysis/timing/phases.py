"""An inference's phases, set against the warm median."""

from __future__ import annotations

from trtview.model.samples import GPU_PHASES, HOST_PHASES, Method
from trtview.model.stats import Array, median

Phases = dict[str, float]
PHASE_COLUMNS = ("wall_ms", *HOST_PHASES, "between_ms", *GPU_PHASES, "latency_ms")
_NAMES = {
    "wall_ms": "wall",
    "latency_ms": "latency",
    "h2d_call_ms": "H2D call",
    "enqueue_ms": "enqueue",
    "d2h_call_ms": "D2H call",
    "wait_ms": "wait",
    "between_ms": "between calls",
    "h2d_ms": "GPU H2D",
    "compute_ms": "GPU compute",
    "d2h_ms": "GPU D2H",
}
_MOST_ROWS = 20_000


def phase_name(column: str, method: int = 0) -> str:
    if column == "d2h_call_ms" and method & Method.PAGEABLE:
        return "D2H call + compute"  # a copy to pageable memory returns only once the GPU has finished
    return _NAMES[column]


def phase_id(column: str) -> str:
    return column.removesuffix("_ms")


def median_phases(rows: Array) -> Phases:
    rows = rows[:: max(1, len(rows) // _MOST_ROWS)]
    medians = {column: median(rows[column]) for column in PHASE_COLUMNS}
    return {column: value for column, value in medians.items() if value is not None}


def total_of(phases: Phases) -> float:
    return phases.get("wall_ms", phases.get("latency_ms", phases.get("enqueue_ms", 0.0)))


def phase_that_grew(phases: Phases, warm: Phases, method: int = 0) -> str | None:
    """The column that holds most of the extra time."""

    def largest(columns: tuple[str, ...]) -> str | None:
        extra = {column: phases[column] - warm[column] for column in columns if column in phases and column in warm}
        return max(extra, key=extra.__getitem__) if extra else None

    if "wall_ms" not in phases:
        on_gpu = largest(GPU_PHASES) or largest(HOST_PHASES)
        # A late enqueue shows as compute time too, since the GPU's clock runs while it waits for the launches.
        if on_gpu == "compute_ms" and "enqueue_ms" in phases and "enqueue_ms" in warm:
            is_late = phases["enqueue_ms"] - warm["enqueue_ms"] > 0.7 * (phases[on_gpu] - warm[on_gpu]) > 0
            return "enqueue_ms" if is_late else on_gpu
        return on_gpu
    on_host, on_gpu = largest((*HOST_PHASES, "between_ms")), largest(GPU_PHASES)
    is_waiting = on_host == "wait_ms" or (on_host == "d2h_call_ms" and method & Method.PAGEABLE)
    if on_host and on_gpu and is_waiting and phases[on_gpu] - warm[on_gpu] > 0.5 * (phases[on_host] - warm[on_host]):
        return on_gpu
    return on_host
