"""What quantising gained on each convolution and matrix product, with the conversions that it needs."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.structure.layer_contents import LayerContents


def gains_by_product(comparison: Comparison, products: Collection[str]) -> dict[str, float]:
    """Returns how many ms less each of those ONNX nodes takes in B, which is the quantised side.

    A layer that only B has counts against the products next to it. A product that no layer names is left out.
    """
    if comparison.layers_delta_ms is None:
        return {}
    contents = comparison.contents[1]
    products_in = {row: _products_in(contents, row, products) for row in range(len(contents.layers))}
    gains_ms: dict[str, float] = {}
    for group in comparison.groups:
        for name in (owners := _owners(group, contents, products_in)):
            gains_ms[name] = gains_ms.get(name, 0.0) + ((group.a_ms or 0) - (group.b_ms or 0)) / len(owners)
    return gains_ms


def _products_in(contents: LayerContents, row: int, products: Collection[str]) -> list[str]:
    if contents.layers[row].is_opaque_region:
        return []  # one time for all of them tells none apart
    return [name for name in contents.node_names(row) if name in products]


def _owners(group: Group, contents: LayerContents, products_in: dict[int, list[str]]) -> list[str]:
    """Returns the products that answer for a group's change in time."""
    own = _all_in(group.match.b, products_in)
    if group.match.a:
        return own
    if own:  # with no counterpart, their gain is unknown
        return []
    readers, writers = _neighbours(contents, group.match.b)
    return _all_in(readers, products_in) or _all_in(writers, products_in)


def _all_in(rows: Iterable[int], products_in: dict[int, list[str]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in products_in[row]))


def _neighbours(contents: LayerContents, rows: list[int]) -> tuple[list[int], list[int]]:
    """Returns the rows that read what those rows write, and the rows that write what they read."""
    written = {tensor.name for row in rows for tensor in contents.layers[row].outputs}
    read = {tensor.name for row in rows for tensor in contents.layers[row].inputs}
    readers = []
    writers = []
    for row, layer in enumerate(contents.layers):
        if any(tensor.name in written for tensor in layer.inputs):
            readers.append(row)
        if any(tensor.name in read for tensor in layer.outputs):
            writers.append(row)
    return readers, writers
