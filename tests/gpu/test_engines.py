"""Any engine runs, and a failure is one clear message. Nothing here depends on timing, so these can run in parallel."""

import gzip
import json
import struct

import numpy as np
import pytest

from tests.gpu import workshop
from tests.helpers import DATA, ROOT, nvtx_consumer, report, trtview
from trtview import open_run

pytestmark = pytest.mark.gpu
BRIEF = ("--duration=0.2", "--warmUp=20", "--no-probes")
CLEAN = (*BRIEF, "--passes=clean")


def record(tmp_path, *arguments):
    trtview("record", *arguments, "-o", tmp_path / "run.trtview", "--force")
    return open_run(tmp_path / "run.trtview")


def test_a_cnn_gives_every_pass(engine, cuda):
    run = report(engine("resnet50"), cuda, "--duration=0.5")
    assert all(stats["median"] > 0 for stats in run["latency"].values())
    assert cuda.split("=")[1] in run["environment"]["details"]["CUDA"]
    assert run["unattributed_kernels"] == [] and sum(len(layer["kernels"]) for layer in run["layers"]) > 40
    assert run["profile_iterations"] > 0 and all(layer["first_run_ms"] is not None for layer in run["layers"])
    assert run["startup"]["first_run_ms"] > 0 and run["idle"][0]["gap_s"] == 0.25


@pytest.mark.parametrize(("name", "wanted"), [("bert", {"MatMul", "Softmax"}), ("lstm", {"LSTM"})])
def test_regions_open_into_kernels_and_operations(engine, cuda, name, wanted):
    run = report(engine(name), cuda, *BRIEF, "--try=graph")  # a loop fails the capture, and must run on after it
    in_regions = [layer for layer in run["layers"] if layer["region"]]
    ops = [op for layer in in_regions for op in layer["ops"]] + [
        op for region in run["regions"] for op in region["untied_ops"]
    ]
    assert wanted <= {op["type"] for op in ops}
    assert sum(kernel["calls"] for layer in in_regions for kernel in layer["kernels"]) > 20
    assert run["unattributed_kernels"] == []


def test_dynamic_shapes_take_opt_and_several_are_compared(engine, cuda):
    assert report(engine("bert"), cuda, *CLEAN)["environment"]["shapes"]["input_ids"] == [8, 128]
    run = report(engine("bert"), cuda, *CLEAN, "--shapes=*:1x32", "--shapes=*:16x256")
    small, large = run["shape_changes"]
    assert large["shapes"]["attention_mask"] == [16, 256] and large["first_change_ms"] > 0
    assert small["samples"] > 0 < large["samples"]


@pytest.mark.parametrize(
    "name", ["data_dependent", "shape_input", "many_types", "plugin", "names_only", "empty_output"]
)
def test_awkward_engines_run_with_no_flags(engine, cuda, name):
    run = report(engine(name), cuda, "--duration=0.2", "--try=graph,memory")
    assert run["iterations"] >= 10 and run["accounting"]["kernels_ms"] > 0
    # TensorRT uploads a shape input's values before its first layer.
    assert [kernel["name"] for kernel in run["unattributed_kernels"] if "ShapeCopy" not in kernel["name"]] == []
    assert [text for text in run["warnings"] if "already in use" not in text and "dynamic shape" not in text] == []


def test_kernels_stand_alone_where_the_engine_emits_no_ranges(engine):
    text = trtview("report", engine("verbosity_none"), *BRIEF).stdout
    assert "kernel us" in text and "--profilingVerbosity=detailed" in text and "launch nothing" not in text


def test_the_devices_figures_are_recorded(engine, cuda):
    device = report(engine("names_only"), cuda, *CLEAN)["environment"]["device"]
    assert all(device[key] > 0 for key in ("sm_count", "sm_clock_mhz", "memory_clock_mhz", "bus_width_bits"))


def test_a_failed_capture_does_not_stop_the_gate(engine, tmp_path):
    assert [
        notice.kind.value
        for notice in record(tmp_path, engine("lstm"), *CLEAN, "--useCudaGraph").notices
        if "error" in notice.text
    ] == []


def test_a_q_dq_model_builds_with_no_flag(engine, tmp_path):
    if workshop.IS_RTX:
        pytest.skip("TensorRT-RTX builds no INT8 convolution for data-centre GPUs")
    assert report(workshop.model("quantised"), *CLEAN, "--memPoolSize=workspace:1024")["iterations"] >= 10


def test_a_vectorised_format_is_padded(engine, cuda, tmp_path):
    tensor = record(tmp_path, engine("vectorised"), cuda, *CLEAN).tensors[0]
    assert (tensor["format"], tensor["bytes"]) == ("HWC8", 2 * 8 * 33 * 31 * 2)


def test_the_profile_that_fits_is_chosen(engine, cuda, tmp_path):
    run = record(tmp_path, engine("two_profiles"), cuda, *BRIEF, "--shapes=x:20x1024")
    assert run.environment.details["Optimisation profile"].startswith("1 of 2") and run.kernel_ms.sum() > 0
    assert report(engine("two_profiles"), cuda, *CLEAN, "--useProfile=1")["environment"]["shapes"] == {"x": [32, 1024]}
    assert "outside profile 0" in trtview("report", engine("two_profiles"), cuda, "--shapes=x:9x1024", status=2).stderr


