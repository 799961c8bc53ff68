"""The program's own ranges, which a capture lists as they start and a ring tells of as they end."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator

from trtview.programs.events import OwnRange
from trtview.programs.nsight.rows import Range

_SHORTEST_NS = 10_000
_LONGEST_NAME = 120
_MOST_OPEN = 10_000
_NUMBER = re.compile(r"(?<![A-Za-z0-9])\d+(?![A-Za-z0-9])")  # "frame 17" and "frame 18" are one stage


class OwnRanges:
    """Holds each range until the rows have passed its end."""

    def __init__(self) -> None:
        self._open: list[tuple[int, Range]] = []  # a heap, by their ends

    def add(self, opened: Range) -> None:
        if opened.end_ns - opened.start_ns >= _SHORTEST_NS and len(self._open) < _MOST_OPEN:
            heapq.heappush(self._open, (opened.end_ns, opened))

    def ended_by(self, at_ns: int) -> Iterator[OwnRange]:
        while self._open and self._open[0][0] <= at_ns:
            _, ended = heapq.heappop(self._open)
            yield OwnRange(ended.thread, ended.start_ns, ended.end_ns, _NUMBER.sub("#", ended.text)[:_LONGEST_NAME])
