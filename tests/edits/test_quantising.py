"""Where Q/DQ pairs go in a small synthetic residual network, and what ONNX Runtime's quantiser makes of it."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.edits.graphs import node, outputs_of, random, save_model
from tests.tuning.simulated import baseline_of, calibrated_baseline, recipe
from trtview.checking.cases import Case
from trtview.edits import model_file
from trtview.edits.plan import EditPlan, write_copy
from trtview.edits.quantising.placement import places_in
from trtview.model.check import Size
from trtview.model.errors import InputError
from trtview.tuning.quantising.calibrator import Calibrator

SHAPE = [2, 3, 16, 16]
WEAKLY_TYPED = calibrated_baseline("10.3.0")
STRONGLY_TYPED = calibrated_baseline("11.0.0")
slow = pytest.mark.slow


def named(op_type, inputs, output, **attributes):
    return node(op_type, inputs, output, name=output, **attributes)


def save_residual(path):
    """A stem, a block with a plain shortcut, a block whose shortcut is a convolution, and a head."""
    same = {"pads": [1] * 4}
    nodes = [
        named("Conv", "x w_stem", "stem", strides=[2, 2], pads=[3] * 4),
        named("Relu", "stem", "stem_out"),
        named("Conv", "stem_out w_a", "a", **same),
        named("Add", "stem_out a", "sum_a"),
        named("Relu", "sum_a", "a_out"),
        named("Conv", "a_out w_b", "b", **same),
        named("Relu", "b", "b_out"),
        named("Conv", "b_out w_c", "c", **same),
        named("Conv", "a_out w_down", "down"),
        named("Add", "c down", "sum_c"),
        named("Relu", "sum_c", "c_out"),
        named("GlobalAveragePool", "c_out", "pool"),
        named("Flatten", "pool", "flat"),
        named("MatMul", "flat w_head", "y"),
    ]
    weights = {"w_stem": random(16, 3, 7, 7), "w_down": random(16, 16, 1, 1), "w_head": random(16, 16)}
    for seed, name in enumerate(("w_a", "w_b", "w_c")):
        weights[name] = random(16, 16, 3, 3, seed=seed) / 12
    return save_model(path, nodes, SHAPE, weights)


def places_of(path):
    return {(place.node, place.slot): place.product for place in places_in(model_file.load(str(path)))}


def test_shortcuts_and_pools_are_rounded_for_the_convolution_that_they_join(tmp_path):
    places = places_of(save_residual(tmp_path / "m.onnx"))
    others = {at: product for at, product in places.items() if at[0] != product}
    assert others == {("sum_a", 0): "a", ("sum_c", 1): "c", ("pool", 0): "c"}
    assert set(places.values()) == {"stem", "a", "b", "c", "down"}


@pytest.mark.parametrize(
    ("nodes", "shape", "weights", "is_quantised"),
    [
        ([named("MatMul", "x w", "y")], [4, 16, 32], {"w": random(32, 32)}, True),
        ([named("Gemm", "x w", "y", transB=1)], ["n", 32], {"w": random(16, 32)}, True),
        ([named("MatMul", "x w", "y")], [1, 32], {"w": random(32, 32)}, False),
        ([named("MatMul", "x w", "y")], [64, 32], {"w": random(32, 4)}, False),
        ([named("MatMul", "x x", "y")], [64, 64], {}, False),
        ([named("Conv", "x w", "y")], [1, 3, 8, 8], {"w": random(8, 3, 3, 3)}, False),
        ([named("Conv", "x w", "y", strides=[16, 16])], [1, 3, 32, 32], {"w": random(32, 3, 16, 16)}, False),
        ([named("Conv", "x w", "y", group=32)], [1, 32, 8, 8], {"w": random(32, 1, 3, 3)}, True),
    ],
    ids=["tokens", "any batch", "a vector", "narrow", "no weights", "few channels", "patches", "depthwise"],
)
def test_only_products_that_can_gain_are_quantised(tmp_path, nodes, shape, weights, is_quantised):
    assert bool(places_of(save_model(tmp_path / "m.onnx", nodes, shape, weights))) == is_quantised


def test_a_sum_whose_result_stays_wide_gets_no_pair(tmp_path):
    nodes = [named("Conv", "x w", "a"), named("Add", "a x", "y")]
    places = places_of(save_model(tmp_path / "m.onnx", nodes, [1, 16, 4, 4], {"w": random(16, 16, 1, 1)}))
    assert set(places) == {("a", 0), ("a", 1)}


def quiet(_text):
    pass


class Workbench:
    """A model, and a calibrator that has eight sets of inputs. The first, which is kept back, is far the largest."""

    def __init__(self, folder, scales=None, source=None):
        self.folder = folder
        self.source = source or save_residual(folder / "m.onnx")
        cases = []
        for number in range(8):
            np.save(folder / f"{number}.npy", random(*SHAPE, seed=number) * (1 if number else 1000))
            cases.append(Case(str(number), True, Size.USUAL, {"x": str(folder / f"{number}.npy")}))
        self.calibrator = Calibrator(str(self.source), [case.files for case in cases], scales, folder)
        self.calibrator.take_cases(cases)

    def written(self, steps, baseline=WEAKLY_TYPED):
        """Returns the variant's model, which has passed the full checker and loaded in ONNX Runtime."""
        target = self.folder / f"{steps} {baseline.tensorrt}.onnx"
        plan = self.calibrator.with_scales(recipe(steps.split()).edit_plan(baseline), quiet)
        write_copy(str(self.source), plan, target)
        return target

    def error_of(self, path):
        x = random(*SHAPE, seed=99)
        (expected,) = outputs_of(self.source, x)
        (found,) = outputs_of(path, x)
        return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Workbench(tmp_path_factory.mktemp("quantising"))


