"""Convolutions give the same result without the concatenations that they read, or are left alone."""

import pytest

from tests.edits.graphs import node, random
from tests.edits.rewriting import FORMATS, Synthetic, operators_of
from trtview.edits import stacked_filters

PADDED = {"pads": [1, 1, 1, 1]}
SHAPE = ["batch", 32, "height", "width"]


def filters(**shapes):
    return {name: random(*shape, seed=seed) / 16 for seed, (name, shape) in enumerate(shapes.items())}


def dense_block(last_parts):
    return [
        node("Conv", "x w1 b", "c1", **PADDED),
        node("LeakyRelu", "c1", "f1"),
        node("Concat", "x f1", "two", axis=1),
        node("Conv", "two w2", "f2", **PADDED),  # with no activation, so that a rewritten result is itself a part
        node("Concat", last_parts, "three", axis=-3),
        node("Conv", "three w3 b", "y", **PADDED),
    ]


BLOCK_WEIGHTS = filters(w1=(16, 32, 3, 3), w2=(24, 48, 3, 3), w3=(16, 72, 3, 3), b=(16,))


@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
@pytest.mark.parametrize("last_parts", ["f2 x f1", "two f2"])
def test_a_dense_block_is_the_same_at_any_size(tmp_path, opset, dtype, last_parts):
    model = Synthetic(tmp_path, dense_block(last_parts), SHAPE, BLOCK_WEIGHTS, opset, dtype)
    assert "Concat" not in operators_of(model.rewrite(stacked_filters))
    model.assert_same_at(1, 32, 1, 1)
    model.assert_same_at(2, 32, 5, 6)


def test_each_part_of_a_dense_block_is_convolved_once(tmp_path):
    model = Synthetic(tmp_path, dense_block("x f1 f2"), SHAPE, BLOCK_WEIGHTS)
    assert operators_of(model.rewrite(stacked_filters)).count("Conv") == 3


@pytest.mark.parametrize("other", [{}, {**PADDED, "strides": [2, 2]}, {**PADDED, "dilations": [2, 2]}])
def test_readers_may_differ_and_a_part_may_come_twice(tmp_path, other):
    nodes = [
        node("Concat", "x x", "both", axis=1),
        node("Conv", "both w", "y", **PADDED),
        node("Conv", "both w", "z", **other),
    ]
    model = Synthetic(tmp_path, nodes, SHAPE, filters(w=(8, 64, 3, 3)), outputs=["y", "z"])
    assert "Concat" not in operators_of(model.rewrite(stacked_filters))
    model.assert_same_at(1, 32, 7, 6)


@pytest.mark.parametrize(
    ("channels", "axis", "weights", "convolution", "outputs"),
    [
        (32, 2, (8, 32), node("Conv", "both w", "y"), ["y"]),
        (32, 1, (8, 32), node("Conv", "both w", "y", group=2), ["y"]),
        (32, 1, (8, 64), node("Conv", "both computed", "y"), ["y"]),
        (32, 1, (8, 64), node("Conv", "both w", "y"), ["y", "both"]),
        (32, 1, (128, 64), node("Conv", "both w", "y"), ["y"]),
        (4, 1, (4, 8), node("Conv", "both w", "y"), ["y"]),
        ("channels", 1, (8, 64), node("Conv", "both w", "y"), ["y"]),
    ],
)
def test_other_convolutions_are_left_alone(tmp_path, channels, axis, weights, convolution, outputs):
    nodes = [node("Neg", "w", "computed"), node("Concat", "x x", "both", axis=axis), convolution]
    model = Synthetic(tmp_path, nodes, [1, channels, 4, 4], filters(w=(*weights, 1, 1)), outputs=outputs)
    assert model.places_for(stacked_filters) == 0


def test_a_concatenation_that_must_be_written_anyway_is_left_alone(tmp_path):
    nodes = [node("Concat", "x x", "both", axis=1), node("Conv", "both w", "y"), node("Relu", "both", "z")]
    model = Synthetic(tmp_path, nodes, SHAPE, filters(w=(8, 64, 1, 1)), outputs=["y", "z"])
    assert model.places_for(stacked_filters) == 0
