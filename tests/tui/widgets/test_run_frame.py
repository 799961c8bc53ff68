"""The title of a run's screen, and its first answers."""

import pytest

from tests.helpers import BERT, SAMPLES
from tests.synthetic import live_run, samples, woken
from tests.tui.driving import opened, text_of
from trtview import open_runs
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.widgets.run_frame import answer_lines
from trtview.tui.widgets.title_line import title_line


def answer(run, width=80):
    """Returns the answer's words, whatever its spacing and wrapping."""
    return " ".join(text_of(answer_lines(LiveAnalysis(run), width)).split())


def test_the_title_has_the_clock():
    assert "1980 MHz" in text_of([title_line(LiveAnalysis(opened(BERT)), [], 80)])


def test_the_answers_have_the_speed_and_the_first_change():
    assert answer(opened(BERT)).startswith("End to end 0.758 ms")
    assert "Change first Try FP16" in answer(opened(BERT))


@pytest.mark.parametrize("width", [60, 70, 80])
def test_a_narrow_frame_keeps_the_gain_whole(width):
    lines = answer_lines(LiveAnalysis(opened(SAMPLES / "recordings/vit-trt8.5.trtview")), width)
    assert "0.81 ms" in " ".join(text_of(lines).split())
    assert max(map(len, text_of(lines).split("\n"))) <= width


def test_the_speed_has_one_unit():
    engine, *_ = open_runs(SAMPLES / "programs/torch-a.trtview")
    assert answer(engine).startswith("Enqueue 98.5 us p99 148 ")


def test_the_idle_penalty_comes_with_its_phase_and_its_onset():
    assert "After idle +0.425 ms after 16 s, mostly in enqueue; starts by 10 ms" in answer(opened(BERT))


def test_a_penalty_at_the_longest_gap_alone_names_the_gap_before():
    run = live_run(samples(), woken(1), woken(8), woken(16, h2d_call_ms=5.9))
    assert "after 16 s, mostly in H2D call; little after 8 s" in answer(run)


def test_a_servers_worst_spike_comes_with_its_cause():
    engine, *_ = open_runs(SAMPLES / "programs/planted-spikes.trtview")
    assert "The worst took 20.9 ms: the thread took 8,192 page faults" in answer(engine)


def test_a_few_small_spikes_take_no_row():
    live = LiveAnalysis(opened(SAMPLES / "recordings/vit.trtview"))
    assert live.analysis.spikes.total
    assert "spike" not in text_of(answer_lines(live, 80))
