"""Phrases about a comparison that the report and the screen share."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from trtview.analysis.compare.comparison import Comparison, Group, SumFlaw
from trtview.analysis.compare.explanation import Explanation, Split
from trtview.analysis.compare.gate import GateResult
from trtview.analysis.compare.verdict import LAYER_SUM, THROUGHPUT, Judgement, Noise, default_metric, judge
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.model.run import Run
from trtview.report.document import Aside, Block, Name, Paragraph, Row, Styled, warnings_of
from trtview.report.layer_tree.cells import Unit, unit_for
from trtview.report.phrases import how_to_time_layers, platform_text
from trtview.report.studies.check_answer import verdict_paragraph
from trtview.wording.lists import listed_text
from trtview.wording.quantities import counted, duration_text, in_one_unit, number_text, percent_span_text

UNCHANGED = "unchanged"
VERDICT_STYLES = {"slower": "bad", "faster": "good"}
_NOISE_UNITS = {
    Noise.RUNS: "within each run",
    Noise.BLOCKS: "within each run",
    Noise.PROCESSES_IN_TURN: "over {} pairs of processes, run one after the other",
    Noise.INTERLEAVED_PROCESSES: "over {} interleaved pairs of processes",
}
_TOO_LARGE_TO_CALL_THE_SAME = 0.1
_NOTABLE_REST_SHARE = 0.25  # of the change
_LEAST_UNEXPLAINED_MS = 5e-4
_SPLIT_NAMES = ("kernels", "launch gaps", "the engine's copies")
_LEAST_MOVED_SHARE = 0.002  # of A's compute time


class ChangeDetail(NamedTuple):
    """One thing that differs between a group's layers in A and in B."""

    kind: str
    before: str
    after: str


class GroupFigures(NamedTuple):
    """A group's times as text."""

    delta: str
    a: str
    b: str


def metric_text(metric: str) -> str:
    """Puts a metric's id into words: `compute_median` is "median compute time"."""
    if metric == THROUGHPUT:
        return "the time per inference at full throughput"
    if metric == LAYER_SUM:
        return "the layer sum"
    return " ".join(reversed(metric.split("_"))) + " time"


def signed_text(ms: float) -> str:
    sign = "+" if ms > 0 else ""
    return sign + duration_text(ms)


def signed_texts(*deltas_ms: float) -> list[str]:
    """Writes changes that are read side by side, in one unit."""
    return list(map(_with_sign, in_one_unit(*deltas_ms), deltas_ms))


def change_cells(a_ms: float | None, b_ms: float | None, delta_ms: float | None) -> list[str]:
    """Writes A's time, B's and the change in one unit. One that is unknown is left blank."""
    times_ms = (a_ms, b_ms, delta_ms)
    a, b, delta = ("" if ms is None else text for ms, text in zip(times_ms, in_one_unit(*times_ms)))
    return [a, b, _with_sign(delta, delta_ms or 0)]


def _with_sign(text: str, delta_ms: float) -> str:
    is_shown_as_more = delta_ms > 0 and not text.startswith("0 ")
    return f"+{text}" if is_shown_as_more else text


def is_too_noisy(judged: Judgement) -> bool:
    """Says whether "same" means only that the noise could hide a large change."""
    if judged.verdict != "same" or judged.change is None:
        return False
    largest_unseen = max(abs(judged.change), judged.smallest_visible_change)
    return largest_unseen > max(_TOO_LARGE_TO_CALL_THE_SAME, judged.min_effect)


def verdict_sentence(comparison: Comparison) -> str:
    judged = comparison.judgement
    if judged.is_on_throughput and judged.a_ms and judged.b_ms:
        return _throughput_verdict(comparison, gain=judged.a_ms / judged.b_ms - 1)
    sentence = _time_verdict(comparison)
    if judged.is_on_enqueue:
        sentence += " That is the host's cost of launching, and not the GPU's time."
    if comparison.overlaps_differently and (comparison.a_per_s or comparison.b_per_s):
        sentence += f" B's throughput is {_throughputs_text(comparison)}."
    return sentence


