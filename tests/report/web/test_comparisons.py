"""The pages of a diff and a spread, in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.helpers import SAMPLES
from tests.report.web.pages import (
    BUILDS,
    DIFF,
    NAMES,
    PHONE_WIDTH,
    ROWS,
    SPREAD,
    VIT,
    filtered,
    row_count,
    start_printing,
    width_of,
)

REBUILD = ("diff", BUILDS[0], BUILDS[2])
DELTA, A, B, KIND, CHANGES = range(1, 6)  # a row's cells, after its name

pytestmark = pytest.mark.slow


def column(page, place):
    """Returns a column of every row, with those that are scrolled out of view."""
    page.get_by_label("Filter").dispatch_event("input")
    start_printing(page)
    return page.locator(f".printed td:nth-child({place + 1})").all_text_contents()


def test_changed_and_unchanged_are_told_apart(made, opened):
    page = opened(made(*REBUILD))
    changes = column(page, CHANGES)
    unchanged = changes.count("unchanged")
    assert 0 < unchanged < len(changes)
    assert filtered(page, "unchanged") == unchanged
    assert filtered(page, "changed") == len(changes) - unchanged
    assert "unchanged" not in column(page, CHANGES)


def test_a_precision_finds_every_row_that_changed_to_it(made, opened):
    page = opened(made(*DIFF))
    changed_precision = sum("precision" in changes for changes in column(page, CHANGES))
    filtered(page, "FP32")
    assert sum("precision" in changes for changes in column(page, CHANGES)) == changed_precision > 20


def test_delta_sorts_by_size_and_then_each_way(made, opened):
    page = opened(made(*REBUILD))
    for key in (lambda delta: -abs(delta), lambda delta: -delta, lambda delta: delta):
        deltas = list(map(float, column(page, DELTA)))
        assert list(map(key, deltas)) == sorted(map(key, deltas))
        page.get_by_role("treegrid").get_by_role("columnheader", name="delta").click()


def test_a_kind_leads_to_its_rows_which_show_it(made, opened):
    page = opened(made(*DIFF))
    convolutions = column(page, KIND).count("convolution")
    page.get_by_role("link", name="convolution").click()
    expect(page.get_by_label("Filter")).to_have_value("only:convolution")
    assert row_count(page) == convolutions == 20
    expect(page.locator(ROWS).first).to_be_in_viewport()


def test_a_filter_changes_no_bars_length(made, opened):
    page = opened(made(*DIFF))
    row = page.locator(ROWS).nth(5)
    name = row.locator(".first").get_attribute("title")
    length = width_of(row.locator(".bar i"))
    filtered(page, name)
    assert width_of(page.locator(ROWS).first.locator(".bar i")) == length


def test_a_diff_keeps_its_figures_on_a_phone(made, opened):
    page = opened(made(*DIFF), width=PHONE_WIDTH)
    row = page.locator(ROWS).first
    row.click()
    for place in (DELTA, A, B, CHANGES):
        cell = row.get_by_role("gridcell", include_hidden=True).nth(place)
        expect(cell).to_be_in_viewport(ratio=0.99)
        expect(page.locator(".detail")).to_contain_text(cell.inner_text())


def test_a_tactic_wraps_beside_its_side(made, opened):
    row = opened(made(*DIFF), width=PHONE_WIDTH).locator("p.row", has_text=re.compile(r"tactic +A")).first
    side, tactic = (part.bounding_box() for part in row.locator("> span").all())
    assert tactic["y"] == side["y"]
    assert tactic["x"] >= side["x"] + side["width"] - 1


def test_a_spread_names_its_fastest_run(made, opened):
    page = opened(made(*SPREAD))
    expect(page.locator("main")).to_contain_text("Run 3 (resnet18-fp16-b) measured fastest.")
    expect(page.locator("tr", has=page.locator(".good"))).to_contain_text("resnet18-fp16-b")


def test_a_spread_names_layers_as_a_report_does(made, opened):
    page = opened(made(*SPREAD))
    expect(page.locator(NAMES).nth(1)).to_have_text("Reformat FP32 layout (output of maxpool/MaxPool)")


def test_a_spreads_warnings_name_runs_by_number(made, opened):
    page = opened(made("diff", VIT, SAMPLES / "recordings/vit-trt8.5.trtview", BUILDS[0]))
    warnings = "\n".join(page.locator("p", has_text="Warning:").all_inner_texts())
    assert "Run 3" in warnings
    assert re.findall(r"\bB\b|\bA(?::|'s)|\b(?:in|of|than) A\b", warnings) == []


def test_runs_with_long_names_are_whole_on_a_phone(tmp_path, made, opened):
    names = [f"resnet18-nightly-build-of-the-release-{day}-for-the-datacentre-gpu" for day in ("mon", "tue", "wed")]
    profiles = [
        shutil.copy(build / f"{build.name}.profile.json", tmp_path / f"{name}.json")
        for build, name in zip(BUILDS, names)
    ]
    shown = opened(made("diff", *profiles), width=PHONE_WIDTH).locator("table").first.locator("td:first-child")
    expect(shown).to_contain_text([f"{number} {name}" for number, name in enumerate(names, start=1)])
