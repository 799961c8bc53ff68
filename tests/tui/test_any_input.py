"""No run, key, click or size breaks a screen."""

import random

import pytest

from tests.helpers import BERT, TRTEXEC
from tests.synthetic import layer, layer_run, live_run, samples
from tests.tui.driving import app_of, screen, send, strips, viewer
from trtview import open_run
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.spread import Spread
from trtview.model.run import Run
from trtview.tui.keys import GROUPS
from trtview.tui.screens.diff import DiffScreen
from trtview.tui.screens.spread import SpreadScreen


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
    "recording": lambda: open_run(BERT),
    "exports": lambda: open_run(TRTEXEC / "resnet18-fp32"),
}
SCREENS = {
    "viewer": viewer,
    "diff": lambda run: app_of(DiffScreen, Comparison([run], [layer_run(("only", 1))])),
    "spread": lambda run: app_of(
        SpreadScreen, Spread([[layer_run(("only", 1))], [run], [layer_run(("x", 1))]]), is_ascii=True
    ),
}
KEYS = [each for name, group in GROUPS.items() if name != "app" for key in group.keys for each in key.keys.split(",")]


@pytest.mark.parametrize("kind", SCREENS)
@pytest.mark.parametrize("name", RUNS)
async def test_random_keys_clicks_and_sizes_always_leave_a_whole_screen(name, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # some keys save files
    generator, app = random.Random(f"{name} {kind}"), SCREENS[kind](RUNS[name]())
    keys = [*(key for key in KEYS if key != "slash"), *"1234567" * 2, "f1", "é"]
    async with app.run_test() as pilot:
        for size in ((80, 24), (160, 45), (60, 16), (30, 5)):
            await pilot.resize_terminal(*size)
            for _ in range(5 if kind == "viewer" else 1):
                await send(pilot, *generator.choices(keys, k=12))
                await pilot.click(offset=(generator.randrange(size[0]), generator.randrange(size[1] - 1)))
                assert [strip.cell_length for strip in strips(app)] == [size[0]] * size[1]
                assert kind != "spread" or screen(app).isascii()
