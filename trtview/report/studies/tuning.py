"""A tuning as a page, with its answer, a plot and a table, and as JSON."""

from __future__ import annotations

from trtview.model.paired_timing import PairedTiming
from trtview.model.run import Run
from trtview.model.studies import TuningStudy
from trtview.model.tuning import BASELINE, Outputs, Quantisation, Tuning, Variant
from trtview.report.document import (
    Block,
    Cell,
    Json,
    Label,
    Link,
    Mark,
    Paragraph,
    Records,
    Scatter,
    StudyParts,
    Styled,
    Table,
    Title,
    warnings_of,
)
from trtview.report.phrases import platform_text, shapes_text
from trtview.report.studies.kinds import is_cut_short
from trtview.report.studies.tuning_answer import answer_so_far, final_answer, partial_answer
from trtview.report.studies.tuning_outcomes import Outcome, change_text, error_text, outcome_of, outcome_text
from trtview.wording.quantities import duration_text

_HEADER = ("step", "compute", "vs baseline", "vs best", "error", "cosine", "top-1", "build", "")
_WIDE_ONLY_COLUMNS = tuple(_HEADER.index(title) for title in ("cosine", "top-1", "build"))
_HUES = {"kept": "green", "wrong": "red", "offered": "yellow", "dropped": "blue"}  # by series
_ROW_STYLES = {"kept": "good", "wrong": "bad"}
_NESTED_KEYS = ("against_parent", "quantization")


def study(tuned: TuningStudy, is_running: bool = False) -> StudyParts:
    tuning = tuned.tuning
    if is_running:
        answer = answer_so_far(tuning)
    elif _is_complete(tuned):
        answer = final_answer(tuning)
    else:
        answer = partial_answer(tuning)
    facts = [platform_text(tuned.run), shapes_text(tuned.run.environment.shapes)]
    title = Title(tuning.name, "  ".join(filter(None, facts)))
    rows = [_row(variant, tuning) for variant in tuning.variants]
    links = _links_to_layers(tuned)
    links_of_steps = {(number, _HEADER.index("step")): link for number, link in links.items()}
    table = Table(_HEADER, rows, wide_only_columns=_WIDE_ONLY_COLUMNS, links=links_of_steps)
    return StudyParts(title, answer, _plot(tuned, links), table, _notes(tuned))


def data(tuned: TuningStudy) -> Json:
    tuning = tuned.tuning
    is_complete = _is_complete(tuned)
    best = tuning.best.name if tuning.best and is_complete else None
    return {
        "is_complete": is_complete,
        "variants": [_variant_json(variant, tuning) for variant in tuning.variants],
        "best": best,
        "confirmation": _timing_json(tuning.confirmation),
        "tolerance": tuning.tolerance,
        "reference": tuning.reference or BASELINE,
        "has_real_inputs": tuning.has_real_inputs,
        "least_score": tuning.least_score,
        "untried": tuning.untried,
        "ruled_out": tuning.ruled_out,
        "command": tuning.command,
        "warnings": tuning.warnings,
    }


def records(tuned: TuningStudy) -> Records:
    rows = data(tuned)["variants"]
    if not rows:
        return Records([], rows)
    flat_keys = [key for key in rows[0] if key not in _NESTED_KEYS]
    return Records(flat_keys, rows)


def _is_complete(tuned: TuningStudy) -> bool:
    """Says whether the recording holds the tuning's end. Its last message brings the command, after the runs' ends."""
    tuning = tuned.tuning
    if tuning.command:
        return True
    awaits_confirmation = tuning.leader is not None and tuning.confirmation is None
    return not (is_cut_short(tuned.run) or tuning.untried or awaits_confirmation)


def _series(variant: Variant, tuning: Tuning) -> str:
    """Names the group of marks in the plot that the variant belongs to."""
    if not variant.parent:
        return "baseline"
    if variant.was_kept:
        return "kept"
    if outcome_of(variant, tuning) is Outcome.OFFERED:
        return "offered"
    if variant.has_failed_its_check(tuning):
        return "wrong"
    return "dropped"


def winner_of(tuned: TuningStudy) -> Variant | None:
    """Returns the variant that won. A tuning that was cut short has none."""
    return tuned.tuning.best if _is_complete(tuned) else None


def runs_with_layers(tuned: TuningStudy) -> dict[str, Run]:
    """Returns the runs whose layers can be shown, by the names of their variants."""
    return {run.name: run for run in tuned.runs if run.layers}


def place_of_layers(number: int) -> str:
    """Names the place on a web page that has the layers of the variant with that number."""
    return f"variant{number}"


def _links_to_layers(tuned: TuningStudy) -> dict[int, Link]:
    """Returns a link for each variant that has layers, by its number. The same engine has its parent's."""
    variants = tuned.tuning.variants
    runs = runs_with_layers(tuned)
    number_of = {variant.name: number for number, variant in enumerate(variants) if variant.name in runs}
    links = {}
    for number, variant in enumerate(variants):
        if variant.name in number_of:
            links[number] = Link(place_of_layers(number))
        elif variant.is_same_engine and variant.parent in number_of:
            links[number] = Link(place_of_layers(number_of[variant.parent]))
    return links


def variant_text(variant: Variant, tuning: Tuning) -> str:
    """Gives a variant's time, its error and how it came out."""
    parts = []
    if variant.against_baseline:
        parts.append(duration_text(variant.against_baseline.after_ms))
    if variant.outputs and variant.outputs.error is not None:
        parts.append(f"error {error_text(variant.outputs.error)}")
    if variant.outputs and variant.outputs.top1_agreement is not None:
        parts.append(f"top-1 {variant.outputs.top1_agreement:.0%}")
    parts.append(outcome_text(variant, tuning))
    return ", ".join(filter(None, parts))


