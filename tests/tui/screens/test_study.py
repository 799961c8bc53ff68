"""The screen of a capacity search or a tuning."""

import pytest

from tests.helpers import SAMPLES
from tests.tui.driving import app_of, running, screen, send
from trtview.opening.paths import open_paths
from trtview.report.studies import capacity, tuning
from trtview.tui.screens.study import StudyScreen, StudyState

pytestmark = pytest.mark.slow


async def test_the_table_keeps_its_titles_and_the_report_does_not_repeat_the_answer():
    profile = open_paths([str(SAMPLES / "studies/convnet-capacity.trtview")]).profile
    app = app_of(StudyScreen, lambda: StudyState(capacity.study(profile.studies[0]), profile))
    async with running(app) as pilot:
        assert "long run, over budget" in screen(app)
        await send(pilot, "end")
        assert "offered/s" in screen(app)
        assert "8,209" in screen(app)
        assert "long run" not in screen(app)
        await send(pilot, "2")
        assert screen(app).count("22,547 samples a second") == 1
        assert "The GPU was throttled" in screen(app)


async def test_a_long_command_line_gives_way_to_the_table():
    profile = open_paths([str(SAMPLES / "studies/resnet50-tuning.trtview")]).profile
    app = app_of(StudyScreen, lambda: StudyState(tuning.study(profile.studies[0]), profile))
    async with running(app) as pilot:
        assert "--saveEngine" not in screen(app)
        assert "Press 2 for the command line" in screen(app)
        await send(pilot, "2")
        assert "--saveEngine" in screen(app)
