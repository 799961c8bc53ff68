"""The real worker, in its own process, against the stand-ins in tests/doubles."""

import json
import shutil
import struct

import numpy as np
import pytest

from tests.helpers import SAMPLES, nvtx_consumer, report, trtview, write
from tests.plans import OUTPUT, TOKENS, plan_bytes, write_plan
from trtview import open_run
from trtview.model.samples import HOST_PHASES, Pass, State

pytestmark = pytest.mark.usefixtures("doubles")
BRIEF = ("--duration=0", "--warmUp=10", "--no-probes")
CLEAN = (*BRIEF, "--passes=clean")


def record(tmp_path, *flags, env=None, **spec):
    trtview("record", write_plan(tmp_path, **spec), "-o", tmp_path / "run.trtview", "--force", *flags, env=env)
    return open_run(tmp_path / "run.trtview")


@pytest.mark.parametrize("cuda", ["cuda-bindings", "pycuda"])
def test_a_plain_run_fills_every_view(tmp_path, cuda):
    shutil.copy(SAMPLES / "onnx" / "encoder-opset16.onnx", tmp_path / "model.onnx")
    run = report(write_plan(tmp_path, "model-fp16.engine"), "--cuda", cuda, "--duration=0.3")
    region = run["layers"][0]
    assert run["environment"]["shapes"] == {"input_ids": [8, 128]} and cuda in run["environment"]["details"]["CUDA"]
    assert region["mean_ms"] == pytest.approx(0.2925, abs=0.003) and region["kernel_ms"] == pytest.approx(
        0.236, abs=0.004
    )
    assert sum(kernel["calls"] for kernel in region["kernels"]) == 32 and len(region["ops"]) == 201
    assert region["first_run_ms"] and region["after_idle_ms"] and [gap["gap_s"] for gap in run["idle"]] == [0.25]
    assert list(run["startup"]["phases_ms"]) == [
        "python",
        "imports",
        "cuda_init",
        "read",
        "deserialize",
        "context",
        "allocate",
    ]
    assert [trial["cure"] for trial in run["trials"]] == ["graph"] and run["warnings"] == []


def test_every_iteration_is_kept_and_no_warm_run_follows_another_pass(tmp_path):
    run = record(tmp_path, "--duration=1")
    rows = run.samples
    assert rows["iteration"].tolist() == list(range(len(rows))) and rows["state"][0] == State.FIRST
    assert set(rows["pass"].tolist()) == set(Pass) and (np.diff(rows["at_s"]) > 0).all()
    assert sum(rows[phase] for phase in HOST_PHASES) == pytest.approx(rows["wall_ms"], rel=1e-4)
    assert (rows["pass"][np.flatnonzero(run.warm) - 1] == Pass.CLEAN).all()
    assert run.telemetry["power_w"][0] == 212 and np.isnan(run.telemetry["temperature_c"]).all()


def test_random_inputs_are_seeded_and_token_ids_valid(tmp_path):
    def uploaded(*flags):
        record(tmp_path, *CLEAN, *flags, env={"DOUBLE_UPLOADS": str(tmp_path)})
        return np.fromfile(tmp_path / "4096.bin", np.int32).tolist()

    ids = uploaded()
    assert min(ids) == 0 and max(ids) == 99 and ids == uploaded() != uploaded("--seed=1")


def test_input_files_reach_the_device(tmp_path):
    values = np.arange(256).reshape(2, 128)
    np.save(tmp_path / "ids.npy", values)
    run = record(tmp_path, *CLEAN, f"--loadInputs=input_ids:{tmp_path}/ids.npy", env={"DOUBLE_UPLOADS": str(tmp_path)})
    assert (
        np.fromfile(tmp_path / "1024.bin", np.int32).tolist() == list(range(256))
        and run.environment.method["inputs"] == "real"
    )


def test_shape_inputs_data_dependent_outputs_and_profiles(tmp_path):
    size = {
        "name": "size",
        "dtype": "INT64",
        "shape": [2],
        "is_shape": True,
        "profiles": [[[1, 1], [2, 3], [9, 9]]] * 2,
    }
    tokens = {**TOKENS, "profiles": [*TOKENS["profiles"], [[17, 128], [32, 128], [64, 128]]]}
    run = record(
        tmp_path,
        *CLEAN,
        "--shapes='input_ids':20x128",
        "--useCudaGraph",
        tensors=[tokens, size, {**OUTPUT, "shape": [2, -1]}],
    )
    assert (
        run.environment.shapes == {"input_ids": [20, 128], "size": [2, 3]} and "cannot be captured" in run.warnings[0]
    )
    assert [(tensor["location"], tensor["bytes"]) for tensor in run.tensors] == [
        ("device", 10240),
        ("host", 16),
        ("device", None),
    ]


def test_an_ultralytics_prefix_and_host_code(tmp_path):
    prefix = json.dumps({"stride": 32}).encode()
    path = write(tmp_path, "yolo.engine", struct.pack("<i", len(prefix)) + prefix + plan_bytes(host_code=True))
    assert "--versionCompatible" in trtview(path, status=3).stderr
    assert report(path, *CLEAN, "--vc")["iterations"] >= 10


