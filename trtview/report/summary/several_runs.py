"""The summary of a program's frames and engines, or of several runs that were opened together."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from trtview.analysis.findings.frame_advice import frame_findings
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.frame_times import FrameTimes
from trtview.model.profile import Program
from trtview.report import frames
from trtview.report.document import (
    AskedFor,
    Block,
    Choice,
    Heading,
    Part,
    Table,
    Title,
    Topic,
    Version,
    warnings_of,
)
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.program_overview import overview
from trtview.report.sections import layers
from trtview.report.sections.answer import change_text, speed_text, titled
from trtview.report.summary.cold_and_spikes import first_run_text, idle_text, spikes_text
from trtview.report.summary.findings import finding_parts
from trtview.report.summary.fitting import FEW_ROWS, SUMMARY_ROWS, first_rows, rows_that_fit
from trtview.report.summary.ranks import Rank
from trtview.report.summary.run import doubts, run_summary
from trtview.wording.quantities import counted

_SLOW_FRAMES = 3
_MOST_NAMED_RUNS = 3
_HOW_TO_PICK = "--run NAME shows one by itself"


def program_summary(
    program: Program,
    frame_times: Sequence[FrameTimes],
    analyses: Sequence[RunAnalysis],
    options: TreeOptions,
    topics: Collection[Topic],
) -> list[Part]:
    page = overview(program, [analysis.run for analysis in analyses], of_frames=[])
    parts: list[Part] = [block for block in page if isinstance(block, Title)]
    engines = [analysis for analysis in analyses if not analysis.run.is_outside_tensorrt]
    if len(analyses) == 1 and not frame_times:
        return [*parts, *run_summary(analyses[0], options, topics)]
    if frame_times:
        parts += _frame_parts(frame_times[0], is_one_of_several=len(frame_times) > 1)
    table = next(block for block in page if isinstance(block, Table))
    table = table._replace(wide_only_columns=[table.header.index(title) for title in ("inferences", "timed")])
    parts += [Heading("Engines", _HOW_TO_PICK), rows_that_fit(table, "engine")]
    parts += _shared_doubts(analyses)
    if frame_times:
        parts += finding_parts(frame_times[0].as_run, frame_findings(frame_times[0]))
    busiest_first = sorted(engines or analyses, key=_gpu_share, reverse=True)
    return [*parts, *_each_in_brief(busiest_first, options)]


def runs_summary(analyses: Sequence[RunAnalysis], options: TreeOptions) -> list[Part]:
    title = Title(counted(len(analyses), "run"), _HOW_TO_PICK)
    return [title, *_shared_doubts(analyses), *_each_in_brief(analyses, options)]


def _gpu_share(analysis: RunAnalysis) -> float:
    facts = analysis.run.program
    return (facts and facts.gpu_share) or 0.0


def _frame_parts(times: FrameTimes, is_one_of_several: bool) -> list[Part]:
    title = "Frames"
    if is_one_of_several:
        title = f"Frames of the busiest process, {times.frames.pid}"
    table = frames.stages_table(times)
    by_share = sorted(range(len(table.rows)), key=lambda row: -times.stages[row].share)
    largest_first = table._replace(rows=[table.rows[row] for row in by_share])
    stages = Choice(first_rows(largest_first, FEW_ROWS, "stage"), [Version(Rank.FEW_ROWS, [table])])
    if len(table.rows) > SUMMARY_ROWS:
        stages = rows_that_fit(largest_first, "stage")
    slow_frames = Choice(
        frames.spike_blocks(times, most=1), [Version(Rank.SIDE_FACTS, frames.spike_blocks(times, _SLOW_FRAMES))]
    )
    return [Heading(title, frames.headline(times)), stages, slow_frames]


def _shared_doubts(analyses: Sequence[RunAnalysis]) -> list[Block]:
    """Gives each warning once, with the runs that have it."""
    names_by_text: dict[str, list[str]] = {}
    for analysis in analyses:
        for text in doubts(analysis):
            names_by_text.setdefault(text, []).append(analysis.run.name)
    texts = []
    for text, names in names_by_text.items():
        if len(names) == len(analyses) or (len(names) == 1 and text.startswith(names[0])):
            texts.append(text)
        elif len(names) > _MOST_NAMED_RUNS:
            texts.append(f"{names[0]} and {len(names) - 1} others: {text}")
        else:
            texts.append(f"{', '.join(names)}: {text}")
    return warnings_of(texts)


def _each_in_brief(analyses: Sequence[RunAnalysis], options: TreeOptions) -> list[Part]:
    """Gives a few lines for as many runs as fit, and the slowest layers of the first."""
    parts: list[Part] = []
    if layers.asks_for_rows(options):
        for analysis in analyses:
            parts.append(AskedFor([*_lines_of(analysis, with_tail=True), *layers.blocks(analysis, options)]))
        return parts
    for analysis in analyses[:SUMMARY_ROWS]:
        brief = Version(Rank.TEN_ROWS, _lines_of(analysis, with_tail=False))
        parts.append(Choice([], [brief, Version(Rank.NEXT_FINDINGS, _lines_of(analysis, with_tail=True))]))
    first = analyses[0]
    if first.run.layers or first.run.trace:
        heading = Heading(f"Layers of {first.run.name}")
        few, ten = layers.first_row_tables(first, options, counts=(FEW_ROWS, SUMMARY_ROWS))
        parts.append(Choice([], [Version(Rank.SIDE_FACTS, [heading, *few]), Version(Rank.MORE_ROWS, [heading, *ten])]))
    return parts


def _lines_of(analysis: RunAnalysis, with_tail: bool) -> list[Block]:
    lines = {"Speed": speed_text(analysis), "Change first": change_text(analysis), "Spikes": spikes_text(analysis)}
    if with_tail:
        lines |= {"First run": first_run_text(analysis), "After idle": idle_text(analysis)}
    return [Heading(analysis.run.name), *(titled(title, text) for title, text in lines.items() if text)]
