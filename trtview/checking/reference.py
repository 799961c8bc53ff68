"""The right answers: the model in ONNX Runtime on the CPU, in FP32 and without Q/DQ.

ONNX Runtime hides an overflow in FP16, so ranges come from here and errors from the engine.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir
import onnxruntime

from trtview.checking.cases import Case
from trtview.checking.graph_nodes import FloatNode, float_nodes, inner_tensors, input_specs
from trtview.edits import full_precision, model_file
from trtview.edits.operators import new_initializer
from trtview.edits.opsets import raised_to
from trtview.edits.ort_options import quiet_options
from trtview.model.check import InputSpec
from trtview.model.errors import NoReferenceError
from trtview.model.stats import Array
from trtview.model.tensors import HALF_A_SAMPLE
from trtview.protocol.settings import Shapes

_FIRST_WITH_SLICE_STEPS = 11
_TYPE_NAMES = {ir.DataType.FLOAT16: "FP16", ir.DataType.BFLOAT16: "BF16", None: None}
_MASK = -1e8  # so low a value only stands for "not this one"


class TensorFacts(NamedTuple):
    """What an inner tensor holds in FP32."""

    size: int
    peak: float  # the largest magnitude, masks apart
    sample: Array


class Reference:
    """Runs one model. `folder` takes its FP32 copies."""

    def __init__(self, path: str, folder: Path) -> None:
        self._path = path
        self._folder = folder
        self._run_options = onnxruntime.RunOptions()
        self._session: Any = None
        self._survey_session: Any = None
        self._surveyed: list[str] = []

    def stop(self) -> None:
        """Ends a run that another thread is in."""
        self._run_options.terminate = True

    @cached_property
    def _model(self) -> ir.Model:
        """The user's model, which nothing changes."""
        try:
            model = model_file.load(self._path)
        except Exception as error:  # whatever the libraries make of an odd model
            raise NoReferenceError(f"{self._path} cannot be read as ONNX: {_one_line(error)}") from error
        model_file.drop_weights_from_inputs(model)
        return model

    @property
    def own_narrow_type(self) -> str | None:
        """FP16 or BF16, where the model computes in it."""
        return _TYPE_NAMES.get(full_precision.own_narrow_type(self._model))

    @property
    def has_scales(self) -> bool:
        return bool(full_precision.quantizer_names(self._model))

    def float_nodes(self) -> list[FloatNode]:
        return float_nodes(self._model)

    def input_specs(self, shapes: Shapes) -> list[InputSpec]:
        return input_specs(self._model, shapes)

    def outputs(self, case: Case) -> dict[str, Array]:
        if self._session is None:
            self._session = self._open(self._in_fp32(), "reference.onnx", _options())
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._run(self._session, case)))

    def survey(self, case: Case) -> dict[str, TensorFacts]:
        """Returns the facts of every inner float tensor, in the graph's order. Only a sample of each is held."""
        if self._survey_session is None:
            model = raised_to(self._in_fp32(), _FIRST_WITH_SLICE_STEPS, Path(self._path).parent)
            self._surveyed = _output_facts_instead(model)
            self._survey_session = self._open(model, "survey.onnx", _options_that_free_early())
        results = iter(self._run(self._survey_session, case))
        facts = {}
        for name in self._surveyed:
            count, lowest, highest, sample = (next(results) for _ in range(4))
            facts[name] = TensorFacts(int(count), _peak(float(lowest), float(highest), sample), sample)
        return facts

    def _in_fp32(self) -> ir.Model:
        model = self._model.clone()
        if full_precision.has_narrow_values(model):
            full_precision.widen(model, keeps_io=False)
        if quantizers := full_precision.quantizer_names(model):
            full_precision.remove_quantizers(model, quantizers)
        return model

    def _open(self, model: ir.Model, file_name: str, options: Any) -> Any:
        model_file.save(model, self._folder / file_name)
        try:
            return onnxruntime.InferenceSession(self._folder / file_name, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base
            raise NoReferenceError(f"ONNX Runtime cannot load {self._path}: {_one_line(error)}") from error

    def _run(self, session: Any, case: Case) -> list[Array]:
        feeds = {}
        for wanted in session.get_inputs():
            if not case.files.get(wanted.name, "").endswith(".npy"):
                raise NoReferenceError(f"The engine takes no input {wanted.name} in a form that ONNX Runtime does.")
            # TensorRT 8 takes INT32 for the model's INT64.
            dtype = ir.DataType[wanted.type.removeprefix("tensor(").removesuffix(")").upper()].numpy()
            feeds[wanted.name] = np.load(case.files[wanted.name]).astype(dtype)
        try:
            results: list[Array] = session.run(None, feeds, self._run_options)
        except Exception as error:
            raise NoReferenceError(f"ONNX Runtime cannot run {self._path}: {_one_line(error)}") from error
        return results


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[-400:]


def _options() -> Any:
    options = quiet_options()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the builds need the cores
    return options


def _options_that_free_early() -> Any:
    """Nodes run in the file's order, so that each tensor is summed up and freed before the next is made."""
    options = _options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.enable_mem_pattern = False
    return options


def _peak(lowest: float, highest: float, sample: Array) -> float:
    if lowest <= _MASK:
        lowest = float(sample[sample > _MASK].min(initial=0))
    return float(np.nan_to_num(max(-lowest, highest, 0.0)))


def _output_facts_instead(model: ir.Model) -> list[str]:
    """Replaces the model's outputs by four for each inner tensor, and returns those tensors' names."""
    graph = model.graph
    numbers = {value: new_initializer(graph, f"survey_{value}", np.array([value], np.int64)) for value in _NUMBERS}
    tensors = inner_tensors(model)
    facts: list[ir.Value] = []
    for tensor in tensors:
        tape = ir.tape.Tape()
        facts += _facts_of(tensor, tape, numbers)
        graph.insert_after(tensor.producer() or graph[0], tape.nodes)
    graph.outputs.clear()
    graph.outputs.extend(facts)
    graph.sort()
    return [str(tensor.name) for tensor in tensors]


_END = 2**62
_NUMBERS = (-1, 0, 1, 2, 2 * HALF_A_SAMPLE, _END)


def _facts_of(tensor: ir.Value, tape: ir.tape.Tape, numbers: dict[int, ir.Value]) -> Iterable[ir.Value]:
    """Returns a tensor's count, lowest and highest value, and the values that `sample_of` would pick."""
    count = tape.op("Size", [tensor])
    flat = tape.op("Reshape", [tensor, numbers[-1]])
    half_stride = tape.op("Div", [count, numbers[2 * HALF_A_SAMPLE]])
    stride = tape.op("Add", [tape.op("Mul", [half_stride, numbers[2]]), numbers[1]])
    sample = tape.op("Slice", [flat, numbers[0], numbers[_END], numbers[0], stride])
    lowest = tape.op("ReduceMin", [flat], {"keepdims": 0})
    highest = tape.op("ReduceMax", [flat], {"keepdims": 0})
    count.dtype = ir.DataType.INT64
    for value in (lowest, highest, sample):
        value.dtype = ir.DataType.FLOAT
    return count, lowest, highest, sample