def _throughputs_text(comparison: Comparison) -> str:
    a_text = f"{number_text(comparison.a_per_s)} a second" if comparison.a_per_s else "unknown"
    b_text = f"{number_text(comparison.b_per_s)} inferences a second" if comparison.b_per_s else "unknown"
    return f"{b_text}, and A's is {a_text}"


def _throughput_verdict(comparison: Comparison, gain: float) -> str:
    verdict = comparison.judgement.verdict
    figures = f"{_throughputs_text(comparison)} (noise unknown)"
    if verdict == "same":
        return f"B is the same as A by throughput: B's is {figures}."
    return f"B is {verdict} than A by throughput ({gain:+.1%}): B's is {figures}."


def _time_verdict(comparison: Comparison) -> str:
    judged = comparison.judgement
    if judged.change is None or not judged.a_ms:
        return f"Whether B is slower is unknown: {comparison.why_unknown}."
    a, b = in_one_unit(judged.a_ms, judged.b_ms)
    times = f"{metric_text(judged.metric)} {b} against A's {a}"
    figures = f"{times} ({_noise_text(comparison)})"
    if judged.verdict != "same":
        return f"B is {abs(judged.change):.1%} {judged.verdict} than A: {figures}."
    if is_too_noisy(judged):
        return f"The runs are too noisy to tell B from A, though B reads {judged.change:+.1%}: {figures}."
    if judged.is_noise_known and judged.change_interval:
        largest_change = max(map(abs, judged.change_interval))
        return f"B is the same as A, to within {largest_change:.1%}: {figures}."
    return f"B is the same as A, and the difference is under {judged.smallest_visible_change:.1%}: {figures}."


def _noise_text(comparison: Comparison) -> str:
    judged = comparison.judgement
    if not judged.change_interval or not judged.is_noise_known:
        return "noise unknown"
    units = _NOISE_UNITS[judged.noise].format(judged.units)
    return f"95% interval {percent_span_text(*judged.change_interval)} {units}"


def layers_sentence(comparison: Comparison, split: Split | None) -> str:
    """Says how much of the change the layers or the kernels account for."""
    if split and not comparison.flaw_in_sums:
        return _split_sentence(comparison, split)
    if comparison.layers_delta_ms is None:
        return _no_layer_times_sentence(comparison.a, comparison.b)
    if comparison.flaw_in_sums is SumFlaw.MISSING_ROWS:
        return "A side's layers are incomplete, so the sums mislead, and a layer may only seem added or removed."
    if comparison.flaw_in_sums is SumFlaw.COLD_INFERENCE:
        return "The layer times include a cold inference, so their sums cannot be compared."
    return _sums_sentence(comparison, comparison.layers_delta_ms)


def _split_sentence(comparison: Comparison, split: Split) -> str:
    a_ms = comparison.a.median_ms("compute_ms") or 0
    b_ms = comparison.b.median_ms("compute_ms") or 0
    moved_ms = {name: ms for name, ms in zip(_SPLIT_NAMES, split) if abs(ms) > _LEAST_MOVED_SHARE * a_ms}
    sentence = "B's kernels, launch gaps and copies take the same time as A's."
    if moved_ms:
        parts = [f"{text} in {name}" for name, text in zip(moved_ms, signed_texts(*moved_ms.values()))]
        sentence = f"B's compute time differs by {listed_text(parts)}."
    rest_ms = b_ms - a_ms - sum(split)  # where traced kernels read longer than the whole inference
    change_ms = max(abs(b_ms - a_ms), comparison.judgement.min_effect * a_ms)
    if abs(rest_ms) > _NOTABLE_REST_SHARE * change_ms:
        sentence += f" The trace does not explain the other {signed_text(rest_ms)}."
    return sentence


def _no_layer_times_sentence(a: Run, b: Run) -> str:
    if a.trace and b.trace:
        return (
            f"One side's kernels are in no layers. All together they take {duration_text(b.trace.busy_ms)} in B and "
            f"{duration_text(a.trace.busy_ms)} in A."
        )
    return f"The sides have no layer times in common. {how_to_time_layers(a, b)}".strip()


