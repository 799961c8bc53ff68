"""Each view as text, at two sizes. After a wanted change: pytest tests/tui/test_snapshots.py --snapshot-update"""

import functools

import pytest

from tests.helpers import ROOT, SAMPLES, TRTEXEC
from tests.tui.driving import app_of, running, screen, send, viewer
from trtview import open_run, open_runs
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.spread import Spread
from trtview.opening.paths import open_paths
from trtview.programs.launch.library_variables import Hooks
from trtview.programs.launch.program import Program
from trtview.programs.session import ProgramSession, Watching
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.studies import capacity, check, tuning
from trtview.tui.screens.diff import DiffScreen
from trtview.tui.screens.program import ProgramScreen
from trtview.tui.screens.spread import SpreadScreen
from trtview.tui.screens.study import StudyScreen, StudyState

pytestmark = pytest.mark.slow


@functools.cache
def opened(path):
    """Opens a run by a relative path, which the engine view shows."""
    return open_run(path.relative_to(ROOT))


def builds(*names):
    return [[opened(TRTEXEC / f"resnet18-{name}")] for name in names]


def study_app(kind, name):
    profile = open_paths([str(SAMPLES / "studies" / name)]).profile
    return app_of(StudyScreen, lambda: StudyState(kind.study(profile.studies[0]), profile))


SIZES = {"80x24": (80, 24), "160x45": (160, 45)}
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
    "program": (lambda: viewer(*open_runs(SAMPLES / "programs/torch-a.trtview")), {"engines": []}),
    "capacity": (lambda: study_app(capacity, "convnet-capacity.trtview"), {"table": [], "answer": ["2"]}),
    "tuning": (lambda: study_app(tuning, "resnet50-tuning.trtview"), {"table": [], "answer": ["2"]}),
    "check": (lambda: study_app(check, "t5-check.trtview"), {"table": [], "answer": ["2"], "layers": ["L"]}),
}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kind", SCREENS)
async def test_view(kind, size, snapshot, monkeypatch):
    monkeypatch.chdir(ROOT)
    make_app, views = SCREENS[kind]
    app = make_app()
    async with running(app, *SIZES[size]) as pilot:
        for name, keys in views.items():
            await send(pilot, *keys)
            assert screen(app) == snapshot(name=name)


@pytest.mark.parametrize("size", SIZES)
async def test_output_view(size, snapshot):
    program = Program(["printf", r"loading\n10%%\r100%%\n"], Hooks.RANGES, keeps_streams=False)
    session = ProgramSession(program, Watching(has_telemetry=False))
    app = app_of(ProgramScreen, TreeOptions(), session)
    try:
        while not session.has_ended:  # or the footer may still offer the live keys
            session.poll(0.01)
        async with running(app, *SIZES[size]) as pilot:
            await send(pilot, "9")
            assert screen(app) == snapshot
    finally:
        session.close()
