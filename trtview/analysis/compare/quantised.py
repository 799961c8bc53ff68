"""What quantising did to the layers, where only one side of a diff is quantised."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.model.layer import QUANTISED
from trtview.wording.quantities import counted, duration_text


class QuantisingCost(NamedTuple):
    """Each time is the quantised side's less the other's."""

    side: str  # "A" or "B"
    precision: str
    slower: dict[str, float]  # by node, the quantised products that take longer, the worst first
    quantised: int  # groups of layers
    split: int  # of those, where it runs more layers than the other side does
    products_ms: float
    added_ms: float  # in Q/DQ, conversions and other layers that only one side has
    all_ms: float

    @property
    def text(self) -> str:
        change = "slower" if self.products_ms > 0 else "faster"
        sentences = [f"Its {self.precision} layers are {duration_text(abs(self.products_ms))} {change} in all."]
        if self.slower:
            worst = next(iter(self.slower))
            sentences.append(f"{len(self.slower)} of {self.quantised} got slower, most of all {worst}.")
        if self.split:
            sentences.append(f"Quantising broke {counted(self.split, 'fusion')}.")
        if self.added_ms > 0:
            sentences.append(f"Conversions and other layers that only it has add {duration_text(self.added_ms)}.")
        return " ".join(sentences)


def quantising_cost(comparison: Comparison) -> QuantisingCost | None:
    in_a, in_b = (_quantised_rows(contents) for contents in comparison.contents)
    if bool(in_a) == bool(in_b) or comparison.layers_delta_ms is None or not _can_be_paired(comparison):
        return None
    precisions = in_a or in_b
    contents = comparison.contents[bool(in_b)]
    sign = 1 if in_b else -1
    deltas_ms: dict[str, float] = {}
    split = 0
    added_ms = 0.0
    for group in comparison.groups:
        own, others = (group.match.b, group.match.a) if in_b else (group.match.a, group.match.b)
        delta_ms = sign * ((group.b_ms or 0) - (group.a_ms or 0))
        product = next((row for row in own if row in precisions), None)
        if product is not None and others:
            name = next(iter(contents.main_ops(product)), contents.layers[product].name)
            deltas_ms[name] = deltas_ms.get(name, 0.0) + delta_ms
            split += len(own) > len(others)
        elif product is None and bool(own) != bool(others):  # less those that they replace
            added_ms += delta_ms
    if not deltas_ms:
        return None
    worst_first = sorted(deltas_ms, key=lambda name: -deltas_ms[name])
    return QuantisingCost(
        side="B" if in_b else "A",
        precision=next(iter(precisions.values())),
        slower={name: deltas_ms[name] for name in worst_first if deltas_ms[name] > 0},
        quantised=len(deltas_ms),
        split=split,
        products_ms=sum(deltas_ms.values()),
        added_ms=added_ms,
        all_ms=sign * comparison.layers_delta_ms,
    )


def _can_be_paired(comparison: Comparison) -> bool:
    """Says whether the two are one network at one size, with its layers in sight."""
    if comparison.obstacles or any(contents.opaque_rows for contents in comparison.contents):
        return False
    paired = [group for group in comparison.groups if group.match.a and group.match.b]
    return 2 * sum(group.a_ms or 0 for group in paired) > (comparison.a_total_ms or 0)


def _quantised_rows(contents: LayerContents) -> dict[int, str]:
    traits = contents.traits
    found = {}
    for row in range(len(contents.layers)):
        if traits.has_products(row) and (precision := traits.precision(row)) in QUANTISED:
            found[row] = precision
    return found