def _sums_sentence(comparison: Comparison, delta_ms: float) -> str:
    if comparison.a.has_whole_graphs or comparison.b.has_whole_graphs:
        return "Nsight traced a CUDA graph whole, so the layers cannot say where its time went."
    judged = comparison.judgement
    a, b, delta = change_cells(comparison.a_total_ms, comparison.b_total_ms, delta_ms)
    sentence = f"B's {comparison.basis} times sum to {b} against A's {a} ({delta})."
    rest_ms = comparison.unexplained_ms
    if judged.metric == LAYER_SUM or judged.delta_ms is None:
        return sentence
    if rest_ms is None or abs(rest_ms) < _LEAST_UNEXPLAINED_MS:
        return sentence
    rest = change_cells(comparison.a_total_ms, comparison.b_total_ms, rest_ms)[-1]
    unexplained = f"leave {rest} unexplained: launch gaps, overlap or the profiler's overhead."
    a_total_ms = comparison.a_total_ms or 0
    have_moved = abs(delta_ms) >= judged.min_effect * a_total_ms
    if have_moved and judged.delta_ms * delta_ms < 0:
        return f"{sentence} They point the other way, and {unexplained}"
    return f"{sentence} They {unexplained}"


def changes_sentence(comparison: Comparison) -> str:
    """Counts the layers that B adds and drops, and those whose tactic or precision changed."""
    added = [group for group in comparison.groups if not group.match.a]
    dropped = [group for group in comparison.groups if not group.match.b]
    matched = [comparison.changes(group) for group in comparison.groups if group.match.a and group.match.b]
    sentences = []
    if added or dropped:
        sentences.append(_added_and_dropped_sentence({"adds": added, "drops": dropped}))
    counts = Counter(change.kind for changes in matched for change in changes.listed())
    unknown = sum(not changes.is_tactic_known for changes in matched)
    if counts and len(matched) == 1:
        sentences.append(f"The one matched layer differs in {listed_text(list(counts))}.")
    elif counts:
        kinds = [f"the {kind} changed in {count:,}" for kind, count in counts.most_common(1)]
        kinds += [f"the {kind} in {count:,}" for kind, count in counts.most_common()[1:]]
        sentences.append(f"Of {len(matched):,} matched layers, {listed_text(kinds)}.")
    elif matched and not unknown:
        sentences.append("Every matched layer has the same tactic and precision.")
    if unknown:
        sentences.append(f"Tactics are unknown in {counted(unknown, 'layer')}.")
    return " ".join(sentences)


def _added_and_dropped_sentence(groups_by_verb: dict[str, list[Group]]) -> str:
    deltas_ms = [sum(group.delta_ms or 0 for group in groups) for groups in groups_by_verb.values()]
    parts = []
    for (verb, groups), delta_ms, delta in zip(groups_by_verb.items(), deltas_ms, signed_texts(*deltas_ms)):
        if count := sum(len(group.match.a) + len(group.match.b) for group in groups):
            time = f" ({delta})" if delta_ms else ""
            parts.append(f"{verb} {counted(count, 'layer')}{time}")
    return f"B {listed_text(parts)}."


def summary_blocks(explanation: Explanation, most_warnings: int | None = None) -> list[Block]:
    """Gives the verdict, the two sides, and the reasons for the change."""
    comparison = explanation.comparison
    return [
        Paragraph(verdict_sentence(comparison), VERDICT_STYLES.get(comparison.judgement.verdict, "bold")),
        *_outputs_blocks(comparison),
        _side_row("A", comparison.a),
        _side_row("B", comparison.b),
        *_overlap_blocks(comparison),
        *_launch_bound_blocks(comparison),
        *reason_blocks(explanation),
        *warnings_of(comparison.warnings[:most_warnings]),
    ]


def gate_blocks(gate: GateResult | None) -> list[Block]:
    if gate is None:
        return []
    return [Aside(gate.message)]


def reason_blocks(explanation: Explanation) -> list[Block]:
    return [
        Paragraph(layers_sentence(explanation.comparison, explanation.split)),
        *(Paragraph(f"{reason.message} {reason.advice}", lead=Styled("! ", "warn")) for reason in explanation.reasons),
    ]


def _outputs_blocks(comparison: Comparison) -> list[Block]:
    return [verdict_paragraph(comparison.outputs)] if comparison.outputs else []


