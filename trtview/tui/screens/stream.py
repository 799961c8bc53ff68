"""The views of a run that arrives down a pipe."""

from __future__ import annotations

from trtview.collect.stream_feed import StreamFeed
from trtview.tui.screens.live import LiveScreen

_REPAINTS = 3  # a tick apart, as ssh can pass on an error after the stream's last byte


class StreamScreen(LiveScreen):
    """Paints over what ssh, or the command that it ran, writes to the terminal as it ends."""

    is_in_a_pipeline = True
    _repaints_left = _REPAINTS

    def tick(self) -> None:
        super().tick()
        if isinstance(self.feed, StreamFeed) and self.feed.is_drained and self._repaints_left:
            self._repaints_left -= 1
            self.app.screen.refresh()
