"""Checks a written model with ONNX's full checker and with ONNX Runtime."""

from __future__ import annotations

import importlib.util
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx
import onnx_ir as ir

from trtview.edits import model_file
from trtview.edits.operators import opset_of, schema_of
from trtview.edits.ort_options import quiet_options
from trtview.model.errors import InputError

_PLUGIN_DOMAIN = "trt.plugins"


def validate(edited: Path, source: str) -> None:
    """Raises where a check refuses the edited model, and not the source too, for which the edit is not to blame."""
    for name, fault_in in CHECKS.items():
        fault = fault_in(edited)
        if fault and not _is_refused_unedited(source, fault_in, edited.parent):
            raise InputError(f"It was skipped, as {name} refuses the edited model: {' '.join(fault.split())}")


def _is_refused_unedited(source: str, fault_in: Callable[[Path], str | None], folder: Path) -> bool:
    """Checks the source. It is saved as an edit is, so that its stale shapes excuse nothing."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        unedited = Path(scratch, "unedited.onnx")
        model_file.save(model_file.load(source), unedited)
        return fault_in(unedited) is not None


def _checker_fault(path: Path) -> str | None:
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".onnx") as scratch:
        checked = _with_plugins_apart(path, Path(scratch.name))
        try:
            onnx.checker.check_model(checked, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            return str(error)
    return None


def _with_plugins_apart(path: Path, scratch: Path) -> Path:
    """Returns the path of a model whose plugins have a declared domain of their own.

    Only there does the checker pass over them, and still check the rest.
    """
    model = ir.load(path)
    plugins = [node for node in model.graph.all_nodes() if not schema_of(node, opset_of(model))]
    if not plugins:
        return path
    for node in plugins:
        node.domain = node.domain or _PLUGIN_DOMAIN
        model.opset_imports.setdefault(node.domain, 1)
    ir.save(model, scratch)
    return scratch


def _runtime_fault(path: Path) -> str | None:
    if not importlib.util.find_spec("onnxruntime"):
        return None
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

    options = quiet_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_prepacking", "1")
    try:
        onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except NoKernel:
        # It has accepted the graph and its types by then. The CPU has hardly any kernels for BF16.
        return None
    except Exception as error:  # its errors share no other base
        return str(error)
    return None


CHECKS = {"ONNX's checker": _checker_fault, "ONNX Runtime": _runtime_fault}