def rounded_inputs(path):
    graph = onnx.load(path).graph
    rounded = {each.output[0] for each in graph.node if each.op_type == "DequantizeLinear"}
    return {(each.name, slot) for each in graph.node for slot, name in enumerate(each.input) if name in rounded}


def constants_of_pairs(path, slot):
    """Returns each QuantizeLinear's scale or zero point, by the tensor that it rounds."""
    graph = onnx.load(path).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return {each.input[0]: constants[each.input[slot]] for each in graph.node if each.op_type == "QuantizeLinear"}


@slow
def test_the_model_has_pairs_in_its_places_and_nowhere_else(bench):
    assert rounded_inputs(bench.written("int8")) == set(places_of(bench.source))


@slow
def test_every_zero_point_is_0_and_weights_have_a_scale_for_each_channel(bench):
    path = bench.written("int8")
    assert not any(zero.any() for zero in constants_of_pairs(path, 2).values())
    assert constants_of_pairs(path, 1)["w_a"].shape == (16,)


@slow
def test_inputs_that_are_kept_back_set_no_scale(bench):
    assert 3 < 127 * constants_of_pairs(bench.written("int8"), 1)["x"] < 5


@slow
@pytest.mark.parametrize("baseline", [WEAKLY_TYPED, STRONGLY_TYPED], ids=["by flags", "typed"])
@pytest.mark.parametrize("steps", ["int8", "fp16 int8", "fp8", "fp16 fp8", "fp16 space-to-depth int8"])
def test_the_outputs_are_rounded_and_near(bench, steps, baseline):
    assert 1e-4 < bench.error_of(bench.written(steps, baseline)) < 0.05


@slow
def test_a_weakly_typed_builder_keeps_the_models_opset(bench):
    assert onnx.load(bench.written("fp16 int8")).opset_import[0].version == 17


@slow
def test_fp8_leaves_out_what_tensorrt_has_no_kernel_for(bench):
    assert ("stem", 0) not in rounded_inputs(bench.written("fp8"))


@slow
def test_a_product_that_is_left_out_loses_its_shortcuts_pair_too(bench):
    trimmed = bench.written("int8-trimmed", WEAKLY_TYPED.leaving_out("int8-trimmed", ["a"]))
    assert set(places_of(bench.source)) - rounded_inputs(trimmed) == {("a", 0), ("a", 1), ("sum_a", 0)}


@slow
def test_an_fp16_model_is_fp16_again_for_a_typed_builder(bench, tmp_path):
    write_copy(str(bench.source), EditPlan(narrow_type="FLOAT16"), tmp_path / "half.onnx")
    path = Workbench(tmp_path, source=tmp_path / "half.onnx").written("int8", STRONGLY_TYPED)
    assert {scale.dtype.name for scale in constants_of_pairs(path, 1).values()} == {"float16"}


@slow
def test_a_calibration_cache_gives_the_scales_and_one_that_is_too_small_shows_as_the_error(tmp_path):
    bench = Workbench(tmp_path, scales={"stem_out": 0.4, "a_out": 0.5, "b_out": 0.001})
    path = bench.written("int8")
    assert constants_of_pairs(path, 1)["stem_out"] == np.float32(0.4)
    assert ("stem", 1) not in rounded_inputs(path)
    errors = bench.calibrator.errors_by_product(recipe(["int8"]).edit_plan(WEAKLY_TYPED), quiet)
    assert errors["c"] > 5 * max(errors["a"], errors["b"], errors["down"]) > 0


def test_a_cache_of_another_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="names none of the tensors"):
        Workbench(tmp_path, scales={"images": 0.1}).written("int8")


@pytest.mark.parametrize(
    ("given", "scales", "words"),
    [
        ([{}, {}], None, "needs real inputs"),
        ([{"x": "a.npy"}, {"x": "b.npy"}], None, "never calibrated on random values. Give mask"),
        ([{"*": "a.npy"}], None, "two sets"),
        ([{"*": "a.npy"}, {"*": "b.npy"}], None, None),
        ([{}], {"x": 0.1}, None),
    ],
)
def test_calibration_says_what_it_lacks(tmp_path, given, scales, words):
    run = baseline_of().run
    run.tensors = [*run.tensors, {"name": "mask", "mode": "input"}]
    reason = Calibrator("m.onnx", given, scales, tmp_path).why_it_cannot(run)
    assert words in reason if words else reason is None
