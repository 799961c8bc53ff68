"""Runs every rule, and ranks what they find so that no millisecond is saved twice."""

from __future__ import annotations

from dataclasses import replace
from weakref import WeakKeyDictionary

from trtview.analysis.findings.graph_help import launch_cure
from trtview.analysis.findings.rule import Finding, LaunchCure, Outside, Part, Scope
from trtview.analysis.findings.slow_groups import with_slow_groups
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.launch_limit import has_long_enqueue, seems_launch_bound, would_cap
from trtview.discovery import declared_in
from trtview.wording.quantities import duration_text

_LEAST_OWN_SHARE = 0.5  # of a finding's gain, once other findings have taken theirs
_LEAST_GAIN_MS = 0.01
_STEPS_IN_A_PLAN = 3
_AFTER_THE_GAPS = "It helps only once the engine is no longer launch-bound."
_WAY_PAST_THE_ENQUEUE = {
    LaunchCure.GRAPH: " without a CUDA graph",
    LaunchCure.GRAPH_AND_SPIN: " without a CUDA graph and a spin wait",
    LaunchCure.NONE: "",
}
_FINDINGS: WeakKeyDictionary[RunAnalysis, list[Finding]] = WeakKeyDictionary()


def findings_of(analysis: RunAnalysis) -> list[Finding]:
    """Returns a run's findings in the order in which they are shown. They are worked out once for an analysis."""
    if analysis not in _FINDINGS:
        _FINDINGS[analysis] = _ranked(analysis, _run_every_rule(analysis))
    return _FINDINGS[analysis]


def plan_of(analysis: RunAnalysis) -> list[Finding]:
    """Returns the first few changes to every warm inference. Each one's gain is what it adds to the others'."""
    steady = _in_scope(findings_of(analysis), Scope.STEADY)
    plan: list[Finding] = []
    for finding in steady:
        if not any(_takes_the_place_of(step, finding) for step in plan):
            plan.append(finding)
    return plan[:_STEPS_IN_A_PLAN]


def _takes_the_place_of(step: Finding, later: Finding) -> bool:
    """Says whether a step of the plan leaves nothing to do for a later finding."""
    if step.includes == later.id:
        return True
    return step.changes_the_precision and later.changes_the_precision


def _run_every_rule(analysis: RunAnalysis) -> list[Finding]:
    findings = []
    for rules in declared_in("trtview.analysis.findings", "RULES"):
        for rule in rules:
            if finding := rule(analysis):
                findings.append(finding)
    found_ids = {finding.id for finding in findings}
    return [finding for finding in findings if finding.ruled_out_by not in found_ids]


def _ranked(analysis: RunAnalysis, findings: list[Finding]) -> list[Finding]:
    """Returns the steady findings by their gain, and then the tail's and the notes by their cost."""
    steady = _without_overlaps(analysis, _in_scope(findings, Scope.STEADY))
    steady = with_slow_groups(analysis, steady)
    steady = _with_launch_limits(analysis, steady)
    return [
        *_with_slow_groups_in_the_plan(sorted(steady, key=_greatest_gain_first)),
        *sorted(_in_scope(findings, Scope.TAIL), key=_greatest_cost_first),
        *sorted(_in_scope(findings, Scope.MEMORY), key=lambda finding: -(finding.saves_bytes or 0)),
        *sorted(_in_scope(findings, Scope.NOTE), key=_greatest_cost_first),
    ]


def _with_slow_groups_in_the_plan(ranked: list[Finding]) -> list[Finding]:
    """Moves down the least of the other findings, where those would push a slow group out. The first always stays."""
    later = ranked[1:]
    groups_first = sorted(later, key=lambda finding: not finding.is_about_a_slow_group)
    planned = groups_first[: _STEPS_IN_A_PLAN - 1]
    return [*ranked[:1], *sorted(later, key=lambda finding: finding not in planned)]


def _in_scope(findings: list[Finding], scope: Scope) -> list[Finding]:
    return [finding for finding in findings if finding.scope is scope]


def _greatest_cost_first(finding: Finding) -> float:
    return -(finding.cost_ms or 0)


def _greatest_gain_first(finding: Finding) -> tuple[float, float]:
    return -max(finding.gain_ms or 0, finding.ranks_as_ms), _greatest_cost_first(finding)


def _measured_first(finding: Finding) -> tuple[bool, bool, float]:
    return not finding.is_measured, not finding.is_broad, -(finding.gain_ms or 0)


