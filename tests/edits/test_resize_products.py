"""A bilinear resize gives the same result as matrix products, or is left alone."""

import numpy as np
import pytest

from tests.edits.graphs import node
from tests.edits.resizing import amounts, resize
from tests.edits.rewriting import FORMATS, Synthetic, operators_of
from trtview.edits import resize_channels_last, resize_product

each_form = pytest.mark.parametrize("form", [resize_product, resize_channels_last])
DOUBLE = amounts([1, 1, 2, 2])


def sized_at_run_time(folder, batch):
    """`batch` has the nodes that make n, the first of the sizes."""
    sizes = node("Concat", "n others", "sizes", axis=0)
    nodes = [node("Relu", "x", "image"), *batch, sizes, resize("image", "y", by="sizes", mode="linear")]
    return Synthetic(folder, nodes, ["batch", 32, 4, 4], {**amounts(), "others": [32, 9, 9], "zero": [0], "one": [1]})


@each_form
@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
def test_a_resize_by_scales_is_the_same_at_any_batch(tmp_path, form, opset, dtype):
    nodes = [resize("x", "y", mode="linear")]
    model = Synthetic(tmp_path, nodes, ["batch", 32, 5, 7], amounts([1, 1, 4, 3]), opset, dtype)
    assert "Resize" not in operators_of(model.rewrite(form))
    model.assert_same_at(1, 32, 5, 7)
    model.assert_same_at(3, 32, 5, 7)


@each_form
@pytest.mark.parametrize("coordinates", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize(("old", "new"), [([5, 7], [13, 8]), ([1, 4], [6, 4]), ([1, 2], [1, 9])])
def test_a_resize_to_sizes_is_the_same(tmp_path, form, coordinates, old, new):
    nodes = [resize("x", "y", by="sizes", mode="linear", coordinate_transformation_mode=coordinates)]
    model = Synthetic(tmp_path, nodes, [2, 32, *old], amounts(sizes=[2, 32, *new]), opset=11)
    assert "Resize" not in operators_of(model.rewrite(form))
    model.assert_same_at(2, 32, *old)


@each_form
@pytest.mark.parametrize(
    "batch", [[node("Shape", "x", "n", end=1)], [node("Shape", "image", "shape"), node("Slice", "shape zero one", "n")]]
)
def test_sizes_may_take_the_batch_from_a_tensor_that_shares_it(tmp_path, form, batch):
    model = sized_at_run_time(tmp_path, batch)
    assert "Resize" not in operators_of(model.rewrite(form))
    model.assert_same_at(3, 32, 4, 4)


@pytest.mark.parametrize(
    "batch",
    [
        [node("Concat", "x x", "longer", axis=0), node("Shape", "longer", "n", end=1)],
        [node("Shape", "x", "once", end=1), node("Add", "once once", "n")],
        [node("Shape", "x", "n", start=3)],
    ],
)
def test_sizes_with_another_batch_are_left_alone(tmp_path, batch):
    assert sized_at_run_time(tmp_path, batch).places_for(resize_product) == 0


@each_form
def test_one_resize_may_read_another(tmp_path, form):
    nodes = [resize("x", "larger", mode="linear"), resize("larger", "y", mode="linear")]
    model = Synthetic(tmp_path, nodes, [1, 32, 3, 4], DOUBLE, outputs=["y", "larger"])
    assert "Resize" not in operators_of(model.rewrite(form))
    model.assert_same_at(1, 32, 3, 4)


@pytest.mark.parametrize(
    ("shape", "tensors", "attributes"),
    [
        ([1, 32, "height", 8], DOUBLE, {}),
        ([1, 32, 8, 300], DOUBLE, {}),
        ([1, 32, 8], amounts([1, 1, 2]), {}),
        ([1, 32, 8, 8], amounts([1, 1, 1, 1]), {}),
        ([1, 32, 8, 8], amounts([1, 2, 2, 2]), {}),
        ([1, 32, 8, 8], amounts([1, 1, 1.7, 2]), {}),
        ([1, 32, 8, 8], amounts(sizes=[1, 32, 4, 16]), {"by": "sizes"}),
        (["batch", 32, 8, 8], amounts(sizes=[1, 32, 16, 16]), {"by": "sizes"}),
        ([1, 32, 8, 8], DOUBLE, {"mode": "cubic"}),
        ([1, 32, 8, 8], DOUBLE, {"mode": "nearest"}),
        ([1, 32, 8, 8], DOUBLE, {"antialias": 1}),
        ([1, 32, 8, 8], DOUBLE, {"axes": [2, 3, 0, 1]}),
        ([1, 32, 8, 8], DOUBLE, {"coordinate_transformation_mode": "tf_crop_and_resize"}),
    ],
)
def test_other_resizes_are_left_alone(tmp_path, shape, tensors, attributes):
    nodes = [resize("x", "y", **{"mode": "linear", **attributes})]
    assert Synthetic(tmp_path, nodes, shape, tensors, opset=19).places_for(resize_product) == 0


def test_a_resize_of_integers_is_left_alone(tmp_path):
    model = Synthetic(tmp_path, [resize("x", "y", mode="linear")], [1, 32, 8, 8], DOUBLE, dtype=np.uint8)
    assert model.places_for(resize_product) == 0


@pytest.mark.parametrize(("ceil_mode", "places"), [(0, 1), (1, 0)])
def test_a_size_that_a_pool_rounds_up_is_not_trusted(tmp_path, ceil_mode, places):
    pool = node("MaxPool", "x", "pooled", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=ceil_mode)
    model = Synthetic(tmp_path, [pool, resize("pooled", "y", mode="linear")], [1, 32, 9, 9], DOUBLE)
    assert model.places_for(resize_product) == places


@pytest.mark.parametrize("channels", [8, 36, "channels"])
def test_few_or_odd_channels_do_not_go_last(tmp_path, channels):
    model = Synthetic(tmp_path, [resize("x", "y", mode="linear")], [1, channels, 8, 8], DOUBLE)
    assert model.places_for(resize_channels_last) == 0
