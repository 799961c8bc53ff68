"""The interface, headless."""

import random

import pytest
from textual import events

from tests.helpers import DATA, ROOT, SAMPLES, TRTEXEC, sample_file
from tests.synthetic import layer, layer_run, live_run, samples
from trtview import open_run, open_runs
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.spread import Spread
from trtview.collect.replay import Replay
from trtview.model.run import Run
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.lines import line_width
from trtview.tui.actions import ACTION_OF_KEY, ACTIONS
from trtview.tui.diff_viewer import DiffViewer, SpreadViewer
from trtview.tui.terminal_app import Look
from trtview.tui.viewer import Viewer

DEMO = ROOT / "trtview/samples/demo.trtview"


def viewer(*runs, **options):
    return Viewer(Look(), TreeOptions(), runs=runs, **options)


def screen(app):
    return "\n".join("".join(text for text, _ in line) for line in app.canvas.lines)


def selected(app):
    return "".join(text for line in app.canvas.lines[7:] for text, style in line if style == "cursor")


def type_keys(app, keys):
    """Straight to the handler, as the pilot waits for the screen after every key."""
    for key in keys:
        app.on_key(events.Key(key, key if len(key) == 1 else None))


def test_no_key_has_two_actions():
    assert len(ACTION_OF_KEY) == sum(len(action.keys) for action in ACTIONS.values())


async def test_the_first_screen_fits_80_by_24_with_the_heaviest_path_open():
    app = viewer(open_run(DEMO))
    async with app.run_test(size=(80, 24)):
        for wanted in (
            "wall 0.758 ms",
            "1980 MHz",
            "(median of 5) 1.25 ms",
            "1 in flight",
            "Fused region: 329 ops, 43 kernels",
            "GELU  x4 (inferred)",
            "q quit",
        ):
            assert wanted in screen(app)
        assert "compute 0.681 ms: kernels 0.592 ms + gaps 78.3 us + copies 10.7 us" in screen(app)


async def test_sorting_filtering_grouping_and_detail():
    app = viewer(open_run(TRTEXEC / "resnet18-fp16-a"))
    async with app.run_test(size=(120, 40)) as pilot:
        assert "/conv1/Conv + /relu/Relu" in selected(app)
        await pilot.press("j")
        name = selected(app)[:40]
        await pilot.press("full_stop", "R")
        assert selected(app)[:40] == name and "in execution order▲" in screen(app)
        await pilot.press("slash", *"maxpoolq", "backspace", "enter")
        assert "1 of 58 layers" in screen(app)
        await pilot.press("escape", "slash", *"re:^reformatting.*conv1", "enter", "d")
        assert "from       1x3x224x224  Row major linear FP32" in screen(app) and "feeds      /conv1/Conv" in screen(
            app
        )
        await pilot.press("escape", "escape", "m", "m")
        assert "by type" in screen(app) and "CaskConvolution  x20" in screen(app)


async def test_names_are_text_and_copy_as_they_are():
    app = viewer(open_run(DATA / "inputs" / "names-like-markup.json"))
    async with app.run_test(size=(140, 30)) as pilot:
        for name in (
            "{ForeignNode[/enc/Add.../enc/Mul]}",
            "(Unnamed Layer* 7) [Shuffle]",
            "[bold red]x[/]",
            "卷积",
            "wipe\\x1b[2J",
        ):
            assert name in screen(app)
        await pilot.press("y")
        assert app.clipboard == "{ForeignNode[/enc/Add.../enc/Mul]}"


async def test_the_timeline_keeps_a_lone_peak_and_zooms_to_it():
    rows = samples(100_000)
    rows["h2d_call_ms"][54_321] = 9
    app = viewer(live_run(rows))
    async with app.run_test(size=(80, 24)):
        type_keys(app, "2n")
        top_row = next(line for line in screen(app).split("\n") if "│" in line)
        assert top_row.count("█") == 1 and "Iteration 54,321" in screen(app) and "H2D call*" in screen(app)
        type_keys(app, "+" * 12)
        assert "1 of 100,000 iterations" in screen(app)
        type_keys(app, ["right", "h"])
        assert "Iteration 54,322" in screen(app) and "counts on a log scale" in screen(app)


async def test_each_view_names_what_an_export_lacks_and_offers_its_siblings():
    path = str(sample_file("encoder-fp16", "profile.json"))
    app = viewer(open_run(path), paths=[path])
    async with app.run_test(size=(100, 30)) as pilot:
        for key, wanted in (
            ("2", "--exportTimes"),
            ("3", "--idle-sweep"),
            ("5", "trtexec's log"),
            ("6", "hold no kernels"),
        ):
            await pilot.press(key)
            assert wanted in screen(app)
        app.after_first_paint()
        assert "add 4 files" in screen(app)
        await pilot.press("a", "2")
        assert "2,879 of 2,879 iterations" in screen(app)


