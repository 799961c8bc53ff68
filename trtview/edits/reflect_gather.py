"""Reflect padding, as a Gather along each axis that grows."""

from __future__ import annotations

import numpy as np
import onnx_ir as ir

from trtview.edits.convolution import Replacement
from trtview.edits.fixed_sizes import FixedSizes
from trtview.edits.reflection import Border, reflections
from trtview.model.stats import Array


def apply(model: ir.Model) -> int:
    """Rewrites the model's reflecting pads, and returns their number."""
    sizes = FixedSizes(model.graph)
    pads = reflections(model)
    for pad in reversed(pads):  # so that each still reads a tensor of which the sizes were judged
        new = Replacement(model.graph, pad.node)
        image = pad.node.inputs[0]
        assert image is not None
        result = image
        for border in pad.borders:
            result = new.add("Gather", result, _places(image, border, sizes, new), axis=border.axis)
        new.finish(result)
    return len(pads)


def _places(image: ir.Value, border: Border, sizes: FixedSizes, new: Replacement) -> Array | ir.Value:
    """Returns the old row that each new one copies."""
    size = sizes.of(image, border.axis)
    if size is None:
        return _places_at_run_time(image, border, new)
    return np.pad(np.arange(size, dtype=np.int64), (border.before, border.after), mode="reflect")


def _places_at_run_time(image: ir.Value, border: Border, new: Replacement) -> ir.Value:
    """The places go up to the last row and down to the first again, as often as the border needs."""
    size = new.add("Gather", new.add("Shape", image), _scalar(border.axis))
    last = new.add("Sub", size, _scalar(1))
    is_one_row = new.add("Equal", last, _scalar(0))
    period = new.add("Where", is_one_row, _scalar(1), new.add("Add", last, last))

    end = new.add("Add", size, _scalar(border.after))
    distances = new.add("Abs", new.add("Range", _scalar(-border.before), end, _scalar(1)))
    whole_periods = new.add("Mul", new.add("Div", distances, period), period)
    within_a_period = new.add("Sub", distances, whole_periods)
    return new.add("Sub", last, new.add("Abs", new.add("Sub", last, within_a_period)))


def _scalar(number: int) -> Array:
    return np.array(number, np.int64)
