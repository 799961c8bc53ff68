"""A grouped 1D convolution with a long kernel, as one batched matrix product.

The kernel is cut into runs of taps. The product applies every run at every position, and its results are shifted and
summed. Runs as long as the kernel's square root keep both the product's input and its result small.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from trtview.edits.convolution import Replacement
from trtview.edits.grouped import Grouped, grouped_convolutions

_SHORTEST_KERNEL = 16
_LONGEST_KERNEL = 256
_FEWEST_CHANNELS = 16  # in a group
_TAP_MULTIPLE = 8
_TO_THE_END = np.iinfo(np.int32).max
_TIME = 2  # among the axes, both where the channels come before it and where they come last
_CHANNELS = 3


class _Runs(NamedTuple):
    number: int
    taps: int  # in each
    spare_taps: int  # zeros that fill the last


def apply(model: ir.Model) -> int:
    """Rewrites the model's long grouped convolutions, and returns their number."""
    convolutions = list(filter(_is_long, grouped_convolutions(model)))
    for convolution in convolutions:
        new = Replacement(model.graph, convolution.node)
        new.finish(_rewrite(convolution, new))
    return len(convolutions)


def _is_long(convolution: Grouped) -> bool:
    given = convolution.node.attributes
    return (
        len(convolution.kernel) == 1
        and _SHORTEST_KERNEL <= convolution.kernel[0] <= _LONGEST_KERNEL
        and convolution.channels >= _FEWEST_CHANNELS
        and not _has_a_short_result(convolution)
        and list(given.get_ints("strides", [1])) == [1]
        and list(given.get_ints("dilations", [1])) == [1]
        and given.get_string("auto_pad", "NOTSET") in ("NOTSET", "VALID")
    )


def _has_a_short_result(convolution: Grouped) -> bool:
    """The product has up to a kernel's length of extra positions, which must not outweigh the result's own."""
    shape = convolution.node.outputs[0].shape
    length = shape[_TIME] if shape else None
    return isinstance(length, int) and length < convolution.kernel[0]


def _rewrite(convolution: Grouped, new: Replacement) -> ir.Value:
    runs = _runs_of(convolution.kernel[0])
    windows = _windows(convolution, runs, new)
    rows = new.add("Reshape", windows, [convolution.groups, -1, runs.taps * convolution.channels])
    product = new.add("MatMul", rows, _matrices(convolution, runs, new))
    leading_sizes = new.add("Gather", new.add("Shape", windows), range(_CHANNELS))
    shape = new.add("Concat", leading_sizes, [runs.number * convolution.filters], axis=0)
    total = _shifted_sum(new.add("Reshape", product, shape), convolution.filters, runs, new)

    time_first = new.add("Transpose", total, perm=[1, 2, 0, 3])
    result = new.add("Reshape", time_first, [0, 0, convolution.groups * convolution.filters])
    if convolution.bias:
        result = new.add("Add", result, convolution.bias)
    return new.add("Transpose", result, perm=[0, 2, 1])


def _runs_of(kernel: int) -> _Runs:
    taps = _TAP_MULTIPLE * math.ceil(math.sqrt(kernel) / _TAP_MULTIPLE)
    return _Runs(math.ceil(kernel / taps), taps, spare_taps=-kernel % taps)


def _windows(convolution: Grouped, runs: _Runs, new: Replacement) -> ir.Value:
    """Returns what a run reads at each position, with the axes group, batch, time, and a run's taps and channels."""
    before, after = convolution.node.attributes.get_ints("pads", [0, 0])
    padded = new.add("Pad", convolution.image, [0, 0, before, 0, 0, after + runs.spare_taps])
    channels_last = new.add("Transpose", padded, perm=[0, 2, 1])
    in_groups = new.add("Reshape", channels_last, [0, 0, convolution.groups, convolution.channels])
    groups_first = new.add("Transpose", in_groups, perm=[2, 0, 1, 3])
    shifted = []
    for tap in range(runs.taps):
        shifted.append(new.add("Slice", groups_first, [tap], [_short_by(runs.taps - 1 - tap)], [_TIME]))
    return new.add("Concat", *shifted, axis=_CHANNELS)


def _matrices(convolution: Grouped, runs: _Runs, new: Replacement) -> ir.Value:
    """Returns a matrix for each group, from a run's taps and channels to every run's filters."""
    weights = convolution.weights
    if runs.spare_taps:
        weights = new.add("Pad", weights, [0, 0, 0, 0, 0, runs.spare_taps])
    shape = [convolution.groups, convolution.filters, convolution.channels, runs.number, runs.taps]
    taps_first = new.add("Transpose", new.add("Reshape", weights, shape), perm=[0, 4, 2, 3, 1])
    return new.add("Reshape", taps_first, [0, runs.taps * convolution.channels, runs.number * convolution.filters])


def _shifted_sum(product: ir.Value, filters: int, runs: _Runs, new: Replacement) -> ir.Value:
    terms = []
    for run in range(runs.number):
        later_runs = runs.number - 1 - run
        starts = [run * runs.taps, run * filters]
        ends = [_short_by(later_runs * runs.taps), (run + 1) * filters]
        terms.append(new.add("Slice", product, starts, ends, [_TIME, _CHANNELS]))
    return new.add("Sum", *terms)


def _short_by(count: int) -> int:
    """Returns the end of a slice that leaves out so many at the end of its axis."""
    return -count or _TO_THE_END
