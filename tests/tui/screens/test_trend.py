import pytest

from tests.analysis.compare.test_trend import series
from tests.tui.driving import app_of, running, screen, send
from trtview.analysis.compare.trend import Trend
from trtview.tui.screens.trend import TrendScreen

pytestmark = pytest.mark.slow


def long_trend():
    return app_of(TrendScreen, Trend(series(*[2] * 30, *[2.3] * 30)))


async def test_the_change_of_a_long_series_is_on_the_first_screen():
    async with running(long_trend()) as pilot:
        assert any(row.split()[:1] == ["c30"] and "%" in row for row in screen(pilot.app).splitlines()[3:])


async def test_the_second_tab_names_the_layer():
    async with running(long_trend()) as pilot:
        await send(pilot, "2")
        assert "head" in screen(pilot.app)


async def test_the_filter_is_on_the_layers():
    async with running(long_trend()) as pilot:
        await send(pilot, "3", "slash", "h", "e", "enter")
        assert "conv1" not in screen(pilot.app)
        assert "head" in screen(pilot.app)
