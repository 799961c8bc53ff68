"""Large groups give the same result as convolutions of their own, and others are left alone."""

import pytest

from tests.edits.graphs import node, random
from tests.edits.rewriting import FORMATS, Synthetic, groups_of
from trtview.edits import separate_groups


@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
@pytest.mark.parametrize("inputs", ["x w b", "x computed"])
def test_it_is_the_same_at_any_size(tmp_path, opset, dtype, inputs):
    geometry = {"pads": [3, 2, 1, 4], "strides": [2, 1], "dilations": [1, 2]}
    nodes = [node("Neg", "w", "computed"), node("Conv", inputs, "y", group=3, **geometry)]
    weights = {"w": random(6, 64, 4, 4), "b": random(6)}
    model = Synthetic(tmp_path, nodes, ["batch", 192, "height", "width"], weights, opset, dtype)
    assert groups_of(model.rewrite(separate_groups)) == [1, 1, 1]
    model.assert_same_at(1, 192, 1, 1)
    model.assert_same_at(2, 192, 5, 6)


@pytest.mark.parametrize(("groups", "channels", "kernel"), [(1, 32, 32), (64, 32, 32), (2, 8, 128), (2, 32, 3)])
def test_small_or_many_groups_are_left_alone(tmp_path, groups, channels, kernel):
    nodes = [node("Conv", "x w", "y", group=groups)]
    model = Synthetic(tmp_path, nodes, [1, groups * channels, 200], {"w": random(groups, channels, kernel)})
    assert model.places_for(separate_groups) == 0
