"""The first run and the worst wake-up beside a warm run, by phase and by layer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.phases import PHASE_COLUMNS, Phases, phase_name, total_of
from trtview.model.stats import Array
from trtview.report.cell_values import extra_cell, ms_text
from trtview.report.document import INDENT, Block, Cell, Heading, Name, Paragraph, Section, Styled, Table
from trtview.report.layer_tree.short_names import layer_title
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.wording.quantities import duration_text, gap_text

_LEAST_EXTRA_MS = 0.0005  # less reads as +0.000
_WIDTH_OF_WARM = 14
_WIDTH_OF_A_CASE = 20


class _Case(NamedTuple):
    """A cold run that is set against a warm one."""

    title: str
    phases: Phases
    is_penalty: bool | None = None  # where the idle curve has judged it


def blocks(analysis: RunAnalysis, options: TreeOptions) -> list[Block]:
    cases = _cases(analysis)
    if not cases or not analysis.warm:
        return []
    note = ""
    if analysis.startup and analysis.startup.samples > 1:
        note = f"the first run is the median of {analysis.startup.samples} processes"
    return [
        Heading("Warm against cold", note),
        _phases_table(cases, analysis.warm, analysis.method),
        *_layers_that_paid(analysis, options.cold_layers),
    ]


def _cases(analysis: RunAnalysis) -> list[_Case]:
    cases = []
    if analysis.startup:
        cases.append(_Case("first run", analysis.startup.first_run))
    if analysis.idle:
        curve = analysis.idle[0]
        gap = curve.undecided or curve.worst
        cases.append(_Case(f"after {gap_text(gap.gap_s)} idle", gap.phases, curve.is_penalty(gap)))
    return cases


def _header(case_titles: Iterable[str]) -> list[str]:
    header = ["ms", "warm"]
    for title in case_titles:
        header += [title, "extra"]
    return header


def _phases_table(cases: list[_Case], warm: Phases, method: int) -> Table:
    """Lists the total, and then each phase by its extra time."""

    def most_extra_ms(phase: str) -> float:
        return max(case.phases.get(phase, 0) - warm[phase] for case in cases)

    total = next((phase for phase in ("wall_ms", "latency_ms") if phase in warm), "enqueue_ms")
    phases = [phase for phase in PHASE_COLUMNS if phase in warm]
    if total == "wall_ms" and "latency_ms" in phases:
        phases.remove("latency_ms")
    phases.sort(key=lambda phase: (phase != total, -most_extra_ms(phase)))
    rows = []
    for phase in phases:
        style = "bold" if phase == total else ""
        row: list[Cell] = [Styled(phase_name(phase, method), style), ms_text(warm[phase])]
        for case in cases:
            is_bad = case.is_penalty
            if case.is_penalty and phase != total:
                is_bad = None  # a penalty is in only some phases, so each is judged by its size
            ms = case.phases.get(phase)
            row += [ms_text(ms), extra_cell(ms, warm[phase], is_bad)]
        rows.append(row)
    return Table(_header(case.title for case in cases), rows)


def _layers_that_paid(analysis: RunAnalysis, count: int) -> list[Block]:
    times = analysis.run.times
    measured = {"first run": times.first_ms, "after idle": times.after_idle_ms}
    cold = {title: ms for title, ms in measured.items() if ms is not None}
    warm_ms = analysis.run.layer_ms("profiler")
    if warm_ms is None or not cold:
        return []
    extra_ms = np.max([ms - warm_ms for ms in cold.values()], axis=0)
    costliest = np.argsort(-extra_ms, kind="stable")[:count].tolist()
    paying = [layer for layer in costliest if extra_ms[layer] >= _LEAST_EXTRA_MS]
    if not paying:
        return []
    rows = []
    for layer in paying:
        name = Name(layer_title(analysis.contents, layer), beside_width=_WIDTH_OF_WARM + _WIDTH_OF_A_CASE * len(cold))
        row: list[Cell] = [name, ms_text(warm_ms[layer])]
        for ms in cold.values():
            row += [ms_text(ms[layer]), extra_cell(ms[layer], warm_ms[layer])]
        rows.append(row)
    return [
        Heading("Layers that were slower cold", "profiler times, from a separately profiled process and gap"),
        Table(_header(cold), rows),
        *_spent_outside_layers(analysis, warm_ms),
    ]


def _spent_outside_layers(analysis: RunAnalysis, warm_ms: Array) -> list[Block]:
    """Says so if the layers hold under half of a first run's extra time."""
    first_ms = analysis.run.times.first_ms
    if first_ms is None or not analysis.startup:
        return []
    in_layers_ms = float((first_ms - warm_ms).sum())
    in_all_ms = total_of(analysis.startup.first_run) - total_of(analysis.warm)
    if in_all_ms > max(2 * in_layers_ms, total_of(analysis.warm)):
        text = (
            f"Layers account for {duration_text(max(in_layers_ms, 0))} of the first run's extra "
            f"{duration_text(in_all_ms)}. The rest is spent outside them."
        )
        return [Paragraph(text, lead=INDENT)]
    return []


SECTION = Section(60, blocks)
