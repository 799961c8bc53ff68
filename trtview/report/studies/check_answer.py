"""A check's answer in words: right or wrong, where and why, and the fix."""

from __future__ import annotations

import shlex
from collections import defaultdict

from trtview.analysis.structure.layer_names import DIGITS, module_path
from trtview.analysis.structure.node_maker import merged_label
from trtview.model.check import CaseResult, Cause, Change, Check, Fault, Mend, Size, Verdict
from trtview.report.document import Block, Command, Paragraph, Styled, warnings_of
from trtview.wording.quantities import counted, duration_text, error_text, number_text

_MOST_NAMED = 2
_LEAST_CHANGE = 0.02  # of the time
_LEADS = {
    Verdict.RIGHT: Styled("Right: ", "good"),
    Verdict.WRONG: Styled("Wrong: ", "bad"),
    Verdict.UNDECIDED: Styled("Undecided: ", "warn"),
}
_CAUSE_NAMES = {
    Cause.OVERFLOW: "overflow",
    Cause.UNDERFLOW: "underflow",
    Cause.CLIPPING: "clipping",
    Cause.ROUNDING: "rounding",
    Cause.FUSION: "a faulty fusion",
    Cause.UNKNOWN: "an unknown cause",
}


def answer(check: Check, is_running: bool) -> list[Block]:
    if check.is_of_ranges_only:
        return [*_foreseen(check), *warnings_of(check.warnings)]
    if is_running and not check.cases:
        return [Paragraph("The outputs have not been compared yet.", "bold")]
    blocks: list[Block] = [Paragraph(verdict_text(check), lead=_headline_lead(check.verdict))]
    if check.faults:
        blocks.append(Paragraph(fault_text(check.faults[0], check.narrow_type), lead=Styled("First at: ", "title")))
    if others := check.faults[1:]:
        blocks.append(Paragraph(_others_text(others), lead=Styled("Also at: ", "title")))
    if check.mend:
        blocks.append(Paragraph(_mend_text(check.mend), lead=Styled("Fix: ", "title")))
    elif check.faults and check.is_complete:
        blocks.append(Paragraph("No change of precision or fusion made it right."))
    if not check.is_complete and not is_running:
        blocks += warnings_of(["The check was stopped before its end."])
    blocks += warnings_of(check.warnings)
    if check.mend and check.mend.command:
        blocks.append(Command(shlex.join(check.mend.command)))
    return blocks


def _headline_lead(verdict: Verdict) -> Styled:
    """Returns the verdict's word, which is set like the titles under it, in its own colour."""
    lead = _LEADS[verdict]
    return Styled(lead.text, f"title {lead.style}")


def verdict_paragraph(check: Check) -> Paragraph:
    return Paragraph(verdict_text(check), lead=_LEADS[check.verdict])


def verdict_text(check: Check) -> str:
    """Returns the evidence for the verdict, which follows its word."""
    if not check.cases:
        return "no outputs could be compared."
    failed = [case for case in check.cases if not case.is_right]
    if not failed:
        error = error_text(max(case.error for case in check.cases))
        return f"the outputs are within {error} of {check.expected_name}'s{_right_cases_text(check.cases)}."
    output = max((output for output in check.outputs if output.problem), key=lambda output: output.size)
    text = f"against {check.expected_name}, {output.name} {output.problem}{_failed_cases_text(failed, check.cases)}."
    if check.verdict is Verdict.UNDECIDED:
        return f"{text} It is right on other ranges, so give real inputs with --loadInputs."
    return text


def _inputs_text(cases: list[CaseResult]) -> str:
    kind = "input" if cases[0].is_real else "random input"
    return counted(len(cases), kind)


def _right_cases_text(cases: list[CaseResult]) -> str:
    if len(cases) == 1 and cases[0].is_real:
        return ""
    if len({case.size for case in cases}) > 1:
        return f", on {_inputs_text(cases)} across the profile's shapes"
    return f", on {_inputs_text(cases)}"


def _failed_cases_text(failed: list[CaseResult], cases: list[CaseResult]) -> str:
    if len(cases) == 1:
        return ""
    text = f", on {len(failed)} of {_inputs_text(cases)}"
    sizes = {case.size for case in failed}
    sources = {case.source for case in failed}
    if len(sizes) == 1 and Size.USUAL not in sizes:
        return f"{text}, at the {failed[0].size.value} shapes"
    if len(sources) == 1 < len({case.source for case in cases}):
        return f"{text} ({failed[0].source})"
    return text