def _plot(tuned: TuningStudy, links: dict[int, Link]) -> Scatter:
    tuning = tuned.tuning
    marks = []
    for number, variant in enumerate(tuning.variants):
        timing = variant.against_baseline
        error = (variant.outputs or Outputs()).error
        if not timing or error is None:
            continue
        mark = Mark(
            x=timing.after_ms,
            y=error,
            series=_series(variant, tuning),
            text=f"{variant.name}: {variant_text(variant, tuning)}",
            is_chosen=variant is tuning.best,
            label=variant.step,
            link=links.get(number),
        )
        marks.append(mark)
    chosen_name = "winner" if winner_of(tuned) else "best so far"
    return Scatter("compute ms", "error", marks, (tuning.tolerance, "tolerance"), _HUES, chosen_name)


def _row(variant: Variant, tuning: Tuning) -> list[Cell]:
    outputs = variant.outputs or Outputs()
    texts = dict.fromkeys(_HEADER[:-1], "")  # by column. The last column is the outcome
    texts["step"] = variant.step
    texts["error"] = error_text(outputs.error)
    if variant.against_baseline:
        texts["compute"] = duration_text(variant.against_baseline.after_ms)
    if variant.against_baseline and variant.against_parent:
        texts["vs baseline"] = change_text(variant.against_baseline)
    if variant.against_parent:
        texts["vs best"] = _change_with_metric(variant.against_parent)
    if outputs.cosine is not None:
        texts["cosine"] = f"{outputs.cosine:.5f}"
    if outputs.top1_agreement is not None:
        texts["top-1"] = f"{outputs.top1_agreement:.0%}"
    if variant.build_s is not None:
        texts["build"] = f"{variant.build_s:.0f} s"
    style = _ROW_STYLES.get(_series(variant, tuning), "")
    cells: list[Cell] = [Styled(text, style) for text in texts.values()]
    return [*cells, Label(outcome_text(variant, tuning), least_width=4)]


def _change_with_metric(timing: PairedTiming) -> str:
    if timing.metric == "compute_ms":
        return f"{timing.change:+.1%}"
    return f"{timing.change:+.1%} {timing.metric.removesuffix('_ms')}"


def _notes(tuned: TuningStudy) -> list[Block]:
    """Returns the baseline's warnings, why any variant failed, and how the variants are judged."""
    tuning = tuned.tuning
    notes: list[Block] = list(warnings_of(tuned.run.warnings))
    for variant in tuning.variants:
        if variant.problem:
            notes.append(Paragraph(variant.problem, lead=Styled(f"{variant.step}: ", "warn")))
    for reason in dict.fromkeys(tuning.ruled_out.values()):
        steps = [step for step, why in tuning.ruled_out.items() if why == reason]
        notes.append(Paragraph(reason, lead=Styled(f"Not tried, {' and '.join(steps)}: ", "dim")))
    method = (
        f"Each step is added to those kept above it, and is kept where it gains {100 * tuning.min_effect:g}%, "
        f"beyond the noise. {_error_meaning(tuning)} "
        "To compare two variants by layer: trtview diff FILE FILE --run baseline --run NAME."
    )
    return [*notes, Paragraph(method, "dim")]


def _error_meaning(tuning: Tuning) -> str:
    if tuning.reference is None:
        return "Error is the largest difference from the baseline's outputs over their largest magnitude."
    whose = "the baseline" if tuning.reference == BASELINE else tuning.reference
    return f"Error is the outputs' difference from {whose}'s, over their size."


def _variant_json(variant: Variant, tuning: Tuning) -> Json:
    return {
        "name": variant.name,
        "changes": variant.changes,
        **_compute_json(variant.against_baseline),
        **_outputs_json(variant.outputs),
        "build_s": variant.build_s,
        "problem": variant.problem,
        "parent": variant.parent,
        "changes_interface": variant.changes_interface,
        "was_kept": variant.was_kept,
        "outcome": outcome_text(variant, tuning) or None,
        "against_parent": _timing_json(variant.against_parent),
        "score": variant.score,
        "quantization": _quantisation_json(variant.quantisation),
    }


def _quantisation_json(quantisation: Quantisation | None) -> Json | None:
    if quantisation is None:
        return None
    return {
        "type": quantisation.type,
        "nodes": quantisation.products,
        "left_out": quantisation.unquantised,
        "calibration_sets": quantisation.calibration_sets,
        "gains_ms": quantisation.gains_ms,
        "losses": quantisation.losses,
    }


def _compute_json(timing: PairedTiming | None) -> Json:
    if timing is None:
        return dict.fromkeys(("compute_ms", "interval_ms", "baseline_ms"))
    return {
        "compute_ms": timing.after_ms,
        "interval_ms": [timing.after_ms - timing.margin_ms, timing.after_ms + timing.margin_ms],
        "baseline_ms": timing.before_ms,
    }


def _outputs_json(outputs: Outputs | None) -> Json:
    if outputs is None:
        return dict.fromkeys(_outputs_json(Outputs()))
    return {
        "output_error": outputs.error,
        "cosine": outputs.cosine,
        "top1_agreement": outputs.top1_agreement,
        "non_finite": outputs.non_finite,
        "small_part_error": outputs.small_part_error,
        "top1_samples": outputs.top1_samples,
    }


def _timing_json(timing: PairedTiming | None) -> Json | None:
    if timing is None:
        return None
    return {
        "metric": timing.metric,
        "before_ms": timing.before_ms,
        "after_ms": timing.after_ms,
        "margin_ms": timing.margin_ms,
    }
