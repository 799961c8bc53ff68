"""Advice on real recordings of models that no rule was fitted to."""

from dataclasses import replace

import pytest

from tests.analysis.findings.asking import findings, headline
from tests.helpers import DATA, SAMPLES
from tests.synthetic import H200, convolution, layer_run
from trtview import compare, open_run, open_runs, summarize

RECORDINGS = SAMPLES / "recordings"


@pytest.fixture(scope="module")
def families():
    return {run.name: summarize(run) for run in open_runs(DATA / "families.trtview")}


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("diffusion+fp16", "norms"),
        ("style-transfer+fp32", "convolutions on few channels"),
        ("windowed-attention+fp16", "matrix products"),
        ("grouped-convolutions+fp32", "grouped convolutions"),
        ("grouped-convolutions+fp16", "reductions and pooling layers"),
    ],
)
def test_what_loses_most_is_in_the_plan_with_no_gain_claimed(families, name, what):
    (finding,) = [each for each in families[name]["findings"][:3] if each["title"].endswith(what)]
    assert finding["id"] == "far-from-floor"
    assert finding["gain_ms"] is None
    assert finding["layers"]


def test_the_default_exporters_modules_hold_nearly_all_the_time(families):
    for run in families.values():
        assert run["by_module"].get("unattributed", 0) < 0.05 * sum(run["by_module"].values())


@pytest.mark.parametrize(
    ("version", "tactic"),
    [("8.5.3", "sm80_xmma_fprop_implicit_gemm_f16f16"), ("10.3.0", "sm90_xmma_fprop_image_first_layer_f16f16")],
)
def test_a_slow_stem_is_named_with_no_rewrite_where_that_would_not_help(version, tactic):
    stem = convolution("stem", 3, 64, 7, stride=2, side=224, TacticName=tactic)
    found = findings(layer_run((stem, 1), environment=replace(H200, tensorrt=version)))
    assert list(found) == ["far-from-floor"]
    assert "Fold" not in found["far-from-floor"]["advice"]


def test_a_rewrite_follows_fp16_with_the_gain_that_it_adds():
    def stem_in(precision):
        stem = convolution("stem", 3, 64, 7, stride=2, side=224, precision=precision, TacticName="tf32")
        return findings(layer_run((stem, 1), environment=H200))

    wide = stem_in("Float")
    assert list(wide) == ["wide-precision", "narrow-stem"]
    left_ms = 1 - wide["wide-precision"]["gain_ms"]
    assert wide["narrow-stem"]["gain_ms"] == pytest.approx(left_ms * stem_in("Half")["narrow-stem"]["gain_ms"])


def test_a_group_that_a_rule_explains_is_named_once():
    assert "far-from-floor" not in findings(open_run(RECORDINGS / "resnet50-b32.trtview"))


def test_nothing_stands_out_only_where_there_were_floors_to_go_by():
    near_its_floor = (convolution("c", 256, 256, 3), 0.2)
    assert headline(layer_run(near_its_floor, environment=H200)).startswith("nothing stands out.")
    assert "could not be compared with the GPU's peak" in headline(layer_run(near_its_floor))


def test_fp8_that_is_slower_than_fp16_leads_and_no_more_of_it_is_advised():
    ids = list(findings(open_run(RECORDINGS / "vit-large-fp8.trtview")))
    assert ids[0] == "quantization-does-not-pay"
    assert "precision-fallback" not in ids


@pytest.mark.parametrize(("names", "side"), [(("fp16", "fp8"), "B"), (("fp8", "fp16"), "A")])
def test_a_diff_leads_with_what_quantising_cost(names, side):
    reason = compare(*(open_run(RECORDINGS / f"vit-large-{name}.trtview") for name in names))["findings"][0]
    assert reason["title"] == f"FP8 does not pay in {side}"
    assert "mlp/fc1/MatMul" in reason["message"]


def test_quantising_is_not_blamed_where_the_layers_cannot_be_paired():
    diff = compare(open_run(RECORDINGS / "vit-trt8.5.trtview"), open_run(RECORDINGS / "vit-large-fp8.trtview"))
    assert "quantization-cost" not in [reason["id"] for reason in diff["findings"]]


def test_conversions_that_only_replace_others_are_no_cost_of_quantising(corpus):
    diff = compare(*(open_run(corpus / f"trex-resnet18-a100-{name}") for name in ("fp16", "qat-residual")))
    assert "quantization-cost" not in [reason["id"] for reason in diff["findings"]]


def test_a_closed_regions_kernels_line_up_with_open_layers_and_lose_no_time():
    region = compare(open_run(RECORDINGS / "vit-trt8.5.trtview"), open_run(RECORDINGS / "vit.trtview"))["groups"][0]
    by_title = {line["title"]: line for line in region["kernels"]}
    assert by_title["/blocks/blocks.*/mlp/fc2/MatMul"]["a_ms"] > by_title["/blocks/blocks.*/mlp/fc2/MatMul"]["b_ms"] > 0
    for side in ("a_ms", "b_ms"):
        assert sum(line[side] for line in region["kernels"]) == pytest.approx(region[side], rel=0.01)
