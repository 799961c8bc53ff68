"""The layer tree and the icicle."""

import pytest

from tests.helpers import DATA, SAMPLES, TRTEXEC
from tests.synthetic import layer_run
from tests.tui.driving import RESNET, click, opened, paste, rows, running, screen, selected, send, strips, until, viewer

pytestmark = pytest.mark.slow
RESNET18 = TRTEXEC / "resnet18-fp16-a"
BAR = "▏▎▍▌▋▊▉█"


def colour_in(app, row_text, glyphs):
    """Returns the colour of the first of these glyphs, in the row that holds a text."""
    strip = next(strip for strip in strips(app) if row_text in strip.text)
    return next(segment.style.color for segment in strip if set(segment.text) & set(glyphs))


async def test_sorting_keeps_the_selection_and_grouping_sums_by_type():
    app = viewer(opened(RESNET18))
    async with running(app, 120, 30) as pilot:
        assert "conv1/Conv + relu/Relu" in selected(app)
        await send(pilot, "j")
        name = selected(app)[:30]
        await send(pilot, "full_stop", "R")
        assert "in execution order▲" in screen(app)
        assert selected(app)[:30] == name
        await send(pilot, "m", "m")
        assert "by type" in screen(app)
        assert "CaskConvolution  x20" in screen(app)


async def test_a_filter_is_typed_in_keys_that_arrive_together_or_is_pasted():
    app = viewer(opened(RESNET18))
    async with running(app, 120, 30) as pilot:
        await send(pilot, "slash", *"maxpoq", "backspace", *"ol", "enter")
        assert "Filter maxpool: in 1 of 58 layers" in screen(app)
        await send(pilot, "escape", "slash")
        await paste(pilot, "re:^reformatting.*conv1")
        await send(pilot, "enter", "d")
        assert "1x3x224x224  FP32 linear (Row major linear FP32)" in screen(app)
        assert "feeds      /conv1/Conv" in screen(app)
        await send(pilot, "escape", "escape")
        assert "maxpool" in screen(app)


async def test_a_pattern_that_backtracks_for_ever_is_stopped():
    app = viewer(layer_run(("a" * 60 + "!b", 1), ("fc", 1)))
    async with running(app, 100, 24) as pilot:
        await send(pilot, "slash")
        await paste(pilot, "re:(a|aa|a{3})+b")
        await until(pilot, "was stopped")
        assert "fc" in screen(app)


async def test_bars_are_scaled_to_the_largest_row_and_coloured_as_the_legend_says():
    app = viewer(opened(RESNET))
    async with running(app, 80, 40) as pilot:
        (marked,) = [row for row in rows(app) if row.startswith("!")]
        assert "▸ conv1/Conv" in marked
        assert marked.count("█") == max(row.count("█") for row in rows(app))
        assert colour_in(app, "▸ conv1/Conv", "█") == colour_in(app, "■ convolution", "■")
        assert colour_in(app, "▸ maxpool", BAR) != colour_in(app, "■ convolution", "■")
        await send(pilot, "C")
        assert colour_in(app, "▸ conv1/Conv", "█") == colour_in(app, "■ FP16", "■")
        assert colour_in(app, "▸ maxpool", BAR) == colour_in(app, "■ FP16", "■")


async def test_controlnets_top_rows_stay_distinct(corpus):
    app = viewer(opened(corpus / "controlnet-sd-new"))
    async with running(app):
        for block in (1, 2, 7, 5, 4, 8):
            assert f"input_blocks.{block}.1 " in screen(app)


async def test_names_are_text_in_the_tree_the_clipboard_and_the_palette():
    app = viewer(opened(DATA / "inputs/names-like-markup.json"))
    async with running(app, 140, 30) as pilot:
        for name in ("(Unnamed Layer* 7) [Shuffle]", "[bold red]x[/]", "卷积", "wipe\\x1b[2J"):
            assert name in screen(app)
        await send(pilot, "y")
        assert app.clipboard == "{ForeignNode[/enc/Add.../enc/Mul]}"
        await send(pilot, "ctrl+p")
        await paste(pilot, "[bold")
        await until(pilot, "Layer: [bold red]x[/]")


async def test_the_clipboard_gets_no_control_character():
    app = viewer(opened(DATA / "inputs/odd/clipboard.json"))
    async with running(app) as pilot:
        await send(pilot, "y")
    assert "second line" in app.clipboard
    assert app.clipboard.isprintable()


async def test_kernels_stand_alone_where_the_engine_emits_no_ranges():
    app = viewer(opened(SAMPLES / "recordings/verbosity-none.trtview"))
    async with running(app, 160, 30) as pilot:
        assert "conv 128x128x32" in screen(app)
        assert "--profilingVerbosity=detailed" in screen(app)
        await send(pilot, "b")
        assert "conv1/Conv" in screen(app)
        assert "x70" not in screen(app)


async def test_the_icicle_zooms_and_leads_to_a_layer():
    app = viewer(opened(RESNET))
    async with running(app, 100, 24) as pilot:
        await send(pilot, "v")
        await click(pilot, "layer3")
        assert "layer3.5" in screen(app)
        assert "layer1" not in screen(app)
        await send(pilot, "escape", "0", "up", "up", "down", "down", "enter")
        assert "▸ conv1/Conv" in selected(app)


async def test_the_name_gets_room_before_any_other_column():
    app = viewer(opened(SAMPLES / "recordings/vit.trtview"))
    async with running(app):
        assert "MatMul+Add+GELU  x12  blocks.*/mlp/fc1/MatMul " in screen(app)
        assert "gemm 128x128x32  x12  blocks.*/attn/qkv/MatMul " in screen(app)


async def test_a_wide_windows_detail_makes_way_for_long_names():
    name = "encoder." * 11 + "fc"
    app = viewer(layer_run((name, 2), ("short", 1)))
    async with running(app, 160, 45):
        assert name in selected(app)
