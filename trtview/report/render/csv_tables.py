"""The tables that CSV can hold in place of the layers. Each is a part of the JSON, made flat, with the same keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from trtview.analysis.memory.parts import MemoryParts
from trtview.model.errors import UsageError
from trtview.model.layer import shape_text
from trtview.report.document import Document, Json, Records
from trtview.report.phrases import shapes_text

_NO_MEMORY = "the GPU memory is not known. Name an engine or its recording, or add the log of its build."
_NO_PEAK = (
    "the peak of the activations is not known. It needs the GPU memory, and a build with "
    "--profilingVerbosity=detailed that has no closed region."
)
_NO_SWEEP = "only one size was run. Give an engine --size-sweep, or a range such as --shapes input:1x32..512."
_NO_GROWTH = "no kind of layer was seen to grow. It needs a sweep of sizes with the layers pass."


class _Table(NamedTuple):
    """How to make one table."""

    columns: Sequence[str]
    rows_of: Callable[[Json], list[Json]]  # from a run's JSON, or a diff's
    why_empty: str | None = None  # None where no rows is an answer


def _findings(data: Json) -> list[Json]:
    return list(data["findings"])


def _memory_parts(run: Json) -> list[Json]:
    if not run["memory"]:
        return []
    return [{"part": part, "bytes": run["memory"][f"{part}_bytes"]} for part in MemoryParts._fields]


def _peak_tensors(run: Json) -> list[Json]:
    memory = run["memory"]
    if not memory:
        return []
    peak = {"peak_layer": memory["peak_layer"], "peak_bytes": memory["peak_bytes"]}
    return [{**tensor, "shape": shape_text(tensor["shape"]), **peak} for tensor in memory["largest_tensors"]]


def _sizes(run: Json) -> list[Json]:
    after_cliffs = [cliff["larger"] for cliff in run["shape_cliffs"]]
    rows = []
    for cost in sorted(run["shape_changes"], key=lambda cost: cost["elements"]):
        wall_ms = cost["wall_ms"] or {}
        flattened = {
            "shapes": shapes_text(cost["shapes"]),
            "wall_median_ms": wall_ms.get("median"),
            "wall_p99_ms": wall_ms.get("p99"),
            "is_after_cliff": cost["shapes"] in after_cliffs,
        }
        rows.append(cost | flattened)
    return rows


def _growth(run: Json) -> list[Json]:
    return list(run["shape_growth"])


def _memory_changes(diff: Json) -> list[Json]:
    return [
        {"part": part, "a_bytes": sizes["a"], "b_bytes": sizes["b"], "delta_bytes": sizes["b"] - sizes["a"]}
        for part, sizes in diff["memory_parts_bytes"].items()
    ]


_FINDING_COLUMNS = (
    *("id", "title", "scope", "cost_ms", "gain_ms", "saves_bytes", "measured"),
    *("message", "advice", "code", "layers"),
)
_SIZE_COLUMNS = (
    *("shapes", "elements", "wall_median_ms", "wall_p99_ms", "compute_ms", "samples_per_s"),
    *("first_change_ms", "later_changes_ms", "is_after_cliff"),
)
RUN_TABLES = {
    "findings": _Table(_FINDING_COLUMNS, _findings),
    "memory": _Table(("part", "bytes"), _memory_parts, _NO_MEMORY),
    "peak": _Table(("name", "shape", "bytes", "written_by", "peak_layer", "peak_bytes"), _peak_tensors, _NO_PEAK),
    "shapes": _Table(_SIZE_COLUMNS, _sizes, _NO_SWEEP),
    "growth": _Table(("kind", "smallest_ms", "largest_ms", "layer"), _growth, _NO_GROWTH),
}
DIFF_TABLES = {
    "findings": _Table(("id", "title", "cost_ms", "message", "advice"), _findings),
    "memory": _Table(("part", "a_bytes", "b_bytes", "delta_bytes"), _memory_changes, _NO_MEMORY),
}


def table_of(document: Document, name: str) -> Records:
    """Returns one table of a report, with the rows of all its runs, or of a diff of two engines."""
    data = document.data()
    if document.runs:
        table = RUN_TABLES[name]
        columns = [*table.columns, "run"]
        rows = [{**row, "run": run["name"]} for run in data["runs"] for row in table.rows_of(run)]
    elif "memory_bytes" in data:
        table = DIFF_TABLES[name]
        columns = list(table.columns)
        rows = table.rows_of(data)
    else:
        raise UsageError(f"--table {name} takes a run, or a diff of two engines.")
    if not rows and table.why_empty:
        raise UsageError(f"--table {name}: {table.why_empty}")
    return Records(columns, rows)
