"""What the findings about time outside the layers share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trtview.analysis.findings.rule import Finding, Part, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.wording.quantities import duration_text


class MeasuredGain(NamedTuple):
    """What a trial saved."""

    saved_ms: float
    figures: str  # the end of a sentence whose subject is the cure


def measured_gain(analysis: RunAnalysis, cure: str) -> MeasuredGain | None:
    """Returns the gain of that cure, if it was tried and measured faster."""
    tried = analysis.trials.get(cure)
    if not tried or not tried.before_ms or tried.saved_ms is None:
        return None
    figures = (
        f"measured {duration_text(tried.after_ms)} against {duration_text(tried.before_ms)}, "
        f"{tried.saved_ms / tried.before_ms:.0%} faster"
    )
    return MeasuredGain(tried.saved_ms, figures)


def steady_finding(
    *,
    id: str,
    title: str,
    message: str,
    advice: str,
    code: str = "",
    layers: Sequence[int] = (),
    cost_ms: float | None = None,
    saved_ms: Mapping[Part, float] | None = None,
    is_measured: bool = False,
    gives_way: bool = False,
    cure: str = "",
    casts_doubt: bool = False,
) -> Finding:
    """Returns a finding about every warm inference. Unless a cost is given, its cost is what it saves."""
    saved_ms = saved_ms or {}
    if not cost_ms:
        cost_ms = sum(saved_ms.values())
    return Finding(
        id=id,
        title=title,
        message=message,
        advice=advice,
        code=code,
        scope=Scope.STEADY,
        layers=layers,
        cost_ms=cost_ms or None,
        saved_ms=saved_ms,
        is_measured=is_measured,
        gives_way=gives_way,
        cure=cure,
        casts_doubt=casts_doubt,
    )
