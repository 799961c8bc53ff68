"""A tuning's answer in words: what won, how sure that is, and what else the user might want."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator

from trtview.model.paired_timing import PairedTiming
from trtview.model.tuning import Outputs, Tuning, Variant
from trtview.report.document import Block, Command, Paragraph, warnings_of
from trtview.report.studies.check_answer import fault_text
from trtview.report.studies.tuning_outcomes import Outcome, change_text, error_text, is_a_choice, outcome_of
from trtview.wording.quantities import counted, duration_text

_METRICS = {"compute_ms": "compute", "latency_ms": "latency with copies", "wall_ms": "end to end"}
_NEAR_MISS_ERROR = 0.05
_UNSTEADY_BASELINE = (
    "On the same inputs, the baseline's outputs differ from run to run by more than the tolerance. Where the model "
    "draws random numbers, raise --tolerance. Otherwise check the engine against ONNX Runtime, as it may be wrong."
)
_WITH_A_MODEL = (
    "An engine allows only the run-time options. With its ONNX model, precisions, graph rewrites and builder options "
    "are tried too."
)


def final_answer(tuning: Tuning) -> list[Block]:
    """Returns the verdict, its details, the doubts about it, and the winner's line for trtexec."""
    blocks: list[Block] = [Paragraph(_verdict(tuning), "bold")]
    blocks += [Paragraph(sentence) for sentence in _details(tuning)]
    blocks += warnings_of([*_doubts(tuning), *tuning.warnings])
    if tuning.best and tuning.command:
        blocks.append(Command(shlex.join(tuning.command)))
    return blocks


def answer_so_far(tuning: Tuning) -> list[Block]:
    """Returns the verdict of a tuning that is still running."""
    if win := _win_text(tuning, tuning.confirmation):
        verdict = f"So far, {win}"
    else:
        verdict = _why_nothing_can_win(tuning) or "Nothing has won so far."
    return [Paragraph(verdict, "bold")]


def partial_answer(tuning: Tuning) -> list[Block]:
    """Returns what a cut recording holds, and draws no conclusion from the variants that it lacks."""
    blocks: list[Block] = [Paragraph("The tuning's recording is incomplete, so its outcome is unknown.", "bold")]
    if win := _win_text(tuning, confirmation=None):
        blocks.append(Paragraph(f"So far, {win}"))
    return [*blocks, *warnings_of(tuning.warnings)]


def _verdict(tuning: Tuning) -> str:
    if len(tuning.variants) < 2:
        if tuning.untried:
            return "Nothing won, as no variant was tried."
        return "Nothing won, as no variant was tried. None of the allowed steps applies."
    if win := _win_text(tuning, tuning.confirmation):
        return win
    if reason := _why_nothing_can_win(tuning):
        return reason
    if _undecided_steps(tuning):
        return "Nothing won, but the noise may have hidden a gain."
    return "Nothing won: no variant was both faster and within tolerance."


def _win_text(tuning: Tuning, confirmation: PairedTiming | None) -> str | None:
    """Returns what the winner gains and with which changes, or None where there is no winner."""
    best = tuning.best
    if not best:
        return None
    timing = confirmation or best.against_baseline
    if not timing or timing.change >= 0:  # its last step won in another metric
        timing = best.against_parent or timing
    if not timing:
        return None
    return f"{_gain_text(timing)}, with {'; '.join(best.changes)}."


def _gain_text(timing: PairedTiming) -> str:
    interval = timing.change_interval
    most = f"{-100 * interval.low:.1f}%"
    least = f"{-100 * interval.high:.1f}"
    span = f"up to {most}" if math.isinf(interval.high) else f"{least} to {most}"
    return (
        f"{-timing.change:.0%} off {_METRICS.get(timing.metric, timing.metric)}, "
        f"from {duration_text(timing.before_ms)} to {duration_text(timing.after_ms)} (95% interval {span})"
    )


def _why_nothing_can_win(tuning: Tuning) -> str | None:
    if tuning.leader and tuning.confirmation:
        again = change_text(tuning.confirmation)
        return f"Nothing won. {tuning.leader.name} looked faster, but read {again} in fresh processes."
    if tuning.is_baseline_unsteady:
        return "No variant can be judged, as the baseline does not repeat its own outputs."
    return None


def _variants_with(outcome: Outcome, tuning: Tuning) -> list[Variant]:
    return [variant for variant in tuning.variants if outcome_of(variant, tuning) is outcome]


def _undecided_steps(tuning: Tuning) -> list[str]:
    return list(dict.fromkeys(variant.step for variant in _variants_with(Outcome.UNDECIDED, tuning)))


def _details(tuning: Tuning) -> Iterator[str]:
    if tuning.best and tuning.best.outputs:
        yield _outputs_text(tuning.best, tuning.best.outputs, tuning)
        if tuning.best.score is not None:
            yield f"Your test gives it {_scores_text(tuning.best.score, tuning)}."
    for variant in tuning.variants:
        if variant.mended_fault:
            narrow_type = variant.step.partition("-")[0].upper()
            yield f"Plain {narrow_type} first goes wrong at {fault_text(variant.mended_fault, narrow_type)}"
    for variant in _variants_with(Outcome.OFFERED, tuning):
        if variant.against_parent and variant.changes:
            yield _offer_text(variant, -variant.against_parent.change, tuning)
    for variant in _variants_with(Outcome.FAILS_OWN_TEST, tuning):
        if variant.against_parent and variant.score is not None:
            gain = -variant.against_parent.change
            yield f"{variant.step} took {gain:.0%} off, but your test gives it {_scores_text(variant.score, tuning)}."
    yield from _quantised_in_vain(tuning)
    for variant in _variants_with(Outcome.WRONG_ON_SOME, tuning):
        yield f"{variant.step} is wrong on some ranges of random values. Real inputs, with --loadInputs, would decide."
    if not tuning.is_baseline_unsteady:
        yield from _near_misses(tuning)
    if tuning.is_of_an_engine:
        yield _WITH_A_MODEL


