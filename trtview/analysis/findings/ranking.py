"""Runs every rule, and ranks what they find by the time at stake."""

from __future__ import annotations

from trtview.analysis.findings.rule import Finding
from trtview.analysis.run_analysis import RunAnalysis
from trtview.discovery import declared_in

ONE_OFF_IDS = ("first-run-spike", "idle-wakeup")


def find_all(analysis: RunAnalysis) -> list[Finding]:
    rules = [rule for declared in reversed(declared_in("trtview.analysis.findings", "RULES")) for rule in declared]
    found = [finding for rule in rules if (finding := rule(analysis))]
    return sorted(found, key=lambda finding: 1 if finding.cost_ms is None else -finding.cost_ms)
