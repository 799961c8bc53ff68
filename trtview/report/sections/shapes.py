"""What each input shape costs, warm and straight after a change."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.report.cell_values import ms_text, stats_json
from trtview.report.document import (
    Block,
    Cell,
    Heading,
    Json,
    Name,
    Section,
    Table,
)
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import (
    shapes_text,
)
from trtview.wording.quantities import number_text


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            Name(shapes_text(cost.shapes), 58),
            *(ms_text(cost.wall_ms and getattr(cost.wall_ms, name)) for name in ("median", "p99")),
            number_text(cost.throughput_qps) if cost.throughput_qps else "n/a",
            ms_text(cost.first_change_ms),
            ms_text(cost.later_changes_ms),
        ]
        for cost in analysis.shapes
    ]
    header = ["wall ms", "median", "p99", "per second", "first use", "after a change"]
    return [Heading("Shapes"), Table(header, rows)] if rows else []


def data(analysis: RunAnalysis) -> Json:
    return {
        "shape_changes": [{**cost._asdict(), "wall_ms": stats_json(cost.wall_ms)} for cost in analysis.shapes],
    }


SECTION = Section(90, blocks, data)
