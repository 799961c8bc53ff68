"""The table of layers in a real browser: its filter, its links, and how it prints and fits a phone."""

import pytest
from playwright.sync_api import expect

from tests.report.web.pages import (
    BUILDS,
    NAMES,
    PHONE_WIDTH,
    ROWS,
    SELECTED,
    VIT,
    address_of,
    filtered,
    page_of,
    section,
    start_printing,
)
from tests.synthetic import layer, layer_run

CLIPPED = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth + 1).map(node => node.textContent)"

pytestmark = pytest.mark.slow


def test_the_filter_finds_what_the_page_prints(made, opened):
    page = opened(made(VIT), width=1200)
    for text, found in {
        "patch_embed.proj": "patch_embed/proj/Conv",
        "blocks.0.mlp.fc1": "GELU",
        "fused attention ": "fused attention",
        "normalization": "LayerNorm",
        "data movement": "Concat",
        "blocks.*/mlp/fc2": "MatMul+Add",
    }.items():
        filtered(page, text)
        expect(page.locator(".body")).to_contain_text(found)
        expect(page.locator(".body")).not_to_contain_text("qkv/MatMul")


def test_no_detail_or_address_outlives_its_row(made, opened):
    page = opened(made(BUILDS[0]), "#p0-layer-1")
    expect(page.locator(SELECTED)).to_be_in_viewport()
    assert filtered(page, "no such layer") == 0
    expect(page.locator(".detail")).to_be_empty()
    assert address_of(page) == "#p0"


@pytest.mark.parametrize(("grouping", "name"), [("structure", "fused attention x12"), ("module", "patch_embed")])
def test_a_row_of_many_layers_can_be_linked(made, opened, grouping, name):
    page = opened(made(VIT), "#p0-layer-1", width=1200)
    page.get_by_label("Group by").select_option(grouping)
    page.locator(NAMES).get_by_text(name, exact=True).click()
    reopened = opened(made(VIT), address_of(page), width=1200)
    expect(reopened.locator(f"{SELECTED} .text")).to_have_text(name)
    expect(reopened.get_by_label("Group by")).to_have_value(grouping)


def test_names_are_whole_in_print(made, opened, emulation):
    page = opened(made(VIT), width=700)
    start_printing(page)
    page.emulate_media(media="print")
    table = section(page, "Layers").locator("table")
    expect(table).to_be_visible()
    expect(table).to_contain_text("mlp/fc1/MatMul")
    expect(table).to_contain_text("mlp/fc2/MatMul")
    assert table.locator("td, td span").evaluate_all(CLIPPED) == []
    assert page.locator("html").evaluate("node => node.scrollWidth") == 700


def test_the_printed_rows_are_those_that_were_filtered_and_grouped(made, opened):
    page = opened(made(VIT))
    page.get_by_label("Group by").select_option("kind")
    count = filtered(page, "fc2")
    start_printing(page)
    expect(page.locator(".printed tbody tr")).to_have_count(count)
    expect(page.locator(".printed p")).to_contain_text("By kind · Filter: fc2")
    expect(page.locator(".printed")).not_to_contain_text("fc1")


def test_paper_gets_the_filtered_table_and_no_other(made, opened, emulation):
    page = opened(made(VIT))
    filtered(page, "fc2")
    start_printing(page)
    page.emulate_media(media="print")
    expect(page.locator(".printed")).to_be_visible()
    expect(page.locator(".replaced")).to_be_hidden()


def test_names_that_differ_only_in_the_middle_read_differently_on_a_phone(tmp_path, opened):
    names = [f"the_long_start_of_each_name_in_block_{letter}_and_then_the_same_long_end" for letter in "abcdefg"]
    run = layer_run(*((layer(name), 1) for name in names))
    shown = opened(page_of(tmp_path, run), width=PHONE_WIDTH).locator(NAMES)
    expect(shown.first).to_contain_text("…")
    assert len(set(shown.all_text_contents())) == len(names)


def test_a_public_engines_fused_regions_read_differently_on_a_phone(corpus, made, opened):
    page = opened(made(corpus / "controlnet-sd-new"), width=PHONE_WIDTH)
    regions = page.locator(".body .first", has_text="Fused region").all_inner_texts()
    assert len(set(regions)) == len(regions) >= 7


@pytest.mark.parametrize("width", [PHONE_WIDTH, 1260])
def test_a_name_that_was_cut_fits_its_room(made, opened, width):
    page = opened(made(VIT), width=width)
    expect(page.locator(".body")).to_contain_text("…")
    assert page.locator(f"{ROWS} :is(.first > *, .words)").evaluate_all(CLIPPED) == []


def test_names_are_whole_in_a_small_window(made, opened):
    expect(opened(made(VIT), width=1000).locator(NAMES).nth(1)).to_have_text("MatMul+Add+GELU x12 (inferred)")


def test_a_table_keeps_its_names_while_it_scrolls_on_a_phone(made, opened):
    table = section(opened(made(VIT), width=PHONE_WIDTH), "Latency").locator(".scrolls")
    name = table.locator("td").first
    left = name.bounding_box()["x"]
    assert table.evaluate("node => { node.scrollLeft = 999; return node.scrollLeft; }") > 0
    assert name.bounding_box()["x"] == pytest.approx(left, abs=1)
