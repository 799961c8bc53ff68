"""Tells whether standard input is a run in progress, as `trtview record -o -` sends one."""

from __future__ import annotations

import io
import os
import sys
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from trtview.formats import recording
from trtview.formats.text.decoding import read_limited
from trtview.model.errors import naming_file
from trtview.opening.one_file import STANDARD_INPUT, shown_name

if TYPE_CHECKING:
    from trtview.collect.feed import Feed
    from trtview.collect.recorder import Recorder

_CHUNK_BYTES = 1 << 16


class LiveStream(NamedTuple):
    """A stream whose first bytes have come."""

    run_name: str
    start: bytes  # from its header on
    descriptor: int  # its own, as standard input may become the terminal

    def feed(self, recorder: Recorder | None) -> Feed:
        from trtview.collect.stream_feed import StreamFeed  # slow to load

        return StreamFeed(self.run_name, self.start, partial(os.read, self.descriptor), recorder)


def await_live_stream(paths: list[str]) -> LiveStream | None:
    """Waits until a piped standard input shows what it is. Anything but a live stream is left there to be opened.

    It writes nothing and leaves the terminal alone, as ssh may be asking for a password.
    """
    if paths != [STANDARD_INPUT] or sys.stdin.isatty() or sys.stdin.seekable():
        return None
    with naming_file(shown_name(STANDARD_INPUT)):
        descriptor = sys.stdin.fileno()
        head = _read_until_known(descriptor)
        start = recording.without_banner(head)
        run_name = recording.streamed_run_name(start)
        if run_name is not None:
            return LiveStream(run_name, start, os.dup(descriptor))
        sys.stdin = io.TextIOWrapper(io.BytesIO(head + read_limited(sys.stdin.buffer)))
    return None


def _read_until_known(descriptor: int) -> bytes:
    """Reads up to a recording's first block, or until no recording can follow."""
    head = b""
    while chunk := os.read(descriptor, _CHUNK_BYTES):
        head += chunk
        if recording.first_frame(recording.without_banner(head)) or len(head) > 2 * recording.MOST_BANNER_BYTES:
            break
    return head