async def test_a_finding_leads_to_its_layer_and_several_runs_take_turns():
    app = viewer(*open_runs(TRTEXEC / "resnet18-fp16-a", TRTEXEC / "encoder-fp16"))
    async with app.run_test(size=(100, 30)) as pilot:
        await pilot.press("right_square_bracket", "4", "down", "enter")
        assert "run 2 of 2" in screen(app) and "Fused region" in selected(app)


async def test_a_replay_is_labelled_and_freezes():
    app = viewer(feed=Replay(str(DEMO)))
    async with app.run_test(size=(80, 24)) as pilot:
        while "kernel us" not in screen(app):
            await pilot.pause(0.1)
        await pilot.press("space")
        frozen = screen(app)
        await pilot.pause(1)
        assert screen(app) == frozen and "FROZEN" in frozen
        await pilot.press("e", "3")
        assert "REPLAY" in screen(app) and "spin wait" in screen(app)


async def test_the_diff_screen():
    app = DiffViewer(Look(), Comparison(*([open_run(TRTEXEC / f"resnet18-fp16-{side}")] for side in "ab")))
    async with app.run_test(size=(80, 24)) as pilot:
        assert screen(app).startswith(" B is the same as A") and "added" in screen(app)
        await pilot.press("slash", *"tactic", "enter")
        assert (
            "1/23" in screen(app)
            and "tactic A    sm80_xmma" in screen(app)
            and "matched by shared ONNX operations" in screen(app)
        )


async def test_a_pattern_that_backtracks_for_ever_is_stopped():
    run = layer_run(("a" * 60 + "!b", 1), ("fc", 1))
    for app in (viewer(run), DiffViewer(Look(), Comparison([run], [run]))):
        async with app.run_test(size=(100, 24)):
            type_keys(app, "/")
            app.on_paste(events.Paste("re:(a|aa|a{3})+b"))
            assert "was stopped" in screen(app) and "fc" in screen(app)


async def test_the_clipboard_gets_no_control_character():
    app = viewer(open_run(DATA / "inputs" / "odd" / "clipboard.json"))
    async with app.run_test() as pilot:
        await pilot.press("y")
        assert app.clipboard.isprintable() and "second line" in app.clipboard


async def test_the_detail_page_never_shows_a_row_of_the_previous_run():
    app = viewer(layer_run(("earlier", 1)), layer_run(("later", 2)))
    async with app.run_test(size=(160, 30)):
        for keys in ("d]", "d"):
            type_keys(app, keys)
            assert "earlier" not in screen(app) and "later" in screen(app)
        app.scene.update(layer_run(("newest", 3)))
        app.redraw()
        assert "later" not in screen(app) and "newest" in screen(app)


async def test_kernels_stand_alone_where_the_engine_emits_no_ranges():
    app = viewer(open_run(SAMPLES / "recordings" / "verbosity-none.trtview"))
    async with app.run_test(size=(160, 30)):
        assert "conv 128x128x32" in screen(app) and "--profilingVerbosity=detailed" in screen(app)
        type_keys(app, "b")
        assert "/conv1/Conv" in screen(app) and "x70" not in screen(app)


def huge():
    run = layer_run(
        *((layer(f"/block.{n // 9}/卷积_{n}" + f"_myl{n // 500}_{n}" * (n % 1000 > 499)), n % 7) for n in range(20_000))
    )
    run.samples = samples(200_000)
    return run


RUNS = {
    "empty": lambda: Run("empty"),
    "one layer": lambda: layer_run(("only", 0)),
    "one run": lambda: live_run(samples(1)),
    "huge": huge,
    "demo": lambda: open_run(DEMO),
}
SCREENS = {
    "viewer": viewer,
    "diff": lambda run: DiffViewer(Look(), Comparison([run], [layer_run(("only", 1))])),
    "spread": lambda run: SpreadViewer(
        Look(is_ascii=True), Spread([[layer_run(("only", 1))], [run], [layer_run(("x", 1))]])
    ),
}


@pytest.mark.parametrize("kind", SCREENS)
@pytest.mark.parametrize("name", RUNS)
async def test_random_keys_clicks_and_sizes_always_leave_a_whole_screen(name, kind):
    generator, app = random.Random(f"{name} {kind}"), SCREENS[kind](RUNS[name]())
    keys = [*(key for key in ACTION_OF_KEY if key != "q"), *"123456" * 3, *["enter"] * 5, "(", "é"]
    async with app.run_test() as pilot:
        for size in ((80, 24), (160, 45), (60, 16), (30, 5), (111, 33)):
            await pilot.resize_terminal(*size)
            for _ in range(60 if name == "huge" or kind != "viewer" else 400):
                type_keys(app, [generator.choice(keys)])
                if generator.random() < 0.1:
                    (app.overlay or app.pane).click(generator.randrange(size[0]), generator.randrange(size[1]))
                assert [line_width(line) for line in app.canvas.lines] == [size[0]] * size[1]
