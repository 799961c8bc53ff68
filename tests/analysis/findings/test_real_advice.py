"""The advice on real recordings, against what its change measured."""

import os
from pathlib import Path

import pytest

from tests.analysis.findings.asking import findings
from tests.helpers import SAMPLES, TRTEXEC, in_process
from trtview import compare, open_run, summarize

pytestmark = pytest.mark.slow

RECORDINGS = SAMPLES / "recordings"


def recorded(name):
    return open_run(RECORDINGS / f"{name}.trtview")


def public(name):
    if not os.environ.get("TRTVIEW_CORPUS"):
        pytest.skip("needs TRTVIEW_CORPUS")
    return open_run(Path(os.environ["TRTVIEW_CORPUS"], name))


@pytest.mark.parametrize(
    ("opened", "before_name", "after_name", "rule"),
    [
        (recorded, "resnet50-b32", "resnet50-b32-s2d", "narrow-stem"),
        (recorded, "vit", "vit-matmul", "patch-convolution"),
        (public, "trex-resnet18-a100-fp32", "trex-resnet18-a100-fp16", "wide-precision"),
        (public, "trex-resnet18-a100-qat", "trex-resnet18-a100-qat-residual", "broken-quantized-chain"),
    ],
)
def test_the_first_gain_is_within_a_factor_of_2_and_the_changed_model_is_clear(opened, before_name, after_name, rule):
    before = summarize(opened(before_name))
    after = summarize(opened(after_name))
    measured_ms = before["latency"]["compute_ms"]["median"] - after["latency"]["compute_ms"]["median"]
    first = before["findings"][0]
    assert first["id"] == rule
    assert not first["measured"]
    assert 0.5 < first["gain_ms"] / measured_ms < 2
    assert rule not in [finding["id"] for finding in after["findings"]]


@pytest.mark.parametrize(
    "path", [*sorted(RECORDINGS.glob("*.trtview")), *sorted(TRTEXEC.iterdir())], ids=lambda path: path.name
)
def test_findings_are_in_order_and_save_no_more_than_there_is(path):
    run = summarize(open_run(path))
    scopes = [finding["scope"] for finding in run["findings"]]
    assert scopes == sorted(scopes, key=["steady", "tail", "memory", "note"].index)
    steady = [finding for finding in run["findings"] if finding["scope"] == "steady"]
    gains_ms = [finding["gain_ms"] for finding in steady if finding["gain_ms"]]
    assert gains_ms == sorted(gains_ms, reverse=True)
    assert sum(gains_ms) < run["latency"]["latency_ms"]["median"]


def test_a_report_opens_with_its_three_answers():
    speed, where, change = in_process(RECORDINGS / "resnet50-rtx1.6.trtview").stdout.splitlines()[2:5]
    assert "1.05 ms compute" in speed
    assert "launch gaps 0.701 ms" in where
    assert "CUDA graph" in change


def test_a_report_with_no_advice_gives_the_floor():
    assert "nothing stands out. At this GPU's peak" in in_process(RECORDINGS / "resnet50-b32-s2d.trtview").stdout


def test_copies_of_constants_are_not_blamed_on_formats():
    assert "--fold-constants" in findings(open_run(TRTEXEC / "resnet18-fp16-a"))["reformat-cost"]["code"]


def test_a_layer_with_the_same_name_and_operation_is_paired():
    groups = compare(public("trex-resnet18-a100-qat"), public("trex-resnet18-a100-qat-residual"))["groups"]
    assert [group["b"] for group in groups if group["a"] == ["QuantizeLinear_2"]] == [["QuantizeLinear_2"]]


def test_controlnets_norms_and_modules():
    run = summarize(public("controlnet-sd-new"))
    first = run["findings"][0]
    assert "GroupNorm" in first["title"]
    assert "19%" in first["message"]
    assert run["by_module"]["input_blocks"] / sum(run["by_module"].values()) == pytest.approx(0.83, abs=0.01)


def test_an_exports_fp32_input_to_an_fp16_engine_is_found():
    first = summarize(public("trex-resnet18-a100-fp16"))["findings"][0]
    assert first["id"] == "fp32-io"
    assert "input.1" in first["message"]
