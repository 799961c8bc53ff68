"""What each cure that was tried did."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.report.document import (
    Block,
    Heading,
    Json,
    Paragraph,
    Section,
    Styled,
)
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.wording.quantities import duration_text


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    shown: list[Block] = [Heading("Cures tried", "interleaved")] if analysis.trials else []
    for result in analysis.trials.values():
        trial, before_ms, after_ms, interval_ms, verdict = result
        lead = Styled(
            f"  {verdict if not trial.problem else 'n/a':<8}",
            {"faster": "good", "slower": "bad"}.get(verdict, "dim"),
        )
        if trial.problem or not before_ms or not after_ms:
            shown.append(Paragraph(f"{trial.after}: {trial.problem or 'no samples'}.", lead=lead))
            continue
        interval = (
            f", 95% interval {interval_ms[0] / before_ms:+.0%} to {interval_ms[1] / before_ms:+.0%}"
            if interval_ms
            else ""
        )
        text = (
            f"{trial.after} {duration_text(after_ms)}, {trial.before} {duration_text(before_ms)}: "
            f"{after_ms / before_ms - 1:+.0%} on {trial.measured}{interval}."
        )
        if trial.cure == "graph" and (compute := result.of_compute).after_ms:
            text += f" Compute alone: {duration_text(compute.after_ms)} against {duration_text(compute.before_ms)}."
        shown.append(Paragraph(text, lead=lead))
    return shown


def data(analysis: RunAnalysis) -> Json:
    return {
        "trials": [
            {
                **{key: getattr(result.trial, key) for key in ("cure", "before", "after", "measured", "problem")},
                **{key: getattr(result, key) for key in ("before_ms", "after_ms", "verdict")},
                "interval_ms": result.interval_ms and list(result.interval_ms),
            }
            for result in analysis.trials.values()
        ],
    }


SECTION = Section(50, blocks, data)
