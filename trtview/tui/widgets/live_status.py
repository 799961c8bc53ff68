"""What the frame says of a run in progress: its badge, its status line and its loading page."""

from __future__ import annotations

import time

from trtview.collect.feed import Feed
from trtview.report.lines import Line, bar, wrap
from trtview.tui.live_controls import LiveControls
from trtview.tui.plots.bars import progress_bar

_SILENCE_SHOWN_AFTER_S = 15
_BLOCK_WIDTH = 6
_BLOCK_COLUMNS_PER_S = 8


def badge(controls: LiveControls) -> Line:
    feed = controls.feed
    if controls.is_frozen:
        return [(" FROZEN ", "bad reverse")]
    if feed.failure:
        return [(" STOPPED ", "bad reverse")]
    is_being_saved = not feed.has_ended and feed.recorder and feed.recorder.path
    note = " REC" if is_being_saved else ""
    if controls.is_paused and not feed.has_ended:
        return [(f" PAUSED{note} ", "bad reverse")]
    return [(f" {_state_word(feed)}{note} ", "bold good reverse")]


def _state_word(feed: Feed) -> str:
    if feed.is_replay:
        return "REPLAY"
    return "DONE" if feed.has_ended else "LIVE"


def status_line(controls: LiveControls, width: int) -> Line:
    """Returns what is under way or has gone wrong, and nothing while the run simply goes on."""
    feed = controls.feed
    session = controls.session
    if controls.is_frozen:
        return [(" The view is frozen, and measuring goes on. Space unfreezes it.", "dim")]
    if feed.failure:
        return [(" The data is kept. Press 5 for more. ", "bold"), (str(feed.failure), "bad")]
    if session and session.silent_s > _SILENCE_SHOWN_AFTER_S and not feed.status.text:
        return [(f" The engine has not answered for {session.silent_s:.0f} s. It may be hung.", "bad")]
    if not feed.status.text or feed.has_ended:
        return []
    line = _progress_line(feed, width)
    if session and feed.status.request is not None:
        line.append(("  esc cancels", "dim"))
    return line


def _progress_line(feed: Feed, width: int) -> Line:
    status = feed.status
    line: Line = [(f" {status.text} ", "bold")]
    if status.fraction is not None:
        line += progress_bar(status.fraction, width)
    if feed.is_replay:
        return line
    if status.left_s is None:
        return [*line, (f" {time.perf_counter() - status.since:.0f} s", "")]
    return [*line, (f" {status.left_s:.0f} s left", "")]


def loading_lines(feed: Feed, width: int) -> list[Line]:
    """Returns the page that is shown until the first samples arrive."""
    status = feed.status
    spent_s = time.perf_counter() - status.since
    bar_width = max(min(width - 8, 60), 8)
    drawn = _bouncing_block(spent_s, bar_width) if status.fraction is None else bar(status.fraction, bar_width)
    lines: list[Line] = [
        [],
        [],
        [(f"   {status.text or 'Starting'}", "bold"), (f"  {spent_s:.0f} s", "dim")],
        [],
        [("   │", "dim"), (drawn, "accent"), ("│", "dim")],
        [],
    ]
    for warning in feed.run.warnings:
        lines += wrap(warning, width - 1, lead=("   Warning: ", "warn"))
    return lines


def _bouncing_block(spent_s: float, width: int) -> str:
    reach = width - _BLOCK_WIDTH
    travelled = int(spent_s * _BLOCK_COLUMNS_PER_S)
    offset = abs(travelled % (2 * reach) - reach)
    return (" " * offset + "█" * _BLOCK_WIDTH).ljust(width)
