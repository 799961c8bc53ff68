"""What each cure that was tried did."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.trial import TrialResult
from trtview.report.document import Block, Heading, Json, Paragraph, Section, Styled
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.wording.quantities import duration_text

_VERDICT_STYLES = {"faster": "good", "slower": "bad"}


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    if not analysis.trials:
        return []
    shown: list[Block] = [Heading("Options tried", "each timed in turn with and without")]
    for result in analysis.trials.values():
        verdict = "n/a" if result.trial.problem else result.verdict
        lead = Styled(f"  {verdict:<8}", _VERDICT_STYLES.get(result.verdict, "dim"))
        shown.append(Paragraph(_result_text(result), lead=lead))
    return shown


def _result_text(result: TrialResult) -> str:
    trial = result.trial
    if trial.problem or not result.before_ms or not result.after_ms:
        return f"{trial.after}: {trial.problem or 'no samples'}."
    text = (
        f"{trial.after} {duration_text(result.after_ms)}, {trial.before} {duration_text(result.before_ms)}: "
        f"{result.after_ms / result.before_ms - 1:+.0%} on {trial.measured}"
    )
    if result.interval_ms:
        low_ms, high_ms = result.interval_ms
        text += f", 95% interval {low_ms / result.before_ms:+.0%} to {high_ms / result.before_ms:+.0%}"
    text += "."
    if trial.cure == "graph":
        compute = result.of_compute
        if compute.after_ms:
            text += f" Compute alone: {duration_text(compute.after_ms)} against {duration_text(compute.before_ms)}."
    return text


def data(analysis: RunAnalysis) -> Json:
    return {"trials": [_result_json(result) for result in analysis.trials.values()]}


def _result_json(result: TrialResult) -> Json:
    trial = result.trial
    interval_ms = list(result.interval_ms) if result.interval_ms else None
    return {
        "cure": trial.cure,
        "before": trial.before,
        "after": trial.after,
        "measured": trial.measured,
        "problem": trial.problem,
        "before_ms": result.before_ms,
        "after_ms": result.after_ms,
        "verdict": result.verdict,
        "interval_ms": interval_ms,
    }


SECTION = Section(50, blocks, data)
