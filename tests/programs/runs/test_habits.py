"""What the report says of a program's habits, from its events."""

import itertools
import json
from dataclasses import replace

import pytest

from tests.programs.simulated import COPY_BYTES, DETECTOR, REGION, TRACKER, TRACKERS_LAYERS, SimulatedProgram
from trtview import compare, summarize
from trtview.inject.records import NO_CUPTI
from trtview.model.device import DeviceFacts
from trtview.model.layer import Layer
from trtview.model.run import Run
from trtview.programs import events
from trtview.programs.descriptions import Description
from trtview.programs.events import Direction
from trtview.programs.runs import process as process_module

BAD_HABITS = {"default-stream", "device-wide-wait", "allocation-per-inference", "gpu-waits-for-program"}
CUPTI_IS_TAKEN = 39


@pytest.fixture
def program():
    return SimulatedProgram()


def serve(program, request, count=100):
    """Makes so many requests, of which the last ten are in a window."""
    for _ in range(count - 10):
        request()
    with program.window():
        for _ in range(10):
            request()


def reports(program, **subject):
    return [summarize(run) for run in program.runs(**subject)]


def finding_ids(report):
    return {finding["id"] for finding in report["findings"]}


def two_engines(program):
    program.copy(Direction.IN)
    program.enqueue(TRACKER)
    program.launch("at::native::max_pool_forward")
    program.enqueue(DETECTOR)
    program.copy(Direction.OUT)
    program.wait()


def test_two_threads_come_out_as_two_runs_with_their_first_inferences_apart():
    program = SimulatedProgram(sees_calls=False)
    for number in range(50):
        for program.thread, layers in enumerate((DETECTOR, TRACKER)):
            program.enqueue(layers, us=20 if number else 30_000, is_stamped=number == 7)
    runs = reports(program)
    assert [[layer["name"] for layer in run["layers"]] for run in runs] == [list(DETECTOR), TRACKERS_LAYERS]
    for run in runs:
        assert run["latency"]["enqueue_ms"]["median"] == pytest.approx(0.02)
        assert run["startup"]["first_run_ms"] == 30
        assert run["latency"]["wall_ms"] is None
        assert run["iterations"] == 49
        assert run["layers"][0]["host_ms"] == pytest.approx(0.005)
        assert run["application"]["level"] == "ranges"


def test_kernels_are_timed_and_their_window_stays_out_of_the_latency(program):
    serve(program, lambda: (program.infer(), program.sleep(90)))
    (run,) = reports(program)
    assert [layer["kernel_ms"] for layer in run["layers"]] == pytest.approx([0.02] * 4)
    assert run["iterations"] == 89
    assert run["application"]["rate_hz"] == 2500
    assert run["application"]["gpu_share"] == pytest.approx(0.2)


def test_a_sleeper_with_pageable_memory_gets_the_phase_and_the_gap(program):
    program.is_pageable = True
    for _ in range(3):
        serve(program, lambda: program.infer(copy_in_us=100))
        program.sleep(20_000)
        serve(program, lambda: program.infer(copy_in_us=100))
        program.sleep(300_000)
        program.infer(copy_in_us=20_000)
    (run,) = reports(program)
    _, worst = run["idle"]
    assert worst["gap_s"] == pytest.approx(0.3)
    assert worst["phases_ms"]["h2d_call"] == 20
    assert run["idle_onset_s"] == worst["gap_s"]
    assert "H2D call" in run["idle_cause"]
    assert {"idle-wakeup", "pageable-copies", "launch-bound"} <= finding_ids(run)


def test_bad_habits_are_named(program):
    def request():
        program.allocate()
        program.copy(Direction.IN)
        program.replay()
        program.copy(Direction.OUT)
        program.wait(is_device_wide=True)
        program.free()
        program.sleep(3000)

    program.stream = 0
    program.capture(TRACKER)
    serve(program, request, count=200)
    (run,) = reports(program)
    assert finding_ids(run) >= BAD_HABITS
    assert run["application"]["allocation_ms"] == pytest.approx(0.2)


def test_good_habits_are_not(program):
    def request():
        program.copy(Direction.IN)
        program.replay()
        program.copy(Direction.OUT)
        program.wait()

    program.capture(TRACKER)
    serve(program, request, count=200)
    (run,) = reports(program)
    assert not finding_ids(run) & {*BAD_HABITS, "pageable-copies", "launch-bound"}
    assert run["application"]["phases_ms"]["wait"]["median"] == pytest.approx(0.05)
    assert run["application"]["graph_share"] == 1


def test_kernels_between_two_engines_get_a_run_of_their_own(program):
    serve(program, lambda: two_engines(program))
    first, second, outside = reports(program)
    assert [first["name"], second["name"], outside["name"]] == ["engine 1", "engine 2", "outside TensorRT"]
    assert [(kernel["name"], kernel["mean_ms"]) for kernel in outside["unattributed_kernels"]] == [
        ("at::native::max_pool_forward", pytest.approx(0.02))
    ]
    assert outside["application"]["outside_share"] == pytest.approx(1 / 8, rel=1e-3)
    assert "work-outside-tensorrt" in finding_ids(outside)


