"""Each rule has a run in which it fires, and a near miss in which it stays silent."""

import pytest

from tests.helpers import TRTEXEC
from tests.synthetic import layer, layer_run, live_run, samples, telemetry, woken
from trtview import open_run, summarize
from trtview.analysis.findings import layer_rules, timing_rules
from trtview.model.run import ColdStart
from trtview.model.stats import Stats
from trtview.model.trial import Trial

REFORMAT = "Reformatting CopyNode for Input Tensor 0 to a"


def graph_trial(after_ms):
    return [
        Trial("graph", "plain", "graph", "a warm inference", [2, 2.01, 2.02], [after_ms] * 3, [2] * 3, [2] * 3, None)
    ]


def attention(middle):
    return layer_run(("q/MatMul", 1), (middle, 1), ("v/MatMul", 1))


def precisions(last):
    return layer_run((layer("a"), 1), (layer("b"), 1), (layer("c", precision=last), 1))


CASES = {
    "fused-region-dominates": [layer_run(("{ForeignNode[a...b]}", ms), ("c", 1)) for ms in (6, 0.2)],
    "launch-bound": [live_run(samples(enqueue_ms=1.85, wait_ms=0.1), trials=graph_trial(ms)) for ms in (1.2, 2.01)],
    "transfer-bound": [live_run(samples(h2d_ms=ms)) for ms in (2.5, 0.9)],
    "profiler-overhead": [layer_run(("a", ms), summary={"compute_ms": Stats(median=1.0)}) for ms in (2, 1.1)],
    "reformat-cost": [layer_run((REFORMAT, ms), ("a", 1)) for ms in (0.3, 0.05)],
    "precision-fallback": [precisions("Float"), precisions("Int8")],
    "unfused-attention": [attention("__myl_MaxrSubExpSum_myl0_1"), attention("_gemm_mha_v2_myl0_1")],
    "unstable": [live_run(samples(noise=noise)) for noise in (0.25, 0.03)],
    "throttled": [
        live_run(telemetry=telemetry(throttle_bits=[0] * 5 + [bits] * 5, sm_mhz=[1800] * 5 + [1200] * 5))
        for bits in (0x20, 0x1)
    ],
    "shared-gpu": [live_run(telemetry=telemetry(other_processes=count)) for count in (1, 0)],
    "names-only-build": [layer_run(("a", 1), layer_info=info) for info in ({"Layers": ["a"]}, None)],
    "first-run-spike": [live_run(cold_starts=[ColdStart({}, samples(1, enqueue_ms=ms))]) for ms in (20, 0.6)],
    "idle-wakeup": [live_run(samples(), woken(1, enqueue_ms=ms)) for ms in (2, 0.3)],
}


def test_every_rule_has_a_case():
    assert {rule.__name__.replace("_", "-") for rule in (*layer_rules.RULES, *timing_rules.RULES)} == set(CASES)


@pytest.mark.parametrize("finding_id", CASES)
def test_a_rule_fires_alone_and_stays_silent(finding_id):
    fires, silent = (summarize(run)["findings"] for run in CASES[finding_id])
    assert [finding["id"] for finding in fires] == [finding_id] and fires[0]["message"] and fires[0]["advice"]
    assert silent == []


def test_a_classifiers_softmax_is_not_attention():
    assert summarize(layer_run(("fc/MatMul", 1), ("Softmax_9", 1)))["findings"] == []


def test_launch_bound_is_only_probable_without_a_graph_run():
    findings = summarize(open_run(TRTEXEC / "encoder-fp16"))["findings"]
    assert [finding["id"] for finding in findings] == ["fused-region-dominates", "launch-bound"]
    assert findings[1]["message"].startswith("Probably") and findings[0]["layers"] == [
        "{ForeignNode[blocks.0.ln1.bias.../head/Add]}"
    ]
