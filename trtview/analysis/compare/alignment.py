"""Aligns the layers of two engines into groups that do the same work, in time close to linear."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from trtview.analysis.structure import layer_names
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.model.layer import Layer

BY_OPS, BY_NAME, BY_SHAPES, BY_POSITION, UNMATCHED = "ops", "name", "shapes", "position", "none"
Key = Callable[[LayerContents, int], Hashable]
Rows = tuple[list[int], list[int]]

_NUMBERED = re.compile(r"(?<![A-Za-z])[A-Za-z]\w*?[_-]+\d+(?: |$)")
_FAMILIES = (
    ("deconv", r"deconv|convtranspose"),
    ("conv", r"conv|correlation"),
    ("gemm", r"gemm|matmul|matrixmultiply|fullyconnected|linear"),
    ("pool", r"pool"),
    ("softmax", r"softmax"),
    ("pointwise", r"pointwise|elementwise|activation|scale|unary"),
)


class Match(NamedTuple):
    a: list[int]
    b: list[int]
    matched_by: str


def align(a: LayerContents, b: LayerContents) -> list[Match]:
    aligner = _Aligner(a, b)
    aligner.match_by_operations()
    aligner.complete_regions()
    aligner.match_by_name()
    aligner.match_in_gaps(_kind_stem_and_shapes, BY_SHAPES)
    aligner.match_in_gaps(_kind_and_shapes, BY_SHAPES)
    aligner.match_reformats()
    aligner.match_fusions()
    aligner.match_in_gaps(_kind_and_stem, BY_POSITION)
    aligner.match_in_gaps(_kind, BY_POSITION, needs_equal_counts=True)
    aligner.match_reformats()
    aligner.match_namesakes()
    return aligner.finish()


def _family(layer: Layer) -> str | None:
    if layer_names.is_reformat(layer):
        return "reformat"
    if layer.is_opaque_region:
        return "region"
    if layer_names.is_bookkeeping(layer):
        return "bookkeeping"
    nodes = [] if layer.type else layer_names.node_names(layer.name)
    return _family_in(layer.type or " ".join(layer_names.type_in_name(node) or "" for node in nodes))


@lru_cache(maxsize=4096)
def _family_in(text: str) -> str | None:
    found = (family for family, pattern in _FAMILIES if re.search(pattern, text, re.IGNORECASE))
    return next(found, text.strip() or None)


def _kind(side: LayerContents, row: int) -> Hashable:
    family = _family(side.layers[row])
    return None if family == "reformat" else family


def _kind_and_shapes(side: LayerContents, row: int) -> Hashable:
    layer, kind = side.layers[row], _kind(side, row)
    shapes = tuple(dimensions for dimensions, _ in (*layer.sized("Inputs")[:1], *layer.sized("Outputs")[:1]))
    return (kind, shapes, str(layer.info.get("Kernel")), str(layer.info.get("Groups"))) if shapes and kind else None


def _kind_and_stem(side: LayerContents, row: int) -> Hashable:
    layer = side.layers[row]
    is_generated = layer.region_number is not None
    return (_kind(side, row), re.sub(r"__mye\d+", "", layer_names.stem(layer.name))) if is_generated else None


def _kind_stem_and_shapes(side: LayerContents, row: int) -> Hashable:
    stem = _kind_and_stem(side, row)
    shapes = stem and _kind_and_shapes(side, row)
    return shapes and (stem, shapes)


class _Aligner:
    def __init__(self, a: LayerContents, b: LayerContents) -> None:
        self._sides = (a, b)
        self._matches: list[Match] = []
        self._match_of: tuple[dict[int, int], dict[int, int]] = ({}, {})
        self._trusts_numbers = True

    def _add(self, a: list[int], b: list[int], matched_by: str) -> None:
        for match_of, rows in zip(self._match_of, (a, b)):
            for row in rows:
                match_of[row] = len(self._matches)
        self._matches.append(Match(a, b, matched_by))

    def _free(self) -> Rows:
        a, b = (
            [row for row in range(len(s.layers)) if row not in taken] for s, taken in zip(self._sides, self._match_of)
        )
        return a, b

    def _keyed(self, rows: Rows, key: Callable[[int, int], Hashable]) -> Iterable[Rows]:
        """The rows of both sides that share each key. `key` takes a side's number and a row."""
        keyed: dict[Hashable, Rows] = {}
        for side in (0, 1):
            for row in rows[side]:
                value = key(side, row)
                if value and (side == 0 or value in keyed):
                    keyed.setdefault(value, ([], []))[side].append(row)
        return [pair for pair in keyed.values() if pair[1]]

    def _pair_in_order(self, rows: Rows, matched_by: str) -> None:
        for ours, theirs in zip(*rows):
            self._add([ours], [theirs], matched_by)

    def match_by_operations(self) -> None:
        ops = [[side.node_names(row) for row in range(len(side.layers))] for side in self._sides]
        ours, theirs = ({name for names in side for name in names} for side in ops)
        shared = ours & theirs
        # An exporter numbers nodes as it meets them, so Conv_9 of another export is most likely another layer.
        self._trusts_numbers = 2 * len(shared) >= min(len(ours), len(theirs))
        if not self._trusts_numbers:
            shared = {name for name in shared if not _NUMBERED.match(name)}
        sets = [[frozenset(shared.intersection(names)) for names in side] for side in ops]
        for rows in self._keyed(self._free(), lambda side, row: sets[side][row]):
            if len(rows[0]) == len(rows[1]):
                self._pair_in_order(rows, BY_OPS)
        # A node can span several kernels, of which some are still the same on both sides.
        for rows in self._keyed(
            self._free(),
            lambda side, row: (
                sets[side][row] and (sets[side][row], layer_names.stem(self._sides[side].layers[row].name))
            ),
        ):
            self._pair_in_order(rows, BY_OPS)
        self._match_components(sets)

    def _match_components(self, sets: list[list[frozenset[str]]]) -> None:
        """Layers that share an operation, directly or through others, form one group."""
        holders: dict[str, Rows] = defaultdict(lambda: ([], []))
        free = self._free()
        for side in (0, 1):
            for row in free[side]:
                for name in sets[side][row]:
                    holders[name][side].append(row)
        links = {name for name, rows in holders.items() if rows[0] and rows[1]}
        for first in list(holders):
            members: tuple[set[int], set[int]] = (set(), set())
            pending = [first]
            while pending:
                name = pending.pop()
                if name in links:
                    links.remove(name)
                    for side in (0, 1):
                        pending += [
                            other
                            for row in holders[name][side]
                            if row not in members[side]
                            for other in sets[side][row]
                        ]
                        members[side].update(holders[name][side])
            if members[0]:
                self._add(sorted(members[0]), sorted(members[1]), BY_OPS)
        # What is left of a node whose other kernels were paired belongs with one of those.
        for side in (0, 1):
            group_of = (
                {name: match for row, match in self._match_of[side].items() for name in sets[side][row]}
                if holders
                else {}
            )
            for row in self._free()[side]:
                match = next((group_of[name] for name in sorted(sets[side][row]) if name in group_of), None)
                if match is not None:
                    self._join(match, side, row)

    def complete_regions(self) -> None:
        """Where an open region's rows stand against a closed region, those without operations go with the rest."""
        for side, (contents, other) in enumerate((self._sides, self._sides[::-1])):
            taken = self._match_of[side]
            for region in contents.regions:
                groups = {taken[row] for row in region.rows if row in taken}
                if len(groups) == 1 and any(
                    other.layers[row].is_opaque_region for row in self._rows(min(groups), 1 - side)
                ):
                    for row in region.rows:
                        self._join(min(groups), side, row)

    def _rows(self, match: int, side: int) -> list[int]:
        return self._matches[match].b if side else self._matches[match].a

    def _join(self, match: int, side: int, row: int) -> None:
        if row not in self._match_of[side]:
            self._rows(match, side).append(row)
            self._match_of[side][row] = match

    def match_by_name(self) -> None:
        a, b = ([layer.name for layer in side.layers] for side in self._sides)
        is_same_list = a == b

        def key(side: int, row: int) -> Hashable:
            layer = self._sides[side].layers[row]
            if is_same_list:
                return (layer.name,)
            if not self._trusts_numbers and _NUMBERED.search(layer.name):
                return None
            # A Myelin row's number is only its place, and a generated stem says nothing of where in the model it is.
            if layer.region_number is not None:
                return None if layer.name.startswith(("_", "entry^")) else layer_names.stem(layer.name)
            return layer.name

        for rows in self._keyed(self._free(), key):
            self._pair_in_order(rows, BY_NAME)

    def match_namesakes(self) -> None:
        """Last, as an exporter's number is weaker evidence than a layer's shapes and place."""

        def key(side: int, row: int) -> Hashable:
            layer = self._sides[side].layers[row]
            return None if layer.region_number is not None else (layer.name, _family(layer))

        for rows in self._keyed(self._free(), key):
            self._pair_in_order(rows, BY_NAME)

    def _gaps(self) -> Iterator[Rows]:
        """The free rows between consecutive matches, along the longest chain that is in order on both sides."""
        free = self._free()
        if not free[0] or not free[1]:
            return
        anchors = _longest_rising(sorted((match.a[0], match.b[0]) for match in self._matches))
        gaps: dict[int, Rows] = defaultdict(lambda: ([], []))
        for side in (0, 1):
            bounds = [anchor[side] for anchor in anchors]
            for row in free[side]:
                gaps[bisect_left(bounds, row)][side].append(row)
        yield from (rows for rows in gaps.values() if rows[0] and rows[1])

    def match_in_gaps(self, key: Key, matched_by: str, needs_equal_counts: bool = False) -> None:
        key_of = cache(lambda side, row: key(self._sides[side], row))
        # Keys that occur equally often are the surest, and narrow the gaps for the rest.
        for takes_unequal in (False,) if needs_equal_counts else (False, False, True):
            for gap in list(self._gaps()):
                for a, b in self._keyed(gap, key_of):
                    if len(a) == len(b):
                        self._pair_in_order((a, b), matched_by)
                    elif takes_unequal:
                        self._pair_in_order(_nearest(a, b, gap), matched_by)

    def match_reformats(self) -> None:
        """Two reformats are the same where they serve the same side of matched layers."""
        rows_by_name = [{layer.name: row for row, layer in enumerate(side.layers)} for side in self._sides]

        def key(side: int, row: int) -> Hashable:
            reformat = layer_names.reformat_of(self._sides[side].layers[row].name)
            match = self._match_of[side].get(rows_by_name[side].get(reformat.target, -1)) if reformat else None
            return None if reformat is None or match is None else (match, reformat.side, reformat.slot)

        for rows in self._keyed(self._free(), key):
            self._pair_in_order(rows, BY_POSITION)

    def match_fusions(self) -> None:
        """With no names to go by: a closed region against what stands in its place, or a chain with the same ends."""
        for gap in list(self._gaps()):
            a, b = (
                [row for row in rows if _kind(side, row) or side.layers[row].region_number is not None]
                for side, rows in zip(self._sides, gap)
            )
            if not a or not b or min(len(a), len(b)) > 1:
                continue
            layers = [[side.layers[row] for row in rows] for side, rows in zip(self._sides, (a, b))]
            ends = [
                [math.prod(tensor.dimensions) for tensor in (*side[0].inputs[:1], *side[-1].outputs[:1])]
                for side in layers
            ]
            if any(len(side) == 1 and side[0].is_opaque_region for side in layers):
                self._add(a, b, BY_POSITION)
            elif ends[0] and ends[0] == ends[1]:
                self._add(a, b, BY_SHAPES)
        self._match_regions_in_order()

    def _match_regions_in_order(self) -> None:
        for gap in list(self._gaps()):
            grouped: list[dict[int, list[int]]] = [{}, {}]
            for side, rows, groups in zip(self._sides, gap, grouped):
                for row in rows:
                    if region := side.region_of.get(row):
                        groups.setdefault(region.rows[0], []).append(row)
            if len(grouped[0]) == len(grouped[1]):
                for a, b in zip(grouped[0].values(), grouped[1].values()):
                    if self._sides[0].layers[a[0]].is_opaque_region or self._sides[1].layers[b[0]].is_opaque_region:
                        self._add(a, b, BY_POSITION)

    def finish(self) -> list[Match]:
        removed, added = self._free()
        matches = [Match(sorted(match.a), sorted(match.b), match.matched_by) for match in self._matches]
        return (
            matches + [Match([row], [], UNMATCHED) for row in removed] + [Match([], [row], UNMATCHED) for row in added]
        )


def _nearest(a: list[int], b: list[int], gap: Rows) -> Rows:
    """Pairs each row of the shorter list with the row of the longer that lies at about the same place in its gap."""
    if len(a) > len(b):
        return _nearest(b, a, gap[::-1])[::-1]
    scale = (gap[1][-1] - gap[1][0]) / max(gap[0][-1] - gap[0][0], 1)
    chosen, position = [], 0
    for count, row in enumerate(a):
        wanted = gap[1][0] + (row - gap[0][0]) * scale
        while position < len(b) - (len(a) - count) and abs(b[position + 1] - wanted) < abs(b[position] - wanted):
            position += 1
        chosen.append(b[position])
        position += 1
    return a, chosen


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    tails: list[int] = []
    ends: list[int] = []
    previous = []
    for index, (_, value) in enumerate(pairs):
        length = bisect_left(tails, value)
        tails[length : length + 1], ends[length : length + 1] = [value], [index]
        previous.append(ends[length - 1] if length else -1)
    chain = []
    index = ends[-1] if ends else -1
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]
