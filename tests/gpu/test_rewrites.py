"""Each rewrite of a small synthetic model builds in a real TensorRT, and gives the original's outputs."""

import numpy as np
import pytest

pytest.importorskip("onnx_ir")
pytest.importorskip("onnxruntime")

from tests.edits.graphs import node, outputs_of, random
from tests.edits.resizing import amounts, resize
from tests.edits.rewriting import Synthetic
from tests.edits.test_concatenations import BLOCK_WEIGHTS, dense_block
from tests.gpu.test_edited_models import engine_output
from trtview.edits import grouped_product, resize_channels_last, resize_product, stacked_filters, subpixel_convolution

pytestmark = pytest.mark.gpu
IMAGE = [2, 32, 9, 12]
BILINEAR = ([resize("x", "y", mode="linear")], IMAGE, amounts([1, 1, 4, 3]))
MODELS = {
    resize_product: BILINEAR,
    resize_channels_last: BILINEAR,
    subpixel_convolution: (
        [resize("x", "twice"), node("Conv", "twice w", "y", pads=[1, 1, 1, 1])],
        IMAGE,
        amounts([1, 1, 2, 2]) | {"w": random(8, 32, 3, 3)},
    ),
    grouped_product: ([node("Conv", "x w", "y", group=3, pads=[16, 16])], [2, 48, 50], {"w": random(48, 16, 32)}),
    stacked_filters: (dense_block("x f1 f2"), IMAGE, BLOCK_WEIGHTS),
}


@pytest.mark.parametrize("rewrite", MODELS, ids=lambda module: module.__name__.rpartition(".")[2])
def test_a_rewritten_model_builds_and_gives_the_same_outputs(engine, tmp_path, rewrite):
    from tests.gpu import workshop

    nodes, shape, weights = MODELS[rewrite]
    model = Synthetic(tmp_path, nodes, shape, weights, opset=13)
    assert model.places_for(rewrite)
    model.rewrite(rewrite)
    workshop.build_engine(model.target, {}, tmp_path / "edited.engine")
    x = random(*shape, seed=1)
    (expected,) = outputs_of(model.source, x)
    found = engine_output(tmp_path / "edited.engine", x)
    np.testing.assert_allclose(found, expected, atol=0.005 * np.abs(expected).max())  # TF32 rounds to 10 bits
