"""The verdict, and the interval behind it."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import simulation
from tests.analysis.compare.sides import BUILD_A
from tests.helpers import DATA, in_process, write
from tests.synthetic import layer_run, live_run, log_text, samples
from trtview import InputError, compare, open_run
from trtview.analysis.compare.comparison import Comparison
from trtview.model.intervals import Estimate, change_interval, difference_interval
from trtview.model.paired_timing import PairedTiming
from trtview.report.diff_phrases import verdict_sentence

INPUTS = DATA / "inputs"
ROUNDING = 1e-6


def test_a_shift_shows_through_independent_noise():
    steady = live_run(samples(8000, 0.2))
    shifted = live_run(samples(8000, 0.2, seed=1, compute_ms=2.0))
    assert compare(steady, shifted)["verdict"] == "slower"


def test_the_same_is_said_to_within_the_far_end_of_the_interval():
    diff = compare(live_run(samples(8000, 0.2)), live_run(samples(8000, 0.2, seed=1)))
    judged = diff["judged"]
    far_end = 100 * max(map(abs, judged["interval_ms"])) / judged["a_ms"]
    assert f"the same as A, to within {far_end:.1f}%" in diff["summary"]


def test_drift_widens_the_interval():
    steady = live_run(samples(8000, 0.2))
    drifting = live_run(*(samples(1000, compute_ms=ms) for ms in (1.6, 1.7, 1.8, 2.0, 2.0, 2.3, 2.4, 2.5)))
    diff = compare(steady, drifting)
    assert diff["verdict"] == "same"
    assert diff["judged"]["smallest_visible_percent"] > 10
    assert "too noisy to tell" in diff["summary"]


@pytest.mark.parametrize(
    ("options", "verdict"), [({}, "same"), ({"min_effect_percent": 0.5}, "slower"), ({"metric": "wall_p99"}, "slower")]
)
def test_the_minimum_effect_and_the_metric_can_be_chosen(options, verdict):
    with_stalls = samples(noise=0.001, compute_ms=1.92)
    with_stalls["wait_ms"][::20] += 5
    assert compare(live_run(samples(noise=0.001)), live_run(with_stalls), **options)["verdict"] == verdict


def test_a_metric_that_a_side_lacks_is_an_error():
    with pytest.raises(InputError, match="no such figure"):
        compare(open_run(BUILD_A), live_run(), metric="wall")


def test_an_incomplete_side_gets_no_verdict():
    whole = layer_run(("conv_1", 0.5), ("conv_2", 0.25), ("conv_3", 9))
    assert compare(whole, open_run(INPUTS / "cut-short.json"))["verdict"] == "unknown"


def test_a_side_with_several_runs_needs_a_pick():
    two = INPUTS / "two-runs.json"
    assert "1: two-runs #1; 2: two-runs #2" in in_process("diff", two, two, status=2).stderr


def test_two_runs_of_one_file_can_be_picked():
    two = INPUTS / "two-runs.json"
    diff = json.loads(in_process("diff", two, two, "--run=1", "--run=2", "--json").stdout)
    assert diff["judged"]["delta_ms"] == 0.25


def test_equal_medians_in_a_wide_interval_are_not_called_the_same():
    rows = np.concatenate([samples(400, compute_ms=ms) for ms in (1, 1.5, 2, 1, 2, 1.5, 1, 2)])
    sentence = verdict_sentence(Comparison([live_run(rows)], [live_run(rows.copy())]))
    assert sentence.startswith("The runs are too noisy to tell B from A, though B reads +0.0%")


def test_ten_rows_give_an_interval():
    diff = compare(open_run(INPUTS / "gate" / "ten-a.times.json"), open_run(INPUTS / "gate" / "ten-b.times.json"))
    low_ms, high_ms = diff["judged"]["interval_ms"]
    assert low_ms < diff["judged"]["delta_ms"] < high_ms
    assert "only means" not in " ".join(diff["warnings"])


def test_one_outlier_in_ten_rows_hides_nothing():
    a = samples(10)
    a["compute_ms"][0] = 30
    b = samples(10, seed=1, compute_ms=2.3)
    assert compare(live_run(a), live_run(b))["verdict"] == "slower"


def test_logs_with_only_averages_are_judged_on_their_means(tmp_path):
    def logged(ms):
        lines = [f"Average on 10 runs - GPU latency: {ms + extra} ms" for extra in np.linspace(0, 0.01, 9)]
        return open_run(write(tmp_path, str(ms), log_text(*lines)))

    diff = compare(logged(2), logged(3))
    assert diff["verdict"] == "slower"
    assert diff["judged"]["metric"] == "compute_mean"
    assert diff["judged"]["interval_ms"]


@pytest.mark.parametrize(("were_interleaved", "words"), [(False, "one after the other"), (True, "2 interleaved pairs")])
def test_the_verdict_says_how_its_processes_ran(were_interleaved, words):
    runs = [live_run(samples(seed=seed), was_interleaved=were_interleaved) for seed in (1, 2, 3, 4)]
    assert words in verdict_sentence(Comparison(runs[:2], runs[2:]))


def processes(count, levels_ms):
    """Returns runs that go through those levels, each a fifth slower than the first."""
    runs = []
    for number in range(count):
        blocks = [samples(200, compute_ms=ms * (1 + 0.2 * number)) for ms in levels_ms]
        runs.append(live_run(*blocks))
    return runs


@pytest.mark.parametrize("count", [1, 4])
def test_the_interval_in_percent_is_the_same_from_either_side(count):
    noisy = processes(count, (4, 9, 3, 5, 4, 12, 3, 4))
    quiet = processes(count, (1,))
    judgement = Comparison(noisy, quiet).judgement
    low, high = judgement.change_interval
    assert -1 < low < judgement.change < high < 0
    swapped = Comparison(quiet, noisy).judgement.change_interval
    assert swapped == pytest.approx((1 / (1 + high) - 1, 1 / (1 + low) - 1))


def assert_a_change_in_one_shows_in_the_other(one, other):
    if one.low > ROUNDING:
        assert other.low > 0
    if one.high < -ROUNDING:
        assert other.high < 0


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(st.floats(0.01, 10), min_size=6, max_size=6))
def test_the_intervals_in_percent_and_in_milliseconds_agree_on_whether_anything_changed(values):
    a = Estimate(*values[:3])
    b = Estimate(*values[3:])
    change = change_interval(a, b)
    assert -1 <= change.low <= change.high + ROUNDING
    assert_a_change_in_one_shows_in_the_other(change, difference_interval(a, b))
    assert_a_change_in_one_shows_in_the_other(difference_interval(a, b), change)

    paired = PairedTiming.of_blocks("compute_ms", values[:3], values[3:])
    assert -1 <= paired.change_interval.low <= paired.change_interval.high + ROUNDING
    assert_a_change_in_one_shows_in_the_other(paired.change_interval, paired.delta_interval_ms)


@pytest.mark.slow
@pytest.mark.parametrize("noise", simulation.NOISES)
def test_the_interval_keeps_its_promise(noise):
    rates = simulation.rates(noise, pairs=120)
    assert rates["A/A differs"] <= 10
    assert rates["+10% passes"] <= 5
    if noise == simulation.QUIET:
        assert rates["+5% is found"] >= 95
        assert rates["A/A passes"] >= 95
