"""Where the GPU's memory goes, and which tensors make the activations' peak."""

from __future__ import annotations

from trtview.analysis.memory.live_bytes import LiveBytes
from trtview.analysis.memory.parts import MemoryParts
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.layer import shape_text
from trtview.model.run import Run
from trtview.report.document import (
    INDENT,
    Bar,
    Block,
    Cell,
    Heading,
    Json,
    Mark,
    Name,
    OnlyOnTheWeb,
    Paragraph,
    Scatter,
    Section,
    Table,
)
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.wording.quantities import bytes_text

_MOST_MARKS = 400
_MIB = 1 << 20


def _part_titles(run: Run, parts: MemoryParts) -> dict[str, str]:
    has_closed_region = any(layer.is_opaque_region for layer in run.layers)
    return {
        "weights": "weights" if run.environment.memory.weights is not None else "the plan, mostly weights",
        "activations": "activations" if parts.scratch else "activations and scratch",
        "scratch": "scratch, with fused regions' tensors" if has_closed_region else "scratch",
        "persistent": "persistent, for each context",
        "io": "inputs and outputs",
        "cuda": "CUDA context and libraries",
    }


def blocks(analysis: RunAnalysis, options: TreeOptions) -> list[Block]:
    parts = analysis.memory
    if parts is None or not parts.total or options.filter:
        return []
    titles = _part_titles(analysis.run, parts)
    rows: list[list[Cell]] = [
        [titles[name], bytes_text(size), Bar(size / parts.total, beside_width=44, most_width=24)]
        for name, size in parts._asdict().items()
        if size
    ]
    whose = "for a process with one context" if parts.cuda else "counting only the parts that are known"
    shown: list[Block] = [
        Heading("GPU memory", f"{bytes_text(parts.total)} {whose}"),
        Table(["part", "size", ""], rows, left_columns=(0, 2)),
    ]
    if live := analysis.live_bytes:
        shown += _peak_blocks(analysis.run, live)
    return shown


def brief_text(analysis: RunAnalysis) -> str | None:
    """Gives the total, and its largest part."""
    parts = analysis.memory
    if parts is None or not parts.total:
        return None
    sizes = {name: size for name, size in parts._asdict().items() if size}
    largest = max(sizes, key=sizes.__getitem__)
    total = bytes_text(parts.total) if parts.cuda else f"at least {bytes_text(parts.total)}"
    return f"{total}; {_part_titles(analysis.run, parts)[largest]}: {bytes_text(sizes[largest])}"


def _peak_blocks(run: Run, live: LiveBytes) -> list[Block]:
    text = (
        f"At this run's shapes, the tensors' lifetimes give a peak of about {bytes_text(live.peak)} in "
        f"{run.layers[live.peak_row].name}."
    )
    rows: list[list[Cell]] = [
        [
            bytes_text(life.size_bytes),
            shape_text(life.tensor.dimensions),
            Name(run.layers[life.first_row].name, beside_width=40),
        ]
        for life in live.largest_at_the_peak
    ]
    return [
        Paragraph(text, lead=INDENT),
        Table(["tensors alive then", "shape", "written by"], rows, left_columns=(1, 2)),
        OnlyOnTheWeb(lambda: [_plot(run, live)]),
    ]


def _plot(run: Run, live: LiveBytes) -> Scatter:
    stride = 1 + len(live.by_row) // _MOST_MARKS
    rows = sorted({*range(0, len(live.by_row), stride), live.peak_row})
    marks = [
        Mark(row, float(live.by_row[row]) / _MIB, "alive", run.layers[row].name, is_chosen=row == live.peak_row)
        for row in rows
        if live.by_row[row] > 0
    ]
    return Scatter("layer", "MiB of activations", marks, chosen_name="peak", is_curve=True)


def data(analysis: RunAnalysis) -> Json:
    parts = analysis.memory
    if parts is None:
        return {"memory": None}
    sizes = {f"{name}_bytes": size for name, size in parts._asdict().items()}
    totals = {"total_bytes": parts.total, "process_bytes": analysis.run.environment.memory.process}
    return {"memory": {**sizes, **totals, **_peak_json(analysis.run, analysis.live_bytes)}}


def _peak_json(run: Run, live: LiveBytes | None) -> Json:
    if live is None:
        return {"peak_bytes": None, "peak_layer": None, "largest_tensors": []}
    tensors = [
        {
            "name": life.tensor.name,
            "shape": life.tensor.dimensions,
            "bytes": life.size_bytes,
            "written_by": run.layers[life.first_row].name,
        }
        for life in live.largest_at_the_peak
    ]
    return {"peak_bytes": live.peak, "peak_layer": run.layers[live.peak_row].name, "largest_tensors": tensors}


SECTION = Section(47, blocks, data)