def _side_row(letter: str, run: Run) -> Row:
    lead = f"{letter}  "
    platform = f"  {platform_text(run)}"
    name = Name(run.name, beside_width=len(lead + platform), least_width=24)
    return Row([Styled(lead, "bold"), name, Styled(platform, "dim")])


def _overlap_blocks(comparison: Comparison) -> list[Block]:
    """Gives the time of one inference, which a verdict on throughput leaves out."""
    if not comparison.judgement.is_on_throughput:
        return []
    metric = default_metric(comparison.sides)
    if metric is None:
        return []
    single = judge(*comparison.sides, metric, comparison.judgement.min_effect)
    figures = f"{metric_text(metric.id)} is {duration_text(single.b_ms)} against A's {duration_text(single.a_ms)}"
    return [Paragraph(f"B's {figures}. Inferences that overlap each take longer, so the verdict is not on that.")]


def _launch_bound_blocks(comparison: Comparison) -> list[Block]:
    if comparison.launch_bound is None:
        return []
    a, b = comparison.launch_bound
    work = f"{duration_text(b.work_ms)} against A's {duration_text(a.work_ms)}"
    enqueue = f"{duration_text(b.quickest_enqueue_ms)} against {duration_text(a.quickest_enqueue_ms)}"
    return [
        Paragraph(
            f"On a held stream, B's GPU work takes {work}. Its launches number {b.launches:,} against "
            f"{a.launches:,}, and at their quickest they take {enqueue}."
        )
    ]


def group_title(comparison: Comparison, group: Group) -> str:
    """Names a group by its layers on each side, or on one side if the other has none or the same."""
    a_contents, b_contents = comparison.contents
    a = _side_title(comparison.a, a_contents, group.match.a, comparison.basis)
    b = _side_title(comparison.b, b_contents, group.match.b, comparison.basis)
    if not group.match.a:
        return b
    if not group.match.b:
        return a
    if a == b and len(group.match.a) == 1:
        return a
    return f"{a} -> {b}"


def _side_title(run: Run, contents: LayerContents, rows: list[int], basis: str | None) -> str:
    """Names some layers by the costliest of them."""
    if not rows:
        return ""
    layer_ms = run.layer_ms(basis)
    costliest = rows[0] if layer_ms is None else max(rows, key=lambda row: layer_ms[row])
    title = contents.label(costliest).text
    if len(rows) > 1:
        title += f" and {len(rows) - 1} more"
    return title


def change_names(comparison: Comparison, group: Group) -> list[str]:
    """Names each thing that differs in a group."""
    changes = comparison.changes(group)
    words = []
    for change in changes.listed():
        words.append(_fusion_words(group) if change.kind == "fusion" else change.kind)
    if changes.shapes:
        words.append("shape")
    if not changes.is_tactic_known:
        words.append("tactic unknown")
    return words


def change_words(comparison: Comparison, group: Group) -> str:
    return ", ".join(change_names(comparison, group)) or UNCHANGED


def _fusion_words(group: Group) -> str:
    if len(group.match.a) == len(group.match.b):
        return "fused differently"
    return f"{len(group.match.a)} became {len(group.match.b)}"


def rank_of_change(word: str) -> int:
    """Orders changes for a narrow column, where what matters most must come first."""
    return {"precision": 0, "tactic": 1}.get(word, 2)


def change_details(comparison: Comparison, group: Group) -> list[ChangeDetail]:
    changes = comparison.changes(group)
    details = [
        ChangeDetail(change.kind, change.before, change.after)
        for change in changes.listed()
        if change.before and change.kind != "fusion"
    ]
    if changes.shapes:
        details.append(ChangeDetail("shape", *changes.shapes))
    return details


def diff_unit(comparison: Comparison) -> Unit:
    return unit_for(max(comparison.a_total_ms or 0, comparison.b_total_ms or 0))


def group_figures(group: Group, unit: Unit) -> GroupFigures:
    """Writes a group's times, with a dash for a side that has no such layers."""
    a = unit.text(group.a_ms) if group.match.a else "-"
    b = unit.text(group.b_ms) if group.match.b else "-"
    return GroupFigures(unit.signed_text(group.delta_ms), a, b)
