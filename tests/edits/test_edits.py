"""Each rewrite gives the original's outputs in ONNX Runtime, or leaves the graph alone."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.edits.graphs import node, outputs_of, plan_of, random, save_model
from trtview.edits import model_file
from trtview.edits.edited_model import fitting_rewrites, has_fp32_weights, write_edited
from trtview.tuning.steps.catalogue import graph_rewrites

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def edited(source, *steps, converts=False):
    target = source.with_name("edited.onnx")
    before = source.read_bytes()
    write_edited(str(source), plan_of(steps, converts), target)
    onnx.checker.check_model(target, full_check=True)
    assert source.read_bytes() == before
    return target


def rewrites_for(source):
    return fitting_rewrites(model_file.load(str(source)), graph_rewrites())


def assert_same(source, target, x):
    for expected, found in zip(outputs_of(source, x), outputs_of(target, x), strict=True):
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def nodes_of(path, op_type):
    return [each for each in onnx.load(path).graph.node if each.op_type == op_type]


@st.composite
def convolutions(draw, is_patch):
    rank = draw(st.sampled_from([2, 2, 1, 3]))

    def each(low, high, count=rank):
        return draw(st.lists(st.integers(low, high), min_size=count, max_size=count))

    kernel = [*each(1, 5, rank - 1), draw(st.integers(5, 8))]
    strides = kernel if is_patch else [*each(1, 3, rank - 1), draw(st.integers(2, 4))]
    sizes = [size + more for size, more in zip(kernel, each(0, 11))]
    return kernel, strides, each(0, 3, 2 * rank), [draw(st.integers(1, 3)), draw(st.integers(1, 8)), *sizes]


@pytest.mark.slow
@pytest.mark.parametrize("step", ["space-to-depth", "patch-product"])
@QUICK
@given(data=st.data(), has_bias=st.booleans(), dynamic_axes=st.sets(st.sampled_from([0, 2, 3])))
def test_a_convolution_is_rewritten_exactly(step, data, has_bias, dynamic_axes):
    kernel, strides, pads, shape = data.draw(convolutions(step == "patch-product"))
    weights = {"w": random(8, shape[1], *kernel), **({"b": random(8)} if has_bias else {})}
    nodes = [node("Conv", " ".join(["x", *weights]), "y", strides=strides, pads=pads)]
    declared = [f"d{axis}" if axis in dynamic_axes else size for axis, size in enumerate(shape)]
    with tempfile.TemporaryDirectory() as folder:
        source = save_model(Path(folder, "m.onnx"), nodes, declared, weights)
        assert rewrites_for(source) == [step]
        target = edited(source, step)
        assert not any(each.name == "strides" for conv in nodes_of(target, "Conv") for each in conv.attribute)
        for more in range(3):
            assert_same(
                source, target, random(*(size + more * (axis in dynamic_axes) for axis, size in enumerate(shape)))
            )


@pytest.mark.parametrize(
    ("attributes", "opset", "weights_from"),
    [
        ({"dilations": [2, 2]}, 17, "w"),
        ({"group": 2}, 17, "w"),
        ({"auto_pad": "SAME_UPPER"}, 17, "w"),
        ({}, 10, "w"),
        ({}, 17, "computed"),
    ],
)
def test_what_cannot_be_proved_equal_is_left_alone(tmp_path, attributes, opset, weights_from):
    for strides in ([2, 2], [7, 7]):
        nodes = [node("Tanh", "w", "computed"), node("Conv", f"x {weights_from}", "y", strides=strides, **attributes)]
        weights = {"w": random(8, 4 // attributes.get("group", 1), 7, 7)}
        assert rewrites_for(save_model(tmp_path / "m.onnx", nodes, [1, 4, 28, 28], weights, opset=opset)) == []


def gated_block(folder, wide, narrow, kernel, stride, activation, size, last=None, outputs=("y",)):
    """An expansion, a depthwise convolution, a squeeze-and-excite gate and a projection."""
    shapes = {"we": (wide, 16, 1, 1), "wd": (wide, 1, kernel, kernel), "bd": (wide,), "wp": (8, wide, 1, 1)}
    shapes |= {"ws": (narrow, wide, 1, 1), "bs": (narrow,), "wg": (wide, narrow, 1, 1), "n": (wide,)}
    weights = {name: random(*shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items())}
    nodes = [
        node("Conv", "x we", "e"),
        node("BatchNormalization", "e n n n v", "normed", epsilon=0.0),
        node(activation, "normed", "a"),
        node("Conv", "a wd bd", "d", group=wide, strides=[stride] * 2, pads=[kernel // 2] * 4),
        node("ReduceMean", "d", "mean", axes=[2, 3]),
        node("Conv", "mean ws bs", "s"),
        node("Conv", "s wg", "g"),
        node("Sigmoid", "g", "gate"),
        node("Mul", "d gate", "gated"),
        last or node("Identity", "gated", "last"),
        node("Conv", "last wp", "y"),
    ]
    return save_model(folder / "m.onnx", nodes, ["n", 16, size, size], weights | {"v": weights["n"] ** 2 + 1}, outputs)


@pytest.mark.slow
@QUICK
@given(
    *map(st.integers, (1, 1, 1, 1), (20, 7, 5, 2)),
    st.sampled_from(["Relu", "HardSwish", "Sigmoid"]),
    st.sampled_from([7, "s"]),
)
def test_channels_are_padded_exactly(wide, narrow, kernel, stride, activation, size):
    with tempfile.TemporaryDirectory() as folder:
        source = gated_block(Path(folder), wide + 1, narrow, kernel, stride, activation, size)
        target = edited(source, "channel-padding")
        assert_same(source, target, random(2, 16, 7, 7))
        assert all(each.dims[0] % 8 == 0 for each in onnx.load(target).graph.initializer)


@pytest.mark.parametrize(
    "obstacle",
    [
        {"last": node("Softmax", "gated", "last", axis=1)},
        {"last": node("Reciprocal", "gated", "last")},
        {"outputs": ("y", "d")},
    ],
)
def test_channels_that_something_else_reads_are_left_alone(tmp_path, obstacle):
    assert rewrites_for(gated_block(tmp_path, 12, 8, 3, 1, "Relu", 7, **obstacle)) == []


def test_external_weights_are_read_and_left_as_they_are(tmp_path):
    nodes = [node("Conv", "x w", "y", strides=[2, 2])]
    weights = {"w": random(64, 3, 7, 7)}
    source = save_model(
        tmp_path / "m.onnx", nodes, [1, 3, 20, 20], weights, save_as_external_data=True, location="w.bin"
    )
    before = (tmp_path / "w.bin").read_bytes()
    assert_same(source, edited(source, "space-to-depth"), random(1, 3, 20, 20))
    assert not has_fp32_weights(model_file.load(str(edited(source, "fp16", converts=True))))
    assert has_fp32_weights(model_file.load(str(source)))
    assert (tmp_path / "w.bin").read_bytes() == before


@pytest.fixture
def rms_norm(tmp_path):
    """Its squares pass FP16's largest number."""
    nodes = [
        node("MatMul", "x w", "h"),
        node("Mul", "h h", "square"),
        node("ReduceMean", "square", "mean", axes=[1]),
        node("Add", "mean epsilon", "safe"),
        node("Sqrt", "safe", "root"),
        node("Div", "h root", "normed"),
        node("MatMul", "normed w", "y"),
    ]
    return save_model(tmp_path / "m.onnx", nodes, [2, 16], {"w": 300 * random(16, 16), "epsilon": np.float32(1e-6)})


