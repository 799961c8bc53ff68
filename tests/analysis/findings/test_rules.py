"""Each rule has a run in which it fires, and a near miss in which it stays silent."""

import re

import numpy as np
import pytest

from tests.analysis.findings.asking import findings, headline, with_layers
from tests.helpers import ROOT, TRTEXEC
from tests.synthetic import H200, chain, convolution, layer, layer_run, live_run, samples, telemetry, woken
from trtview import open_run, summarize
from trtview.collect.aggregate.kernel_totals import KernelTotals
from trtview.model.build import BuildFacts, Placement
from trtview.model.cold_start import ColdStart
from trtview.model.environment import Environment
from trtview.model.layer_times import LayerTimes
from trtview.model.memory import MemoryFacts
from trtview.model.notice import Notice, NoticeKind
from trtview.model.program import ProgramFacts
from trtview.model.run import Run
from trtview.model.stats import Stats
from trtview.model.trial import Trial
from trtview.protocol.messages import LaunchRecord

GIB = 1 << 30
REFORMAT = "Reformatting CopyNode for Input Tensor 0 to a"


def graph_trial(after_ms):
    return [
        Trial("graph", "plain", "graph", "a warm inference", [2, 2.01, 2.02], [after_ms] * 3, [2] * 3, [2] * 3, None)
    ]


def trial(cure, after_ms, **method):
    tried = Trial(cure, "before", "after", "a run", [2, 2.01, 2.02], [after_ms] * 3, [2] * 3, [2] * 3, None)
    return live_run(trials=[tried], environment=Environment(method=method))


def holding(activations, version="10.3.0", streams=1, **facts):
    memory = MemoryFacts(activations=activations, **facts)
    return Run("synthetic", environment=Environment(tensorrt=version, method={"streams": streams}, memory=memory))


def with_scratch(size):
    return layer_run(("conv", 1), environment=holding(GIB, streams=2, scratch=size).environment)


def in_a_program(**facts):
    return live_run(program=ProgramFacts(inferences=2000, is_busiest=True, level="calls", **facts))


def captured(kernel_ms):
    run = in_a_program(captured_by="Nsight Systems")
    run.samples["compute_ms"] = np.nan
    totals = KernelTotals()
    totals.set_map([LaunchRecord("mine", "kernel", None, 0, None, [], [], 0)], {})
    totals.add_times(np.zeros((1, 1)), np.full((1, 1), kernel_ms))
    run.trace = totals.result()
    return run


def cure_cases(cure, **method):
    return [trial(cure, after_ms, **method) for after_ms in (1.2, 2.01)]


def slow_and_fast(*geometry, **options):
    """One convolution at 20 times its floor, and at 1.5 times."""
    conv = convolution("c", *geometry, **options)
    floor_ms = summarize(layer_run((conv, 1e3), environment=H200))["layers"][0]["floor_ms"]
    return [layer_run((conv, times * floor_ms), environment=H200) for times in (20, 1.5)]


def quantised(written):
    """Four INT8 convolutions that write that type, each with a Q node after it."""
    timed_layers = []
    for number in range(4):
        timed_layers.append((convolution(f"c{number}", 64, 64, 3, precision="Int8", written=written), 1))
        timed_layers.append((layer(f"QuantizeLinear_{number}", "Scale"), 0.3))
    return layer_run(*timed_layers)


def with_input(dtype):
    run = live_run(samples(h2d_ms=0.5), tensors=[{"name": "x", "mode": "input", "dtype": dtype, "bytes": 1 << 20}])
    return with_layers(run, (layer("a"), 1))


def at_batch(batch):
    environment = Environment("NVIDIA H200", shapes={"x": [batch, 64, 56, 56]})
    return layer_run((convolution("c", 64, 64, 3, batch=batch), 0.02), environment=environment)


def attention(middle):
    return layer_run(("q/MatMul", 1), (middle, 1), ("v/MatMul", 1))


def precisions(last):
    return layer_run((layer("a"), 1), (layer("b"), 1), (layer("c", precision=last), 1))


def mostly_in(precision):
    return layer_run((layer("a", precision=precision), 1), (layer("b", precision=precision), 1), (layer("c"), 1))


def asked_for_fp16(precision):
    environment = Environment(build=BuildFacts(frozenset({"FP16"})))
    return layer_run((layer("a", precision=precision), 1), environment=environment)


def placed(*gpu_layers):
    return live_run(environment=Environment(build=BuildFacts(placement=Placement(["{a}", "{b}"], list(gpu_layers)))))


