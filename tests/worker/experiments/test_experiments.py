"""Cold starts, cures, idle gaps and changes of shape, against the stand-ins."""

import pytest

from tests.plans import write_plan
from tests.worker.commands import CLEAN, RUN_MS, record, report
from trtview.model.samples import State

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("simulated_workers")]


@pytest.fixture
def plan(tmp_path):
    return write_plan(tmp_path, run_ms=RUN_MS)


def test_cold_starts_add_to_the_runs_own(plan):
    assert report(plan, *CLEAN, "--cold-starts=2")["startup"]["samples"] == 3


def test_cures_are_tried_in_the_order_given(tmp_path):
    trials = record(tmp_path, *CLEAN, "--try=memory,wait,eager").trials
    assert [trial.cure for trial in trials] == ["memory", "wait", "eager"]


def test_a_cure_that_the_run_has_already_is_tried_against_its_absence(tmp_path):
    (trial,) = record(tmp_path, *CLEAN, "--useCudaGraph", "--try=graph").trials
    assert (trial.before, trial.after) == ("CUDA graph", "plain launches")
    assert max(trial.before_ms) < min(trial.after_ms)


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--try=memory", "--noDataTransfers"], "transfers are off"),
        (["--try=runtime-cache"], "only TensorRT-RTX has one"),
    ],
)
def test_a_cure_that_cannot_apply_says_why(tmp_path, flags, problem):
    (trial,) = record(tmp_path, *CLEAN, *flags).trials
    assert trial.problem == problem


@pytest.mark.parametrize(("key", "memory"), [("idle", "pinned"), ("idle_other_memory", "pageable")])
def test_the_sweep_tries_each_gap_in_each_round_with_both_kinds_of_memory(plan, key, memory):
    gaps = report(plan, *CLEAN, "--gaps=1ms,0.02", "--rounds=2")[key]
    assert [(gap["gap_s"], gap["samples"], gap["memory"]) for gap in gaps] == [(0.001, 2, memory), (0.02, 2, memory)]


def test_a_long_gap_is_no_hang_and_the_recovery_from_it_is_not_warm(tmp_path):
    sweep = ("--gaps=30", "--rounds=1", "--noDataTransfers")
    run = record(tmp_path, "--duration=0.5", "--passes=clean", "--hang-timeout=0.05", *sweep)
    woke_s = run.samples["at_s"][run.samples["state"] == State.AFTER_IDLE][0]
    since_waking_s = run.samples["at_s"][run.warm] - woke_s
    assert since_waking_s[since_waking_s > 0].min() > 0.2


def test_a_sweep_leaves_a_paced_runs_figures_paced(tmp_path):
    run = record(tmp_path, *CLEAN, "--rate=50", "--gaps=10ms", "--rounds=1")
    assert (run.samples["gap_s"][run.warm] > 0).all()


def test_a_range_of_sizes_is_swept_with_the_largest_as_the_runs_own(plan):
    run = report(plan, *CLEAN, "--shapes=*:1..4x128")
    assert [change["shapes"]["input_ids"][0] for change in run["shape_changes"]] == [4, 1, 2, 3]
    assert run["environment"]["shapes"] == {"input_ids": [4, 128]}


@pytest.mark.parametrize("flags", [[], ["--useCudaGraph"]])
def test_the_profiles_own_sizes_are_swept_and_profiled(plan, tmp_path, flags):
    run = record(tmp_path, "--duration=0.2", "--no-probes", "--size-sweep", *flags)
    warm = run.samples[run.samples["state"] == State.WARM]
    assert len(run.shape_sets) > 3
    assert set(warm["shape"]) == set(run.layer_ms_by_shape) == set(range(len(run.shape_sets)))
    assert not run.warnings


def test_a_sweep_that_cannot_run_says_why(plan):
    assert "no pauses" in report(plan, *CLEAN, "--size-sweep", "--rate=200")["warnings"][0]


def test_the_change_to_each_shape_is_timed(plan):
    changes = report(plan, *CLEAN, "--shapes=*:1x128", "--shapes=*:4x128")["shape_changes"]
    assert [change["shapes"] for change in changes] == [{"input_ids": [1, 128]}, {"input_ids": [4, 128]}]
    assert all(change["later_changes_ms"] > 0 for change in changes)