def node_text(fault: Fault) -> str:
    """Returns the node's module and operator, or its name where that holds no module."""
    module = ".".join(module_path(fault.node))
    return f"{module or fault.node} ({fault.op_type})"


def fault_text(fault: Fault, narrow_type: str | None) -> str:
    return f"{node_text(fault)}. {_cause_text(fault, narrow_type)}"


def _cause_text(fault: Fault, narrow_type: str | None) -> str:
    value = _magnitude_text(fault.value or 0)
    limit = _magnitude_text(fault.limit or 0)
    if fault.cause is Cause.OVERFLOW:
        return f"It reaches {value}, and FP16's maximum is {limit}."
    if fault.cause is Cause.UNDERFLOW:
        return f"Its values are about {value}, and FP16 loses precision below {limit}."
    if fault.cause is Cause.CLIPPING:
        return f"Its input reaches {value}, and its scale clips at {limit}."
    if fault.cause is Cause.FUSION:
        return "TensorRT fuses it wrongly: the same nodes are right when they run apart."
    if fault.cause is Cause.ROUNDING:
        rounding = f"Rounding in {narrow_type}" if narrow_type else "Rounding"
        return f"{rounding} builds up to more than the tolerance."
    return "The error starts there even in FP32 and unfused, so TensorRT may compute this operator differently."


def _magnitude_text(value: float) -> str:
    return f"{value:.2g}" if value < 0.01 else number_text(value)


def _others_text(faults: list[Fault]) -> str:
    """Returns each cause once, with its nodes. Those that differ only in their numbers share one name."""
    by_cause: dict[Cause, list[Fault]] = defaultdict(list)
    for fault in faults:
        by_cause[fault.cause].append(fault)
    return " ".join(f"{_places_text(alike)}: {_CAUSE_NAMES[cause]}." for cause, alike in by_cause.items())


def _places_text(faults: list[Fault]) -> str:
    by_pattern: dict[str, list[str]] = defaultdict(list)
    for text in map(node_text, faults):
        by_pattern[DIGITS.sub("0", text)].append(text)
    groups = list(by_pattern.values())
    named = [_group_text(texts) for texts in groups[:_MOST_NAMED]]
    if unnamed := sum(map(len, groups[_MOST_NAMED:])):
        return f"{', '.join(named)} and {unnamed} more"
    return ", ".join(named)


def _group_text(texts: list[str]) -> str:
    if len(texts) == 1:
        return texts[0]
    return f"{merged_label(texts)} x{len(texts)}"


def change_text(change: Change) -> str:
    parts = []
    if change.fp32_nodes:
        parts.append(f"keep {counted(len(change.fp32_nodes), 'node')} in FP32")
    if change.extra_outputs:
        parts.append(f"make {counted(len(change.extra_outputs), 'more tensor')} an output, to break the fusion")
    if change.turns_off_tf32:
        parts.append("build with --noTF32")
    return ", and ".join(parts) or "write the types into the model"


def _mend_text(mend: Mend) -> str:
    text = f"{change_text(mend.change)}. That is right to {error_text(mend.error)}"
    if mend.mended_ms is None or mend.wrong_ms is None:
        return f"{text}."
    comparisons = [f"{_speed_text(mend.mended_ms, mend.wrong_ms)} the wrong engine"]
    if mend.fp32_ms is not None:
        comparisons.insert(0, f"{_speed_text(mend.mended_ms, mend.fp32_ms)} FP32")
    return f"{text}, and takes {duration_text(mend.mended_ms)}: {', and '.join(comparisons)}."


def _speed_text(ms: float, other_ms: float) -> str:
    change = ms / other_ms - 1
    if abs(change) < _LEAST_CHANGE:
        return "as fast as"
    return f"{-change:.0%} faster than" if change < 0 else f"{change:.0%} slower than"


def _foreseen(check: Check) -> list[Block]:
    """Returns the answer where there was no GPU, and only the model's ranges were read."""
    lead = _headline_lead(Verdict.UNDECIDED)
    why = "with no GPU and TensorRT, no engine ran."
    if not check.faults:
        return [Paragraph(f"{why} Every tensor fits FP16 on these inputs.", lead=lead)]
    blocks: list[Block] = [
        Paragraph(f"{why} The values of {counted(len(check.faults), 'node')} will not fit.", lead=lead),
        Paragraph(fault_text(check.faults[0], check.narrow_type), lead=Styled("First at: ", "title")),
    ]
    if others := check.faults[1:]:
        blocks.append(Paragraph(_others_text(others), lead=Styled("Also at: ", "title")))
    return blocks
