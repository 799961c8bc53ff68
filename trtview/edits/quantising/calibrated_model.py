"""Writes the FP32 copy of a model that has an INT8 pair in every place. Quantised variants are cut from that copy."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import onnx_ir as ir
from onnx_ir.passes import common as passes

from trtview.edits import full_precision, model_file
from trtview.edits.operators import constant_tensor
from trtview.edits.opsets import with_opset
from trtview.edits.plan import CalibratedModel, Place, Rewrite
from trtview.edits.quantising import pairs
from trtview.edits.quantising.placement import places_in
from trtview.model.errors import InputError

_FIRST_WITH_SCALES_BY_CHANNEL = 13
_SCRIPT = Path(__file__).with_name("ort_quantiser.py")


def write_calibrated(
    source: str,
    rewrites: Sequence[Rewrite],
    input_sets: Sequence[Mapping[str, str]],
    given_scales: Mapping[str, float] | None,
    folder: Path,
    run: Callable[[list[str]], object],
) -> CalibratedModel:
    """Calibrates the rewritten model on the .npy files of `input_sets`. `run` runs a command to its end.

    With `given_scales` those are used in place of what the inputs show, and a tensor that has none is not rounded.
    """
    model = model_file.load(source)
    own_narrow_type = full_precision.own_narrow_type(model)
    own_fp32_nodes = full_precision.fp32_node_names(model) if own_narrow_type else []
    if own_narrow_type:
        full_precision.widen(model, keeps_io=True)
    model = _rewritten(model, rewrites, Path(source).parent)
    places = places_in(model)
    if not places:
        raise InputError("The model has no convolution or matrix product that is worth quantising.")
    if given_scales is not None:
        places = _with_a_scale(places, model, given_scales)

    target = folder / "calibrated.onnx"
    run([sys.executable, str(_SCRIPT), str(_write_job(model, places, input_sets, target))])
    if given_scales is not None:
        calibrated = model_file.load(str(target))
        pairs.use_scales(calibrated, given_scales)
        target = folder / "given-scales.onnx"
        model_file.save(calibrated, target)
    narrow_type_name = own_narrow_type.name if own_narrow_type else None
    return CalibratedModel(str(target), places, narrow_type_name, own_fp32_nodes)


def _rewritten(model: ir.Model, rewrites: Sequence[Rewrite], weights_folder: Path) -> ir.Model:
    """Returns the model with its rewrites, and with every weight an initializer, as the quantiser needs."""
    model = with_opset(model, _FIRST_WITH_SCALES_BY_CHANNEL, weights_folder)
    model_file.drop_weights_from_inputs(model)
    for rewrite in rewrites:
        rewrite(model)
        model_file.refresh(model)
    passes.LiftConstantsToInitializersPass()(model)
    passes.IdentityEliminationPass()(model)
    model_file.refresh(model)
    return model


def _with_a_scale(places: list[Place], model: ir.Model, scales: Mapping[str, float]) -> list[Place]:
    """Returns the places that those scales serve. A product whose data has none loses all its places."""
    nodes = {node.name: node for node in model.graph}

    def has_a_scale(node_name: str, index: int) -> bool:
        value = nodes[node_name].inputs[index]
        return value is not None and (value.name in scales or constant_tensor(value) is not None)

    served = [place for place in places if has_a_scale(place.node, place.slot) and has_a_scale(place.product, 0)]
    if not served:
        raise InputError("The calibration cache names none of the tensors to round. It is of another model or export.")
    return served


def _write_job(model: ir.Model, places: list[Place], input_sets: Sequence[Mapping[str, str]], target: Path) -> Path:
    """Writes the model and the quantiser's job beside the target, and returns the job's path."""
    source = target.with_name("plain.onnx")
    readers = {place.node for place in places}
    input_types = {value.name: value.dtype.numpy().name for value in model.graph.inputs if value.dtype}
    model_file.save(model, source)
    job = {
        "source": str(source),
        "target": str(target),
        "input_sets": list(input_sets),
        "input_types": input_types,
        "operators": sorted({node.op_type for node in model.graph if node.name in readers}),
        "nodes": sorted(readers),
        "is_large": source.with_name(f"{source.name}.data").exists(),
    }
    path = target.with_name("job.json")
    path.write_text(json.dumps(job))
    return path
