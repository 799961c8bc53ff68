"""What the findings about time outside the layers share."""

from __future__ import annotations

from trtview.analysis.findings.rule import Finding, Part, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.wording.quantities import duration_text


def steady_finding(
    name: str, title: str, message: str, advice: str, saved_ms: dict[Part, float], cost_ms: float | None = None
) -> Finding:
    return Finding(name, message, advice, cost_ms or sum(saved_ms.values()) or None, (), title, Scope.STEADY, saved_ms)


def measured_gain(analysis: RunAnalysis, cure: str) -> tuple[float, str] | None:
    """What a trial saved, and its figures as text."""
    tried = analysis.trials.get(cure)
    if not tried or not tried.before_ms or (saved_ms := tried.saved_ms) is None:
        return None
    return (
        saved_ms,
        f"measured {duration_text(tried.after_ms)} against {duration_text(tried.before_ms)}, "
        f"{saved_ms / tried.before_ms:.0%} faster",
    )
