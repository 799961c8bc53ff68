"""Reads the user's model, and writes edited copies of it elsewhere."""

from __future__ import annotations

import logging
from pathlib import Path

import onnx_ir as ir
from onnx_ir.passes import common as passes

from trtview.tuning.edits import channel_padding, half_precision, patch_product, space_to_depth
from trtview.tuning.recipes import Recipe

REWRITES = {
    "space-to-depth": space_to_depth.apply,
    "patch-product": patch_product.apply,
    "channel-padding": channel_padding.apply,
}
_LARGEST_INLINE_BYTES = 1 << 30

logging.getLogger("onnx_ir").setLevel(logging.CRITICAL)  # it would write across the screen


def _load(path: str) -> ir.Model:
    """External weights are read only where they are used."""
    model = ir.load(path)
    passes.NameFixPass()(model)
    return passes.ShapeInferencePass(check_type=False, strict_mode=False)(model).model


def fitting_rewrites(path: str) -> list[str]:
    model = _load(path)
    return [name for name, rewrite in REWRITES.items() if rewrite(model)]


def has_fp32_weights(path: str) -> bool:
    """For most of them, as an FP16 model keeps a few."""
    graph = ir.load(path).graph
    values = [*graph.initializers.values(), *(node.outputs[0] for node in graph if node.op_type == "Constant")]
    tensors = [each for each in map(ir.convenience.get_const_tensor, values) if each and each.dtype.is_floating_point()]
    if not tensors:
        return any(each.dtype == ir.DataType.FLOAT for each in graph.inputs)
    return 2 * sum(each.size for each in tensors if each.dtype == ir.DataType.FLOAT) > sum(
        each.size for each in tensors
    )


def is_quantised_to_fp8(path: str) -> bool:
    outputs = (node.outputs[0] for node in _load(path).graph if node.op_type == "QuantizeLinear")
    return any(each.dtype == ir.DataType.FLOAT8E4M3FN for each in outputs)


def write_edited(source: str, recipe: Recipe, converts: bool, target: Path) -> list[str]:
    """Returns the nodes that are to stay in FP32."""
    model = _load(source)
    for name in (name for name in REWRITES if name in recipe.steps):
        REWRITES[name](model)
    passes.RemoveUnusedNodesPass()(model)
    passes.NameFixPass()(model)
    model = passes.ShapeInferencePass(check_type=False, strict_mode=False)(model).model
    kept_nodes = half_precision.fragile_nodes(model) if recipe.precision == "fp16-mixed" else []
    if converts:
        model = half_precision.in_half_precision(
            model, recipe.precision == "bf16", kept_nodes, "fp16-io" not in recipe.steps
        )
        passes.RemoveUnusedNodesPass()(model)
        passes.NameFixPass()(model)
    tensors = [value.const_value for value in model.graph.initializers.values() if value.const_value is not None]
    if sum(tensor.nbytes for tensor in tensors) > _LARGEST_INLINE_BYTES:
        ir.save(model, target, external_data=f"{target.name}.data")
    else:
        ir.save(ir.external_data.load_to_model(model), target)
    return kept_nodes
