"""The passes and the method, against the stand-ins in tests/doubles."""

import json
import shutil

import numpy as np
import pytest

from tests.helpers import SAMPLES, in_process
from tests.plans import write_plan
from tests.worker.commands import BRIEF, CLEAN, RUN_MS, record, report
from trtview.model.samples import HOST_PHASES, Pass, State

pytestmark = pytest.mark.usefixtures("simulated_workers")


@pytest.mark.slow
@pytest.mark.parametrize("cuda", ["cuda-bindings", "pycuda"])
def test_a_plain_run_fills_every_view(tmp_path, cuda):
    shutil.copy(SAMPLES / "onnx" / "encoder-opset16.onnx", tmp_path / "model.onnx")
    run = report(write_plan(tmp_path, "model-fp16.engine"), "--cuda", cuda, "--duration=0.3")
    assert run["environment"]["shapes"] == {"input_ids": [8, 128]}
    assert cuda in run["environment"]["details"]["CUDA"]
    assert run["warnings"] == []

    region = run["layers"][0]
    assert region["mean_ms"] == pytest.approx(0.2925, abs=0.003)
    assert region["kernel_ms"] == pytest.approx(0.236, abs=0.004)
    assert sum(kernel["calls"] for kernel in region["kernels"]) == 32
    assert len(region["ops"]) == 201
    assert region["first_run_ms"]
    assert region["after_idle_ms"]

    phases = ["python", "imports", "cuda_init", "read", "deserialize", "context", "allocate"]
    assert list(run["startup"]["phases_ms"]) == phases
    assert [gap["gap_s"] for gap in run["idle"]] == [0.25]
    assert [trial["cure"] for trial in run["trials"]] == ["graph"]


@pytest.mark.slow
def test_every_iteration_is_kept_in_order(tmp_path):
    rows = record(tmp_path, "--duration=1").samples
    assert rows["iteration"].tolist() == list(range(len(rows)))
    assert rows["state"][0] == State.FIRST
    assert set(rows["pass"].tolist()) == set(Pass) - {Pass.HELD}
    assert (np.diff(rows["at_s"]) > 0).all()


@pytest.mark.slow
def test_no_warm_run_follows_another_pass(tmp_path):
    run = record(tmp_path, "--duration=1")
    rows_before_a_warm_one = run.samples[np.flatnonzero(run.warm) - 1]
    assert (rows_before_a_warm_one["pass"] == Pass.CLEAN).all()


def test_the_hosts_phases_add_up_to_the_wall_time(tmp_path):
    rows = record(tmp_path, *BRIEF).samples
    assert sum(rows[phase] for phase in HOST_PHASES) == pytest.approx(rows["wall_ms"], rel=1e-4)


def test_an_inference_takes_what_the_engine_does(tmp_path):
    run = record(tmp_path, *CLEAN)
    assert run.samples["compute_ms"][run.warm] == pytest.approx(RUN_MS, rel=0.01)


def test_transfers_that_are_off_take_no_time(tmp_path):
    rows = record(tmp_path, *CLEAN, "--noDataTransfers").samples
    assert (rows["latency_ms"] == rows["compute_ms"]).all()


def test_telemetry_is_in_its_columns_units_and_nan_where_it_is_missing(tmp_path):
    telemetry = record(tmp_path, *CLEAN).telemetry
    assert telemetry["power_w"][0] == 212
    assert np.isnan(telemetry["temperature_c"]).all()


@pytest.mark.parametrize("flag", ["--rate=50", "--idleTime=20"])
def test_a_paced_run_leaves_a_gap_before_each_iteration(tmp_path, flag):
    run = record(tmp_path, *BRIEF, "--iterations=20", flag)
    assert run.iterations >= 20
    assert run.throughput_qps < 55
    assert (run.samples["gap_s"][run.warm] > 0).all()


def test_short_memory_runs_the_passes_in_turn(tmp_path):
    run = record(tmp_path, *BRIEF, "--cold-starts=1", env={"DOUBLE_FREE_BYTES": "1000000"})
    assert "in turn" in run.warnings[0]
    assert run.bases == ["kernel", "profiler"]
    assert run.iterations >= 10


def test_a_tracer_that_runs_out_of_memory_falls_back_to_running_in_turn(tmp_path):
    assert "in turn" in record(tmp_path, *BRIEF, env={"DOUBLE_FAULT": "oom:traced-allocate"}).warnings[0]


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"DOUBLE_CUPTI_STATUS": "39"}, "taken by another profiler"),
        ({"DOUBLE_CUPTI_STATUS": "35"}, "needs root"),
        ({"TRTVIEW_CUPTI": "/nonexistent/libcupti.so"}, "does not load"),
    ],
)
def test_without_kernels_the_run_goes_on_with_profiler_times(tmp_path, env, reason):
    run = record(tmp_path, *BRIEF, env=env)
    assert run.bases == ["profiler"]
    assert reason in run.trace_problem


@pytest.mark.slow
def test_two_engines_take_turns(tmp_path):
    a = write_plan(tmp_path, "a.engine", sample="rtx1.6-encoder", run_ms=RUN_MS)
    b = write_plan(tmp_path, "b.engine", sample="rtx1.6-encoder-names", run_ms=RUN_MS)
    diff = json.loads(in_process("diff", a, b, "--json", "--duration=0.2", "--warmUp=10", "--processes=2").stdout)
    assert "2 interleaved pairs of processes" in diff["summary"]
    assert diff["total"]["basis"] == "kernel"
    assert diff["comparable"]
    assert [group["a_index"] == group["b_index"] for group in diff["groups"]] == [True] * 70
