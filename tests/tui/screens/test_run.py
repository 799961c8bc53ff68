"""The screen of a run: its frame, and the ways from one view to another."""

import pytest

from tests.helpers import BERT, SAMPLES, TRTEXEC, sample_file
from tests.synthetic import convolution, layer, layer_run, live_run, samples
from tests.tui.driving import RESNET, click, opened, paste, rows, running, screen, selected, send, strips, until, viewer
from trtview.report.phrases import layer_hint

pytestmark = pytest.mark.slow


async def test_each_view_starts_with_its_answer_under_a_frame_of_two_rows():
    answers = {
        "1": "End to end   0.758 ms",
        "2": "End to end median 0.758 ms",
        "3": "First run  1.25 ms",
        "5": "Layer time by precision 82% TF32",
        "6": "GPU time 0.592 ms in 43 kernels",
    }
    app = viewer(opened(BERT))
    async with running(app) as pilot:
        frame = rows(app)[:2]
        for key, answer in answers.items():
            await send(pilot, key)
            assert rows(app)[:2] == frame
            assert rows(app)[2].startswith(f" {answer}")
            assert rows(app)[-1].startswith(" q quit")


def brightness_of_tab(app, title):
    return next(sum(segment.style.color.triplet) for segment in strips(app)[1] if title in segment.text)


async def test_a_tab_with_no_data_is_faded():
    app = viewer(opened(TRTEXEC / "encoder-fp16"))
    async with running(app):
        for empty in ("3 Cold", "6 Kernels", "7 Roofline"):
            assert brightness_of_tab(app, empty) < 0.6 * brightness_of_tab(app, "2 Timeline")
        assert "4 Findings (2)  5 Engine" in rows(app)[1]


async def test_one_point_makes_no_roofline():
    app = viewer(opened(SAMPLES / "recordings/lstm-trt8.5.trtview"))
    async with running(app) as pilot:
        await send(pilot, "7")
        assert "Only one layer has known FLOPs" in rows(app)[2]
        assert "TFLOP/s" in rows(app)[3]  # the list follows at once


async def test_a_layer_of_unknown_work_does_not_hide_the_roofline():
    known = [(convolution(name, 64, 64, 3), 1) for name in ("a", "b")]
    unknown = layer("c", shapes=((-1, 8), (-1, 8)))
    app = viewer(layer_run(*known, (unknown, 1)))
    async with running(app) as pilot:
        await send(pilot, "7")
        assert app.screen.live.analysis.workload.total_flops is None
        assert "◆" in screen(app)


async def test_a_size_sweep_is_in_the_answer_and_leads_its_view():
    blocks = [samples(100, wait_ms=ms) for ms in (1, 2, 4)]
    for shape, block in enumerate(blocks):
        block["shape"] = shape
    app = viewer(live_run(*blocks, shape_sets=[{"x": [1, size]} for size in (32, 64, 128)]))
    async with running(app) as pilot:
        await send(pilot, "1")  # a run with no layers opens on its timeline
        assert "ms at the smallest of 3" in screen(app)
        await send(pilot, "3")
        assert rows(app)[3].startswith(" Shapes")
        assert "x:1x128" in screen(app)


async def test_a_long_hint_is_shown_whole():
    run = opened(SAMPLES / "recordings/verbosity-none.trtview")
    app = viewer(run)
    async with running(app):
        assert layer_hint(run) in " ".join(screen(app).split())


async def test_a_point_a_kernel_and_a_finding_each_lead_to_their_layer():
    app = viewer(opened(RESNET))
    async with running(app, 120, 40) as pilot:
        await send(pilot, "7")
        await click(pilot, "◆")
        assert "▸ conv1/Conv" in selected(app)
        await send(pilot, "6", "right", "right", "enter")
        assert "maxpool/MaxPool" in selected(app)
        await send(pilot, "4", "y", "enter")
        assert "▸ conv1/Conv" in selected(app)
    assert "pixel_unshuffle" in app.clipboard
    assert "\n" in app.clipboard


async def test_the_mouse_works_on_tabs_titles_rows_and_the_footer():
    app = viewer(opened(RESNET))
    async with running(app, 100, 30) as pilot:
        await click(pilot, "maxpool")
        await click(pilot, "maxpool")
        assert "▾ maxpool" in selected(app)
        await click(pilot, "kernel us")
        assert "kernel us▲" in screen(app)
        await click(pilot, "m group")
        assert "by module" in screen(app)
        await click(pilot, "5 Engine")
        assert "Compute capability" in screen(app)


async def search_and_choose(pilot, words, hit):
    await send(pilot, "ctrl+p")
    await paste(pilot, words)
    await until(pilot, hit)
    await send(pilot, "enter")


async def test_the_palette_finds_layers_and_actions():
    async with running(viewer(opened(RESNET)), 100, 30) as pilot:
        await search_and_choose(pilot, "layer3.2 conv2", "Layer: layer3.2/conv2")
        await until(pilot, "▸ layer3.2/conv2")
        await search_and_choose(pilot, "Histogram of", "Timeline: Histogram")
        await until(pilot, "counts on a log scale")


async def test_every_action_of_the_palette_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # one of them saves a page
    app = viewer(opened(RESNET))
    async with running(app, 100, 30) as pilot:
        commands = list(app.screen.commands())
        for command in commands:
            await command.callback()
        await send(pilot, "escape", "escape", "1")
        assert rows(app)[-1].startswith(" q quit")
    assert len(commands) > 60


async def test_each_view_names_what_an_export_lacks_and_offers_its_siblings():
    hints = {
        "2": "--exportTimes",
        "3": "--idle-sweep",
        "5": "trtexec's log",
        "6": "hold no kernels",
        "7": "--exportLayerInfo",
    }
    path = str(sample_file("encoder-fp16", "profile.json"))
    app = viewer(opened(path), paths=[path])
    async with running(app, 100, 30) as pilot:
        for key, hint in hints.items():
            await send(pilot, key)
            assert hint in screen(app)
        await until(pilot, "add 4 files")
        await send(pilot, "a", "2")
        assert "2,879 iterations" in screen(app)


async def test_several_runs_take_turns_and_the_detail_never_shows_the_previous_one():
    app = viewer(opened(TRTEXEC / "resnet18-fp16-a"), layer_run(("later", 2)))
    async with running(app, 160, 30) as pilot:
        for keys in (["d", "right_square_bracket"], ["d"]):
            await send(pilot, *keys)
            assert "run 2 of 2" in screen(app)
            assert "later" in screen(app)
            assert "conv1" not in screen(app)


async def test_the_help_starts_with_the_view_that_it_was_asked_in_and_a_digit_leaves_it():
    app = viewer(opened(BERT))
    async with running(app) as pilot:
        for key, title in (("1", " Layers"), ("2", " Timeline")):
            await send(pilot, key, "question_mark")
            assert rows(app)[1].startswith(title)
            await send(pilot, "5")
            assert "Compute capability" in screen(app)


async def test_a_key_saves_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(viewer(opened(BERT))) as pilot:
        await send(pilot, "H")
    (page,) = tmp_path.glob("*.html")
    assert "Change first" in page.read_text()