def test_two_engines_behind_one_wait_each_get_the_time_until_it(program):
    serve(program, lambda: two_engines(program))
    first, second, _ = reports(program)
    assert first["latency"]["wall_ms"]["median"] == pytest.approx(0.55)
    assert second["latency"]["wall_ms"]["median"] == pytest.approx(0.3)
    assert second["application"]["chained_share"] == 1


def test_engines_that_run_in_bursts_get_one_rate(program):
    for _ in range(25):
        for _ in range(4):
            two_engines(program)
        program.sleep(60_000)
    two_engines(program)
    rates_hz = [run.program.rate_hz for run in program.runs()]
    assert rates_hz == pytest.approx([4 / (0.06 + 4 * 0.00055)] * 2)


def test_a_queue_gives_latencies_that_hold_the_queueing(program):
    for _ in range(20):
        for _ in range(10):
            program.enqueue(gpu_us=200)
        program.wait()
    (run,) = reports(program)
    assert run["latency"]["wall_ms"]["max"] == pytest.approx(2.45)
    assert run["latency"]["compute_ms"]["median"] == pytest.approx(0.2)
    assert run["application"]["keeps_several_in_flight"]


def test_a_launch_bound_program_is_told_so_once(program):
    def request():
        program.enqueue(gpu_us=240)
        program.wait()

    serve(program, request)
    (run,) = reports(program)
    assert [finding["id"] for finding in run["findings"]].count("launch-bound") == 1


def test_an_enqueue_that_is_shorter_than_its_kernels_is_not_launch_bound(program):
    def request():
        program.enqueue(us=70, gpu_us=100)
        program.wait()

    serve(program, request)
    (run,) = reports(program)
    assert "launch-bound" not in finding_ids(run)


def test_two_programs_compare_phase_by_phase():
    runs = []
    for copy_in_us in (100, 10):
        program = SimulatedProgram()
        for _ in range(100):
            program.infer(copy_in_us=copy_in_us)
        runs += program.runs()
    diff = compare(*runs)
    assert diff["judged"]["metric"] == "wall_median"
    assert diff["by_phase"]["h2d_call"] == pytest.approx(-0.09)


def test_figures_stand_as_they_were_once_cupti_repeats_a_correlation_id(program):
    serve(program, lambda: two_engines(program))
    program.correlations = itertools.repeat(10**6)
    serve(program, lambda: two_engines(program))
    first, _, outside = program.runs()
    assert first.program.copied_bytes == COPY_BYTES
    assert not first.warnings
    assert len(outside.trace.launches) == 1


@pytest.mark.parametrize(("status", "said"), [(CUPTI_IS_TAKEN, "taken by another"), (NO_CUPTI, "CUPTI was not found")])
def test_a_graph_without_cupti_keeps_its_latency_and_says_why_it_has_no_kernels(program, status, said):
    program.events.append(events.CuptiState(status))
    program.capture(TRACKER)
    program.replay()
    program.wait()
    (run,) = program.runs()
    assert run.program.level == "calls"
    assert said in run.trace_problem


def test_ranges_alone_on_request_are_no_cause_for_a_warning():
    program = SimulatedProgram(sees_calls=False)
    program.enqueue()
    (run,) = program.runs(no_kernels_flag="--ranges-only")
    assert "--ranges-only was given" in run.trace_problem
    assert not run.warnings


def test_a_graph_of_several_engines_is_warned_of(program):
    program.capture(TRACKER, DETECTOR)
    program.replay()
    assert [run.warnings[0][:36] for run in program.runs()] == ["One CUDA graph holds several engines"] * 2


def test_of_kernels_that_vary_the_most_common_are_shown_with_a_warning(program):
    with program.window() as work:
        for number in range(10):
            program.enqueue(DETECTOR)
            work[-1] = replace(work[-1], name="small" if number < 4 else "large")
    (run,) = program.runs()
    assert run.trace.launches[-1].name == "large"
    assert "kernels vary" in run.warnings[0]


def test_a_layer_file_describes_and_names_the_engine_that_it_fits(program):
    layers = [Layer(name, {"Name": name, "LayerType": "CaskConvolution"}) for name in DETECTOR]
    program.infer(DETECTOR)
    program.infer(TRACKER)
    runs = program.runs(descriptions=[Description("detector.json", Run("detector.json", layers=layers))])
    assert {run.name: run.layers[0].type for run in runs} == {"detector.json": "CaskConvolution", "engine 2": None}


def test_a_detailed_builds_ranges_describe_its_layers(program):
    program.infer(((REGION, (json.dumps({"Name": "a_myl0_0", "LayerType": "kgen"}),)),))
    (run,) = program.runs()
    assert [(layer.name, layer.type) for layer in run.layers] == [("a_myl0_0", "kgen")]


@pytest.mark.parametrize(("capability", "module"), [("8.7", "Orin NX"), ("9.0", None)])
def test_only_a_jetsons_gpu_gets_its_module(program, monkeypatch, capability, module):
    monkeypatch.setattr(process_module, "jetson_facts", lambda: DeviceFacts(jetson_module="Orin NX"))
    program.events.append(events.Device("GPU", "0000:01:00.0", DeviceFacts(capability)))
    program.infer()
    assert program.runs()[0].environment.device.jetson_module == module
