"""The shipped sweep and tuning, opened again."""

from tests.helpers import SAMPLES, report, trtview

SWEEP, TUNING = (SAMPLES / f"studies/{name}.trtview" for name in ("convnet-capacity", "resnet50-tuning"))


def words(*arguments):
    return " ".join(trtview(*arguments).stdout.split())


def test_a_sweep_states_its_budget_and_a_throttled_gpu():
    printed = words("report", SWEEP)
    assert "p99 budget 10 ms" in printed and "Warning: The GPU was throttled (power cap)" in printed


def test_a_saved_sweep_says_how_many_gpus_a_rate_needs():
    result = trtview("capacity", SWEEP, "--rate=50000")
    printed = " ".join(result.stdout.split())
    assert "50,000 a second needs 3 GPUs" in printed and "--offer 16670." in printed and not result.stderr


def test_what_a_study_cannot_do_is_said(tmp_path):
    assert "no effect" in trtview("report", SWEEP, "--top=3").stderr and not trtview("report", SWEEP).stderr
    assert "is a capacity sweep" in trtview("diff", SWEEP, SWEEP, status=2).stderr
    assert "holds no engine" in trtview("tune", TUNING, "-o", tmp_path / "tuned", status=2).stderr


def test_the_baselines_advice_agrees_with_what_the_tuning_then_measured():
    (finding,) = [each for each in report(TUNING, "--run=baseline")["findings"] if each["gain_ms"]]
    assert finding["id"] == "narrow-stem" and "graph" not in finding["advice"] and "launches" not in finding["advice"]


def test_a_change_that_tracing_cannot_place_is_not_left_out():
    assert "Tracing cannot place the other -19.4 us." in words("diff", TUNING, TUNING, "--run=2", "--run=3")
    assert "cannot place" not in words("diff", TUNING, TUNING, "--run=1", "--run=2")
