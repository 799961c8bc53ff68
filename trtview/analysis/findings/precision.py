"""Findings about the types that layers run in."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from trtview.analysis.cost.floors import Bound
from trtview.analysis.findings.affected_layers import AffectedLayers
from trtview.analysis.findings.asked_precision import missed_precisions
from trtview.analysis.findings.naming import named
from trtview.analysis.findings.rule import Finding
from trtview.analysis.findings.snippets import for_pytorch_model
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kinds import Kind
from trtview.model.layer import BITS, QUANTISED, QUANTISED_TO_8_BITS
from trtview.wording.quantities import counted

_WIDE = ("FP32", "TF32")
_LEAST_WIDE_SHARE = 0.2  # of the layer time
_LEAST_WIDE_SHARE_OF_PRODUCTS = 0.8
_SAVED_BY_FP16 = 0.55
_SAVED_BY_FP16_IN_A_TINY_KERNEL = 0.2

_LEAST_FALLBACK_SHARE = 0.1  # of the layer time
_SAVED_OF_A_FALLBACK = 0.35

_FEWEST_BREAKS = 4
_LEAST_BROKEN_SHARE = 0.25  # of the quantised products
_SAVED_AT_A_BREAK = 0.3
_SAVED_OF_A_CARRIER = 0.6
_SAVED_OF_A_CONVERSION = 0.9


def wide_precision(analysis: RunAnalysis) -> Finding | None:
    """Finds an engine in FP32 or TF32, for which FP16 was never tried."""
    environment = analysis.run.environment
    if "FP16" in environment.build.precisions or analysis.floors.peaks.lacks_fast_fp16:
        return None
    products = analysis.product_precisions
    wide = [leaf for leaf, precision in products.items() if precision in _WIDE]
    wide_share = analysis.shares.share(wide)
    if wide_share < _LEAST_WIDE_SHARE or wide_share < _LEAST_WIDE_SHARE_OF_PRODUCTS * analysis.shares.share(products):
        return None
    affected = AffectedLayers(analysis, _shares_saved_by_fp16(analysis))
    if not affected.leaves:
        return None

    counts = dict(Counter(products[leaf] for leaf in wide).most_common())
    commonest = next(iter(counts))
    title = f"Try FP16: the engine runs in {commonest}"
    if missed := missed_precisions(analysis):
        title += f", not the {named(missed.names)} that was asked for"
    used = " and ".join(f"{count} in {name}" for name, count in counts.items())
    rate = "twice the peak rate of TF32" if "TF32" in counts else "a far higher peak rate"
    how = "Build with --fp16, or export the model as half where TensorRT is strongly typed."
    if environment.api_version >= (11,):
        how = "Export the model as half, or let `trtview tune` convert it. This TensorRT ignores --fp16."
    finding = affected.finding(
        id="wide-precision",
        title=title,
        message=(
            f"Of its convolutions and matrix products, {used} take {wide_share:.0%} of the layer time. FP16 has "
            f"{rate}, and moves half the bytes."
        ),
        advice=(
            f"{how} Check the accuracy on real inputs: FP16 overflows at 65,504, so norms and softmaxes may need to "
            "stay in FP32."
        ),
    )
    return replace(finding, is_broad=True, changes_the_precision=True)


def _shares_saved_by_fp16(analysis: RunAnalysis) -> dict[int, float]:
    traits = analysis.contents.traits
    saved_shares = {}
    for leaf in analysis.shares.leaves:
        if traits.kinds[leaf] is Kind.OTHER:  # what a closed region runs in is unknown until it is traced
            continue
        if BITS.get(traits.precision(leaf) or "FP32") != BITS["FP32"]:
            continue
        floor = analysis.floors.of(leaf)
        if floor and floor.bound is Bound.LAUNCH:
            saved_shares[leaf] = _SAVED_BY_FP16_IN_A_TINY_KERNEL
        else:
            saved_shares[leaf] = _SAVED_BY_FP16
    return saved_shares


def precision_fallback(analysis: RunAnalysis) -> Finding | None:
    """Finds the products that run in a wider type than most do."""
    products = analysis.product_precisions
    if not products or analysis.run.times.is_partial:  # what most layers run in is unknown
        return None
    narrowest_first = sorted(products.values(), key=lambda name: (BITS[name], name))
    usual = narrowest_first[(len(products) - 1) // 2]
    wider = [leaf for leaf, name in products.items() if BITS[name] > BITS[usual]]
    affected = AffectedLayers.evenly(analysis, wider, saved_share=_SAVED_OF_A_FALLBACK)
    if affected.share < _LEAST_FALLBACK_SHARE:
        return None
    change = "Remove the casts or precision constraints on them"
    ruled_out_by = ""
    if usual in QUANTISED:
        change = "Put Q/DQ nodes on their inputs and weights"
        ruled_out_by = "quantization-does-not-pay"
    finding = affected.finding(
        id="precision-fallback",
        title=f"Run the remaining layers in {usual} too",
        message=(
            f"Most convolutions and matrix products run in {usual}, but {len(affected.leaves)} of {len(products)} run "
            f"in a wider type such as {products[affected.leaves[0]]}, and take {affected.share:.0%} of the layer time."
        ),
        advice=f"{change}, unless they were left out for accuracy, and check it again.",
        gives_way=False,
    )
    return replace(finding, ruled_out_by=ruled_out_by)


def broken_quantised_chain(analysis: RunAnalysis) -> Finding | None:
    """Finds 8-bit products that write a wide type, which the next one has to quantise again."""
    layers = analysis.run.layers
    shares = analysis.shares
    products = analysis.product_precisions
    quantised = [row for row, name in products.items() if name in QUANTISED_TO_8_BITS and row < len(layers)]
    breaks = [row for row in quantised if BITS.get(layers[row].output_precision or "", 0) > BITS["INT8"]]
    if len(breaks) < max(_FEWEST_BREAKS, _LEAST_BROKEN_SHARE * len(quantised)):
        return None
    first = min(quantised)
    last = max(quantised)
    # The conversion before the first product is the input's, which no Q/DQ node can remove.
    conversions = [leaf for leaf in shares.of_kind(Kind.QUANTIZE) if leaf > first]
    # These only pass the wide tensors on.
    carriers = [leaf for leaf in shares.of_kind(Kind.POOLING, Kind.DATA_MOVEMENT) if first < leaf < last]
    saved_shares = dict.fromkeys(breaks, _SAVED_AT_A_BREAK)
    saved_shares |= dict.fromkeys(carriers, _SAVED_OF_A_CARRIER)
    saved_shares |= dict.fromkeys(conversions, _SAVED_OF_A_CONVERSION)
    affected = AffectedLayers(analysis, saved_shares)
    if not conversions or not affected.is_worth_a_change:
        return None

    precision = products[first]
    written = " or ".join(sorted({layers[row].output_precision or "" for row in breaks}))
    message = f"{len(breaks)} of {len(quantised)} {precision} layers write {written}, so the chain keeps breaking."
    if at_adds := [row for row in breaks if len(layers[row].inputs) > 1]:
        message += f" {len(at_adds)} of the breaks are at residual adds."
        change = "Put Q/DQ nodes on the shortcut into each residual add and before each pooling"
        code = "out = out + self.residual_quantizer(identity)  # one more input quantiser in each block"
    else:
        change = "Put Q/DQ nodes on the inputs of the layers that follow them, such as poolings"
        code = ""
    message += (
        f" Quantising again takes {counted(len(conversions), 'more layer')} and {shares.share(conversions):.0%} of "
        "the layer time."
    )
    finding = affected.finding(
        id="broken-quantized-chain",
        title=f"Keep the {precision} chain unbroken",
        message=message,
        advice=f"{change}, then calibrate again and check the accuracy.",
        code=for_pytorch_model(analysis, code),
    )
    return _with_rows_first(finding, set(breaks))


def _with_rows_first(finding: Finding, rows: set[int]) -> Finding:
    leading = [row for row in finding.layers if row in rows]
    others = [row for row in finding.layers if row not in rows]
    return replace(finding, layers=leading + others)


RULES = (wide_precision, precision_fallback, broken_quantised_chain)
