"""Reflect padding of a fixed size, as the image with copies of its rows and columns joined on."""

from __future__ import annotations

import onnx_ir as ir

from trtview.edits.convolution import Replacement
from trtview.edits.fixed_sizes import FixedSizes
from trtview.edits.reflection import Border, Reflection, reflections

_WIDEST_BORDER = 8  # each of its rows is a node


def apply(model: ir.Model) -> int:
    """Rewrites the model's reflecting pads, and returns their number."""
    sizes = FixedSizes(model.graph)
    pads = [pad for pad in reflections(model) if _reflects_once(pad, sizes)]
    for pad in pads:
        new = Replacement(model.graph, pad.node)
        image = pad.node.inputs[0]
        assert image is not None
        for border in reversed(pad.borders):
            image = _with_border(image, border, new)
        new.finish(image)
    return len(pads)


def _reflects_once(pad: Reflection, sizes: FixedSizes) -> bool:
    """A border as wide as the image reflects again at the far edge, and a dynamic size could be that small."""
    image = pad.node.inputs[0]
    for border in pad.borders:
        size = image and sizes.of(image, border.axis)
        if not size or max(border.before, border.after) > min(size - 1, _WIDEST_BORDER):
            return False
    return True


def _with_border(image: ir.Value, border: Border, new: Replacement) -> ir.Value:
    def row(place: int) -> ir.Value:
        return new.add("Slice", image, [place], [place + 1], [border.axis])

    before = [row(distance) for distance in range(border.before, 0, -1)]
    after = [row(-1 - distance) for distance in range(1, border.after + 1)]
    return new.add("Concat", *before, image, *after, axis=border.axis)
