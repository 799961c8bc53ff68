"""The screens of a diff and of a spread."""

from tests.helpers import TRTEXEC
from tests.synthetic import layer_run
from tests.tui.driving import app_of, screen, send
from trtview import open_run
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.spread import Spread
from trtview.tui.screens.diff import DiffScreen
from trtview.tui.screens.spread import SpreadScreen


async def test_the_diff_filters_by_what_changed():
    app = app_of(DiffScreen, Comparison(*([open_run(TRTEXEC / f"resnet18-fp16-{side}")] for side in "ab")))
    async with app.run_test(size=(80, 24)) as pilot:
        assert screen(app).startswith(" B is the same as A") and "added" in screen(app)
        await send(pilot, "slash", *"tactic", "enter")
        assert "1/23" in screen(app) and "tactic A    sm80_xmma" in screen(app)
        await send(pilot, "d")
        assert "matched by shared ONNX operations" in screen(app)


async def test_a_gain_goes_left_and_a_loss_right():
    a, b = layer_run(("gained", 3), ("lost", 1)), layer_run(("gained", 1), ("lost", 3))
    app = app_of(DiffScreen, Comparison([a], [b]))
    async with app.run_test(size=(80, 24)):
        gained, lost = (
            next(line for line in screen(app).split("\n") if line.startswith(name)) for name in (" gained", " lost")
        )
        assert "█████│ " in gained and " │█████" in lost


async def test_the_spreads_detail_has_a_long_name_whole_and_each_builds_time():
    name = "/a" * 70
    app = app_of(SpreadScreen, Spread([[layer_run((name, ms))] for ms in (1, 2, 4)]))
    async with app.run_test(size=(80, 24)) as pilot:
        await send(pilot, "enter")
        assert name in "".join(screen(app).split()) and all(f"{ms}.00 ms" in screen(app) for ms in (1, 2, 4))
