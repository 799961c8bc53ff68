"""A run's summary: the answer, its warnings, the slowest layers and the first findings."""

from __future__ import annotations

from collections.abc import Collection

from trtview.analysis.findings.ranking import findings_of, plan_of
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.notice import NoticeKind
from trtview.report.document import (
    INDENT,
    AskedFor,
    Block,
    Choice,
    Heading,
    OnlyOnTheWeb,
    Paragraph,
    Part,
    Row,
    Table,
    Topic,
    Version,
    warnings_of,
)
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import accounting_text, latency_caveat, layer_hint
from trtview.report.sections import answer, cold_start, cures, identity, idle_wakeup, layers, memory, program, shapes
from trtview.report.sections.answer import titled
from trtview.report.summary import cold_and_spikes
from trtview.report.summary.findings import finding_parts
from trtview.report.summary.fitting import FEW_ROWS, SUMMARY_ROWS, if_room, spaced_rows
from trtview.report.summary.ranks import Rank
from trtview.wording.quantities import counted

_NOTABLE_WATCHING_SHARE = 0.1
_FIRST_BLOCKS = 4  # of an experiment: its heading, its table and its first sentences
_SECTION_OF = {
    Topic.CURES: cures.SECTION,
    Topic.IDLE: idle_wakeup.SECTION,
    Topic.COLD_START: cold_start.SECTION,
    Topic.SHAPES: shapes.SECTION,
}


def run_summary(analysis: RunAnalysis, options: TreeOptions, topics: Collection[Topic]) -> list[Part]:
    findings = [finding for finding in findings_of(analysis) if not finding.casts_doubt]
    return [
        *identity.blocks(analysis, options),
        *answer.blocks(analysis, options),
        *_tail_lines(analysis),
        *warnings_of(doubts(analysis)),
        *_experiments(analysis, options, topics),
        *_layers(analysis, options),
        *finding_parts(analysis.run, findings, already_named=plan_of(analysis)),
        *_side_facts(analysis),
        *_program_facts(analysis),
        *_trtexec_warnings(analysis),
    ]


def doubts(analysis: RunAnalysis) -> list[str]:
    """Returns all that bears on whether a run's figures are right."""
    texts = list(analysis.run.own_warnings)
    texts += [f"{finding.message} {finding.advice}" for finding in findings_of(analysis) if finding.casts_doubt]
    if caveat := latency_caveat(analysis.run):
        texts.append(caveat)
    if not analysis.run.is_outside_tensorrt and (cost := program.watching_text(analysis.run, _NOTABLE_WATCHING_SHARE)):
        texts.append(cost)
    return texts


def _tail_lines(analysis: RunAnalysis) -> list[Block]:
    lines = {
        "First run": cold_and_spikes.first_run_text(analysis),
        "After idle": cold_and_spikes.idle_text(analysis),
        "Spikes": cold_and_spikes.spikes_text(analysis),
    }
    return [titled(title, text) for title, text in lines.items() if text]


def _side_facts(analysis: RunAnalysis) -> list[Part]:
    lines = {"Latency": cold_and_spikes.tail_text(analysis), "GPU memory": memory.brief_text(analysis)}
    shown = [titled(title, text) for title, text in lines.items() if text]
    return [if_room(Rank.SIDE_FACTS, Row([]), *shown)] if shown else []


def _program_facts(analysis: RunAnalysis) -> list[Part]:
    run = analysis.run
    if not run.program or run.is_outside_tensorrt:
        return []
    parts: list[Part] = []
    if sharing := program.sharing_text(run):
        parts.append(if_room(Rank.SIDE_FACTS, titled("Sharing", sharing)))
    return [*parts, if_room(Rank.SIDE_FACTS, *program.size_blocks(run))]


def _layers(analysis: RunAnalysis, options: TreeOptions) -> list[Part]:
    run = analysis.run
    if layers.asks_for_rows(options):
        return [AskedFor(layers.blocks(analysis, options))]
    parts: list[Part] = [Heading("Layers", accounting_text(analysis) or "")]
    if run.layers or run.trace:
        few, ten = layers.first_row_tables(analysis, options, counts=(FEW_ROWS, SUMMARY_ROWS))
        parts.append(Choice([], [Version(Rank.FEW_ROWS, few), Version(Rank.TEN_ROWS, ten)]))
    if hint := layer_hint(run):
        parts.append(Paragraph(hint, lead=INDENT))
    return parts


def _experiments(analysis: RunAnalysis, options: TreeOptions, topics: Collection[Topic]) -> list[Part]:
    """Gives those that the command line asked for, and a sweep of shapes, which is only ever made on request."""
    parts: list[Part] = []
    for topic, section in _SECTION_OF.items():
        if topic in topics or topic is Topic.SHAPES:
            whole: list[Block] = [
                block for block in section.blocks(analysis, options) if not isinstance(block, OnlyOnTheWeb)
            ]
            versions = [
                Version(Rank.EXPERIMENT, _with_fewer_rows(whole[:_FIRST_BLOCKS], FEW_ROWS)),
                Version(Rank.LONGER_EXPERIMENT, _with_fewer_rows(whole, SUMMARY_ROWS)),
                Version(Rank.WHOLE_EXPERIMENT, whole),
            ]
            parts.append(Choice([], versions))
    return parts


def _with_fewer_rows(blocks: list[Block], count: int) -> list[Block]:
    shown: list[Block] = []
    for block in blocks:
        shown += spaced_rows(block, count) if isinstance(block, Table) else [block]
    return shown


def _trtexec_warnings(analysis: RunAnalysis) -> list[Part]:
    """Passes on what trtexec printed. The findings cover those warnings that bear on the times."""
    texts = [notice.text for notice in analysis.run.notices if notice.kind is NoticeKind.TRTEXEC_WARNING]
    if not texts:
        return []
    count = Paragraph(f"trtexec's logs have {counted(len(texts), 'warning')}, which --full lists.")
    return [Choice([Row([]), count], [Version(Rank.BACKGROUND, [Row([]), *warnings_of(texts)])])]
