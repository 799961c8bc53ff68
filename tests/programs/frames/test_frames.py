"""A program's frames, from its events to the report."""

import random

import pytest

from tests.programs.simulated import DETECTOR, TRACKER, SimulatedProgram
from trtview.analysis.compare.gate import PASSED, TRIPPED
from trtview.analysis.compare.programs import ProgramComparison
from trtview.analysis.timing.frame_times import FrameTimes
from trtview.report import frames as frames_report
from trtview.report.program_diff_report import ProgramDiffReport

INFERENCE_MS = 0.29  # without its copies


@pytest.fixture
def program():
    return SimulatedProgram()


def stages(program, decode_us=3000):
    program.work("decode", decode_us)
    for layers in (DETECTOR, TRACKER):
        program.infer(layers)
        program.work("crop", 500)


def pipeline(decode_us=3000, stalls=()):
    program = SimulatedProgram()
    jitter = random.Random(0)
    for number in range(100):
        with program.own_range("frame"):
            stages(program, 28_000 if number in stalls else decode_us + jitter.randint(-5, 5))
        program.sleep(25_000)
    return program


def frames_of(program):
    profile = program.profile()
    if not profile.frames:
        return None
    return frames_report.data(FrameTimes(profile.frames[0], profile.runs))


def medians_ms(frames):
    return {stage["name"]: stage["ms"]["median"] for stage in frames["stages"]}


def test_a_range_around_the_engines_is_the_frame_and_its_stages_sum_to_it():
    frames = frames_of(pipeline())
    assert frames["range"] == "frame"
    assert frames["count"] == 100
    expected = {"decode": 3, "engine 1": INFERENCE_MS, "crop": 1, "engine 2": INFERENCE_MS, "copies": 0.04}
    assert medians_ms(frames) == pytest.approx(expected, rel=0.01)
    assert sum(stage["share"] for stage in frames["stages"]) == pytest.approx(1)


def test_ranges_with_none_around_them_are_cut_in_their_order(program):
    for _ in range(50):
        stages(program)
        program.sleep(25_000)
    frames = frames_of(program)
    assert frames["range"] is None
    assert frames["ms"]["median"] == pytest.approx(4.62)
    assert frames["stages"][0]["name"] == "decode"


def test_with_no_ranges_a_frame_starts_after_the_pause(program):
    program.infer(TRACKER)  # so the first seen is not the first of a frame
    for _ in range(50):
        program.sleep(25_000)
        program.infer(DETECTOR)
        program.sleep(1000)
        program.infer(TRACKER)
    frames = frames_of(program)
    assert frames["ms"]["median"] == pytest.approx(1.62)
    assert medians_ms(frames)["between stages"] == pytest.approx(1)


def test_one_engine_in_a_loop_has_no_frames(program):
    for _ in range(50):
        program.infer()
    assert frames_of(program) is None


@pytest.mark.parametrize("share", [0.5, 0.8, 0.9])
def test_requests_for_random_models_have_no_frames(program, share):
    generator = random.Random(0)
    for _ in range(300):
        program.infer(DETECTOR if generator.random() < share else TRACKER)
        program.sleep(generator.randint(100, 5000))
    assert frames_of(program) is None


def test_a_range_around_a_whole_job_is_no_frame(program):
    with program.own_range("job"):
        for _ in range(100):
            program.infer()
    assert frames_of(program) is None


def test_a_stall_is_put_in_its_stage_with_its_cause():
    frames = frames_of(pipeline(stalls=(39, 79)))
    assert [(spike["stage"], spike["cause_id"]) for spike in frames["spikes"]] == [("decode", "own-code")] * 2
    assert "frame-spikes" in [finding["id"] for finding in frames["findings"]]


def test_a_stall_stands_out_among_noisy_engines(program):
    generator = random.Random(0)
    for number in range(100):
        with program.own_range("frame"):
            program.work("decode", 28_000 if number == 50 else 3000)
            program.enqueue()
            program.wait(us=generator.randint(100, 20_000))
    assert [spike["stage"] for spike in frames_of(program)["spikes"]] == ["decode"]


@pytest.mark.parametrize(("decode_us", "is_advised"), [(3000, True), (10, False)])
def test_the_largest_stage_is_advised_on_where_the_engines_are_the_lesser_part(program, decode_us, is_advised):
    for _ in range(50):
        with program.own_range("frame"):
            program.work("decode", decode_us)
            program.infer()
    titles = [finding["title"] for finding in frames_of(program)["findings"]]
    assert ("Speed up decode before any engine" in titles) == is_advised


def test_a_gpu_that_waits_for_the_frames_is_said_to(program):
    def frame():
        with program.own_range("frame"):
            stages(program)
        program.sleep(25_000)

    for _ in range(50):
        frame()
    with program.window():
        for _ in range(4):
            frame()
    assert "frame-gpu-waits" in [finding["id"] for finding in frames_of(program)["findings"]]


@pytest.mark.parametrize(("decode_us", "status"), [(3000, PASSED), (5000, TRIPPED)])
def test_two_programs_diff_stage_by_stage_and_engine_by_engine(decode_us, status):
    programs = ProgramComparison(pipeline().profile(), pipeline(decode_us).profile(), metric=None, min_effect=0.01)
    diff = ProgramDiffReport(programs, top=None, gate=None).data()
    changes_ms = {stage["name"]: stage["delta_ms"] for stage in diff["frames"]["stages"]}
    assert changes_ms.pop("decode") == pytest.approx((decode_us - 3000) / 1000, abs=0.01)
    assert not any(changes_ms.values())
    assert [engine["verdict"] for engine in diff["engines"]] == ["same", "same"]
    assert programs.gate(0.05, may_outputs_differ=False).exit_status == status
