"""Runs every rule, and ranks what they find by the time at stake."""

from __future__ import annotations

from trtview.analysis.findings import layer_rules, timing_rules
from trtview.analysis.findings.rule import Finding
from trtview.analysis.run_analysis import RunAnalysis

ONE_OFF_IDS = ("first-run-spike", "idle-wakeup")


def find_all(analysis: RunAnalysis) -> list[Finding]:
    found = [finding for rule in (*timing_rules.RULES, *layer_rules.RULES) if (finding := rule(analysis))]
    return sorted(found, key=lambda finding: 1 if finding.cost_ms is None else -finding.cost_ms)
