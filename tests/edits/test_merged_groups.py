"""Narrow groups give the same result once merged, and others are left alone."""

import pytest

from tests.edits.graphs import node, random
from tests.edits.rewriting import FORMATS, Synthetic, groups_of
from trtview.edits import merged_groups


@pytest.mark.parametrize(("opset", "dtype"), FORMATS)
@pytest.mark.parametrize(("groups", "channels", "groups_left"), [(3, 24, 1), (9, 24, 3), (32, 2, 4)])
def test_it_is_the_same_at_any_size(tmp_path, opset, dtype, groups, channels, groups_left):
    nodes = [node("Conv", "x w b", "y", group=groups, pads=[1, 1, 1, 1], strides=[2, 2])]
    weights = {"w": random(5 * groups, channels, 3, 3), "b": random(5 * groups)}
    model = Synthetic(tmp_path, nodes, ["batch", groups * channels, "height", "width"], weights, opset, dtype)
    assert groups_of(model.rewrite(merged_groups)) == [groups_left]
    model.assert_same_at(2, groups * channels, 5, 6)


@pytest.mark.parametrize(
    ("groups", "channels", "inputs"), [(16, 1, "x w"), (4, 32, "x w"), (11, 4, "x w"), (4, 4, "x computed")]
)
def test_other_convolutions_are_left_alone(tmp_path, groups, channels, inputs):
    nodes = [node("Neg", "w", "computed"), node("Conv", inputs, "y", group=groups)]
    model = Synthetic(tmp_path, nodes, [1, groups * channels, 8, 8], {"w": random(groups, channels, 3, 3)})
    assert model.places_for(merged_groups) == 0
