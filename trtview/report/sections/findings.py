"""What the rules found."""

from __future__ import annotations

from itertools import groupby

from trtview.analysis.findings.ranking import findings_of
from trtview.analysis.findings.rule import Finding, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.run import Run
from trtview.report.document import (
    Advice,
    Block,
    Heading,
    Json,
    Section,
)
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import gain_text
from trtview.wording.quantities import duration_text

_HEADINGS = {
    Scope.STEADY: Heading("Findings", "in every warm inference, by gain"),
    Scope.TAIL: Heading("Findings in the tail", "the first run, wake-ups and spikes"),
    Scope.NOTE: Heading("Notes"),
}


def advice_of(run: Run, finding: Finding) -> Advice:
    stake = gain_text(finding) or ("" if finding.cost_ms is None else f"{duration_text(finding.cost_ms)} at stake")
    layers = [run.layers[row].name for row in finding.layers]
    title = finding.title or finding.id
    return Advice(title, stake, finding.message, layers, finding.advice, finding.code, finding.id, finding.layers)


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    shown: list[Block] = []
    for scope, findings in groupby(findings_of(analysis), lambda finding: finding.scope):
        shown += [_HEADINGS[scope], *(advice_of(analysis.run, finding) for finding in findings)]
    return shown


def finding_json(finding: Finding, layers: list[str]) -> Json:
    return {
        "id": finding.id,
        "title": finding.title or finding.id,
        "scope": finding.scope.value,
        "message": finding.message,
        "advice": finding.advice,
        "code": finding.code or None,
        "cost_ms": finding.cost_ms,
        "gain_ms": finding.gain_ms,
        "measured": finding.is_measured,
        "layers": layers,
    }


def data(analysis: RunAnalysis) -> Json:
    layers = analysis.run.layers
    return {
        "findings": [finding_json(each, [layers[row].name for row in each.layers]) for each in findings_of(analysis)]
    }


SECTION = Section(20, blocks, data)
