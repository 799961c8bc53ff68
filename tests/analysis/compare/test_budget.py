import json

import numpy as np
import pytest

from tests.analysis.compare.sides import BUILD_A, BUILD_B, recording
from tests.helpers import SAMPLES, in_process
from tests.plans import write_plan
from tests.synthetic import layer_run, live_run, samples
from trtview import open_run
from trtview.analysis.compare.budget import check_budget
from trtview.analysis.compare.gate import PASSED, TRIPPED, UNJUDGED
from trtview.model.notice import Notice, NoticeKind
from trtview.model.run import Run
from trtview.model.stats import Stats

SLOW = SAMPLES / "recordings/resnet50-b32.trtview"  # 1.56 ms
FAST = SAMPLES / "recordings/resnet50-b32-s2d.trtview"  # 1.23 ms


def timed(ms, **options):
    return [live_run(samples(compute_ms=ms, **options))]


def only_medians(*medians_ms, **fields):
    return [Run("synthetic", summary={"compute_ms": Stats(median=ms)}, **fields) for ms in medians_ms]


@pytest.mark.parametrize(("budget_ms", "status"), [(2.1, PASSED), (1.9, TRIPPED), (2.0, UNJUDGED)])
def test_only_an_interval_on_one_side_of_the_budget_decides(budget_ms, status):
    assert check_budget(timed(2.0, noise=0.05), budget_ms).exit_status == status


def test_a_run_that_hops_between_two_levels_around_the_budget_is_undecided():
    run = live_run(samples(1100, compute_ms=2.0), samples(900, compute_ms=2.4))
    assert check_budget([run], 2.2).exit_status == UNJUDGED


def test_the_message_names_the_quantity():
    assert "p99 wall time" in check_budget(timed(2.0), 9, "wall_p99").message


def test_a_time_just_over_the_budget_is_not_rounded_onto_it():
    assert "is 2.501 ms, against a budget of 2.5 ms" in check_budget(only_medians(2.501), 2.5).message


def test_a_point_estimate_says_that_its_noise_is_unknown():
    assert "noise is unknown" in check_budget(only_medians(2.0), 2.5).message


@pytest.mark.parametrize(("medians_ms", "status"), [((2.0, 2.01, 2.02), PASSED), ((1.9, 2.0, 2.15), UNJUDGED)])
def test_several_processes_are_judged_by_how_far_they_differ(medians_ms, status):
    assert check_budget(only_medians(*medians_ms), 2.2).exit_status == status


def test_one_launch_bound_process_cannot_decide_a_close_budget():
    run = open_run(BUILD_A)
    assert check_budget([run], 1.07 * run.median_ms("compute_ms")).exit_status == UNJUDGED


def test_a_p99_of_a_few_runs_does_not_pass():
    assert "needs 299 runs" in check_budget(timed(2.0, count=100), 9, "p99").message


def test_a_time_that_the_profiler_slowed_does_not_trip():
    assert check_budget(only_medians(3.0, was_timed_under_profiler=True), 2.5).exit_status == UNJUDGED


@pytest.mark.parametrize("kind", [NoticeKind.FAILED, NoticeKind.CUT_SHORT, NoticeKind.ERROR_LOGGED])
def test_an_unsound_run_does_not_pass(kind):
    assert check_budget([live_run(notices=[Notice("why", kind)])], 99).exit_status == UNJUDGED


@pytest.mark.parametrize(("metric", "status"), [(None, UNJUDGED), ("layers", PASSED), ("wall", UNJUDGED)])
def test_layer_times_stand_in_for_the_latency_only_on_request(metric, status):
    assert check_budget([layer_run(("conv", 1.0))], 2, metric).exit_status == status


def test_a_layer_without_a_time_leaves_the_sum_unjudged():
    assert check_budget([layer_run(("conv", 1.0), ("relu", np.nan))], 2, "layers").exit_status == UNJUDGED


@pytest.mark.parametrize("command", [["report"], []])
@pytest.mark.parametrize(("budget", "status"), [("2ms", PASSED), ("1500us", TRIPPED), ("0.002s", PASSED)])
def test_a_report_exits_with_the_gates_status(command, budget, status):
    assert "median compute time" in in_process(*command, SLOW, "--fail-above", budget, status=status).stderr


def test_json_holds_what_was_judged():
    gate = json.loads(in_process("report", SLOW, "--fail-above=2ms", "--json").stdout)["gate"]
    assert gate["budget"]["ms"] == recording("resnet50-b32").median_ms("compute_ms")


def test_markdown_holds_the_gates_answer():
    assert "The gate passed" in in_process("report", SLOW, "--fail-above=2ms", "--format=markdown").stdout


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([SLOW, FAST, "--fail-above=1.4ms"], PASSED),
        ([FAST, SLOW, "--fail-above=1.4ms"], TRIPPED),
        ([FAST, SLOW, "--fail-above=5%", "--fail-above=2ms"], TRIPPED),
        ([SLOW, FAST, "--fail-above=1ms", "--fail-above=5%"], TRIPPED),
        ([SLOW, SLOW, FAST, "--trend", "--fail-above=1.4ms"], PASSED),
    ],
)
def test_a_diff_holds_its_last_side_to_the_budget(arguments, status):
    assert "against a budget" in in_process("diff", *arguments, status=status).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["report", SLOW, "--fail-above=5%"], "trtview diff"),
        (["report", SLOW, "--fail-above=2.5"], "with its unit"),
        (["report", SLOW, "--fail-above=0ms"], "above 0"),
        (["report", SLOW, "--metric=p99"], "Give a budget"),
        (["report", SLOW, FAST, "--fail-above=2ms"], "--run"),
        (["report", SAMPLES / "studies/convnet-capacity.trtview", "--fail-above=2ms"], "takes a run"),
        (["diff", BUILD_A, BUILD_B, "--fail-above=fast ms"], "--fail-above"),
        (["diff", BUILD_A, BUILD_B, BUILD_A, "--fail-above=2ms"], "--trend"),
    ],
)
def test_a_budget_that_cannot_apply_is_refused(arguments, cause):
    assert cause in in_process(*arguments, status=2).stderr


@pytest.mark.slow
def test_a_recording_that_trips_is_still_written(tmp_path, simulated_workers):
    path = tmp_path / "run.trtview"
    in_process("record", write_plan(tmp_path), "-o", path, "--duration=0.2", "--fail-above=1us", status=TRIPPED)
    assert open_run(path).iterations
