"""The viewer's end of one process's ring."""

from __future__ import annotations

import contextlib
import os

from trtview.inject.records import BY_CUPTI, BY_EVENTS, RECORD, RING_HEADER_BYTES, RING_MAGIC, RingHeader
from trtview.programs.segment import Segment


class BrokenRingError(Exception):
    """The ring's counters are impossible, so something has written over them."""


class Ring:
    """A ring of `capacity` records, which one process may claim and write to."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._segment = Segment(RING_HEADER_BYTES + capacity * RECORD.size)
        self._header = RingHeader.from_address(self._segment.address)
        self._read = 0
        self._windows = 0
        self.id = self._segment.id
        self.lost = 0  # records that did not fit

    @property
    def is_claimed(self) -> bool:
        return bool(self._header.magic == RING_MAGIC)

    @property
    def is_in_use(self) -> bool:
        """Whether its process has neither ended nor become another program."""
        return self._segment.has_other_users

    def find_pid(self) -> int:
        """Returns its process's number as we see it, which in another PID namespace is not the one that it knows."""
        with contextlib.suppress(OSError):
            if self._header.pid_namespace != os.stat("/proc/self/ns/pid").st_ino:
                return self._segment.last_pid
        return int(self._header.pid)

    def allocate_pages(self) -> None:
        """Touches every page, so that no inference waits while the kernel finds one."""
        room = self.capacity * RECORD.size
        self._segment.read_around(start=RING_HEADER_BYTES, room=room, position=0, size_bytes=room)

    def take(self) -> bytes:
        """Returns the records that have come since the last call."""
        self.lost = self._header.lost
        count = self._header.written - self._read
        if not 0 <= count <= self.capacity:
            raise BrokenRingError
        if count == 0:
            return b""
        room = self.capacity * RECORD.size
        data = self._segment.read_around(
            start=RING_HEADER_BYTES, room=room, position=self._read * RECORD.size, size_bytes=count * RECORD.size
        )
        self._read += count
        self._header.read = self._read
        return data

    def request_window(self, inferences: int, longest_ms: int, is_by_cupti: bool) -> None:
        self._windows += 1
        self._header.window_inferences = inferences
        self._header.window_ms = longest_ms
        self._header.window_tracer = BY_CUPTI if is_by_cupti else BY_EVENTS
        self._header.window_number = self._windows

    def close(self) -> None:
        self._segment.close()
