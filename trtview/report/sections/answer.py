"""The lines that a report opens with: how fast, where the time goes, and what to change."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.findings.affected_layers import are_layer_times_sound
from trtview.analysis.findings.ranking import plan_of
from trtview.analysis.findings.rule import Finding, LaunchCure
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.timing.cold_means import cold_rows
from trtview.model.run import Run
from trtview.model.samples import headline_metric
from trtview.report.document import Block, Paragraph, Section, Styled
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import accounting_figures, gain_figure, gain_text, unknown_shares_text
from trtview.wording.quantities import counted, duration_text, in_one_unit, number_text

_MOST_NAMED = 3
_LEAST_NAMED_SHARE = 0.005
_MOSTLY_UNKNOWN_SHARE = 0.8
_NOTABLE_GAPS_SHARE = 0.05
_SMALL_GAIN_SHARE = 0.05
_TITLE_WIDTH = 14
_LATER_STEPS = ("Second", "Third")


class FirstChange(NamedTuple):
    """What to change first. Its two parts are apart, so that a narrow screen can cut one and keep the figure whole."""

    change: str
    gain: str


class _Condition(NamedTuple):
    """What follows a gain that the launches would hide."""

    full: str
    brief: str


_LAUNCH_CONDITIONS = {
    LaunchCure.GRAPH: _Condition(", together with a CUDA graph.", "; add a CUDA graph"),
    LaunchCure.GRAPH_AND_SPIN: _Condition(
        ", together with a CUDA graph and a spin wait.", "; add a graph and spin wait"
    ),
    LaunchCure.NONE: _Condition(", if the launches keep up.", "; if launches keep up"),
}


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    lines = {"Speed": speed_text(analysis), "Time goes to": where_text(analysis), "Change first": change_text(analysis)}
    lines |= dict(zip(_LATER_STEPS, map(_later_step_text, plan_of(analysis)[1:])))
    return [titled(title, text) for title, text in lines.items()]


def titled(title: str, text: str) -> Paragraph:
    return Paragraph(text, lead=Styled(f"{title}: ".ljust(_TITLE_WIDTH), "title"))


def _later_step_text(finding: Finding) -> str:
    return f"{finding.title}{_in_brackets(_worth_text(finding))}."


def _worth_text(finding: Finding) -> str:
    if finding.is_general and finding.cost_ms:
        return f"up to {duration_text(finding.cost_ms)} to gain"
    return gain_text(finding)


def speed_text(analysis: RunAnalysis) -> str:
    run = analysis.run
    if run.is_whole_capture and run.trace:
        return f"unknown; the kernels take {duration_text(run.trace.busy_ms)} in all"
    if run.is_outside_tensorrt and run.trace:
        return f"{duration_text(run.trace.busy_ms + run.trace.copies_ms)} on the GPU for each inference"
    medians_ms = {name: ms for metric, name in _headline_names(run).items() if (ms := run.median_ms(metric))}
    figures = [f"{text} {name}" for name, text in zip(medians_ms, in_one_unit(*medians_ms.values()))]
    if not figures:
        if sum_ms := analysis.accounting.profiler_sum_ms:
            return f"the layers sum to {duration_text(sum_ms)}; the end-to-end time is unknown"
        return "unknown"
    if run.inferences_per_s:
        figures.append(_rate_text(run, run.inferences_per_s))
    return ", ".join(figures)


def _headline_names(run: Run) -> dict[str, str]:
    """Names the compute time, and the fullest other time that was seen."""
    names = {"compute_ms": "compute"}
    if run.median_ms("wall_ms") and headline_metric(run.samples) == "wall_ms":
        names["wall_ms"] = "end to end"
    elif not run.seen.gpu_time:
        names["enqueue_ms"] = "to enqueue"
    elif run.median_ms("h2d_ms") or run.median_ms("d2h_ms"):
        names["latency_ms"] = "with copies"
    return names


def _rate_text(run: Run, inferences_per_s: float) -> str:
    if run.batch and len(run.shape_sets) < 2:
        return f"{number_text(inferences_per_s * run.batch)} samples per second"
    return f"{number_text(inferences_per_s)} inferences per second"


def where_text(analysis: RunAnalysis) -> str:
    text = _shares_text(analysis)
    if analysis.stalls:
        return f"{text}; {counted(len(analysis.stalls), 'layer')} stalled"
    return text


def _shares_text(analysis: RunAnalysis) -> str:
    run = analysis.run
    shares = analysis.shown_shares.share_by_kind_name
    if run.is_whole_capture and not shares:
        return "the kernels below"
    if run.is_outside_tensorrt and run.trace and not shares:
        return "kernels that belong to no engine"
    if run.times.is_partial and analysis.basis != "kernel":
        return "unknown, as rows are missing"
    if cold_rows(run):
        return unknown_shares_text(run)
    if not shares:
        return "unknown, as there are no layer times"
    other_share = shares.get(Kind.OTHER.value, 0)
    if other_share > _MOSTLY_UNKNOWN_SHARE:
        return _unknown_kinds_text(run, other_share)
    text = _kinds_text(shares, _MOST_NAMED)
    if not run.seen.gpu_time:
        return f"{text} of its GPU time"
    if analysis.basis == "profiler" and not run.trace and not are_layer_times_sound(analysis):
        return f"{text}, by inflated profiler times"
    return _with_gaps_text(analysis) or text


def _unknown_kinds_text(run: Run, share: float) -> str:
    if run.is_outside_tensorrt:
        return "in kernels of no known kind"
    if any(layer.info for layer in run.layers):
        return f"layers of other kinds, {share:.0%}"
    return "in layers whose kinds are unknown without their layer information"


def _kinds_text(shares: dict[str, float], count: int) -> str:
    largest = list(shares.items())[:count]
    return ", ".join(f"{name} {share:.0%}" for name, share in largest if share >= _LEAST_NAMED_SHARE)


def _with_gaps_text(analysis: RunAnalysis) -> str | None:
    """Gives notable gaps as a time, so that every share on the screen is a share of the layers."""
    gaps_ms = analysis.accounting.gaps_ms
    compute_ms = analysis.run.median_ms("compute_ms")
    if not gaps_ms or not compute_ms or gaps_ms < _NOTABLE_GAPS_SHARE * compute_ms:
        return None
    shares = analysis.shown_shares.share_by_kind_name
    kinds = f"{_kinds_text(shares, _MOST_NAMED - 1)} of kernels"
    gaps = f"launch gaps {accounting_figures(analysis).gaps}"
    largest_kind_ms = max(shares.values()) * (compute_ms - gaps_ms)
    if gaps_ms > largest_kind_ms:
        return f"{gaps}; {kinds}"
    return f"{kinds}; {gaps}"


def change_text(analysis: RunAnalysis) -> str:
    return "".join(change_and_gain(analysis))


def change_and_gain(analysis: RunAnalysis, is_brief: bool = False) -> FirstChange:
    """Gives the best of the findings that apply to every warm inference."""
    best = next(iter(plan_of(analysis)), None)
    if best is None:
        floor = "" if is_brief else _floor_text(analysis)
        return FirstChange(_no_change_text(analysis), floor)
    if is_brief:
        return FirstChange(best.title, _brief_gain(best))
    return FirstChange(best.title, _full_gain(analysis, best))


def _in_brackets(gain: str) -> str:
    return f" ({gain})" if gain else ""


def _brief_gain(finding: Finding) -> str:
    text = _in_brackets(gain_figure(finding))
    if finding.launch_cure:
        text += _LAUNCH_CONDITIONS[finding.launch_cure].brief
    return text


def _full_gain(analysis: RunAnalysis, finding: Finding) -> str:
    text = _in_brackets(_worth_text(finding))
    if finding.launch_cure:
        return text + _LAUNCH_CONDITIONS[finding.launch_cure].full
    compute_ms = analysis.run.median_ms("compute_ms") or 0
    is_little_left = not finding.is_general and (finding.gain_ms or 0) < _SMALL_GAIN_SHARE * compute_ms
    if is_little_left:
        return f"{text}.{_floor_text(analysis)}"
    return f"{text}."


def _floor_text(analysis: RunAnalysis) -> str:
    floor_ms = analysis.floors.total_ms
    compute_ms = analysis.run.median_ms("compute_ms")
    if not floor_ms or not compute_ms or analysis.run.has_several_streams:
        return ""
    floor_ms = min(floor_ms, compute_ms)
    return (
        f" At this GPU's peak it would take {duration_text(floor_ms)}, {floor_ms / compute_ms:.0%} of the compute time."
    )


def _no_change_text(analysis: RunAnalysis) -> str:
    if analysis.run.is_whole_capture:
        return "unknown, as the capture shows no engine."
    missing = []
    if not analysis.basis:
        missing.append("layer times")
    if not any(layer.info for layer in analysis.run.layers):
        missing.append("layer information")
    if not missing and not (are_layer_times_sound(analysis) and analysis.has_floors_where_it_counts):
        return "nothing stands out, but the layers could not be compared with the GPU's peak."
    if not missing:
        return "nothing stands out."
    return f"nothing stands out, but most advice needs {' and '.join(missing)}."


SECTION = Section(10, blocks)
