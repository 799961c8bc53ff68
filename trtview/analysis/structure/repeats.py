"""Finds repeated work in a sequence of kernels or layers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

_MIN_TRIPS = 3
_MAX_BODY = 256


class Loop(NamedTuple):
    start: int
    body: int  # items per trip
    trips: int

    @property
    def end(self) -> int:
        return self.start + self.body * self.trips


def fold_by_role(signatures: Sequence[Hashable]) -> list[list[int]]:
    """Positions that play the same role in a repeating block.

    One kernel can serve several roles, as a gemm does for an attention's projection and for the feed-forward layer.
    So a role is a signature together with the last landmark before it: an item that occurs once in each block.
    """
    counts = Counter(signatures)
    repeats = Counter(count for count in counts.values() if count > 1)
    if not repeats:
        return [[position] for position in range(len(signatures))]
    blocks = max(repeats, key=lambda count: (repeats[count], -count))
    # A block's first items follow the previous block's last landmark, and so the first block starts with that.
    landmark = next(signature for signature in reversed(signatures) if counts[signature] == blocks)
    since_landmark: Counter[Hashable] = Counter()
    roles: dict[Hashable, list[int]] = {}
    for position, signature in enumerate(signatures):
        if counts[signature] == blocks:
            role: Hashable = signature
            landmark = signature
            since_landmark.clear()
        else:
            role = (signature, landmark, since_landmark[signature])
            since_landmark[signature] += 1
        roles.setdefault(role, []).append(position)
    # Repeats with another period than the main block's, as in an unrolled loop, go by what precedes them.
    folded: dict[Hashable, list[int]] = {}
    for role, positions in roles.items():
        first = positions[0]
        folded.setdefault(
            (True, role) if len(positions) > 1 else (False, signatures[first], signatures[first - 1]), []
        ).extend(positions)
    return list(folded.values())


def find_loops(items: Sequence[Hashable]) -> list[Loop]:
    """Stretches in which exactly the same items come round again and again."""
    next_same: list[int | None] = [None] * len(items)
    seen: dict[Hashable, int] = {}
    for position in range(len(items) - 1, -1, -1):
        next_same[position], seen[items[position]] = seen.get(items[position]), position
    loops = []
    start = 0
    while start < len(items):
        best = Loop(start, 1, 1)
        again = next_same[start]
        for _ in range(4):  # an item can occur a few times within the body
            if again is None or again - start > _MAX_BODY:
                break
            end = again
            while end < len(items) and items[end] == items[end - (again - start)]:
                end += 1
            candidate = Loop(start, again - start, (end - start) // (again - start))
            if candidate.trips >= _MIN_TRIPS and candidate.end > best.end:
                best = candidate
            again = next_same[again]
        if best.trips > 1:
            loops.append(best)
        start = best.end
    return loops
