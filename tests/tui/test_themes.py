"""The choice of a theme, and drawing in each."""

import pytest
from rich.color import Color, ColorSystem

from tests.tui.driving import RESNET, opened, running, settle, strips, viewer
from trtview.model.errors import InputError
from trtview.tui.look import Look
from trtview.tui.themes import check_theme, first_theme, remember_theme, theme_names


def test_an_unknown_theme_is_refused():
    with pytest.raises(InputError, match="no such theme"):
        check_theme("plaid")


def test_the_remembered_theme_comes_first_unless_another_is_asked_for():
    remember_theme("light")
    assert first_theme(Look()) == "light"
    assert first_theme(Look(theme="gruvbox")) == "gruvbox"


@pytest.mark.parametrize(("term", "theme"), [("linux", "terminal"), ("xterm-256color", "dark")])
def test_the_default_theme_suits_the_terminal(term, theme, monkeypatch):
    monkeypatch.setenv("TERM", term)
    assert first_theme(Look()) == theme


@pytest.mark.slow
async def test_every_theme_draws():
    app = viewer(opened(RESNET))
    backgrounds = set()
    async with running(app, 60, 16) as pilot:
        for name in theme_names():
            app.theme = name
            await settle(pilot)
            backgrounds.add(next(iter(strips(app)[8])).style.bgcolor)
    assert len(backgrounds) > 15


@pytest.mark.slow
@pytest.mark.parametrize("theme", ["dark", "light"])
async def test_the_frame_and_the_cursor_stay_grey_in_256_colours(theme):
    app = viewer(opened(RESNET), theme=theme)
    async with running(app):
        backgrounds = {list(strip)[-2].style.bgcolor.triplet for strip in strips(app)[4:]}
    assert len(backgrounds) > 2
    for background in backgrounds:
        rounded = Color.from_triplet(background).downgrade(ColorSystem.EIGHT_BIT).get_truecolor()
        assert rounded.red == rounded.green == rounded.blue
