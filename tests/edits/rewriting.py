"""Applies one rewrite to a synthetic model, and compares the result with the original in ONNX Runtime."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.edits.graphs import outputs_of, random
from trtview.edits import model_file
from trtview.edits.edited_model import write_edited
from trtview.edits.plan import EditPlan

# The oldest and the newest opset that users export, and both of their types.
FORMATS = [(11, np.float32), (17, np.float16), (22, np.float32)]
_TOLERANCES = {np.float32: 1e-5, np.float16: 4e-3}


class Synthetic:
    """A model of one input, x. Its weights take the input's type, unless they are named scales or are no floats."""

    def __init__(self, folder, nodes, shape, weights, opset=17, dtype=np.float32, outputs=("y",)):
        self.source = folder / "source.onnx"
        self.target = folder / "edited.onnx"
        self._dtype = dtype
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        graph = helper.make_graph(
            nodes,
            "synthetic",
            [helper.make_tensor_value_info("x", element, shape)],
            [helper.make_tensor_value_info(name, element, [None] * len(shape)) for name in outputs],
            [numpy_helper.from_array(self._typed(name, values), name) for name, values in weights.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
        onnx.checker.check_model(model)
        onnx.save(model, self.source)

    def _typed(self, name, values):
        values = np.asarray(values)
        if name == "scales":
            return values.astype(np.float32)
        if values.dtype.kind == "f":
            return values.astype(self._dtype)
        return values

    def places_for(self, module):
        return module.apply(model_file.load(str(self.source)))

    def rewrite(self, *modules):
        """Returns the nodes of the edited model, which ONNX's full checker has accepted."""
        write_edited(str(self.source), EditPlan([module.apply for module in modules]), self.target)
        onnx.checker.check_model(self.target, full_check=True)
        return onnx.load(self.target).graph.node

    def assert_same_at(self, *shape):
        x = random(*shape, seed=1).astype(self._dtype)
        for expected, found in zip(outputs_of(self.source, x), outputs_of(self.target, x), strict=True):
            tolerance = _TOLERANCES[self._dtype] * np.abs(expected).max()
            np.testing.assert_allclose(found, expected, atol=tolerance, strict=True)


def operators_of(nodes):
    return [each.op_type for each in nodes]
