"""A check as a page, with its answer, the error along the network and the layers where it sets in, and as JSON."""

from __future__ import annotations

from os.path import commonprefix

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.layer_errors import row_of_node
from trtview.analysis.structure.layer_names import GENERATED_PREFIXES, module_path
from trtview.model.check import Check, Fault, Mend
from trtview.model.studies import CheckStudy
from trtview.report.document import (
    Block,
    Cell,
    Json,
    Label,
    Mark,
    Paragraph,
    Records,
    Scatter,
    StudyParts,
    Styled,
    Table,
    Title,
)
from trtview.report.layer_tree.short_names import compact
from trtview.report.lines import shorten
from trtview.report.phrases import platform_text, shapes_text
from trtview.report.studies.check_answer import answer
from trtview.wording.quantities import duration_text, error_text

_HUES = {"within tolerance": "green", "past tolerance": "red"}  # by series
_ROWS_BEFORE = 3
_MOST_ROWS = 10
_WIDEST_LABEL = 80
_METHOD = (
    "A layer's error is that of its worst node, on a sample of its values, in a build with the fusions broken up. "
    "A rare overflow can miss that sample, and then shows at the next node."
)


def study(checked: CheckStudy, is_running: bool = False) -> StudyParts:
    check = checked.check
    facts = [platform_text(checked.run), check.narrow_type, shapes_text(checked.run.environment.shapes)]
    title = Title(check.name, "  ".join(filter(None, facts)))
    analysis = RunAnalysis(checked.run)
    table = _layer_table(check, analysis)
    heading = "Error along the network"
    if table is None:
        table = _output_table(check)
        heading = "Error of each output"
    return StudyParts(title, answer(check, is_running), _plot(check), table, _notes(check, analysis), heading)


def data(checked: CheckStudy) -> Json:
    return check_json(checked.check, RunAnalysis(checked.run))


def records(checked: CheckStudy) -> Records:
    return Records(["name", "error", "problem"], data(checked)["outputs"])


def check_json(check: Check, analysis: RunAnalysis | None = None) -> Json:
    faults = [_fault_json(fault, analysis) for fault in check.faults]
    return {
        "verdict": check.verdict.value,
        "outputs": [
            {"name": output.name, "error": output.error, "problem": output.problem} for output in check.outputs
        ],
        "first_bad": faults[0] if faults else None,
        "faults": faults,
        "fix": _mend_json(check.mend) if check.mend else None,
        "reference": check.expected_name,
        "tolerance": check.tolerance,
        "inputs": [
            {"source": case.source, "shapes": case.size.value, "is_right": case.is_right} for case in check.cases
        ],
        "node_errors": check.node_errors,
        "is_complete": check.is_complete,
        "warnings": check.warnings,
    }


def _fault_json(fault: Fault, analysis: RunAnalysis | None) -> Json:
    return {
        "tensor": fault.tensor,
        "node": fault.node,
        "layer": _layer_name(fault, analysis) if analysis else None,
        "cause": fault.cause.value,
        "module": ".".join(module_path(fault.node)) or None,
        "value": fault.value,
        "limit": fault.limit,
    }


def _layer_name(fault: Fault, analysis: RunAnalysis) -> str | None:
    row = row_of_node(analysis.contents, fault.node)
    return None if row is None else analysis.run.layers[row].name


def _mend_json(mend: Mend) -> Json:
    return {
        "fp32_nodes": list(mend.change.fp32_nodes),
        "extra_outputs": list(mend.change.extra_outputs),
        "turns_off_tf32": mend.change.turns_off_tf32,
        "error": mend.error,
        "compute_ms": mend.mended_ms,
        "wrong_compute_ms": mend.wrong_ms,
        "fp32_compute_ms": mend.fp32_ms,
        "command": mend.command,
    }


def _plot(check: Check) -> Scatter:
    blamed = check.faults[0].node if check.faults else None
    marks = []
    for place, (node, error) in enumerate(check.node_errors.items(), 1):
        series = "past tolerance" if error > check.tolerance else "within tolerance"
        marks.append(Mark(place, error, series, node, is_chosen=node == blamed))
    limit = (check.tolerance, "tolerance")
    return Scatter("node", "error", marks, y_limit=limit, hues=_HUES, chosen_name="first fault")


def _layer_table(check: Check, analysis: RunAnalysis) -> Table | None:
    """Returns the layers around the one to blame, each with its time and its error."""
    errors = analysis.layer_errors
    if errors is None or np.isnan(errors).all():
        return None
    blamed = row_of_node(analysis.contents, check.faults[0].node) if check.faults else None
    traced = [row for row in range(len(errors)) if not np.isnan(errors[row]) or row == blamed]
    centre = traced.index(int(np.nanargmax(errors)) if blamed is None else blamed)
    times_ms = analysis.run.layer_ms(analysis.basis)
    first = max(centre - _ROWS_BEFORE, 0)
    shown = traced[first : first + _MOST_ROWS]
    names = _without_shared_modules([_layer_label(check, analysis, row) for row in shown])
    rows: list[list[Cell]] = []
    for row, name in zip(shown, names):
        time = "" if times_ms is None else duration_text(float(times_ms[row]))
        error = "" if np.isnan(errors[row]) else error_text(float(errors[row]))
        style = "bad" if errors[row] > check.tolerance else ""
        label = Label(shorten(name, _WIDEST_LABEL), remark="first fault" if row == blamed else "")
        rows.append([time, Styled(error, style), label])
    return Table(("time", "error", "layer"), rows, left_columns=(), ends_in_layers=True)


def _layer_label(check: Check, analysis: RunAnalysis, row: int) -> str:
    """Returns a layer's short name. One that says only what the layer does gets the module of its worst node."""
    contents = analysis.contents
    # Myelin joins the products that it merges with a bare plus.
    label = compact(contents.label(row).text.replace("+/", " + /"))
    traced = [node for node in contents.node_names(row) if node in check.node_errors]
    if traced and contents.layers[row].name.startswith(GENERATED_PREFIXES):
        worst = max(traced, key=check.node_errors.__getitem__)
        if module := "/".join(module_path(worst)):
            label = f"{module}: {label}"
    return label


def _without_shared_modules(names: list[str]) -> list[str]:
    if len(names) < 2:
        return names
    shared = commonprefix(names).rpartition("/")[0]
    return [name.removeprefix(f"{shared}/") for name in names]


def _output_table(check: Check) -> Table:
    rows: list[list[Cell]] = []
    for output in check.outputs:
        error = "" if output.error is None else error_text(output.error)
        rows.append(
            [Styled(error, "bad" if output.problem else "good"), Label(output.name, remark=output.problem or "")]
        )
    if len(rows) < 2:  # the answer has said it all
        rows = []
    return Table(("error", "output"), rows, left_columns=())


def _notes(check: Check, analysis: RunAnalysis) -> list[Block]:
    notes: list[Block] = []
    if check.faults:
        fault = check.faults[0]
        layer = _layer_name(fault, analysis)
        in_layer = f", in the layer {layer}" if layer else ""
        notes.append(Paragraph(f"The first fault is at the node {fault.node}{in_layer}."))
    if check.node_errors:
        notes.append(Paragraph(_METHOD, "dim"))
    return notes
