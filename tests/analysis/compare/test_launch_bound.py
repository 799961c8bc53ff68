"""A gate on launch-bound engines goes by their GPU work and their launches, where the host's noise hides their time."""

import json

import numpy as np
import pytest

from benchmarks import simulation
from benchmarks.simulation import Engine
from tests.helpers import in_process
from tests.plans import write_plan
from trtview import open_runs
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.gate import PASSED, TRIPPED, UNJUDGED, check_gate
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.samples import Pass, is_held
from trtview.report.timeline import Timeline
from trtview.worker.measure.loaded_engine import LoadedEngine

NOISY = ((1, 1.25, 1.02), (1.25, 1.01, 1.04))  # the pace of each of A's processes, and of B's
QUIET = ((1, 1, 1), (1, 1, 1))
USUAL = Engine()


def side(engine, paces):
    generator = np.random.default_rng(0)
    return [simulation.held_process(generator, engine, lambda _generator, pace=pace: pace) for pace in paces]


def gate(b, a=USUAL, paces=NOISY, metric=None):
    return check_gate(Comparison(side(a, paces[0]), side(b, paces[1]), metric), 0.05)


@pytest.mark.parametrize(
    ("b", "status"),
    [
        (Engine(), PASSED),
        (Engine(launches=110), TRIPPED),
        (Engine(launches=110, work_ms=0.4), TRIPPED),
        (Engine(launches=90, work_ms=0.8), PASSED),
        (Engine(launches=90, work_ms=1.6), TRIPPED),
        (Engine(launch_ms=0.012), UNJUDGED),
        (Engine(launch_ms=0.03), TRIPPED),
        (Engine(launches=130, launch_ms=0.0075), UNJUDGED),
        (Engine(launches=130, launch_ms=0.0082), UNJUDGED),
    ],
    ids=[
        "equal",
        "more launches",
        "more launches and less work",
        "fewer launches that hide more work",
        "fewer launches that do not hide it",
        "a suspicious enqueue",
        "a clearly slow enqueue",
        "more launches that are cheaper",
        "cheaper launches that read just over the limit",
    ],
)
def test_the_gate_gives_the_answer_that_is_true_of_the_latency(b, status):
    assert gate(b).exit_status == status


def test_the_gate_says_what_it_judged():
    assert "the GPU's work (+0.0%) and the number of launches (+10.0%)" in gate(Engine(launches=110)).message


def test_plain_timing_wins_where_it_decides():
    result = gate(Engine(launches=130, launch_ms=0.0075), paces=QUIET)
    assert (result.exit_status, result.counts_launches) == (PASSED, False)


def test_a_chosen_metric_is_judged_as_it_was_timed():
    assert gate(USUAL, metric="compute").exit_status == UNJUDGED


def test_work_that_outlasts_the_last_launch_is_not_taken_as_hidden():
    a = side(USUAL, NOISY[0])
    b = side(Engine(work_ms=0.8), NOISY[1])
    for run in b:
        run.samples["compute_ms"][run.warm] += 0.15
    assert check_gate(Comparison(a, b), 0.05).exit_status == TRIPPED


def test_engines_that_never_wait_for_the_host_are_judged_as_they_were_timed():
    bound_by_the_gpu = Engine(work_ms=1.5)
    assert Comparison(side(bound_by_the_gpu, NOISY[0]), side(bound_by_the_gpu, NOISY[1])).launch_bound is None


@pytest.mark.slow
@pytest.mark.parametrize(("case", "outcome"), [("equal", "passes"), ("+10% launches", "trips")])
def test_the_gate_is_right_on_a_simulated_noisy_host(case, outcome):
    host = simulation.HOSTS[simulation.NOISY_HOST]
    assert simulation.launch_bound_rates(simulation.LAUNCH_BOUND_CASES[case], host, 40)[outcome] >= 95