def test_inputs_load_from_npy_and_raw_files(engine, cuda, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((6, 1024)))
    np.ones((4, 1024), np.float32).tofile(tmp_path / "x.bin")
    for file, rows in (("x.npy", 6), ("x.bin", 4)):
        environment = report(engine("two_profiles"), cuda, *CLEAN, f"--loadInputs=x:{tmp_path / file}")["environment"]
        assert (environment["shapes"], environment["method"]["inputs"]) == ({"x": [rows, 1024]}, "real")


def test_every_method_and_cure_runs(engine, cuda):
    flags = (
        "--useCudaGraph",
        "--useSpinWait",
        "--pageable",
        "--try=graph,memory,wait",
        "--gaps=1ms,20ms",
        "--cold-starts=1",
    )
    run = report(engine("names_only"), cuda, *BRIEF, *flags)
    assert run["environment"]["method"]["cuda_graph"] and run["startup"]["samples"] == 2
    assert [trial["problem"] for trial in run["trials"]] == [None] * 3 and len(run["idle_other_memory"]) == 2
    assert report(engine("names_only"), cuda, *CLEAN, "--noDataTransfers")["latency"]["h2d_ms"]["max"] == 0


def test_an_ultralytics_prefix_is_skipped(engine, tmp_path):
    prefix = json.dumps({"stride": 32}).encode()
    (tmp_path / "yolo.engine").write_bytes(struct.pack("<i", len(prefix)) + prefix + engine("names_only").read_bytes())
    assert report(tmp_path / "yolo.engine", *CLEAN)["iterations"] >= 10


def test_an_nvtx_tool_receives_our_ranges(engine, cuda, tmp_path):
    environment, log = nvtx_consumer(tmp_path)
    run = report(engine("names_only"), cuda, *BRIEF, env=environment)
    ours = [line for line in log.read_text().splitlines() if line.startswith("trtview ")]
    assert ours[:5] == ["trtview 0 iteration", "trtview 1 h2d", "trtview 1 enqueue", "trtview 1 d2h", "trtview 1 wait"]
    assert "Another profiler" in run["kernels_problem"]


def test_a_plan_of_another_version_names_both(engine, tmp_path):
    (tmp_path / "old.engine").write_bytes(gzip.decompress((DATA / "rtx-1.5.engine.gz").read_bytes()))
    message = trtview("report", tmp_path / "old.engine", status=3).stderr
    assert "was built by TensorRT-RTX 1.5.0.114, and this is TensorRT" in message


def test_a_missing_plugin_is_explained(engine, tmp_path):
    (tmp_path / "x.engine").write_bytes(engine("plugin").read_bytes().replace(b"CustomGelu", b"AbsentGelu"))
    assert "which is not loaded" in trtview("report", tmp_path / "x.engine", status=3).stderr


def test_a_timing_cache_is_written_or_the_reason_given(engine, tmp_path):
    flags = (*CLEAN, "--memPoolSize=workspace:1024", f"--timingCacheFile={tmp_path / 'timing.cache'}")
    run = report(ROOT / "trtview/samples/demo.onnx", *flags)
    assert (tmp_path / "timing.cache").exists() != any("--timingCacheFile" in text for text in run["warnings"])


def test_a_hidden_gpu_is_reported(engine, cuda):
    message = trtview("report", engine("names_only"), cuda, env={"CUDA_VISIBLE_DEVICES": ""}, status=3).stderr
    assert "No usable GPU" in message


def test_the_demo_builds_its_model_once_and_runs_live(engine, tmp_path):
    for _ in range(2):
        (run,) = json.loads(trtview("demo", "--json", *BRIEF, "--memPoolSize=workspace:1024", timeout=400).stdout)[
            "runs"
        ]
        (cached,) = (tmp_path / "cache" / "trtview" / "engines").glob("*.engine")
        assert run["name"] == "demo.onnx" and any(
            op["type"] == "Softmax" for layer in run["layers"] for op in layer["ops"]
        )
        (tmp_path / f"built-at-{cached.stat().st_mtime_ns}").touch()
    assert len(list(tmp_path.glob("built-at-*"))) == 1


def test_doctor_finds_everything(engine):
    found = json.loads(trtview("doctor", "--json", cwd=ROOT).stdout)
    assert found["can_run_engines"] and all(check["found"] for check in found["checks"])


@pytest.mark.parametrize("flags", [["--size-sweep"], ["--shapes=input:1..32x8x96x96", "--useCudaGraph"]], ids=str)
def test_sizes_are_swept(engine, flags):
    run = report(engine("convnet-batched"), "--duration=0.2", "--no-probes", *flags)
    compute_ms = {change["shapes"]["input"][0]: change["compute_ms"] for change in run["shape_changes"]}
    print(compute_ms, run["shape_cliffs"], run["shape_growth"], run["warnings"])
    assert sorted(compute_ms) == [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]
    assert compute_ms[32] > 2 * compute_ms[1]
    assert "convolution" in [growth["kind"] for growth in run["shape_growth"]]
