"""The screen of a run in progress, as a replay on a simulated clock."""

from types import SimpleNamespace

import pytest

from tests.helpers import BERT
from tests.tui.driving import app_of, running, screen, send, settle
from trtview.collect import replay
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.tui import live_analysis
from trtview.tui.screens import live

pytestmark = pytest.mark.slow
NEVER_HZ = 1e-6


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=0.0, perf_counter=lambda: clock.now_s)
    for module in (replay, live_analysis, live):
        monkeypatch.setattr(module, "time", clock)
    return clock


def replaying():
    return app_of(live.LiveScreen, TreeOptions(), replay.Replay(str(BERT)), refresh_hz=NEVER_HZ)


async def play_a_second(pilot, clock):
    clock.now_s += 1
    pilot.app.screen.tick()
    await settle(pilot)


async def play_until(pilot, clock, text):
    while text not in screen(pilot.app):
        assert not pilot.app.screen.feed.has_ended, f"{text!r} never appeared"
        await play_a_second(pilot, clock)


async def test_a_replay_tells_of_a_wake_up_unasked(clock):
    app = replaying()
    async with running(app, 120, 24) as pilot:
        await play_until(pilot, clock, "Woke after")
        assert "x warm; the time is in " in screen(app)


async def test_a_frozen_view_holds_still_until_the_replay_is_skipped(clock):
    app = replaying()
    async with running(app, 120, 24) as pilot:
        await play_until(pilot, clock, "space freeze")
        await send(pilot, "space")
        frozen = screen(app)
        assert "FROZEN" in frozen
        await play_a_second(pilot, clock)
        assert screen(app) == frozen
        await send(pilot, "e", "3")
        assert "REPLAY" in screen(app)
        assert "after 16 s" in screen(app)
