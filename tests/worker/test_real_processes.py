"""What only a worker in a process of its own can show."""

import contextlib

import pytest

from tests.helpers import in_process, nvtx_consumer, report, wait_for
from tests.plans import write_plan
from tests.synthetic import write_onnx
from tests.worker.commands import BRIEF, record
from trtview.collect.worker_session import Job, WorkerSession
from trtview.protocol import requests, roles
from trtview.protocol.settings import EngineSettings, ScheduleSettings, Settings
from trtview.worker import launcher

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("doubles")]


def test_a_model_is_built_traced_and_started_cold_by_children(tmp_path):
    pytest.importorskip("onnx")
    model = write_onnx(tmp_path / "m.onnx", [("r", "Relu")])
    run = report(model, *BRIEF, "--cold-starts=1")
    assert run["warnings"] == []
    assert run["layers"][0]["kernel_ms"] > 0
    assert run["startup"]["samples"] == 2


def test_doctor_names_the_fix_for_missing_bindings():
    done = in_process("doctor", env={"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": ""})
    assert "pip install cuda-bindings" in done.stdout


def test_an_nvtx_tool_receives_our_ranges_and_keeps_its_place(tmp_path):
    environment, log = nvtx_consumer(tmp_path)
    run = record(tmp_path, *BRIEF, env=environment)
    lines = log.read_text().splitlines()
    first_ranges = ("0 iteration", "1 h2d", "1 enqueue", "1 d2h", "1 wait", "0 iteration")
    assert lines[:6] == [f"trtview {name}" for name in first_ranges]
    assert "trtview 0 layer pass" in lines
    assert "Another profiler" in run.trace_problem


def test_a_cancel_ends_one_experiment_and_a_late_one_ends_nothing(tmp_path):
    schedule = ScheduleSettings(warm_up_ms=10, probes=False, idle_sweep=True, gaps_s=[60], cures=["wait"])
    settings = Settings(EngineSettings(str(write_plan(tmp_path))), schedule=schedule)
    with contextlib.closing(WorkerSession(Job("m", settings))) as session:

        def status():
            session.poll()
            return session.status

        def run_after_a_late_cancel():
            session.send(requests.Cancel(sweep))
            session.poll()
            return session.run

        wait_for(lambda: "Idle sweep" in status().text)
        sweep = session.status.request
        session.send(requests.TryCure("graph"))  # it waits, and so goes with the sweep
        session.send(requests.Cancel(sweep))
        wait_for(lambda: status().request != sweep)
        session.send(requests.TryCure("memory"))
        wait_for(lambda: len(run_after_a_late_cancel().trials) > 1)
        wait_for(lambda: run_after_a_late_cancel().trace.inferences >= 20)
        rows = session.run.samples
    ends_s = rows["at_s"] + rows["wall_ms"] / 1000
    assert [trial.cure for trial in session.run.trials] == ["wait", "memory"]
    assert (rows["at_s"][1:] >= ends_s[:-1] - 1e-6).all(), "the tracer ran during a clean block"


def test_what_a_worker_writes_just_after_a_wait_is_read_though_it_has_ended(monkeypatch):
    with contextlib.closing(launcher.WorkerProcess(roles.WatchGpu("absent"))) as worker:

        def wait_that_just_misses(*_arguments):
            monkeypatch.undo()
            worker.stop(grace_s=60)
            return [], [], []

        monkeypatch.setattr(launcher.select, "select", wait_that_just_misses)
        assert worker.read(0) == []
        assert worker.read(0)
