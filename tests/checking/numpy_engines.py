"""Stands in for the worker that runs an engine on inputs. It evaluates the ONNX with NumPy, whose FP16 does overflow.

The engines that it "builds" are stand-in plans, so that the real worker can time them.
"""

from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from tests.plans import write_plan
from trtview.collect.feed import Status
from trtview.model.check import EngineInterface, InputSpec
from trtview.model.errors import GpuError
from trtview.model.tensors import sample_of, save_arrays
from trtview.protocol.messages import InputsRun


@dataclass
class NumpyEngines:
    folder: Path
    # Each of these tensors is multiplied by its factor where it is FP16 (or `faults_in_fp32`), unless it is an output.
    badly_fused: dict = field(default_factory=dict)
    faults_in_fp32: bool = False
    hiding_together: tuple = ()  # with all of these tensors as outputs, no fault shows
    builds: list = field(default_factory=list)
    on_build: object = None
    cannot_build: object = lambda _model: False
    _models: dict = field(default_factory=dict)  # by the plan's path

    def build(self, model_path, shape_ranges=None):
        model = onnx.load(model_path)
        self.builds.append(model)
        if self.cannot_build(model):
            raise GpuError("The build ran out of memory.")
        if self.on_build:
            self.on_build(len(self.builds))
        inputs = [_spec(value, shape_ranges or {}) for value in model.graph.input]
        tensors = [
            {
                "name": spec.name,
                "shape": [-1] * len(spec.usual),
                "profiles": [[spec.smallest, spec.usual, spec.largest]],
            }
            for spec in inputs
        ]
        tensors.append({"name": "y", "output": True, "shape": [1]})
        plan = str(write_plan(self.folder, f"{id(model)}.engine", tensors=tensors))
        self._models[plan] = (model, EngineInterface(inputs, {value.name: "LINEAR" for value in model.graph.output}))
        return plan

    def session(self, job):
        role = job.role(job.settings)
        plan = job.settings.engine.path
        if job.settings.engine.is_onnx:
            plan = self.build(plan, job.settings.build.shape_ranges)
        model, interface = self._models[plan]
        for files, path in zip(role.input_sets, role.output_paths):
            outputs = self._outputs(model, files)
            outputs.update({name: sample_of(outputs[name]) for name in outputs.keys() & role.sampled_outputs})
            save_arrays(path, outputs)
        answer = InputsRun(plan, interface, [None] * len(role.input_sets), spare_copies=3)
        run = SimpleNamespace(warnings=[])
        return SimpleNamespace(
            has_ended=True, failure=None, answer=answer, run=run, status=Status(), close=lambda: None
        )

    def _outputs(self, model, files):
        names = [value.name for value in model.graph.output]
        types = {value.name: value.type.tensor_type.elem_type for value in model.graph.input}
        values = {
            name: np.load(path).astype(onnx.helper.tensor_dtype_to_np_dtype(types[name]))
            for name, path in files.items()
        }
        values.update({tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer})
        opsets = {entry.domain: entry.version for entry in model.opset_import}
        for node in model.graph.node:
            with np.errstate(all="ignore"):
                results = ReferenceEvaluator(node, opsets=opsets).run(None, {name: values[name] for name in node.input})
            for name, result in zip(node.output, results):
                is_faulty = name in self.badly_fused and (self.faults_in_fp32 or result.dtype == np.float16)
                values[name] = result
                is_hidden = self.hiding_together and set(self.hiding_together) <= set(names)
                if is_faulty and name not in names and not is_hidden:
                    values[name] = result * self.badly_fused[name]
        return {name: values[name] for name in names}


def _spec(value, shape_ranges):
    tensor = value.type.tensor_type
    own = [size.dim_value or 1 for size in tensor.shape.dim]
    usual = shape_ranges.get("opt", {}).get(value.name, own)
    smallest, largest = (shape_ranges.get(bound, {}).get(value.name, usual) for bound in ("min", "max"))
    dtype = "HALF" if tensor.elem_type == onnx.TensorProto.FLOAT16 else "FLOAT"
    return InputSpec(value.name, dtype, smallest, usual, largest)