# By id, a run in which the rule fires, and then its near miss.
CASES = {
    "capture-failed": [
        live_run(notices=[Notice("", kind)]) for kind in (NoticeKind.CAPTURE_FAILED, NoticeKind.GENERAL)
    ],
    "data-dependent-shape": [layer_run((name, 1)) for name in ("n[DevicetoShapeHostCopy]", "n")],
    "no-graph-on-dla": [live_run(samples(enqueue_ms=ms), environment=Environment(uses_dla=True)) for ms in (1.8, 0.2)],
    "dla-fallback": [placed("norm"), placed()],
    "precision-not-taken": [asked_for_fp16("Float"), asked_for_fp16("Half")],
    "plugin-dominates": [layer_run((layer("p", "PluginV2"), ms), (layer("a"), 1)) for ms in (1, 0.2)],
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
    "stalled-layer": [
        Run("synthetic", layers=[layer("a")], times=LayerTimes(np.array([ms]), np.array([1.0]))) for ms in (9.0, 1.5)
    ],
    "shared-gpu": [live_run(telemetry=telemetry(other_processes=count)) for count in (1, 0)],
    "names-only-build": [layer_run(("a", 1), layer_info=info) for info in ({"Layers": ["a"]}, None)],
    "first-run-spike": [live_run(cold_starts=[ColdStart({}, samples(1, enqueue_ms=ms))]) for ms in (20, 0.6)],
    "narrow-stem": slow_and_fast(3, 64, 7, 2),
    "patch-convolution": slow_and_fast(3, 384, 8, 8, side=224),
    "misaligned-channels": slow_and_fast(58, 116, 3),
    "depthwise-convolution": slow_and_fast(96, 96, 7, groups=96),
    "dilated-convolution": slow_and_fast(256, 256, 3, Dilation=[12, 12]),
    "small-batch": [at_batch(1), at_batch(32)],
    "wide-precision": [layer_run((layer("a", precision=name), 1)) for name in ("Float", "Half")],
    "broken-quantized-chain": [quantised("Half"), quantised("Int8")],
    "unfused-normalization": [
        layer_run(*((f"{op}_{n}", 1) for n, op in enumerate(f"ReduceMean Sub Pow ReduceMean Add {root} Div".split())))
        for root in ("Sqrt", "Relu")
    ],
    "unfused-elementwise": [layer_run(*chain("ElementWise", kind)) for kind in ("Scale", "CaskPooling")],
    "data-movement": [layer_run(("Transpose_1", ms), ("a", 1)) for ms in (0.3, 0.05)],
    "fp32-io": [with_input("FLOAT"), with_input("HALF")],
    "large-output": [live_run(samples(d2h_ms=ms)) for ms in (0.5, 0.05)],
    "pageable-copies": cure_cases("memory", pinned=False),
    "pinned-copies": cure_cases("memory", pinned=True),
    "spin-wait": cure_cases("wait"),
    "blocking-wait": cure_cases("wait", spin_wait=True),
    "plain-launches": cure_cases("graph", cuda_graph=True),
    "eager-loading": cure_cases("eager"),
    "runtime-cache": cure_cases("runtime-cache"),
    "keep-warm": cure_cases("keep-warm"),
    "overlapping-streams": [layer_run((layer("a"), 1), (layer("b", StreamId=stream), 1)) for stream in (1, 0)],
    "idle-wakeup": [live_run(samples(), woken(1, enqueue_ms=ms)) for ms in (2, 0.3)],
    "launches-under-a-tracer": [captured(kernel_ms) for kernel_ms in (0.05, 1.0)],
    "far-from-floor": [layer_run((convolution("c", 256, 256, 3, groups=4), ms), environment=H200) for ms in (2, 0.08)],
    "quantization-does-not-pay": [
        layer_run((convolution("c", 512, 512, 3, precision="Int8"), ms), environment=H200) for ms in (2.5, 0.6)
    ],
    "oversized-profile": [holding(GIB, streams=2, largest_input_ratio=ratio) for ratio in (8, 1.5)],
    "shareable-activations": [holding(GIB), holding(GIB, streams=2)],
    "large-workspace": [with_scratch(size) for size in (GIB // 2, 512)],
    "tactic-libraries": [holding(1, version, process=2 * GIB) for version in ("8.5.3", "10.3.0")],
    "streamable-weights": [holding(1, version, weights=4 * GIB) for version in ("10.3.0", "8.5.3")],
    "default-stream": [in_a_program(uses_default_stream=is_used) for is_used in (True, False)],
    "device-wide-wait": [in_a_program(device_wait_share=share) for share in (1.0, 0.1)],
    "allocation-per-inference": [in_a_program(allocating_share=share, allocation_ms=0.2) for share in (1.0, 0.1)],
    "work-outside-tensorrt": [in_a_program(outside_share=share) for share in (0.3, 0.03)],
    "gpu-waits-for-program": [in_a_program(rate_hz=hz, process_gpu_share=0.1) for hz in (30, 400)],
}
TESTED_WITH_PROGRAMS = {"spike-cause", "frame-spikes", "frame-outside-engines", "frame-gpu-waits"}


def test_every_rule_has_a_case():
    source = "".join(path.read_text() for path in (ROOT / "trtview" / "analysis" / "findings").glob("*.py"))
    named = re.findall(r'\bid="([a-z0-9-]+)"', source)
    assert set(named) - TESTED_WITH_PROGRAMS == set(CASES)


@pytest.mark.parametrize("finding_id", CASES)
def test_a_rule_fires_alone(finding_id):
    fires, _ = CASES[finding_id]
    (finding,) = summarize(fires)["findings"]
    assert finding["id"] == finding_id
    assert finding["title"]
    assert finding["message"]
    assert finding["advice"]


@pytest.mark.parametrize("finding_id", CASES)
def test_a_near_miss_gets_no_finding(finding_id):
    _, near_miss = CASES[finding_id]
    assert findings(near_miss) == {}


def test_a_classifiers_softmax_is_not_attention():
    assert findings(layer_run(("fc/MatMul", 1), ("Softmax_9", 1))) == {}


def test_launch_bound_is_only_probable_without_a_graph_run():
    by_id = findings(open_run(TRTEXEC / "encoder-fp16"))
    assert list(by_id) == ["launch-bound", "fused-region-dominates"]
    assert by_id["launch-bound"]["message"].startswith("Probably")
    assert by_id["fused-region-dominates"]["layers"] == ["{ForeignNode[blocks.0.ln1.bias.../head/Add]}"]


def graph_that_saved_compute(wall_ms, spin_wait=False):
    """A run whose graph cut the compute by 0.4 ms, and took its wall time from 2 ms to that."""
    tried = Trial("graph", "plain", "graph", "a run", [2, 2.01, 2.02], [wall_ms] * 3, [1.9] * 3, [1.5] * 3, None)
    return live_run(trials=[tried], environment=Environment(method={"spin_wait": spin_wait}))


@pytest.mark.parametrize("wall_ms", [2.1, 1.9])
def test_a_graphs_gain_is_not_hidden_by_the_blocking_wait(wall_ms):
    (finding,) = findings(graph_that_saved_compute(wall_ms)).values()
    assert finding["gain_ms"] == pytest.approx(0.4)
    assert not finding["measured"]
    assert "--useSpinWait" in finding["advice"]


def test_a_graphs_gain_that_reaches_the_wall_time_needs_no_spin_wait():
    (finding,) = findings(graph_that_saved_compute(1.7)).values()
    assert finding["gain_ms"] == pytest.approx(0.31)
    assert finding["measured"]
    assert "--useSpinWait" not in finding["advice"]


def test_a_graph_that_gains_nothing_even_with_a_spin_wait_is_not_advised():
    assert findings(graph_that_saved_compute(2.1, spin_wait=True)) == {}


def test_a_faster_kernel_is_not_promised_while_the_host_is_the_limit():
    run = live_run(samples(enqueue_ms=1.85, wait_ms=0.1), trials=graph_trial(1.8))
    run = with_layers(run, (layer("a", precision="Float"), 1))
    assert headline(run).endswith("estimated), together with a CUDA graph.")


@pytest.mark.parametrize(("enqueue_ms", "is_capped"), [(1.85, True), (1.4, True), (0.9, False)])
def test_a_gain_that_the_enqueue_would_cap_says_so(enqueue_ms, is_capped):
    run = live_run(samples(enqueue_ms=enqueue_ms, wait_ms=1.95 - enqueue_ms), trials=graph_trial(2.01))
    run = with_layers(run, (layer("a", precision="Float"), 2))
    assert headline(run).endswith("if the launches keep up.") is is_capped
    assert ("cannot go below" in summarize(run)["findings"][0]["advice"]) is is_capped


def test_stalls_inside_inferences_are_not_blamed_on_the_program():
    facts = ProgramFacts(inferences=2000, is_busiest=True, rate_hz=100, process_gpu_share=0.1)
    steady = live_run(samples(2000), program=facts)
    stalling = live_run(samples(1800), samples(200, wait_ms=80), program=facts)
    assert "gpu-waits-for-program" in findings(steady)
    assert "gpu-waits-for-program" not in findings(stalling)


@pytest.mark.parametrize(("version", "has_the_flag"), [("10.3.0", True), ("11.0.0", False), ("RTX 1.6.1", False)])
def test_the_fp16_flag_is_advised_only_where_it_works(version, has_the_flag):
    run = layer_run((layer("a", precision="Float"), 1), environment=Environment(tensorrt=version))
    assert summarize(run)["findings"][0]["advice"].startswith("Build with --fp16") is has_the_flag


@pytest.mark.parametrize("precision", ["Int8", "FP8", "Int4", "FP4"])
def test_a_layer_that_missed_any_quantised_type_needs_qdq_nodes(precision):
    assert "Q/DQ" in findings(mostly_in(precision))["precision-fallback"]["advice"]
