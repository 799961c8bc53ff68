"""Each view as text, at two sizes. After a wanted change: pytest tests/tui/test_snapshots.py --snapshot-update"""

import pytest

from tests.helpers import ROOT, SAMPLES, TRTEXEC
from tests.tui.driving import app_of, screen, send, viewer
from trtview import open_run
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.spread import Spread
from trtview.tui.screens.diff import DiffScreen
from trtview.tui.screens.spread import SpreadScreen


def opened(path):
    return open_run(path.relative_to(ROOT))


def builds(*names):
    return [[opened(TRTEXEC / f"resnet18-{name}")] for name in names]


SCREENS = {
    "run": (
        lambda: viewer(opened(SAMPLES / "recordings/resnet50-b32.trtview")),
        {
            "layers": ["down"],
            "detail": ["d"],
            "icicle": ["v"],
            "timeline": ["2"],
            "histogram": ["h"],
            "cold": ["3"],
            "findings": ["4"],
            "engine": ["5"],
            "kernels": ["6"],
            "roofline": ["7"],
            "help": ["question_mark"],
        },
    ),
    "diff": (
        lambda: app_of(DiffScreen, Comparison(*builds("fp16-a", "fp32"))),
        {"layers": [], "detail": ["d"], "why": ["2"], "latency": ["3"]},
    ),
    "spread": (
        lambda: app_of(SpreadScreen, Spread(builds("fp16-a", "fp16-b", "fp32"))),
        {"layers": [], "detail": ["d"], "latency": ["2"]},
    ),
}


@pytest.mark.parametrize("size", ["80x24", "160x45"])
@pytest.mark.parametrize("kind", SCREENS)
async def test_view(kind, size, snapshot, monkeypatch):
    monkeypatch.chdir(ROOT)
    make_app, views = SCREENS[kind]
    app = make_app()
    async with app.run_test(size=tuple(map(int, size.split("x")))) as pilot:
        for name, keys in views.items():
            await send(pilot, *keys)
            await send(pilot)
            assert screen(app) == snapshot(name=name)
