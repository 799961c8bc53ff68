import json
from datetime import datetime, timezone

import numpy as np
import pytest

from benchmarks import trend as simulation
from tests.helpers import SAMPLES, in_process
from tests.synthetic import layer_run, samples
from trtview.analysis.compare.trend import Trend
from trtview.model.environment import Environment
from trtview.model.notice import Notice, NoticeKind
from trtview.report.document import Output
from trtview.report.render import html, text
from trtview.report.trend_phrases import doubts_on, trend_sentence, trend_warnings
from trtview.report.trend_report import TrendReport

SLOW = SAMPLES / "recordings/resnet50-b32.trtview"
FAST = SAMPLES / "recordings/resnet50-b32-s2d.trtview"


def series(*times_ms, noise=0.003, moves_all_layers=False):
    """Returns a side for each time. Its layer "head" takes all of a change, unless all six share it."""
    generator = np.random.default_rng(0)
    sides = []
    for number, ms in enumerate(times_ms):
        ms *= generator.lognormal(0, noise)
        each_ms = ms / 6 if moves_all_layers else 0.1
        layers = [(f"conv{row}", each_ms) for row in range(5)]
        rows = samples(200, seed=number, compute_ms=ms)
        sides.append([layer_run(*layers, ("head", ms - 5 * each_ms), samples=rows, commit=f"c{number}")])
    return sides


def places(trend):
    return [(change.shift.last_before, change.shift.first_after) for change in trend.changes]


def test_a_step_is_put_between_its_two_commits():
    assert "between c3 and c4" in trend_sentence(Trend(series(2, 2, 2, 2, 2.2, 2.2, 2.2)))


def test_a_level_series_says_that_it_did_not_change():
    assert "did not change" in trend_sentence(Trend(series(*[2] * 8)))


def test_noise_between_runs_is_no_change_though_each_run_is_steady():
    assert not Trend(series(*[2] * 20, noise=0.03)).changes


def test_a_slowdown_and_its_mending_are_both_found():
    assert places(Trend(series(2, 2, 2, 2.4, 2.4, 2.4, 2, 2))) == [(2, 3), (5, 6)]


def test_one_slow_run_is_an_outlier_and_no_change():
    trend = Trend(series(2, 2, 2.5, 2, 2))
    assert not trend.changes
    assert [outlier.run for outlier in trend.outliers] == [2]


def test_a_change_in_the_last_recording_asks_for_another():
    trend = Trend(series(2, 2, 2, 2, 2.3))
    assert "Only c4" in doubts_on(trend, trend.changes[0])[0]


def test_a_creep_is_one_gradual_change():
    (change,) = Trend(series(*2 * 1.005 ** np.arange(30))).changes
    assert not change.is_between_neighbours
    assert change.shift.change > 0.08


def test_a_step_under_the_minimum_effect_is_none():
    assert not Trend(series(2, 2, 2, 2.2, 2.2, 2.2), min_effect=0.2).changes


def test_only_the_layer_that_changed_is_named():
    (change,) = Trend(series(2, 2, 2, 2.3, 2.3)).changes
    assert [change.comparison.b.layers[group.match.b[0]].name for group in change.layers] == ["head"]


def test_no_layer_is_blamed_where_all_slowed_alike():
    (change,) = Trend(series(2, 2, 2, 2.3, 2.3, moves_all_layers=True)).changes
    assert not change.layers


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (Environment(gpu="A100"), Environment(gpu="L4"), "GPUs differ"),
        (Environment(tensorrt="10.3"), Environment(tensorrt="10.8"), "versions differ"),
        (Environment(shapes={"x": [1, 8]}), Environment(shapes={"x": [4, 8]}), "shapes differ"),
    ],
)
def test_another_setting_is_warned_of_where_it_starts(before, after, words):
    sides = series(2, 2, 2, 3, 3)
    for place, (run,) in enumerate(sides):
        run.environment = before if place < 3 else after
    trend = Trend(sides)
    (warning,) = trend_warnings(trend)
    assert warning.startswith("From c2 to c3")
    assert words in doubts_on(trend, trend.changes[0])[0]


def test_a_failed_run_is_left_out_and_the_change_spans_it():
    sides = series(2, 2, 2, 9, 2.3, 2.3)
    sides[3][0].notices = [Notice("It crashed.", NoticeKind.FAILED)]
    trend = Trend(sides)
    assert places(trend) == [(2, 4)]
    assert "somewhere from c2 to c4" in trend_sentence(trend)


def test_too_few_sound_recordings_give_no_trend():
    sides = series(2, 2, 3)
    sides[0][0].notices = [Notice("It is cut.", NoticeKind.CUT_SHORT)]
    assert "trend is unknown" in text.render(TrendReport(Trend(sides)), Output())


def test_a_step_within_one_commit_is_not_laid_on_the_code():
    sides = series(2, 2, 2, 2.3, 2.3)
    sides[3][0].commit = "c2"
    trend = Trend(sides)
    assert "one commit" in doubts_on(trend, trend.changes[0])[0]


def test_recordings_in_a_shuffled_order_are_warned_of():
    sides = series(2, 2, 2)
    for (run,), day in zip(sides, (2, 1, 3)):
        run.origin = datetime(2025, 1, day, tzinfo=timezone.utc)
    assert "another order" in trend_warnings(Trend(sides))[0]


def test_a_commits_name_stays_text_on_the_page():
    sides = series(2, 2, 2, 3, 3)
    sides[3][0].commit = "<img src=x>"
    assert "<img src=x>" not in html.render(TrendReport(Trend(sides)), Output())


def test_real_recordings_name_the_layer_that_was_rewritten():
    data = json.loads(in_process("diff", SLOW, SLOW, FAST, FAST, "--trend", "--json").stdout)
    (change,) = data["trend"]["changes"]
    assert "conv1" in change["layers"][0]["after"][0]
    assert data["spread_percent"] > 20


def test_a_long_trend_fits_on_one_screen_with_its_largest_change():
    times_ms = [ms for ms in (2, 2.2, 2, 3, 2, 2.3) for _ in range(15)]
    shown = text.render(TrendReport(Trend(series(*times_ms))), Output(80, is_summary=True))
    assert len(shown.splitlines()) <= 50
    assert "Slower between c44 and c45" in shown


def test_a_trend_takes_three_recordings():
    assert "at least 3" in in_process("diff", SLOW, FAST, "--trend", status=2).stderr


@pytest.mark.slow
def test_false_alarms_are_rare():
    assert simulation.false_alarms("1% noise", 10, series=100) <= 5


@pytest.mark.slow
def test_a_step_of_five_times_the_noise_is_seldom_missed():
    assert simulation.misses("1% noise", 10, 0.05, place=5, series=100) <= 5
