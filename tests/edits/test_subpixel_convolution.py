"""A nearest resize and its convolution give the same result on the small image, or are left alone."""

import pytest

from tests.edits.graphs import node, random
from tests.edits.resizing import amounts, resize
from tests.edits.rewriting import FORMATS, Synthetic, operators_of
from trtview.edits import subpixel_convolution

AS_PYTORCH = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
DOUBLE = amounts([1, 1, 2, 2])
WEIGHTS = {"w": random(4, 4, 3, 3), "b": random(4)}
PADDED = {"pads": [1, 1, 1, 1]}


@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
def test_two_stages_are_the_same_at_any_size(tmp_path, opset, dtype):
    nodes = [
        resize("x", "twice", **AS_PYTORCH),
        node("Conv", "twice w b", "mixed", **PADDED),
        resize("mixed", "four_times"),
        node("Conv", "four_times w", "y", **PADDED),
    ]
    model = Synthetic(tmp_path, nodes, ["batch", 4, "height", "width"], DOUBLE | WEIGHTS, opset, dtype)
    assert "Resize" not in operators_of(model.rewrite(subpixel_convolution))
    model.assert_same_at(1, 4, 1, 1)
    model.assert_same_at(2, 4, 5, 6)


def test_sizes_that_are_twice_the_old_are_a_doubling(tmp_path):
    nodes = [resize("x", "twice", by="sizes", nearest_mode="round_prefer_ceil"), node("Conv", "twice w", "y", **PADDED)]
    model = Synthetic(tmp_path, nodes, [1, 4, 3, 5], amounts(sizes=[1, 4, 6, 10]) | WEIGHTS)
    assert "Resize" not in operators_of(model.rewrite(subpixel_convolution))
    model.assert_same_at(1, 4, 3, 5)


@pytest.mark.parametrize(
    ("tensors", "of_resize", "of_convolution", "outputs"),
    [
        (amounts([1, 1, 3, 3]), {}, PADDED, ["y"]),
        (amounts(sizes=[1, 4, 8, 9]), {"by": "sizes"}, PADDED, ["y"]),
        (DOUBLE, {"mode": "linear"}, PADDED, ["y"]),
        (DOUBLE, {"nearest_mode": "floor"}, PADDED, ["y"]),
        (DOUBLE, {"coordinate_transformation_mode": "align_corners"}, PADDED, ["y"]),
        (DOUBLE, {}, {}, ["y"]),
        (DOUBLE, {}, {**PADDED, "strides": [2, 2]}, ["y"]),
        (DOUBLE, {}, {**PADDED, "dilations": [2, 2]}, ["y"]),
        (DOUBLE, {}, PADDED, ["y", "larger"]),
    ],
)
def test_other_pairs_are_left_alone(tmp_path, tensors, of_resize, of_convolution, outputs):
    nodes = [resize("x", "larger", **of_resize), node("Conv", "larger w b", "y", **of_convolution)]
    model = Synthetic(tmp_path, nodes, [1, 4, 4, 4], tensors | WEIGHTS, outputs=outputs)
    assert model.places_for(subpixel_convolution) == 0
