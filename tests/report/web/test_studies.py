"""The pages of a tuning, a capacity search, a program and a sweep, in a real browser."""

import math
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.helpers import SAMPLES
from tests.report.render.test_findings_memory_and_sweep import swept_run
from tests.report.web.pages import PHONE_WIDTH, SELECTED, address_of, page_of, section

TUNING = SAMPLES / "studies/resnet50-tuning.trtview"
CAPACITY = SAMPLES / "studies/convnet-capacity.trtview"
WINNER = "space-to-depth+graph+spin-wait"
CIRCLES = "nodes => nodes.map(node => ['cx', 'cy', 'r'].map(name => Number(node.getAttribute(name))))"

pytestmark = pytest.mark.slow


def test_the_winner_is_marked(made, opened):
    page = opened(made(TUNING))
    expect(page.locator("h1").last).to_have_text(f"The winner: {WINNER}")
    expect(page.locator("summary", has_text="the winner")).to_contain_text(WINNER)
    expect(section(page, "Measured").locator(".name.bold")).to_have_text("spin-wait")


def test_any_variants_layers_open_and_can_be_linked(made, opened):
    page = opened(made(TUNING))
    section(page, "Measured").get_by_role("link", name="baseline").click()
    baseline = page.locator("details[open]")
    expect(baseline.locator("summary")).to_contain_text("baseline")
    baseline.locator(".body .text").nth(2).click()
    chosen = baseline.locator(SELECTED).text_content()
    reopened = opened(made(TUNING), address_of(page))
    expect(reopened.locator(f"details[open] {SELECTED}")).to_have_text(chosen)


def test_a_mark_opens_its_variant(made, opened):
    page = opened(made(TUNING))
    section(page, "Measured").locator("circle.hue-blue").click()
    expect(page.locator("details[open] summary")).to_contain_text("no-aux-streams")
    expect(page.locator("details[open] .body")).to_contain_text("conv1")


@pytest.mark.parametrize("width", [PHONE_WIDTH, 1300])
def test_no_variants_mark_hides_another(made, opened, width):
    circles = section(opened(made(TUNING), width=width), "Measured").locator("circle").evaluate_all(CIRCLES)
    gaps = [math.dist(one[:2], other[:2]) - one[2] - other[2] for one, other in combinations(circles, 2)]
    assert len(circles) == 5
    assert min(gaps) >= 0


def test_an_error_of_zero_is_drawn_at_zero(made, opened):
    plot = section(opened(made(TUNING)), "Measured").locator("svg")
    zero = plot.locator("text[text-anchor=end]").get_by_text("0", exact=True)
    baseline = plot.locator("circle.hue-grey")
    assert float(baseline.get_attribute("cy")) == pytest.approx(float(zero.get_attribute("y")), abs=5)


def test_a_trial_that_a_long_run_overturned_says_so(made, opened):
    measured = section(opened(made(CAPACITY)), "Measured")
    expect(measured.locator("tr", has_text="25,621")).to_contain_text("overturned by a long run")
    measured.locator("circle.hollow").dispatch_event("pointerenter")
    expect(measured.locator(".readout")).to_contain_text("overturned by a long run")


def test_the_ring_has_a_label(made, opened):
    measured = section(opened(made(CAPACITY)), "Measured")
    expect(measured.locator("svg .name")).to_have_text("best")
    expect(measured.locator(".legend span:has(.ring)")).to_have_text("best")


def test_a_programs_engines_are_links(made, opened):
    page = opened(made(SAMPLES / "programs/pipeline.trtview"))
    section(page, "Engines").get_by_role("link", name="engine 2").click()
    expect(page.get_by_role("heading", name="engine 2")).to_be_in_viewport()


def test_a_sweep_is_a_curve_through_its_sizes(tmp_path, opened):
    plot = section(opened(page_of(tmp_path, swept_run())), "Shapes").locator("svg.plot").first
    joined = "L".join(f"{x} {y}" for x, y, _ in plot.locator("circle").evaluate_all(CIRCLES))
    expect(plot.locator("path.line")).to_have_attribute("d", f"M{joined}")
