"""Edits the Q/DQ pairs of a calibrated model: which stay, their scales and their type."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from trtview.edits.operators import constant_of, constant_tensor, new_initializer
from trtview.edits.plan import Place
from trtview.model.stats import Array

_SCALE = 1
_ZERO_POINT = 2
_LARGEST_INT8 = 127
_LARGEST_FP8 = 448


class Pair(NamedTuple):
    """A QuantizeLinear and the DequantizeLinear that reads it."""

    quantize: ir.Node
    dequantize: ir.Node

    @property
    def source(self) -> ir.Value:
        """The tensor before it is rounded."""
        value = self.quantize.inputs[0]
        assert value is not None
        return value

    @property
    def rounded(self) -> ir.Value:
        return self.dequantize.outputs[0]

    def set_input(self, index: int, name: str, values: Array) -> None:
        assert isinstance(self.quantize.graph, ir.Graph)
        constant = new_initializer(self.quantize.graph, f"{self.source.name}_{name}", values)
        for node in self:
            node.replace_input_with(index, constant)


def pairs_in(model: ir.Model) -> list[Pair]:
    pairs = []
    for node in model.graph:
        if node.op_type == "QuantizeLinear":
            pairs += [Pair(node, reader) for reader in node.successors()]
    return pairs


def keep_only(model: ir.Model, places: Collection[Place]) -> int:
    """Has every reader but those take the tensor unrounded. Returns how many it changed."""
    kept = {(place.node, place.slot) for place in places}
    changed = 0
    for pair in pairs_in(model):
        for reader, index in list(pair.rounded.uses()):
            if (reader.name, index) not in kept:
                reader.replace_input_with(index, pair.source)
                changed += 1
    return changed


def use_scales(model: ir.Model, scales: Mapping[str, float]) -> None:
    """Gives each result its scale, by the tensor's name. Weights keep their own."""
    for pair in pairs_in(model):
        scale = scales.get(str(pair.source.name))
        if scale and constant_tensor(pair.source) is None:
            pair.set_input(_SCALE, "given_scale", np.array(scale, np.float32))


def to_fp8(model: ir.Model) -> int:
    """Makes every INT8 pair one of FP8 that covers the same range. Returns their number."""
    pairs = pairs_in(model)
    for pair in pairs:
        scale = constant_of(pair.quantize.inputs[_SCALE])
        assert scale is not None
        pair.set_input(_SCALE, "fp8_scale", np.asarray(scale * (_LARGEST_INT8 / _LARGEST_FP8), np.float32))
        pair.set_input(_ZERO_POINT, "fp8_zero", np.zeros(scale.shape, ir.DataType.FLOAT8E4M3FN.numpy()))
    return len(pairs)
