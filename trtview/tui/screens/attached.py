"""The views of a program that trtview has attached to."""

from __future__ import annotations

from trtview.report.lines import Line
from trtview.tui.screens.live import LiveScreen


class AttachedScreen(LiveScreen):
    """Opens on the program before any of its engines has run. Quitting only leaves it."""

    @property
    def is_loading(self) -> bool:
        return False

    @property
    def shows_a_program(self) -> bool:
        return True

    def badge(self) -> Line:
        return [("last minute ", "dim"), *super().badge()]
