"""The rings that a program's processes may claim. There are only so many, which bounds the memory in total."""

from __future__ import annotations

import ctypes
import secrets

from trtview.inject.records import MOST_RINGS, RING_RECORDS, Directory
from trtview.programs.rings.ring import Ring
from trtview.programs.segment import Segment

_LARGE_RINGS = 16  # the first places of the directory have these, and the rest have small ones
_SMALL_RING_RECORDS = RING_RECORDS // 4


class Channel:
    """A directory of free rings, which the program finds through `variables` or its mailbox."""

    def __init__(self) -> None:
        self._segment = Segment(ctypes.sizeof(Directory))
        self._directory = Directory.from_address(self._segment.address)
        self.id = self._segment.id
        self.token = secrets.randbits(64)
        self._directory.token = self.token
        self.variables = {"TRTVIEW_CHANNEL": f"{self.id}:{self.token}"}
        self._offered: dict[int, Ring] = {}  # by their places in the directory
        self._places_of_claimed: dict[Ring, int] = {}
        for place in range(MOST_RINGS):
            self._offer(place)

    @property
    def unseen(self) -> int:
        """How many processes got no ring."""
        return int(self._directory.unseen)

    def take_claimed(self) -> list[Ring]:
        """Returns the rings that processes have claimed since the last call."""
        claimed = []
        for place, ring in list(self._offered.items()):
            if ring.is_claimed:
                del self._offered[place]
                self._places_of_claimed[ring] = place
                ring.allocate_pages()
                claimed.append(ring)
        return claimed

    def give_back(self, ring: Ring) -> None:
        """Frees a ring that its process has left, and offers a new one in its place."""
        ring.close()
        self._offer(self._places_of_claimed.pop(ring))

    def close(self) -> None:
        self._segment.close()
        for ring in [*self._offered.values(), *self._places_of_claimed]:
            ring.close()

    def _offer(self, place: int) -> None:
        capacity = RING_RECORDS if place < _LARGE_RINGS else _SMALL_RING_RECORDS
        ring = Ring(capacity)
        self._offered[place] = ring
        self._directory.offers[place] = ring.id
