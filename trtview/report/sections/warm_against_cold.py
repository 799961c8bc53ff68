"""The first run and the worst wake-up beside a warm run, by phase and by layer."""

from __future__ import annotations

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.phases import PHASE_COLUMNS, Phases, phase_name, total_of
from trtview.report.cell_values import extra_cell, ms_text
from trtview.report.document import (
    INDENT,
    Block,
    Cell,
    Heading,
    Name,
    Paragraph,
    Section,
    Styled,
    Table,
)
from trtview.report.layer_tree.short_names import layer_title
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.wording.quantities import duration_text, gap_text


def _phases_table(cases: dict[str, Phases], warm: Phases, method: int) -> Table:
    """The total, and then each phase by its extra time."""
    columns = [
        column for column in PHASE_COLUMNS if column in warm and (column != "latency_ms" or "wall_ms" not in warm)
    ]
    total = next((name for name in ("wall_ms", "latency_ms") if name in warm), "enqueue_ms")
    columns.sort(key=lambda c: (c != total, -max((phases.get(c, 0) - warm[c] for phases in cases.values()), default=0)))
    rows: list[list[Cell]] = []
    for column in columns:
        row: list[Cell] = [Styled(phase_name(column, method), "bold" if column == total else ""), ms_text(warm[column])]
        for phases in cases.values():
            row += [ms_text(phases.get(column)), extra_cell(phases.get(column), warm[column])]
        rows.append(row)
    return Table(["ms", "warm", *(title for name in cases for title in (name, "extra"))], rows)


def blocks(analysis: RunAnalysis, options: TreeOptions) -> list[Block]:
    cases = {"first run": analysis.startup.first_run} if analysis.startup else {}
    if analysis.idle:
        cases[f"after {gap_text(analysis.idle[0].worst.gap_s)} idle"] = analysis.idle[0].worst.phases
    if not cases or not analysis.warm:
        return []
    method = analysis.method
    shown: list[Block] = [Heading("Warm against cold"), _phases_table(cases, analysis.warm, method)]
    times = analysis.run.times
    cold = {
        name: ms for name, ms in (("first run", times.first_ms), ("after idle", times.after_idle_ms)) if ms is not None
    }
    if times.median_ms is None or not cold:
        return shown
    warm_ms = times.median_ms
    extra_ms = np.max([ms - warm_ms for ms in cold.values()], axis=0)
    rows: list[list[Cell]] = [
        [
            Name(layer_title(analysis.contents, row), 20 * len(cold) + 14),
            ms_text(warm_ms[row]),
            *(cell for ms in cold.values() for cell in (ms_text(ms[row]), extra_cell(ms[row], warm_ms[row]))),
        ]
        for row in np.argsort(-extra_ms, kind="stable")[: options.cold_layers].tolist()
    ]
    shown.append(Heading("Which layers paid", "profiler times, from a separately profiled process and gap"))
    shown.append(Table(["ms", "warm", *(title for name in cold for title in (name, "extra"))], rows))
    if times.first_ms is not None and "first run" in cases:
        in_layers_ms, in_all_ms = (
            float((times.first_ms - warm_ms).sum()),
            total_of(cases["first run"]) - total_of(analysis.warm),
        )
        if in_all_ms > max(2 * in_layers_ms, total_of(analysis.warm)):
            rest = (
                f"Layers hold {duration_text(max(in_layers_ms, 0))} of the first run's extra "
                f"{duration_text(in_all_ms)}."
            )
            shown.append(Paragraph(f"{rest} The rest is spent outside them.", lead=INDENT))
    return shown


SECTION = Section(60, blocks, lambda _analysis: {})
