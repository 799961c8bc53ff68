"""The sizes of a sweep, and what their times say."""

from argparse import ArgumentTypeError

import pytest

from tests.synthetic import layer, live_run, samples
from trtview import summarize
from trtview.cli.option_values import shape_sets
from trtview.model.notice import Notice, NoticeKind

SIZES = (64, 96, 128, 192)


def test_a_range_gives_its_ends_and_round_sizes_between_with_the_largest_first():
    lengths = [shapes["ids"][1] for shapes in shape_sets("ids:1x30..130,mask:1x30..130,scale:1")]
    assert lengths == [130, 30, 32, 48, 64, 96, 128]


def test_a_wide_range_keeps_to_powers_of_two():
    assert [shapes["x"][0] for shapes in shape_sets("x:1..1024")] == [1024, *(2**n for n in range(10))]


@pytest.mark.parametrize("text", ["x:1x512..32", "x:0..4", "x:1..", "x:1...4"])
def test_a_range_that_is_none_is_refused(text):
    with pytest.raises(ArgumentTypeError):
        shape_sets(text)


def swept(times_ms, **fields):
    blocks = []
    for shape, ms in enumerate(times_ms):
        blocks.append(samples(100, compute_ms=ms))
        blocks[-1]["shape"] = shape
    return summarize(live_run(*blocks, shape_sets=[{"x": [1, size]} for size in SIZES], **fields))


@pytest.mark.parametrize(
    ("times_ms", "cliffs"),
    [((1, 2.25, 4, 9), []), ((1, 1, 1, 1), []), ((1, 1.5, 6, 7), [128]), ((1, 3, 2, 3), [96, 128])],
)
def test_a_cliff_is_a_fall_or_a_rise_steeper_than_the_square(times_ms, cliffs):
    assert [cliff["larger"]["x"][1] for cliff in swept(times_ms)["shape_cliffs"]] == cliffs


def test_kernels_that_are_still_being_compiled_make_no_cliff():
    assert not swept((1, 1.5, 6, 7), notices=[Notice("", NoticeKind.LAZY_KERNELS)])["shape_cliffs"]


def test_the_kind_that_grows_fastest_comes_first():
    layers = [layer("conv"), layer("pool", "Pooling"), layer("copy", "Reformat")]
    by_shape = {0: {"conv": 1, "pool": 0.1, "copy": 0.001}, 3: {"conv": 3, "pool": 0.9, "copy": 0.02}}
    growth = swept((1, 2, 3, 4), layers=layers, layer_ms_by_shape=by_shape)["shape_growth"]
    assert [(each["kind"], each["layer"]) for each in growth] == [("pooling", "pool"), ("convolution", "conv")]
