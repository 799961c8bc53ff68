"""The answer at the top of the cold view."""

from tests.synthetic import live_run, samples, woken
from tests.tui.driving import opened, text_of
from trtview.analysis.run_analysis import RunAnalysis
from trtview.cli.demonstration import RECORDING as DEMO
from trtview.tui.views.cold import cold_answer


def answer(run):
    return text_of(cold_answer(RunAnalysis(run), 80))


def test_the_idle_penalty_names_its_memory_where_both_kinds_were_timed():
    assert "After idle with pinned memory, at most 0.112 ms slower" in answer(opened(DEMO))


def test_the_idle_penalty_names_no_memory_where_one_kind_was_timed():
    assert "After idle no slower" in answer(live_run(samples(), woken(1)))
