"""Nothing in a run's report contradicts the rest of it."""

import pytest

from tests.helpers import BERT, SAMPLES
from tests.synthetic import live_run, samples, woken
from trtview import open_run, summarize
from trtview.analysis.run_analysis import RunAnalysis
from trtview.cli.demonstration import RECORDING as DEMO
from trtview.model.environment import Environment
from trtview.model.trial import Trial
from trtview.report.document import Styled, Table
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.layout import lay_out
from trtview.report.lines import plain_text
from trtview.report.sections import answer, cold_start, idle_wakeup, latency, method, warm_against_cold, work
from trtview.report.timeline import Timeline


@pytest.fixture(scope="module")
def vit():
    return RunAnalysis(open_run(SAMPLES / "recordings/vit-trt8.5.trtview"))


@pytest.fixture(scope="module")
def bert():
    return RunAnalysis(open_run(BERT))


def text_of(section, analysis):
    lines = lay_out(section.blocks(analysis, TreeOptions()), 200)
    return " ".join(plain_text(lines).split())


def red_cells(section, analysis):
    table = next(block for block in section.blocks(analysis, TreeOptions()) if isinstance(block, Table))
    return [cell.text for row in table.rows for cell in row if isinstance(cell, Styled) and cell.style == "bad"]


def finding(run, finding_id):
    return next(listed for listed in summarize(run)["findings"] if listed["id"] == finding_id)


def no_help(cure):
    return Trial(cure, "without", "with", "a run", [2.0, 2.1, 1.9], [2.1, 1.9, 2.0], [], [], None)


@pytest.mark.slow
def test_a_slow_wake_up_within_the_noise_is_called_undecided(vit):
    assert "no slower" not in text_of(idle_wakeup, vit)
    assert "too little evidence" in text_of(idle_wakeup, vit)


@pytest.mark.slow
@pytest.mark.parametrize("section", [idle_wakeup, warm_against_cold])
def test_a_wake_up_that_is_not_judged_a_penalty_is_not_red(vit, section):
    assert "+1.525" not in red_cells(section, vit)


def test_a_lone_slow_gap_is_not_denied():
    run = live_run(samples(), woken(0.1), woken(1), woken(5, count=1, enqueue_ms=9))
    assert "After 5 s" in text_of(idle_wakeup, RunAnalysis(run))


def test_wake_ups_like_warm_runs_have_no_penalty():
    assert "no slower" in text_of(idle_wakeup, RunAnalysis(live_run(samples(), woken(1))))


def test_a_penalty_that_is_too_small_for_a_finding_is_not_denied():
    text = text_of(idle_wakeup, RunAnalysis(open_run(DEMO)))
    assert "at most 0.521 ms slower after gaps of up to 16 s" in text
    assert "no slower" not in text


def test_a_plan_advises_the_spin_wait_once(bert):
    text = text_of(answer, bert)
    assert "Launch as a CUDA graph, with a spin wait" in text
    assert "Spin while waiting" not in text


@pytest.mark.slow
def test_the_gaps_are_red_from_the_onset(bert):
    assert red_cells(idle_wakeup, bert)[0] == "+0.264"


@pytest.mark.slow
def test_keeping_warm_is_not_advised_where_it_did_not_help(bert):
    wake_up = finding(bert.run, "idle-wakeup")
    assert wake_up["title"] == "Allow for the wake-up after idle time"
    assert "run one" not in wake_up["advice"]


@pytest.mark.parametrize(("cure", "flag"), [("graph", "--useCudaGraph"), ("wait", "--useSpinWait")])
def test_a_cure_that_did_not_help_is_not_advised_for_unsteady_times(cure, flag):
    assert flag in finding(live_run(samples(noise=0.25)), "unstable")["advice"]
    assert flag not in finding(live_run(samples(noise=0.25), trials=[no_help(cure)]), "unstable")["advice"]


def test_a_cure_that_is_in_use_is_not_advised_for_unsteady_times():
    run = live_run(samples(noise=0.25), environment=Environment(method={"cuda_graph": True}))
    assert "--useCudaGraph" not in finding(run, "unstable")["advice"]


def test_pinning_is_not_advised_for_long_copies_where_it_did_not_help():
    pageable = Environment(method={"pinned": False})
    untried = live_run(samples(h2d_ms=2.5), environment=pageable)
    tried = live_run(samples(h2d_ms=2.5), environment=pageable, trials=[no_help("memory")])
    assert any("pinned" in listed["advice"] for listed in summarize(untried)["findings"])
    assert "pinned" not in finding(tried, "transfer-bound")["advice"]


@pytest.mark.slow
def test_the_answer_gives_a_kind_the_share_that_the_tables_give_it(vit):
    share = vit.shares.share_by_kind_name["matmul"]
    assert answer.where_text(vit).startswith(f"matmul {share:.0%}")
    assert "launch gaps 0.251 ms" in answer.where_text(vit)


@pytest.mark.slow
def test_one_processs_first_run_is_told_from_the_median_of_several(bert, vit):
    assert Timeline(bert).occasion(0) == "this process's start"
    assert "median of 5 processes" in text_of(warm_against_cold, bert)
    assert Timeline(vit).occasion(0) == "first run"


@pytest.mark.slow
def test_a_start_with_no_slow_run_is_not_steady_after_0_runs(vit):
    assert "0 runs" not in text_of(cold_start, vit)


@pytest.mark.slow
def test_a_programs_warm_time_has_one_figure():
    analysis = RunAnalysis(open_run(SAMPLES / "programs/sleeper.trtview"))
    assert analysis.idle[0].warm["wall_ms"] == pytest.approx(analysis.warm["wall_ms"])


@pytest.mark.slow
def test_a_layer_that_paid_nothing_is_not_listed_as_paying():
    analysis = RunAnalysis(open_run(SAMPLES / "recordings/lstm-trt8.5.trtview"))
    assert "+0.000" not in text_of(warm_against_cold, analysis)


@pytest.mark.slow
def test_the_rate_of_inferences_is_told_from_that_of_samples(vit):
    assert "476 inferences per second" in text_of(latency, vit)


@pytest.mark.slow
def test_a_region_whose_kernels_are_listed_is_not_said_to_hide_them(vit):
    assert "hide" not in finding(vit.run, "fused-region-dominates")["title"]


@pytest.mark.slow
def test_kernels_that_stand_alone_give_the_answer_and_the_table_their_shares():
    analysis = RunAnalysis(open_run(SAMPLES / "recordings/verbosity-none.trtview"))
    assert answer.where_text(analysis).startswith("convolution 79%")
    assert "convolution 78.8" in text_of(work, analysis)
    (on_the_web,) = method.blocks(analysis, TreeOptions())
    assert "those of their kernels" in plain_text(lay_out(on_the_web.make(), 1000))
