"""Normalised weights give the same result as constants, and other weights are left alone."""

import pytest

from tests.edits.graphs import node, random
from tests.edits.rewriting import FORMATS, Synthetic, operators_of
from trtview.edits import folded_weights


@pytest.mark.slow
@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
def test_weight_normalisation_is_done_once(tmp_path, opset, dtype):
    norm = node("ReduceL2", "v axes", "norm") if opset >= 18 else node("ReduceL2", "v", "norm", axes=[0, 1])
    nodes = [norm, node("Div", "v norm", "unit"), node("Mul", "unit g", "w"), node("Conv", "x w", "y")]
    weights = {"v": random(128, 64, 3), "g": random(1, 1, 3), "axes": [0, 1]}  # too many for a sum in FP16
    model = Synthetic(tmp_path, nodes, [1, 64, "length"], weights, opset, dtype)
    assert operators_of(model.rewrite(folded_weights)) == ["Conv"]
    model.assert_same_at(1, 64, 9)


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Identity", "v", "w")],
        [node("Cast", "v", "w", to=1)],
        [node("Mul", "v x", "w")],
        [node("RandomNormalLike", "v", "noise"), node("Mul", "v noise", "w")],
    ],
)
def test_other_weights_are_left_alone(tmp_path, nodes):
    model = Synthetic(tmp_path, [*nodes, node("Conv", "x w", "y")], [1, 4, 3], {"v": random(4, 4, 3)})
    assert model.places_for(folded_weights) == 0
