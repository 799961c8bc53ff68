"""The timeline."""

import pytest

from tests.helpers import SAMPLES
from tests.synthetic import live_run, samples
from tests.tui.driving import click_at, opened, running, screen, send, text_of, viewer
from trtview.model.samples import Pass, State
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.plots.latency import LatencyPlot, whole_window


@pytest.fixture(scope="module")
def plot_with_a_gap():
    """A slow first run, a second of work, six idle seconds and another second of work, in 100 columns."""
    rows = samples(2000)
    rows["state"][0] = State.FIRST
    rows["state"][1000] = State.AFTER_IDLE
    rows["gap_s"][1000] = 6
    run = live_run(rows)
    run.samples["at_s"] = [number / 1000 for number in range(2000)]
    run.samples["at_s"][1000:] += 6
    run.samples["wall_ms"][0] = 900
    run.samples["wall_ms"][1000] = 2 * rows["wall_ms"][1]
    timeline = LiveAnalysis(run).timeline
    return LatencyPlot(timeline, whole_window(timeline, is_growing=False), 100)


def test_an_idle_gap_takes_its_room(plot_with_a_gap):
    dotted = set()
    for row in text_of(plot_with_a_gap.lines(14)).split("\n"):
        dotted.update(x for x, glyph in enumerate(row) if "⠁" <= glyph <= "⣿")
    assert min(dotted) < 12
    assert not dotted & set(range(20, 78))
    assert max(dotted) > 86


def test_a_first_run_is_told_of_and_flattens_nothing(plot_with_a_gap):
    marks, top, *_ = text_of(plot_with_a_gap.lines(14)).split("\n")
    assert "F first run 900 ms" in marks
    assert "↑" in top
    assert not plot_with_a_gap.is_log


@pytest.mark.parametrize("percentile", ["p50", "p99"])
def test_the_percentiles_are_labelled(plot_with_a_gap, percentile):
    assert percentile in text_of(plot_with_a_gap.lines(14))


@pytest.mark.slow
async def test_the_timeline_keeps_a_lone_peak_and_zooms_to_it():
    rows = samples(100_000)
    rows["h2d_call_ms"][54_321] = 9
    rows["wall_ms"][54_321] = 9
    app = viewer(live_run(rows))
    async with running(app) as pilot:
        await send(pilot, "2")
        assert "•" in screen(app)
        assert "Iteration 54,321, spike" in screen(app)
        assert "H2D call*" in screen(app)
        await send(pilot, *["plus"] * 12)
        assert "1 of 100,000 iterations" in screen(app)
        await send(pilot, "right", "h")
        assert "Iteration 54,322" in screen(app)
        assert "counts on a log scale" in screen(app)


def whole_plot(run):
    timeline = LiveAnalysis(run).timeline
    return LatencyPlot(timeline, whole_window(timeline, is_growing=False), 100)


def test_an_idle_gap_is_labelled(plot_with_a_gap):
    assert "░ engine idle ░" in text_of(plot_with_a_gap.lines(14))


@pytest.mark.parametrize(
    ("other_pass", "label"),
    [(Pass.LAYERS, "timing layers"), (Pass.KERNELS, "tracing kernels"), (Pass.TRIAL, "trying other settings")],
)
def test_a_stretch_of_another_pass_is_labelled(other_pass, label):
    rows = samples(3000)
    rows["pass"][500:2500] = other_pass
    assert f"░ {label} ░" in text_of(whole_plot(live_run(rows)).lines(14))


def test_a_stretch_with_no_known_cause_is_given_none():
    run = live_run(samples(2000))
    run.samples["at_s"][1000:] += 6
    assert "░ no samples ░" in text_of(whole_plot(run).lines(14))


def test_the_legend_has_only_the_marks_in_view(plot_with_a_gap):
    assert plot_with_a_gap.legend() == "F first  I idle  ░ not timed"


def test_the_highest_dot_has_a_mark_and_a_figure_though_it_is_no_spike():
    plot = whole_plot(opened(SAMPLES / "recordings/resnet50-b32.trtview"))
    slowest = plot.timeline.slowest_warm(plot.in_view)
    assert slowest not in plot.timeline.marks["!"]
    assert "•" in text_of(plot.lines(14))
    assert f"max {plot.timeline.ms[slowest]:.2f}" in text_of(plot.lines(14))


@pytest.mark.slow
async def test_a_point_below_its_columns_slowest_is_reached_by_key_and_by_click():
    rows = samples(10_000)
    rows["h2d_call_ms"][5000] += 2
    rows["h2d_call_ms"][5001] += 1
    app = viewer(live_run(rows))
    async with running(app) as pilot:
        await send(pilot, "2", "up")
        assert "Iteration 5,000," in screen(app)
        await send(pilot, "down")
        assert "Iteration 5,001," in screen(app)
        place = next((row.index("◆"), y) for y, row in enumerate(screen(app).split("\n")) if "◆" in row)
        await send(pilot, "up")
        assert "Iteration 5,000," in screen(app)
        await click_at(pilot, *place)
        assert "Iteration 5,001," in screen(app)