@pytest.fixture
def live_diff(simulated_workers, tmp_path, monkeypatch):
    """Diffs two launch-bound engines on a noisy host, with no time for further rounds. Returns the JSON."""
    monkeypatch.setattr(LoadedEngine, "spare_copies", 99)
    monkeypatch.setenv("DOUBLE_LIBCUDA", "1")
    monkeypatch.setenv("DOUBLE_HOST_PACES", "1,1.25,1.01,1.25,1.02,1.04")  # the workers start as AB, BA, AB

    def diff(*flags, both=None, **b):
        spec = {"run_ms": 4, "work_ms": 2, **(both or {})}
        engines = (write_plan(tmp_path, "a.engine", **spec), write_plan(tmp_path, "b.engine", **spec | b))
        brief = ("--warmUp=10", "--time-limit=0", "--different-outputs", "--json")
        done = in_process("diff", *engines, *brief, "--record", tmp_path / "diff.trtview", *flags, status=None)
        return json.loads(done.stdout)

    return diff


GATE = ("--fail-above=5%", "--duration=0.1")
NO_TRACE = "--passes=clean"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], [NO_TRACE]], ids=["traced", "captured"])
def test_a_live_gate_trips_on_added_launches(live_diff, flags):
    diff = live_diff(*GATE, *flags, added_launches=4, run_ms=4.4)
    assert diff["launch_bound"]["launches"] == {"a": 33, "b": 37}
    assert diff["launch_bound"]["gpu_work_ms"] == pytest.approx({"a": 2, "b": 2}, rel=0.01)
    assert diff["gate"]["exit_status"] == TRIPPED


@pytest.mark.slow
def test_the_sides_of_a_recording_give_the_gate_of_the_live_diff(live_diff, tmp_path):
    live = live_diff(*GATE, NO_TRACE, added_launches=4, run_ms=4.4)["gate"]
    recording = tmp_path / "diff.trtview"
    again = in_process("diff", recording, recording, "--run=1", "--run=2", "--fail-above=5%", "--json", status=TRIPPED)
    assert json.loads(again.stdout)["gate"] == live


@pytest.mark.slow
def test_an_equal_engine_passes_at_the_first_look(live_diff, tmp_path):
    assert live_diff("--fail-above=5%", NO_TRACE)["gate"]["exit_status"] == PASSED
    first, *_ = open_runs(tmp_path / "diff.trtview")
    assert first.samples["wall_ms"][first.warm].sum() < 500  # of the 1,000 ms that were planned


@pytest.mark.slow
def test_held_inferences_stay_out_of_the_figures_and_the_timeline(live_diff, tmp_path):
    live_diff(*GATE, NO_TRACE)
    run, *_ = open_runs(tmp_path / "diff.trtview")
    assert is_held(run.samples).any()
    assert run.latency("compute_ms").min == pytest.approx(4, rel=0.01)
    assert Pass.HELD not in run.samples["pass"][Timeline(RunAnalysis(run)).rows]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "both"),
    [
        (["--duration=0.1"], {}),
        ([*GATE, "--metric=compute"], {}),
        ([*GATE, "--useCudaGraph"], {}),
        ([*GATE, "--pageable"], {}),
        ([*GATE, "--infStreams=2"], {}),
        (GATE, {"reads_a_shape_back": True}),
        (GATE, {"run_ms": 0.5}),
    ],
    ids=["no gate", "a metric", "a graph", "pageable", "several in flight", "a data-dependent shape", "GPU-bound"],
)
def test_other_diffs_have_no_held_times(live_diff, tmp_path, flags, both):
    live_diff(*flags, NO_TRACE, both=both)
    assert not any(is_held(run.samples).any() for run in open_runs(tmp_path / "diff.trtview"))


@pytest.mark.slow
def test_launches_that_cannot_be_counted_leave_the_plain_timing(live_diff, monkeypatch):
    monkeypatch.setenv("DOUBLE_NO_CAPTURE", "1")
    assert live_diff(*GATE, NO_TRACE)["gate"]["exit_status"] == UNJUDGED
