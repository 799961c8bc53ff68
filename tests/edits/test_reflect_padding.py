"""Reflect padding gives the same result as Gathers or as slices, or is left alone."""

import numpy as np
import pytest
from onnx import helper

from tests.edits.graphs import node, outputs_of, random
from tests.edits.rewriting import FORMATS, Synthetic, operators_of
from trtview.edits import reflect_gather, reflect_slices

each_form = pytest.mark.parametrize("form", [reflect_gather, reflect_slices])
PAD = node("Pad", "x pads", "y", mode="reflect")


@each_form
@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
def test_two_pads_are_the_same_at_any_batch(tmp_path, form, opset, dtype):
    nodes = [node("Pad", "x pads", "once", mode="reflect"), node("Pad", "once pads", "y", mode="reflect")]
    model = Synthetic(tmp_path, nodes, ["batch", 2, 4, 5], {"pads": [0, 0, 3, 0, 0, 0, 1, 4]}, opset, dtype)
    assert "Pad" not in operators_of(model.rewrite(form))
    model.assert_same_at(3, 2, 4, 5)


@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
def test_amounts_in_the_torchscript_exporters_order_are_worked_out(tmp_path, opset, dtype):
    nodes = [
        node("ConstantOfShape", "four", "zeros", value=helper.make_tensor("zero", 7, [1], [0])),
        node("Concat", "given zeros", "all", axis=0),
        node("Reshape", "all in_pairs", "pairs"),
        node("Slice", "pairs last end first last", "reversed"),
        node("Transpose", "reversed", "sides", perm=[1, 0]),
        node("Reshape", "sides last", "flat"),
        node("Cast", "flat", "pads", to=7),
        PAD,
    ]
    tensors = {"given": [1, 2, 3, 0], "four": [4], "in_pairs": [-1, 2], "last": [-1], "end": [-99], "first": [0]}
    model = Synthetic(tmp_path, nodes, [1, 2, "height", "width"], tensors, opset, dtype)
    assert "Pad" not in operators_of(model.rewrite(reflect_gather))
    model.assert_same_at(1, 2, 4, 3)
    model.assert_same_at(1, 2, 9, 8)


@pytest.mark.parametrize("length", [1, 2, 3, 9])
@pytest.mark.parametrize("is_fixed", [True, False])
def test_a_border_wider_than_the_image_reflects_again(tmp_path, length, is_fixed):
    """ONNX defines this as NumPy does, and ONNX Runtime refuses it."""
    model = Synthetic(tmp_path, [PAD], [2, length if is_fixed else "length"], {"pads": [0, 5, 0, 7]})
    model.rewrite(reflect_gather)
    x = random(2, length)
    np.testing.assert_array_equal(outputs_of(tmp_path / "edited.onnx", x)[0], np.pad(x, [(0, 0), (5, 7)], "reflect"))


@pytest.mark.parametrize(("length", "border"), [("length", 1), (3, 3), (99, 20)])
def test_slices_need_a_narrow_border_that_fits(tmp_path, length, border):
    assert Synthetic(tmp_path, [PAD], [2, length], {"pads": [0, border, 0, 0]}).places_for(reflect_slices) == 0


@each_form
@pytest.mark.parametrize(
    ("nodes", "pads"),
    [
        ([node("Pad", "x pads", "y", mode="edge")], [0, 1, 0, 1]),
        ([node("Pad", "x pads", "y")], [0, 1, 0, 1]),
        ([PAD], [0, 2, 0, -1]),
        ([PAD], [0, 0, 0, 0]),
        ([helper.make_node("Pad", ["x", "pads", "", "axes"], ["y"], mode="reflect")], [1, 1]),
        (
            [
                node("Shape", "x", "shape"),
                node("Concat", "pads shape", "both", axis=0),
                node("Pad", "x both", "y", mode="reflect"),
            ],
            [0, 1],
        ),
    ],
)
def test_other_pads_are_left_alone(tmp_path, form, nodes, pads):
    assert Synthetic(tmp_path, nodes, [8, 8], {"pads": pads, "axes": [1]}, opset=18).places_for(form) == 0
