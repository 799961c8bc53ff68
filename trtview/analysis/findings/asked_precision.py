"""Findings about a precision that the build asked for and the engine does not use."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from trtview.analysis.findings.affected_layers import costliest_first, rows_of
from trtview.analysis.findings.naming import named
from trtview.analysis.findings.rule import Finding, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kernel_names import precision_of_kernel
from trtview.analysis.structure.kinds import Kind
from trtview.model.layer import BITS, QUANTISED

_ORDER = ("FP16", "BF16", "INT8", "FP8")
_MOST_TAKEN_SHARE = 0.5  # of the products; from there on, `precision-fallback` names the rest


class Missed(NamedTuple):
    """Precisions that were asked for, and the products that did not get them."""

    names: list[str]
    wider: dict[int, str]  # what those products run in, by leaf
    product_count: int

    @property
    def taken_count(self) -> int:
        return self.product_count - len(self.wider)

    @property
    def usual(self) -> str:
        """What most of those products run in."""
        counts = Counter(self.wider.values())
        return max(counts, key=lambda name: counts[name])


def missed_precisions(analysis: RunAnalysis) -> Missed | None:
    """Returns the precisions that were asked for, where few products run in them or in any as narrow."""
    asked = [name for name in _ORDER if name in analysis.run.environment.build.precisions]
    if not asked:
        return None
    products = _known_products(analysis)
    for bits in sorted({BITS[name] for name in asked}, reverse=True):
        wider = {leaf: name for leaf, name in products.items() if _narrowest_bits(analysis, leaf, name) > bits}
        if len(wider) > (1 - _MOST_TAKEN_SHARE) * len(products):
            names = [name for name in asked if BITS[name] <= bits]
            return Missed(names, wider, len(products))
    return None


def _known_products(analysis: RunAnalysis) -> dict[int, str]:
    """Returns the precision of each convolution and matrix product, or nothing where many of them may be hidden."""
    if analysis.run.times.is_partial:
        return {}
    if not analysis.basis:
        return _untimed_products(analysis)
    shares = analysis.shares
    closed_regions = set(shares.of_kind(Kind.OTHER)).intersection(analysis.contents.opaque_rows)
    if shares.share(analysis.product_precisions) > shares.share(closed_regions):
        return analysis.product_precisions
    return {}


def _untimed_products(analysis: RunAnalysis) -> dict[int, str]:
    contents = analysis.contents
    if contents.opaque_rows:
        return {}
    precisions = {}
    for row in range(len(contents.layers)):
        if not contents.traits.has_products(row):
            continue
        if precision := contents.traits.precision(row):
            precisions[row] = precision
    return precisions


def _narrowest_bits(analysis: RunAnalysis, leaf: int, precision: str) -> int:
    """Returns the width of the type that a product computes in.

    A kernel may convert its inputs itself, and then only its name shows that type.
    """
    layers = analysis.run.layers
    if leaf >= len(layers):
        return BITS[precision]
    in_its_name = precision_of_kernel(layers[leaf].tactic or "")
    return min(BITS[precision], BITS[in_its_name or precision])


def precision_not_taken(analysis: RunAnalysis) -> Finding | None:
    missed = missed_precisions(analysis)
    if not missed:
        return None
    asked = named(missed.names)
    if missed.taken_count:
        outcome = (
            f"only {missed.taken_count} of {missed.product_count} convolutions and matrix products got it. The rest"
        )
    else:
        outcome = "no convolution or matrix product got it. They"
    peak_rates = analysis.floors.peaks.flops_per_ms  # empty for an unknown GPU
    supported = [name for name in missed.names if not peak_rates or name in peak_rates]
    if supported:
        title = f"Get the {asked} that was asked for: most of the work runs in {missed.usual}"
        advice = _how_to_get(analysis, supported[0])
        scope = Scope.STEADY
    else:
        title = f"This GPU cannot use the {asked} that was asked for"
        advice = f"This GPU has no fast {asked}, so leave the flag out."
        scope = Scope.NOTE
    return Finding(
        id="precision-not-taken",
        title=title,
        message=f"The build asked for {asked}, and {outcome} run mostly in {missed.usual}.",
        advice=advice,
        scope=scope,
        layers=rows_of(analysis, costliest_first(analysis, missed.wider)),
        changes_the_precision=True,
    )


def _how_to_get(analysis: RunAnalysis, precision: str) -> str:
    environment = analysis.run.environment
    if environment.build.is_prebuilt:
        return f"A precision flag does nothing for an engine that is only loaded. Build it again in {precision}."
    if precision in QUANTISED:
        return f"Put {precision} Q/DQ nodes on those layers' inputs and weights, as TensorRT Model Optimizer does."
    if environment.api_version >= (11,):
        return (
            f"This TensorRT ignores --{precision.lower()}, and takes the model's own types. Export the model in "
            f"{precision}, or let `trtview tune` convert it."
        )
    if precision == "BF16":
        return (
            "The flag only allows BF16, and the builder keeps FP32 where it has no faster BF16 kernel. To require it, "
            "export the model in BF16 and build it with --stronglyTyped."
        )
    return (
        "Look for what holds those layers in FP32: --stronglyTyped on an FP32 model, casts, or --layerPrecisions. "
        "Without those, the builder timed FP32 as faster."
    )


RULES = (precision_not_taken,)
