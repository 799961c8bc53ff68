"""What the rules found."""

from __future__ import annotations

from itertools import groupby

from trtview.analysis.findings.ranking import findings_of
from trtview.analysis.findings.rule import Finding, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.run import Run
from trtview.report.document import Advice, Block, Heading, Json, Section
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import gain_text
from trtview.wording.quantities import bytes_text, duration_text

_HEADINGS = {
    Scope.STEADY: Heading("Findings", "in every warm inference, by gain or time lost"),
    Scope.TAIL: Heading("Findings about tail latency", "the first run, wake-ups and spikes"),
    Scope.MEMORY: Heading("Findings about GPU memory"),
    Scope.NOTE: Heading("Notes"),
}


def _layer_names(run: Run, finding: Finding) -> list[str]:
    return [run.layers[row].name for row in finding.layers]


def _worth_text(finding: Finding) -> str:
    """Gives what a finding would gain or, failing that, the most that it could."""
    if gain := gain_text(finding):
        return gain
    if finding.saves_bytes:
        return f"saves about {bytes_text(finding.saves_bytes)}, estimated"
    if finding.cost_ms is None or finding.scope is Scope.NOTE:  # a note's time is no loss
        return ""
    return f"up to {duration_text(finding.cost_ms)} to gain"


def advice_of(run: Run, finding: Finding) -> Advice:
    return Advice(
        title=finding.title or finding.id,
        worth=_worth_text(finding),
        evidence=finding.message,
        layers=_layer_names(run, finding),
        change=finding.advice,
        code=finding.code,
        name=finding.id,
        rows=finding.layers,
    )


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    shown: list[Block] = []
    for scope, findings in groupby(findings_of(analysis), key=lambda finding: finding.scope):
        shown.append(_HEADINGS[scope])
        shown += [advice_of(analysis.run, finding) for finding in findings]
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
        "saves_bytes": finding.saves_bytes,
        "measured": finding.is_measured,
        "layers": layers,
    }


def data(analysis: RunAnalysis) -> Json:
    findings = findings_of(analysis)
    return {"findings": [finding_json(finding, _layer_names(analysis.run, finding)) for finding in findings]}


SECTION = Section(20, blocks, data)
