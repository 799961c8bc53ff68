"""How and on what it was measured, for a reader who was not there."""

from __future__ import annotations

import shlex

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import tree_bases
from trtview.model.run import Run
from trtview.report.document import Block, Heading, OnlyOnTheWeb, Paragraph, Section, Table
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import environment_facts

_BASES = {
    "kernel": "Layer times are those of their kernels, timed apart from the inferences that give the latency.",
    "profiler": "Layer times are from TensorRT's profiler, which inflates small layers.",
    "total": "Layer times are sums over an unknown number of inferences.",
}


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    return [OnlyOnTheWeb(lambda: _method(analysis))]


def _method(analysis: RunAnalysis) -> list[Block]:
    run = analysis.run
    sentences = [_source_text(run)]
    if run.times.is_held:
        sentences.append("Layer times are from TensorRT's profiler on a held stream, less the cost of its events.")
    elif bases := tree_bases(run):
        sentences.append(_BASES[bases[0]])
    sentences.append("A gain is an estimate unless it is marked as measured.")
    facts = environment_facts(run)
    if run.program and run.program.command:
        facts["Program"] = shlex.join(run.program.shareable_command)
    table = Table(["", ""], list(facts.items()), left_columns=(0, 1))
    return [Heading("Method"), Paragraph(" ".join(sentences)), table]


def _source_text(run: Run) -> str:
    if run.program and run.program.captured_by:
        return f"This was captured by {run.program.captured_by}, which slows the program's launches."
    if run.program:
        return "This was measured inside the program."
    if run.measured_by_trtview:
        return "This was measured by trtview. Latency is that of warm inferences with no profiler attached."
    return "This was measured by another tool."


SECTION = Section(110, blocks)
