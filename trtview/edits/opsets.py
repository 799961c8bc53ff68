"""Raises a model's opset to one whose operators take a narrow or quantised type."""

from __future__ import annotations

from pathlib import Path

import onnx
import onnx.version_converter
import onnx_ir as ir

from trtview.edits import model_file
from trtview.edits.node_types import takes
from trtview.edits.operators import opset_of, schema_of
from trtview.model.errors import InputError

_NEWEST_NEEDED = 22  # which gave convolutions and pools BF16
_FIRST_WITH_BF16 = 16  # in Where too, by which ONNX defines other operators
_FIRST_WITH_RESIZE_MODES = 11
_FIRST_WITH_SPLIT_COUNT = 18
_SET_ASIDE = "trtview.plugins"


def with_opset_for(model: ir.Model, half: ir.DataType, folder: Path) -> ir.Model:
    """Returns the model at the lowest opset at which its operators take `half`. `folder` has its external weights."""
    return with_opset(model, _needed_opset(model, half), folder)


def with_opset(model: ir.Model, needed: int, folder: Path) -> ir.Model:
    """Returns the model at that opset or a later one, and raises where it would no longer give the same outputs."""
    opset = opset_of(model)
    resizes = any(node.op_type in ("Resize", "Upsample") for node in model.graph.all_nodes())
    if resizes and opset < min(needed, _FIRST_WITH_RESIZE_MODES):
        raise InputError(
            f"It needs opset {needed}, where this model's resizes from opset {opset} would pick other pixels. "
            f"Export it at opset {_FIRST_WITH_RESIZE_MODES} or later."
        )
    return raised_to(model, needed, folder)


def raised_to(model: ir.Model, needed: int, folder: Path) -> ir.Model:
    """Returns the model at that opset, unless it has a later one."""
    if opset_of(model) >= needed:
        return model
    try:
        raised = _converted(model, needed)
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise InputError(f"It needs opset {needed}, to which ONNX cannot raise this model: {error}") from error
    ir.external_data.set_base_dir(raised.graph, folder)
    least_ir_version = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", needed)])
    raised.ir_version = max(raised.ir_version, least_ir_version)
    if needed >= _FIRST_WITH_SPLIT_COUNT:
        _count_equal_splits(raised)
    model_file.refresh(raised)
    return raised


def _needed_opset(model: ir.Model, half: ir.DataType) -> int:
    opset = opset_of(model)
    needed = opset
    if half == ir.DataType.BFLOAT16:
        needed = max(opset, _FIRST_WITH_BF16)
    node_by_operator = {}
    for node in model.graph.all_nodes():
        if schema_of(node, opset) and _touches_floats(node):
            node_by_operator[node.op_type] = node
    for node in node_by_operator.values():
        needed = max(needed, _first_opset_that_takes(node, half, opset))
    return needed


def _first_opset_that_takes(node: ir.Node, half: ir.DataType, opset: int) -> int:
    """Returns the lowest opset from this one on in which the node takes `half`, or this one where there is none."""
    for candidate in range(opset, _NEWEST_NEEDED + 1):
        if takes(schema_of(node, candidate), half):
            return candidate
    return opset


def _touches_floats(node: ir.Node) -> bool:
    return any(value is not None and value.dtype == ir.DataType.FLOAT for value in (*node.inputs, *node.outputs))


def _converted(model: ir.Model, opset: int) -> ir.Model:
    """Runs ONNX's converter. It stops at a plugin in the standard domain, and passes over one in any other."""
    for node in model.graph.all_nodes():
        if not node.domain and not onnx.defs.has(node.op_type):
            node.domain = _SET_ASIDE
        model.opset_imports.setdefault(node.domain, 1)
    raised = ir.serde.deserialize_model(onnx.version_converter.convert_version(ir.serde.serialize_model(model), opset))
    for node in raised.graph.all_nodes():
        if node.domain == _SET_ASIDE:
            node.domain = ""
    raised.opset_imports.pop(_SET_ASIDE, None)
    return raised


def _count_equal_splits(model: ir.Model) -> None:
    """Gives each Split with no sizes the count that it has to state, which some versions of the converter omit."""
    for node in model.graph.all_nodes():
        has_sizes = any(value is not None for value in node.inputs[1:])
        if node.op_type == "Split" and not has_sizes:
            node.attributes["num_outputs"] = ir.AttrInt64("num_outputs", len(node.outputs))
