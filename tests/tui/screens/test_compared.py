"""The screens of a diff and of a spread."""

import pytest

from tests.helpers import TRTEXEC
from tests.synthetic import layer_run
from tests.tui.driving import app_of, opened, running, screen, send, text_of
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.explanation import Explanation
from trtview.analysis.compare.spread import Spread
from trtview.tui.screens.diff import DiffScreen, GroupList
from trtview.tui.screens.spread import VaryingList


@pytest.mark.slow
async def test_the_diff_filters_by_what_changed():
    comparison = Comparison([opened(TRTEXEC / "resnet18-fp16-a")], [opened(TRTEXEC / "resnet18-fp16-b")])
    app = app_of(DiffScreen, comparison)
    async with running(app) as pilot:
        assert screen(app).startswith(" B is the same as A")
        assert "added" in screen(app)
        await send(pilot, "slash", *"tactic", "enter")
        assert "1/23" in screen(app)
        assert "tactic A    sm80_xmma" in screen(app)
        await send(pilot, "enter")
        assert "matched by shared ONNX operations" in screen(app)


def test_a_gain_goes_left_and_a_loss_right():
    a = layer_run(("gained", 3), ("lost", 1))
    b = layer_run(("gained", 1), ("lost", 3))
    lines = GroupList(Explanation(Comparison([a], [b]))).table(range(2), 80)
    rows = {row.split()[0]: row for row in text_of(lines).split("\n")}
    assert "███│ " in rows["gained"]
    assert " │███" in rows["lost"]


def test_the_spreads_detail_has_a_long_name_whole_and_each_builds_time():
    name = "/a" * 70
    layers = VaryingList(Spread([[layer_run((name, ms))] for ms in (1, 2, 4)]))
    detail = text_of(layers.whole_detail(layers.selected, 78))
    assert name in "".join(detail.split())
    for ms in (1, 2, 4):
        assert f"{ms}.00 ms" in detail
