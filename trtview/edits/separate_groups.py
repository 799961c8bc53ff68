"""A convolution with a few large groups, as one dense convolution for each group."""

from __future__ import annotations

import math

import onnx_ir as ir

from trtview.edits.convolution import Replacement
from trtview.edits.grouped import Grouped, grouped_convolutions
from trtview.edits.operators import constant_of
from trtview.model.stats import Array

_MOST_GROUPS = 32
_FEWEST_CHANNELS = 32  # in a group
_FEWEST_WEIGHTS = 1024  # in a filter. A smaller group is not worth a launch


def apply(model: ir.Model) -> int:
    """Rewrites the model's convolutions with large groups, and returns their number."""
    convolutions = list(filter(_has_large_groups, grouped_convolutions(model)))
    for convolution in convolutions:
        new = Replacement(model.graph, convolution.node)
        results = [_of_one_group(convolution, group, new) for group in range(convolution.groups)]
        new.finish(new.add("Concat", *results, axis=1))
    return len(convolutions)


def _has_large_groups(convolution: Grouped) -> bool:
    return (
        convolution.groups <= _MOST_GROUPS
        and convolution.channels >= _FEWEST_CHANNELS
        and convolution.channels * math.prod(convolution.kernel) >= _FEWEST_WEIGHTS
    )


def _of_one_group(convolution: Grouped, group: int, new: Replacement) -> ir.Value:
    first_channel = group * convolution.channels
    image = new.add("Slice", convolution.image, [first_channel], [first_channel + convolution.channels], [1])
    filters = range(group * convolution.filters, (group + 1) * convolution.filters)
    weights = _part_of(convolution.weights, filters, new)
    bias = _part_of(convolution.bias, filters, new)
    return new.add("Conv", image, weights, bias, **{**convolution.node.attributes, "group": 1})


def _part_of(value: ir.Value | None, filters: range, new: Replacement) -> ir.Value | Array | None:
    if value is None:
        return None
    constant = constant_of(value)
    if constant is None:
        return new.add("Slice", value, [filters.start], [filters.stop], [0])
    return constant[filters.start : filters.stop]  # TensorRT has more kernels for weights that are constants
