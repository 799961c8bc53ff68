"""The shipped capacity search and tuning, opened again."""

import json

import pytest

from tests.helpers import SAMPLES, in_process

SEARCH = SAMPLES / "studies/convnet-capacity.trtview"
TUNING = SAMPLES / "studies/resnet50-tuning.trtview"

pytestmark = pytest.mark.slow


def words(result):
    return " ".join(result.stdout.split())


def test_a_search_states_its_budget_and_a_throttled_gpu():
    result = in_process("report", SEARCH)
    assert "p99 budget 10 ms" in words(result)
    assert "Warning: The GPU was throttled (power cap)" in words(result)
    assert result.stderr == ""


def test_a_saved_search_says_how_many_gpus_a_rate_needs():
    result = in_process("capacity", SEARCH, "--rate=50000")
    assert "50,000 a second needs 3 GPUs" in words(result)
    assert "--offer 16670." in words(result)
    assert result.stderr == ""


def test_an_option_for_layers_is_said_to_have_no_effect_on_a_search():
    assert "no effect" in in_process("report", SEARCH, "--top=3").stderr


def test_a_search_cannot_be_compared():
    assert "is a capacity search" in in_process("diff", SEARCH, SEARCH, status=2).stderr


def test_a_saved_tuning_cannot_be_tuned(tmp_path):
    assert "holds no engine" in in_process("tune", TUNING, "-o", tmp_path / "tuned", status=2).stderr


def test_the_baselines_advice_agrees_with_what_the_tuning_then_measured():
    (baseline,) = json.loads(in_process("report", "--json", TUNING, "--run=baseline").stdout)["runs"]
    (finding,) = [finding for finding in baseline["findings"] if finding["gain_ms"]]
    assert finding["id"] == "narrow-stem"
    assert "graph" not in finding["advice"]
    assert "launches" not in finding["advice"]


def test_a_change_that_tracing_cannot_place_is_not_left_out():
    printed = words(in_process("diff", TUNING, TUNING, "--run=2", "--run=3"))
    assert "The trace does not explain the other -19.4 us." in printed


def test_a_change_that_tracing_places_has_no_remainder():
    assert "does not explain" not in words(in_process("diff", TUNING, TUNING, "--run=1", "--run=2"))