def _without_overlaps(analysis: RunAnalysis, findings: list[Finding]) -> list[Finding]:
    """Gives each part of an inference to one finding: a measured one first, and then the one that gains most."""
    taken: set[Part] = set()
    broad = None
    kept = []
    for finding in sorted(findings, key=_measured_first):
        if broad and finding.gives_way:
            finding = _after(analysis, broad, finding)
        own_ms = {part: ms for part, ms in finding.saved_ms.items() if part not in taken}
        if broad and not finding.gives_way:  # the broad change brings this one with it
            own_ms = {part: ms for part, ms in own_ms.items() if part not in broad.saved_ms}
        if finding.gives_way and _is_too_little_left(finding, own_ms):
            continue
        if len(own_ms) < len(finding.saved_ms):
            finding = _narrowed_to(analysis, finding, own_ms)
        if finding.is_broad:
            broad = finding
        else:
            taken.update(finding.saved_ms)
        kept.append(finding)
    return kept


def _after(analysis: RunAnalysis, broad: Finding, finding: Finding) -> Finding:
    """Returns the finding with what it saves of the time that the broad change leaves."""
    cost_ms = analysis.shares.cost_ms
    shared = [leaf for leaf in finding.saved_ms if isinstance(leaf, int) and broad.saved_ms.get(leaf)]
    if not shared or cost_ms is None:
        return finding
    saved_ms = dict(finding.saved_ms)
    for leaf in shared:
        saved_ms[leaf] *= float(1 - broad.saved_ms[leaf] / cost_ms[leaf])
    return replace(finding, message=f"{finding.message} Its gain is what it adds to FP16.", saved_ms=saved_ms)


def _is_too_little_left(finding: Finding, own_ms: dict[Part, float]) -> bool:
    left_ms = sum(own_ms.values())
    if own_ms and left_ms < _LEAST_GAIN_MS:
        return True
    has_lost_parts = len(own_ms) < len(finding.saved_ms)
    return has_lost_parts and left_ms < _LEAST_OWN_SHARE * sum(finding.saved_ms.values())


def _narrowed_to(analysis: RunAnalysis, finding: Finding, own_ms: dict[Part, float]) -> Finding:
    """Returns the finding with only the gain, and the layers, that no other finding has taken."""
    if sum(own_ms.values()) >= _LEAST_GAIN_MS:
        how_much = "Part"
    else:
        how_much = "Most"
        own_ms = {}
    own_rows = {analysis.contents.traits.row_of(part) for part in own_ms if isinstance(part, int)}
    layers = [row for row in finding.layers if row in own_rows]
    return replace(
        finding,
        message=f"{finding.message} {how_much} of this time is counted in another finding's gain.",
        saved_ms=own_ms,
        layers=layers or finding.layers,
    )


def _with_launch_limits(analysis: RunAnalysis, findings: list[Finding]) -> list[Finding]:
    """Adds a warning to each gain in the layers that the launches would hide."""
    is_a_finding_about_gaps = any(Outside.GAPS in finding.saved_ms for finding in findings)
    do_gaps_come_first = is_a_finding_about_gaps and seems_launch_bound(analysis.run)
    warned = []
    for finding in findings:
        if not finding.layers or not finding.gain_ms or Outside.GAPS in finding.saved_ms:
            warned.append(finding)
        elif do_gaps_come_first:
            warned.append(_after_the_gaps(analysis, finding))
        elif would_cap(analysis.run, finding.gain_ms):
            warned.append(_capped_by_the_enqueue(analysis, finding))
        else:
            warned.append(finding)
    return warned


def _after_the_gaps(analysis: RunAnalysis, finding: Finding) -> Finding:
    finding = replace(finding, advice=f"{finding.advice} {_AFTER_THE_GAPS}")
    if has_long_enqueue(analysis.run):
        return replace(finding, launch_cure=launch_cure(analysis))
    return finding


def _capped_by_the_enqueue(analysis: RunAnalysis, finding: Finding) -> Finding:
    cure = launch_cure(analysis)
    enqueue = duration_text(analysis.run.median_ms("enqueue_ms"))
    limit = f"The enqueue takes {enqueue}, and the compute cannot go below that{_WAY_PAST_THE_ENQUEUE[cure]}."
    return replace(finding, advice=f"{finding.advice} {limit}", launch_cure=cure)
