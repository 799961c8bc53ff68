"""The CI gate: a regression fails it, and a comparison that cannot be judged never passes it."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.comparison import Comparison

PASSED, TRIPPED, UNJUDGED = 0, 1, 2


class GateResult(NamedTuple):
    exit_status: int
    message: str


def check_gate(comparison: Comparison, limit: float) -> GateResult:
    judgement = comparison.judgement
    change = judgement.change
    if comparison.obstacles:
        return GateResult(UNJUDGED, f"The gate cannot be judged. {' '.join(comparison.obstacles)}")
    if change is None or judgement.delta_ms is None:
        return GateResult(UNJUDGED, f"The gate cannot be judged: {comparison.why_unknown}.")
    figures = f"{change:+.1%} against a limit of {limit * 100:g}%"
    caveat = " This goes by the point estimate, as the noise is unknown." if judgement.margin_ms is None else ""
    if change <= limit:
        return GateResult(PASSED, f"The gate passed: {figures}.{caveat}")
    if judgement.delta_ms <= (judgement.margin_ms or 0):
        return GateResult(UNJUDGED, f"The gate cannot be judged: {figures}, but within the noise. Measure for longer.")
    return GateResult(TRIPPED, f"The gate tripped: {figures}.{caveat}")
