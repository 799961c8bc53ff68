"""Writes trtview/samples/demo.onnx: a convolution and two transformer blocks, with random weights that they share."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests.helpers import ROOT

BATCH, TOKENS, WIDTH, HEADS = 8, 256, 64, 2


def build():
    generator = np.random.default_rng(0)
    nodes, weights = [], {}

    def constant(name, values):
        return weights.setdefault(name, numpy_helper.from_array(np.asarray(values), name)).name

    def weight(name, *shape):
        return constant(name, (generator.standard_normal(shape) * 0.1).astype(np.float32))

    def op(scope, kind, *inputs, **attributes):
        repeats = sum(node.name.startswith(f"/{scope}/{kind}") for node in nodes)
        name = f"/{scope}/{kind}" + (f"_{repeats}" if repeats else "")
        nodes.append(helper.make_node(kind, inputs, [f"{name}_output_0"], name, **attributes))
        return nodes[-1].output[0]

    def reshape(scope, x, *shape):
        return op(scope, "Reshape", x, constant("shape_" + "_".join(map(str, shape)), np.array(shape, np.int64)))

    def normalise(scope, x):
        centred = op(scope, "Sub", x, op(scope, "ReduceMean", x, axes=[-1]))
        variance = op(scope, "ReduceMean", op(scope, "Mul", centred, centred), axes=[-1])
        return op(
            scope, "Div", centred, op(scope, "Sqrt", op(scope, "Add", variance, constant("epsilon", np.float32(1e-5))))
        )

    def heads(scope, x, name, order):
        projected = op(scope, "MatMul", x, weight(name, WIDTH, WIDTH))
        return op(scope, "Transpose", reshape(scope, projected, BATCH, TOKENS, HEADS, WIDTH // HEADS), perm=order)

    x = op("stem", "Relu", op("stem", "Conv", "image", weight("patch", WIDTH, 3, 4, 4), strides=[4, 4]))
    x = op("stem", "Transpose", reshape("stem", x, BATCH, WIDTH, TOKENS), perm=[0, 2, 1])
    for block in ("blocks.0", "blocks.1"):
        scope, normal = f"{block}/attention", normalise(f"{block}/norm1", x)
        scores = op(
            scope, "MatMul", heads(scope, normal, "query", [0, 2, 1, 3]), heads(scope, normal, "key", [0, 2, 3, 1])
        )
        mixed = op(scope, "MatMul", op(scope, "Softmax", scores, axis=-1), heads(scope, normal, "value", [0, 2, 1, 3]))
        x = op(block, "Add", x, reshape(scope, op(scope, "Transpose", mixed, perm=[0, 2, 1, 3]), BATCH, TOKENS, WIDTH))
        hidden = op(f"{block}/mlp", "MatMul", normalise(f"{block}/norm2", x), weight("up", WIDTH, 2 * WIDTH))
        x = op(
            block,
            "Add",
            x,
            op(f"{block}/mlp", "MatMul", op(f"{block}/mlp", "Relu", hidden), weight("down", 2 * WIDTH, WIDTH)),
        )
    op("head", "ReduceMean", x, axes=[1], keepdims=0)
    nodes[-1].output[0] = "features"
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [BATCH, 3, 64, 64])
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, [BATCH, WIDTH])
    graph = helper.make_graph(nodes, "demo", [image], [features], list(weights.values()))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)


if __name__ == "__main__":
    model = build()
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, ROOT / "trtview" / "samples" / "demo.onnx")
