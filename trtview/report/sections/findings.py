"""What the rules found."""

from __future__ import annotations

from trtview.analysis.findings.ranking import find_all
from trtview.analysis.findings.rule import Finding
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
from trtview.wording.quantities import duration_text


def advice_of(run: Run, finding: Finding) -> Advice:
    stake = "" if finding.cost_ms is None else f"{duration_text(finding.cost_ms)} at stake"
    return Advice(finding.id, stake, finding.message, [run.layers[row].name for row in finding.layers], finding.advice)


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    found = [advice_of(analysis.run, finding) for finding in find_all(analysis)]
    return [Heading("Findings"), *found] if found else []


def data(analysis: RunAnalysis) -> Json:
    run = analysis.run
    return {
        "findings": [
            {**finding._asdict(), "layers": [run.layers[row].name for row in finding.layers]}
            for finding in find_all(analysis)
        ],
    }


SECTION = Section(20, blocks, data)