def test_experiments(tmp_path):
    flags = (
        "--cold-starts=2",
        "--gaps=1ms,0.02",
        "--rounds=2",
        "--try=memory,wait,eager",
        "--shapes=*:1x128",
        "--shapes=*:4x128",
    )
    run = report(write_plan(tmp_path), *CLEAN, *flags)
    assert run["startup"]["samples"] == 3 and [trial["cure"] for trial in run["trials"]] == ["memory", "wait", "eager"]
    for key, memory in (("idle", "pinned"), ("idle_other_memory", "pageable")):
        assert [(gap["gap_s"], gap["samples"], gap["memory"]) for gap in run[key]] == [
            (0.001, 2, memory),
            (0.02, 2, memory),
        ]
    assert [(shape["shapes"]["input_ids"][0], shape["later_changes_ms"] > 0) for shape in run["shape_changes"]] == [
        (1, True),
        (4, True),
    ]


@pytest.mark.parametrize("flag", ["--rate=50", "--idleTime=20"])
def test_a_paced_run_leaves_a_gap_before_each_iteration(tmp_path, flag):
    run = record(tmp_path, *BRIEF, "--iterations=20", flag)
    assert run.iterations >= 20 and run.throughput_qps < 55 and (run.samples["gap_s"][run.warm] > 0).all()


def test_short_memory_runs_the_passes_in_turn(tmp_path):
    run = record(tmp_path, *BRIEF, "--cold-starts=1", env={"DOUBLE_FREE_BYTES": "1000000"})
    assert "in turn" in run.warnings[0] and run.bases == ["kernel", "profiler"] and run.iterations >= 10


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"DOUBLE_CUPTI_STATUS": "39"}, "taken by another profiler"),
        ({"TRTVIEW_CUPTI": "/nonexistent/libcupti.so"}, "does not load"),
        ({"DOUBLE_FAULT": "crash:traced-first"}, "Segmentation fault"),
    ],
)
def test_without_kernels_the_run_goes_on_with_profiler_times(tmp_path, env, reason):
    run = record(tmp_path, *BRIEF, env=env)
    assert run.bases == ["profiler"] and reason in run.trace_problem


def test_an_nvtx_tool_receives_our_ranges_and_keeps_its_place(tmp_path):
    environment, log = nvtx_consumer(tmp_path)
    run = record(tmp_path, *BRIEF, env=environment)
    lines = log.read_text().splitlines()
    assert lines[:6] == [
        f"trtview {name}" for name in ("0 iteration", "1 h2d", "1 enqueue", "1 d2h", "1 wait", "0 iteration")
    ]
    assert "trtview 0 layer pass" in lines and "Another profiler" in run.trace_problem


def test_a_gpu_in_use_is_warned_of(tmp_path):
    assert "already in use" in record(tmp_path, *CLEAN, env={"DOUBLE_OTHER_PROCESSES": "2"}).warnings[0]


def test_two_engines_take_turns(tmp_path):
    a, b = (
        write_plan(tmp_path, "a.engine", sample="rtx1.6-encoder"),
        write_plan(tmp_path, "b.engine", sample="rtx1.6-encoder-names"),
    )
    diff = json.loads(trtview("diff", a, b, "--json", "--duration=0.2", "--warmUp=10", "--processes=2").stdout)
    assert (
        "2 interleaved pairs of processes" in diff["summary"]
        and diff["total"]["basis"] == "kernel"
        and diff["comparable"]
    )
    assert [group["a_index"] == group["b_index"] for group in diff["groups"]] == [True] * 70


def test_doctor_names_the_versions_and_each_fix(tmp_path):
    assert "TensorRT 10.3.0 (written to its API, not run)" in trtview("doctor").stdout
    assert "pip install cuda-bindings" in trtview("doctor", env={"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": ""}).stdout


def test_an_idle_gap_and_the_recovery_from_it_stay_out_of_the_warm_runs(tmp_path):
    run = record(
        tmp_path,
        "--duration=0.5",
        "--passes=clean",
        "--gaps=3.5",
        "--rounds=1",
        "--hang-timeout=3",
        "--noDataTransfers",
    )
    woke_s = run.samples["at_s"][run.samples["state"] == State.AFTER_IDLE][0]
    later_s = run.samples["at_s"][run.warm] - woke_s
    assert later_s[later_s > 0].min() > 0.2


def test_a_sweep_leaves_a_paced_runs_figures_paced(tmp_path):
    run = record(tmp_path, *CLEAN, "--rate=50", "--gaps=10ms", "--rounds=1")
    assert (run.samples["gap_s"][run.warm] > 0).all()


def test_a_shape_inputs_values_load_from_a_file(tmp_path):
    size = {"name": "size", "dtype": "INT32", "shape": [2], "is_shape": True, "profiles": [[[1, 1], [2, 3], [9, 9]]]}
    np.save(tmp_path / "size.npy", [7, 8])
    assert record(
        tmp_path, *CLEAN, f"--loadInputs=size:{tmp_path}/size.npy", tensors=[size, OUTPUT]
    ).environment.shapes == {"size": [7, 8]}


def test_a_tracer_that_runs_out_of_memory_falls_back_to_running_in_turn(tmp_path):
    assert "in turn" in record(tmp_path, *BRIEF, env={"DOUBLE_FAULT": "oom:traced-allocate"}).warnings[0]
