"""A long grouped convolution gives the same result as a matrix product, or is left alone."""

import numpy as np
import pytest

from tests.edits.graphs import node, random
from tests.edits.rewriting import FORMATS, Synthetic, operators_of
from trtview.edits import grouped_product


@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
@pytest.mark.parametrize(("kernel", "pads"), [pytest.param(128, [64, 64], marks=pytest.mark.slow), (19, [18, 0])])
def test_it_is_the_same_at_any_batch_and_length(tmp_path, opset, dtype, kernel, pads):
    nodes = [node("Conv", "x w b", "y", group=3, pads=pads)]
    weights = {"w": random(15, 16, kernel), "b": random(15)}
    model = Synthetic(tmp_path, nodes, ["batch", 48, "length"], weights, opset, dtype)
    assert "Conv" not in operators_of(model.rewrite(grouped_product))
    model.assert_same_at(1, 48, 1)
    model.assert_same_at(2, 48, 37)


def test_computed_weights_and_a_chain_are_the_same(tmp_path):
    nodes = [node("Tanh", "v", "w"), node("Conv", "x w", "once", group=2), node("Conv", "once w", "y", group=2)]
    model = Synthetic(tmp_path, nodes, [2, 32, 60], {"v": random(32, 16, 17)})
    assert "Conv" not in operators_of(model.rewrite(grouped_product))
    model.assert_same_at(2, 32, 60)


@pytest.mark.parametrize(
    ("shape", "kernel", "attributes"),
    [
        ([1, 32, 99], [16], {"strides": [2]}),
        ([1, 32, 99], [16], {"dilations": [2]}),
        ([1, 32, 99], [16], {"auto_pad": "SAME_UPPER"}),
        ([1, 32, 99], [7], {}),
        ([1, 32, 20], [16], {}),
        ([1, 2, 99], [16], {}),
        ([1, 32, 99, 99], [16, 16], {}),
    ],
)
def test_other_convolutions_are_left_alone(tmp_path, shape, kernel, attributes):
    nodes = [node("Conv", "x w", "y", group=2, **attributes)]
    assert Synthetic(tmp_path, nodes, shape, {"w": random(2, shape[1] // 2, *kernel)}).places_for(grouped_product) == 0


def test_a_quantised_convolution_is_left_alone(tmp_path):
    nodes = [node("DequantizeLinear", "stored step", "w"), node("Conv", "x w", "y", group=2)]
    weights = {"stored": np.ones((2, 16, 16), np.int8), "step": 0.5}
    assert Synthetic(tmp_path, nodes, [1, 32, 99], weights).places_for(grouped_product) == 0
