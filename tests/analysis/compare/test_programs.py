"""Comparisons in which a side is a program."""

import csv
import io

import numpy as np
import pytest

from tests.analysis.compare.sides import BUILD_A, recording
from tests.helpers import SAMPLES, in_process
from tests.synthetic import live_run, samples
from trtview import InputError, compare, open_run, open_runs
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.gate import TRIPPED, UNJUDGED, check_gate
from trtview.model.program import ProgramFacts

SLEEPER = SAMPLES / "programs" / "sleeper.trtview"
TORCH_A = SAMPLES / "programs" / "torch-a.trtview"
TORCH_B = SAMPLES / "programs" / "torch-b.trtview"


def warnings_about_shapes(engine):
    warnings = compare(open_run(SLEEPER), recording(engine))["warnings"]
    return [text for text in warnings if "shapes" in text]


def test_another_batch_shows_in_the_layers():
    assert warnings_about_shapes("resnet50-b32") == [
        "The layers' shapes differ, as at another batch: 1x4x224x224 > 1x64x112x112 against "
        "32x4x224x224 > 32x64x112x112."
    ]


def test_the_same_batch_gets_no_warning():
    assert warnings_about_shapes("resnet50-rtx1.6") == []


def test_an_engine_that_is_not_awaited_is_judged_by_its_kernels():
    diff = compare(open_runs(TORCH_A)[0], open_runs(TORCH_B)[0])
    assert diff["judged"]["metric"] == "layer_sum"
    assert diff["verdict"] == "same"
    assert diff["findings"] == []
    assert "input shapes are not seen" in " ".join(diff["warnings"])


def test_a_verdict_on_the_enqueue_says_so_and_passes_no_gate_unasked():
    gated = in_process("diff", TORCH_A, BUILD_A, "--run=2", "--fail-above=5%", status=2)
    assert "the host's cost of launching" in " ".join(gated.stdout.split())
    assert "--metric enqueue" in gated.stderr


@pytest.mark.parametrize(("run", "words"), [("2", "--metric layers"), ("outside", "All together they take 39.3 us")])
def test_no_advice_names_a_flag_that_a_program_cannot_take(run, words):
    printed = in_process("diff", TORCH_A, TORCH_B, f"--run={run}", "--full").stdout
    assert "--useCudaGraph" not in printed
    assert "--export" not in printed
    assert words in printed


def test_a_figure_that_a_program_lacks_names_one_that_it_has():
    with pytest.raises(InputError, match="--metric wall_p99"):
        compare(open_run(SLEEPER), open_run(SLEEPER), metric="p99")


def test_a_programs_csv_has_shares_of_its_kernel_time():
    rows = csv.DictReader(io.StringIO(in_process("report", SLEEPER, "--format=csv").stdout))
    assert sum(float(row["percent"]) for row in rows) == pytest.approx(100)


def launch_bound_engine(enqueue_ms):
    return live_run(samples(enqueue_ms=enqueue_ms, compute_ms=enqueue_ms, wait_ms=0.01))


def launch_bound_program(enqueue_ms, level, has_cupti=True):
    rows = samples(enqueue_ms=enqueue_ms, compute_ms=np.nan, wait_ms=0.01)
    return live_run(rows, program=ProgramFacts(level=level, awaited_share=1, has_cupti=has_cupti))


def warnings_about_watching(comparison):
    return [text for text in comparison.warnings if "cost of watching" in text]


@pytest.mark.parametrize(
    ("level", "enqueue_ms", "said", "status"),
    [
        ("kernels", 1.13, "the whole difference", UNJUDGED),
        ("kernels", 2, "which slows launches", TRIPPED),
        ("calls", 1.13, "which slows launches", TRIPPED),
    ],
)
def test_a_program_is_not_blamed_for_the_cost_of_watching_it(level, enqueue_ms, said, status):
    comparison = Comparison([launch_bound_engine(1)], [launch_bound_program(enqueue_ms, level)])
    (warning,) = warnings_about_watching(comparison)
    assert said in warning
    assert "B's" in warning
    assert check_gate(comparison, 0.05).exit_status == status


@pytest.mark.parametrize(("enqueue_ms", "status"), [(1.04, UNJUDGED), (1.13, TRIPPED)])
def test_less_is_put_down_to_watching_without_cupti(enqueue_ms, status):
    comparison = Comparison([launch_bound_engine(1)], [launch_bound_program(enqueue_ms, "kernels", has_cupti=False)])
    assert check_gate(comparison, 0.02).exit_status == status


def test_watching_only_ranges_excuses_nothing():
    comparison = Comparison([launch_bound_engine(1)], [launch_bound_program(1.13, "ranges")])
    assert warnings_about_watching(comparison) == []
    assert check_gate(comparison, 0.05).exit_status == TRIPPED


def test_two_programs_that_were_watched_alike_are_judged():
    comparison = Comparison([launch_bound_program(1, "kernels")], [launch_bound_program(1.13, "kernels")])
    assert check_gate(comparison, 0.05).exit_status == TRIPPED


def test_a_report_says_what_watching_may_have_cost():
    assert "Up to 0.145 ms of the enqueue may be the cost of watching" in in_process("report", SLEEPER).stdout
