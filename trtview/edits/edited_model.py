"""Reads the user's model, and writes edited copies of it elsewhere."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import onnx_ir as ir

from trtview.edits import full_precision, half_precision, model_file
from trtview.edits.fp32_nodes import fragile_nodes
from trtview.edits.opsets import with_opset, with_opset_for
from trtview.edits.plan import EditPlan, Quantising, Rewrite
from trtview.edits.quantising import pairs
from trtview.edits.validation import validate
from trtview.model.errors import InputError

_FIRST_WITH_FP8 = 19


def fitting_rewrites(model: ir.Model, rewrites: Mapping[str, Rewrite]) -> list[str]:
    """Names those of the rewrites that change the model, each on top of those before it."""
    return [name for name, rewrite in rewrites.items() if rewrite(model)]


def has_fp32_weights(model: ir.Model) -> bool:
    """Says whether most of the model's weights are FP32. An FP16 model keeps a few."""
    weights = list(_float_weights(model))
    if not weights:
        return any(value.dtype == ir.DataType.FLOAT for value in model.graph.inputs)
    in_fp32 = sum(tensor.size for tensor in weights if tensor.dtype == ir.DataType.FLOAT)
    return 2 * in_fp32 > sum(tensor.size for tensor in weights)


def _float_weights(model: ir.Model) -> Iterator[ir.TensorProtocol]:
    values = [node.outputs[0] for node in model.graph.all_nodes() if node.op_type == "Constant"]
    for graph in model.graphs():
        values += graph.initializers.values()
    for value in values:
        tensor = ir.convenience.get_const_tensor(value)
        if tensor is not None and tensor.dtype.is_floating_point():
            yield tensor


def is_quantised_to_fp8(model: ir.Model) -> bool:
    quantisers = [node for node in model.graph if node.op_type == "QuantizeLinear"]
    return any(node.outputs[0].dtype == ir.DataType.FLOAT8E4M3FN for node in quantisers)


def write_edited(source: str, plan: EditPlan, target: Path) -> list[str]:
    """Writes the edited model, and raises where it is not valid. Returns the nodes that are to stay in FP32."""
    fp32_nodes = write_unchecked(source, plan, target)
    validate(target, source)
    return fp32_nodes


def write_unchecked(source: str, plan: EditPlan, target: Path) -> list[str]:
    """Does what `write_edited` does, for a copy that is not handed to the user."""
    if plan.quantising:
        model = _with_pairs(plan.quantising)
        plan = _left_to_do(plan, plan.quantising)
    else:
        model = model_file.load(source)
    fp32_nodes = list(plan.fp32_nodes)
    if quantizers := set(fp32_nodes).intersection(full_precision.quantizer_names(model)):
        full_precision.remove_quantizers(model, quantizers)
    narrow_type = ir.DataType[plan.narrow_type] if plan.narrow_type else None
    if narrow_type and full_precision.own_narrow_type(model) and fp32_nodes:
        # It is narrowed afresh around the chosen nodes, and those that its author kept wide stay so.
        fp32_nodes += full_precision.fp32_node_names(model)
        full_precision.widen(model, keeps_io=True)
    if narrow_type:
        model = with_opset_for(model, narrow_type, Path(source).parent)
    for rewrite in plan.rewrites:
        rewrite(model)
        model_file.refresh(model)
    if plan.keeps_fragile_nodes:
        fp32_nodes += fragile_nodes(model)
    if narrow_type and not (full_precision.own_narrow_type(model) and plan.extra_outputs):
        half_precision.narrow(model, narrow_type, fp32_nodes, keeps_io=not plan.narrows_io)
        model_file.refresh(model)
    _add_outputs(model, plan.extra_outputs)
    model_file.save(model, target)
    return fp32_nodes


def _with_pairs(quantising: Quantising) -> ir.Model:
    """Returns the calibrated model with the pairs that are wanted, in their type."""
    assert quantising.calibrated
    if not quantising.places:
        raise InputError("None of the model's products can be run in this type.")
    path = quantising.calibrated.path
    model = model_file.load(path)
    pairs.keep_only(model, quantising.places)
    model_file.refresh(model)
    if quantising.is_fp8:
        model = with_opset(model, _FIRST_WITH_FP8, Path(path).parent)
        pairs.to_fp8(model)
        model_file.refresh(model)
    return ir.external_data.load_to_model(model)  # its weights do not lie beside the user's model


def _left_to_do(plan: EditPlan, quantising: Quantising) -> EditPlan:
    """Returns the plan for a calibrated model, which has been rewritten and widened to FP32."""
    calibrated = quantising.calibrated
    assert calibrated
    plan = replace(plan, rewrites=[])
    if quantising.restores_own_type and calibrated.own_narrow_type:
        plan.narrow_type = calibrated.own_narrow_type
        plan.fp32_nodes = [*plan.fp32_nodes, *calibrated.own_fp32_nodes]
    return plan


def _add_outputs(model: ir.Model, names: Sequence[str]) -> None:
    """Makes those tensors outputs. One that a conversion has done away with is passed over."""
    wanted = set(names)
    for node in model.graph:
        for value in node.outputs:
            if value.name in wanted and value.type is not None and not value.is_graph_output():
                model.graph.outputs.append(value)