def types_in(path):
    graph = onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True).graph
    types = {each.name: each.type.tensor_type.elem_type for each in (*graph.input, *graph.value_info, *graph.output)}
    return graph, {name: onnx.TensorProto.DataType.Name(kind) for name, kind in types.items()}


@pytest.mark.parametrize(
    ("steps", "products", "root", "io"),
    [
        (["fp16"], "FLOAT16", "FLOAT16", "FLOAT"),
        (["fp16-mixed"], "FLOAT16", "FLOAT", "FLOAT"),
        (["fp16", "fp16-io"], "FLOAT16", "FLOAT16", "FLOAT16"),
        (["bf16"], "BFLOAT16", "BFLOAT16", "FLOAT"),
    ],
)
def test_each_precision_reaches_the_right_nodes(rms_norm, steps, products, root, io):
    graph, types = types_in(edited(rms_norm, *steps, converts=True))
    written = {each.op_type: types[each.output[0]] for each in graph.node}
    assert (written["MatMul"], written["Sqrt"], types["x"], types["y"]) == (products, root, io, io)


def test_a_norm_that_is_kept_in_fp32_never_passes_through_fp16(rms_norm):
    x = random(2, 16, seed=1)
    target = edited(rms_norm, "fp16-mixed", converts=True)
    (expected,) = outputs_of(rms_norm, x)
    (found,) = outputs_of(target, x)
    assert np.abs(found - expected).max() < 0.01 * np.abs(expected).max()
    graph, types = types_in(target)
    assert sum(each.op_type == "Cast" and types[each.output[0]] == "FLOAT16" for each in graph.node) == 2


def test_bf16_keeps_weights_that_fp16_cannot_hold(tmp_path):
    source = save_model(tmp_path / "m.onnx", [node("Mul", "x w", "y")], [2], {"w": np.float32([2.0**20, 2.0**-40])})
    (weights,) = onnx.load(edited(source, "bf16", converts=True)).graph.initializer
    assert onnx.numpy_helper.to_array(weights).astype(float).tolist() == [2.0**20, 2.0**-40]


@pytest.mark.parametrize("resize_inputs", [["x", "", "scales"], ["x", "", "", "sizes"]], ids=["scales", "sizes"])
def test_fp16_leaves_sizes_and_scales_exact(tmp_path, resize_inputs):
    nodes = [
        node("Constant", "", "scales", value=onnx.numpy_helper.from_array(np.float32([1, 1, 1.3, 1]))),
        node("Shape", "x", "shape"),
        node("Cast", "shape", "floats", to=onnx.TensorProto.FLOAT),
        node("Mul", "floats scales", "scaled"),
        node("Cast", "scaled", "sizes", to=onnx.TensorProto.INT64),
        onnx.helper.make_node("Resize", resize_inputs, ["y"]),
    ]
    source = save_model(tmp_path / "m.onnx", nodes, [1, 1, "h", 2], {})
    target = edited(source, "fp16", converts=True)
    for x in (random(1, 1, height, 2) for height in (30, 1080)):
        np.testing.assert_allclose(outputs_of(target, x)[0], outputs_of(source, x)[0], atol=0.003)