def _scores_text(score: float, tuning: Tuning) -> str:
    return f"{score:g}, where the baseline has {tuning.variants[0].score:g} and {tuning.least_score:g} passes"


def _quantised_in_vain(tuning: Tuning) -> Iterator[str]:
    """Says of each quantised variant that gained nothing where its time went."""
    for variant in tuning.variants:
        timing = variant.against_parent
        if not variant.quantisation or not timing or timing.is_won(tuning.min_effect):
            continue
        change = "is no faster"
        if timing.verdict(tuning.min_effect) == "slower":
            change = f"is {timing.change:.0%} slower"
        yield f"{variant.step} {change}. {variant.quantisation.losses or ''}".strip()


def _tolerance_flag(outputs: Outputs) -> str:
    """Returns the flag that lets those outputs pass."""
    error = max(outputs.error or 0, outputs.small_part_error)
    return f"--tolerance={math.floor(100 * error) + 1}%"


def _agreement_text(outputs: Outputs) -> str:
    text = f"top-1 agreement {outputs.top1_agreement:.0%}"
    if outputs.top1_samples:
        text += f" on {counted(outputs.top1_samples, 'sample')}"
    return text


def _offer_text(variant: Variant, gain: float, tuning: Tuning) -> str:
    outputs = variant.outputs or Outputs()
    if variant.is_wrong(tuning.tolerance):
        figures = f"an error of {error_text(outputs.error)}"
        if outputs.top1_agreement is not None:
            figures += f" and {_agreement_text(outputs)}"
        return (
            f"{variant.step} takes a further {gain:.0%} off, with {figures}. "
            f"{_tolerance_flag(outputs)} keeps it, or your own test with --accuracy can."
        )
    if variant.changes_interface:
        return (
            f"{variant.changes[-1]} take a further {gain:.0%} off latency, and change the interface. "
            "--change-io keeps them."
        )
    error = error_text(outputs.error)
    return (
        f"{variant.step} takes a further {gain:.0%} off, and raises the error over tenfold, to {error}. "
        "--trade-accuracy keeps it."
    )


def _outputs_text(best: Variant, outputs: Outputs, tuning: Tuning) -> str:
    figures = [f"the largest error is {error_text(outputs.error)}, against a tolerance of {tuning.tolerance:g}"]
    if outputs.cosine is not None:
        figures.append(f"cosine similarity {outputs.cosine:.5f}")
    if outputs.top1_agreement is not None:
        figures.append(_agreement_text(outputs))
    inputs = f"{counted(outputs.input_sets or tuning.input_sets, 'set')} of inputs"
    if (outputs.input_sets or tuning.input_sets) < tuning.input_sets and _is_calibrated(best, tuning):
        inputs += " that it was not calibrated on,"
    return f"Over {inputs} {'; '.join(figures)}."


def _is_calibrated(best: Variant, tuning: Tuning) -> bool:
    steps = best.name.split("+")
    return any(variant.quantisation and variant.step in steps for variant in tuning.variants)


def _near_misses(tuning: Tuning) -> Iterator[str]:
    """Names the variants that were faster and a little too wrong. Whether that will do is the user's to say."""
    for variant in tuning.variants:
        timing = variant.against_parent
        outputs = variant.outputs
        if not timing or not outputs or not timing.is_won(tuning.min_effect):
            continue
        if variant.score is not None or is_a_choice(variant):
            continue
        if variant.is_wrong(tuning.tolerance) and outputs.are_within(_NEAR_MISS_ERROR):
            error = max(outputs.error or 0, outputs.small_part_error)
            yield (
                f"{variant.step} took {-timing.change:.0%} off, with an error of {error_text(error)}. If your "
                f"model's accuracy allows that, add {_tolerance_flag(outputs)}."
            )


def _doubts(tuning: Tuning) -> Iterator[str]:
    best = tuning.best
    if best and not tuning.confirmation:
        yield "The winner was not measured again in fresh processes, so its gain may be luck."
    if tuning.is_baseline_unsteady:
        yield _UNSTEADY_BASELINE
    if undecided := _undecided_steps(tuning):
        yield f"The times varied too much to judge {', '.join(undecided)}. A quieter GPU and host may settle it."
    if tuning.untried:
        yield f"It stopped before trying {', '.join(tuning.untried)}."
    if best:
        yield from _doubts_about_the_winner(best, tuning)


def _doubts_about_the_winner(best: Variant, tuning: Tuning) -> Iterator[str]:
    if not tuning.has_real_inputs and not tuning.is_of_an_engine and best.score is None:
        yield "Outputs were compared on random inputs, which prove little. Give real ones with --loadInputs."
    agreement = (best.outputs or Outputs()).top1_agreement
    if agreement is not None and agreement < 1 and not _is_calibrated(best, tuning):
        yield "For some inputs the winner's top-1 class is not the baseline's."
    if best.changes_interface:
        yield "The engine's FP32 inputs and outputs are now FP16."
