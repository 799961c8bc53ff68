"""Whether an engine's quantisation pays."""

from __future__ import annotations

from trtview.analysis.cost.lost_time import NOTABLE_SHARE, USUAL_SHARE_OF_FLOPS
from trtview.analysis.findings.affected_layers import are_layer_times_sound, costliest_first, rows_of
from trtview.analysis.findings.rule import Finding, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kinds import Kind
from trtview.model.layer import QUANTISED_TO_8_BITS
from trtview.wording.quantities import counted, duration_text

_LEAST_FP16_MS = 0.02  # a smaller product is slow in any precision
_CLEARLY_SLOWER = 1.25


def unpaid_quantisation(analysis: RunAnalysis) -> Finding | None:
    """Finds large quantised products that, with their conversions, take longer than FP16 usually does."""
    fp16_ms = _usual_fp16_ms(analysis)
    if not fp16_ms or not are_layer_times_sound(analysis):
        return None
    shares = analysis.shares
    conversions = shares.of_kind(Kind.QUANTIZE)
    products_ms = float(shares.measured_ms[list(fp16_ms)].sum())
    conversions_ms = float(shares.measured_ms[conversions].sum())
    usual_ms = sum(fp16_ms.values())
    lost_ms = products_ms + conversions_ms - usual_ms
    all_ms = float(shares.measured_ms[shares.leaves].sum())
    if products_ms + conversions_ms < _CLEARLY_SLOWER * usual_ms or lost_ms < NOTABLE_SHARE * all_ms:
        return None

    leaves = costliest_first(analysis, [*fp16_ms, *conversions])
    precision = analysis.product_precisions[next(leaf for leaf in leaves if leaf in fp16_ms)]
    message = (
        f"Its {counted(len(fp16_ms), f'large {precision} layer')} take {duration_text(products_ms)}, and FP16 usually "
        f"does that work in {duration_text(usual_ms)} on this GPU."
    )
    if conversions:
        message += f" Quantising and converting take another {duration_text(conversions_ms)}."
    return Finding(
        id="quantization-does-not-pay",
        title=f"Try FP16: {precision} probably does not help here",
        message=message,
        advice=(
            "Build the model without its Q/DQ nodes, and compare the two with `trtview diff`. Another TensorRT may "
            f"have faster {precision} kernels for this GPU."
        ),
        scope=Scope.STEADY,
        layers=rows_of(analysis, leaves),
        cost_ms=lost_ms,
        ranks_as_ms=lost_ms,
    )


def _usual_fp16_ms(analysis: RunAnalysis) -> dict[int, float]:
    """Returns what each large 8-bit product would usually take in FP16, by its leaf."""
    flops_per_ms = analysis.floors.peaks.flops_per_ms.get("FP16")
    bytes_per_ms = analysis.floors.peaks.bytes_per_ms
    if not flops_per_ms or not bytes_per_ms or analysis.floors.peaks.lacks_fast_fp16:
        return {}
    usual_ms = {}
    for leaf, precision in analysis.product_precisions.items():
        if precision not in QUANTISED_TO_8_BITS:
            continue
        work = analysis.workload.of(leaf)
        share = USUAL_SHARE_OF_FLOPS[analysis.contents.traits.kinds[leaf]]
        arithmetic_ms = (work.flops or 0) / flops_per_ms / share
        twice_the_bytes_ms = 2 * (work.bytes or 0) / bytes_per_ms / share
        if arithmetic_ms >= _LEAST_FP16_MS:
            usual_ms[leaf] = max(arithmetic_ms, twice_the_bytes_ms)
    return usual_ms


RULES = (unpaid_quantisation,)
