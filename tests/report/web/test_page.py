"""The web page, in a real browser."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers import DATA, SAMPLES, write
from tests.report.web.pages import (
    BUILDS,
    DIFF,
    PHONE_WIDTH,
    RESNET,
    ROWS,
    SELECTED,
    SPREAD,
    address_of,
    page_of,
    section,
)
from tests.synthetic import layer, layer_run, live_run, samples
from tests.worker.capacity.simulated import Device, searched
from trtview import open_run
from trtview.model.paired_timing import PairedTiming
from trtview.model.profile import Profile
from trtview.model.program import ProgramFacts
from trtview.model.run import Run
from trtview.model.studies import CapacitySearch, TuningStudy
from trtview.model.tuning import Outputs, Tuning, Variant
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.run_report import RunReport
from trtview.report.web.page import web_page

pytestmark = pytest.mark.slow


def test_a_finding_goes_to_its_layer_and_the_address_opens_there_again(made, opened):
    page = opened(made(RESNET))
    page.locator(".finding a").first.click()
    reopened = opened(made(RESNET), address_of(page))
    run = open_run(RESNET)
    costliest = np.argmax(run.kernel_ms)
    for shown in (page, reopened):
        expect(shown.locator(SELECTED)).to_be_in_viewport()
        expect(shown.locator(SELECTED)).to_contain_text(f"{1000 * run.kernel_ms[costliest]:.1f}")
        expect(shown.locator(".detail h3")).to_have_text(run.layers[costliest].name)


def test_a_layers_detail_draws_its_tensors_and_leads_to_their_readers(made, opened):
    page = opened(made(RESNET))
    page.locator(".finding a").first.click()
    expect(page.locator(".flow .tensor").last).to_have_text("32x64x112x112 FP16 NHWC")
    page.locator(".flow a").last.click()
    expect(page.locator(".detail h3")).to_contain_text("MaxPool")


def test_the_tree_is_filtered_in_any_case_and_survives_a_bad_pattern(made, opened):
    page = opened(made(BUILDS[0]))
    page.get_by_label("Filter").fill("MAXPOOL")
    expect(page.locator(ROWS).first).to_contain_text("maxpool")
    page.get_by_label("Filter").fill("re:(")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    page.get_by_label("Filter").fill("")
    expect(page.get_by_text("Nothing matches.")).to_be_hidden()


def test_a_grouped_tree_sorts_and_follows_the_keys(made, opened):
    page = opened(made(BUILDS[0]))
    page.get_by_label("Group by").select_option("kind")
    expect(page.locator(ROWS).first).to_contain_text("convolution")
    page.get_by_role("treegrid").get_by_role("columnheader", name="%").dblclick()
    expect(page.locator(ROWS).first).not_to_contain_text("convolution")
    page.get_by_role("treegrid").focus()
    for key in ("Home", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(SELECTED)).to_have_attribute("aria-level", "2")
    assert re.search(r"#p0-layer-\d+$", address_of(page))


def test_the_options_set_how_the_layers_open(made, opened):
    page = opened(made(SAMPLES / "recordings/resnet50-trt8.5.trtview", "--sort=p99", "--filter=re:(?i)LAYER3"))
    expect(page.locator("[aria-sort]")).to_have_text("profiler p99")
    expect(page.locator(ROWS).first).to_contain_text("layer3")


def test_a_block_a_point_and_a_kernel_go_to_their_layers(made, opened):
    page = opened(made(RESNET))
    page.get_by_role("button", name=re.compile("^layer2, ")).click()
    expect(page.locator(".icicle button").first).to_have_text("layer2")
    page.get_by_role("button", name=re.compile("^conv3, ")).first.click()
    expect(page.locator(".detail h3")).to_contain_text("layer2.0/conv3")
    section(page, "Roofline").locator("circle").first.click()
    expect(page.locator(".detail h3")).to_contain_text("/conv1/Conv")
    section(page, "Kernels").locator("rect.hue-sky").first.click()
    expect(page.locator(".detail h3")).to_contain_text("MaxPool")


def test_a_long_timeline_keeps_its_peak_and_zooms(tmp_path, opened):
    ms = 1 + np.random.default_rng(0).random(300_000) / 50
    ms[123_457] = 1.4  # too low to be marked as a spike
    path = page_of(tmp_path, live_run(samples(len(ms), noise=0, wait_ms=ms)))
    timeline = section(opened(path), "Timeline")
    heights = [int(y) for y in re.findall(r" (\d+)h0", timeline.locator("path.dots").get_attribute("d"))]
    assert sum(y < np.median(heights) - 100 for y in heights) == 1
    assert len(heights) < 20_000
    assert path.stat().st_size < 1e6
    ticks = timeline.locator("svg").text_content()
    timeline.get_by_role("button", name="Zoom in").click()
    zoomed = timeline.locator("svg").text_content()
    timeline.locator("svg").drag_to(
        timeline.locator("svg"), source_position={"x": 200, "y": 99}, target_position={"x": 300, "y": 99}
    )
    assert len({ticks, zoomed, timeline.locator("svg").text_content()}) == 3
    timeline.get_by_role("button", name="All").click()
    assert timeline.locator("svg").text_content() == ticks


def test_the_timeline_says_what_ran_where_it_has_no_runs(made, opened):
    page = opened(made(SAMPLES / "recordings/bert-idle-trt8.5.trtview"))
    assert "engine idle" in section(page, "Timeline").locator("svg").text_content()


def test_the_timelines_keys_work_after_a_click_on_a_button(made, opened):
    page = opened(made(RESNET))
    timeline = section(page, "Timeline")
    whole = timeline.locator("svg").text_content()
    timeline.get_by_role("button", name="Zoom in").click()
    expect(timeline.locator("svg")).not_to_have_text(whole)
    page.keyboard.press("0")
    expect(timeline.locator("svg")).to_have_text(whole)
    page.keyboard.press("n")
    expect(timeline.locator(".readout")).to_contain_text("first run")


def test_the_timeline_keeps_the_clock_of_the_list_of_spikes(tmp_path, opened):
    run = live_run(samples(500))
    run.samples["at_s"] = np.linspace(70, 80, 500)
    ticks = section(opened(page_of(tmp_path, run)), "Timeline").locator("svg text").all_text_contents()
    assert {"72", "78"} <= set(ticks)


def test_commands_in_prose_are_set_as_code(made, opened):
    page = opened(made(SAMPLES / "programs/sleeper.trtview"))
    assert "trtview model.engine --try keep-warm" in page.locator("kbd").all_text_contents()
    assert "`" not in page.locator("main").inner_text()


def test_only_the_rows_in_view_are_drawn(tmp_path, opened):
    page = opened(page_of(tmp_path, layer_run(*((layer(f"layer {n}"), 1 + n) for n in range(3000)))), "#p0-layer-7")
    expect(page.locator(SELECTED)).to_contain_text("layer 7")
    assert page.locator(ROWS).count() <= 40
    assert page.locator(".icicle button").count() < 700


def test_names_stay_text(tmp_path, made, opened):
    names = ["</script><script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "{{ 7*7 }}<!--", "a\u202eb\ud800"]
    rows = [{"count": 9}, *({"name": name, "averageMs": 9 - n, "timeMs": 1} for n, name in enumerate(names))]
    profile = write(tmp_path, "<b>&.json", json.dumps(rows))
    for arguments in ([profile], ["diff", profile, DATA / "inputs/names-like-markup.json"]):
        page = opened(made(*arguments))
        expect(page.locator("h1")).to_contain_text("<b>&")
        for name in (*names[1:3], "alert(1)</script>", "a\\u202eb"):
            expect(page.locator(".body")).to_contain_text(name)
        assert page.locator("img").count() == 0
        assert page.locator("script:not([type^=application])").count() == 1


def test_it_reads_with_scripts_off_and_in_print(made, opened, emulation):
    path = made(RESNET)
    bare = opened(path, java_script_enabled=False)
    printed = opened(path)
    printed.emulate_media(media="print")
    for page in (bare, printed):
        for words in ("1.56 ms compute", "F.pixel_unshuffle", "Myelin region"):
            expect(page.get_by_text(words).last).to_be_visible()


def synthetic_profile(kind):
    if kind == "program":
        facts = ProgramFacts(command=["./app"], inferences=2000, level="calls")
        return Profile([live_run(program=facts), live_run(program=facts)])
    if kind == "search":
        search = searched(Device(1, 0.1, batches=(1, 4), tick_s=1e-4), budget_ms=12, confirm_s=1)
        run = Run("synthetic")
        return Profile([run], [CapacitySearch(run, search.test, search.points)])
    same = PairedTiming("compute_ms", 2, 2, 0)
    faster = PairedTiming("compute_ms", 2, 1.2, 0.02)
    variants = [
        Variant("baseline", against_baseline=same, outputs=Outputs(0.0)),
        Variant("fp16", ["FP16"], "baseline", faster, faster, Outputs(0.002, 0.9999, 1.0), 4.0, was_kept=True),
        Variant("bf16", ["BF16"], "fp16", problem="The build failed."),
    ]
    tuning = Tuning("synthetic", 0.01, 0.02, False, False, 4, variants, faster, command=["trtexec", "--fp16"])
    run = live_run()
    return Profile([run], [TuningStudy(run, tuning)])


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ([RESNET], "Change first"),
        (DIFF, "matched by"),
        (SPREAD, "3 runs spread"),
        ([SAMPLES / "studies/t5-check.trtview"], "First at"),
        ("program", "2 engines"),
        ("search", "samples a second at p99"),
        ("tuning", "40% off compute"),
    ],
)
def test_every_kind_draws_and_fits_a_phone(kind, words, tmp_path, made, opened):
    if isinstance(kind, str):
        path = write(tmp_path, "page.html", web_page(RunReport(synthetic_profile(kind), TreeOptions())))
    else:
        path = made(*kind)
    page = opened(path, width=PHONE_WIDTH)
    expect(page.locator("main")).to_contain_text(words)
    assert page.locator("svg.plot").count() > 0
    assert page.locator("html").evaluate("node => node.scrollWidth - node.clientWidth") == 0


def test_the_page_follows_a_dark_theme(made, opened, emulation):
    page = opened(made(RESNET))
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 28)")


def test_a_large_public_engine_makes_a_small_file(corpus, made):
    assert made(corpus / "lix-dmt-fp16-myelin").stat().st_size < 3e6


def test_a_programs_page_offers_no_trtexec_flag_and_no_empty_column(made, opened):
    page = opened(made(SAMPLES / "programs/torch-a.trtview"))
    expect(page.locator(".detail").first).to_contain_text("name the engine or its ONNX file before the --")
    assert "--export" not in page.content()
    assert "profiler p99" not in page.locator(".titles").first.inner_text()
