"""The change in each kind and module.

Both sides of a group count under one kind and one module. A side with less layer information can take the same work for
another kind, and summing each side by itself would show that as a gain and a loss that no row has.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.cost.time_shares import TimeShares
from trtview.analysis.structure.kinds import Kind, heaviest
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.module_lists import Path, module_name
from trtview.analysis.structure.tree import UNATTRIBUTED
from trtview.model.run import Run

_ROUNDING_ERROR_MS = 1e-9
_MOST_UNATTRIBUTED_SHARE = 0.5


class _Work(NamedTuple):
    """One side's layer or kernel."""

    kind: Kind
    module: Path
    ms: float


class _Part(NamedTuple):
    """Work of one kind in one module, with its time on each side."""

    kind: Kind
    module: Path
    a_ms: float = 0.0
    b_ms: float = 0.0

    @property
    def both_ms(self) -> float:
        return self.a_ms + self.b_ms


class _Side:
    """One run's layers and their times."""

    def __init__(self, run: Run, contents: LayerContents, basis: str | None) -> None:
        self._contents = contents
        self._basis = basis
        self.traits = contents.traits
        self.shares = TimeShares(run, contents, basis)

    def closed_regions(self, rows: list[int]) -> list[int]:
        return [row for row in rows if self._contents.layers[row].is_opaque_region]

    def are_traced(self, rows: list[int]) -> bool:
        return all(self._is_traced(row) for row in rows)

    def work_in(self, rows: list[int]) -> list[_Work]:
        """Returns those layers, with a traced region's launches in its place."""
        leaves = []
        for row in rows:
            if self._contents.layers[row].is_opaque_region and self._is_traced(row):
                leaves += [self.traits.layer_count + launch for launch in self._contents.launches_of[row]]
            else:
                leaves.append(row)
        measured_ms = self.shares.measured_ms
        return [_Work(self.traits.kinds[leaf], self.traits.module(leaf), float(measured_ms[leaf])) for leaf in leaves]

    def _is_traced(self, row: int) -> bool:
        return self._basis == "kernel" and row in self._contents.launches_of


class RollUps:
    """A comparison's groups, summed as B less A."""

    def __init__(self, comparison: Comparison) -> None:
        a_contents, b_contents = comparison.contents
        self._a = _Side(comparison.a, a_contents, comparison.basis)
        self._b = _Side(comparison.b, b_contents, comparison.basis)
        self._parts: list[_Part] = []
        for group in comparison.groups:
            self._parts += [part for part in self._parts_of(group) if part.both_ms > 0]

    def by_kind(self) -> dict[str, float]:
        return _deltas_ms((part.kind.value, part) for part in self._parts)

    def by_module(self) -> dict[str, float]:
        """Sums by module. It is empty where most of the time is in none, as the deltas would then only say that."""
        unattributed_ms = sum(part.both_ms for part in self._parts if not part.module)
        if unattributed_ms >= _MOST_UNATTRIBUTED_SHARE * sum(part.both_ms for part in self._parts):
            return {}
        return _deltas_ms((self._module_name(part), part) for part in self._parts)

    def kinds_of(self, group: Group) -> list[str]:
        """Names the kinds that a group counts under, with the largest change first."""
        return list(_deltas_ms((part.kind.value, part) for part in self._parts_of(group)))

    def modules_of(self, group: Group) -> list[str]:
        """Names the modules that a group counts under, with the largest change first."""
        return list(_deltas_ms((self._module_name(part), part) for part in self._parts_of(group)))

    def _module_name(self, part: _Part) -> str:
        depth = min(self._a.shares.module_depth, self._b.shares.module_depth)
        kept_apart = self._a.traits.lists_kept_apart | self._b.traits.lists_kept_apart
        return module_name(part.module, depth, kept_apart) or UNATTRIBUTED

    def side_without(self, kind: Kind) -> str | None:
        """Names the side, "A" or "B", that spends no time on a kind."""
        if kind not in self._a.shares.ms_by_kind:
            return "A"
        if kind not in self._b.shares.ms_by_kind:
            return "B"
        return None

    def _parts_of(self, group: Group) -> list[_Part]:
        a_work = self._a.work_in(group.match.a)
        b_work = self._b.work_in(group.match.b)
        a_regions = self._a.closed_regions(group.match.a)
        b_regions = self._b.closed_regions(group.match.b)
        a_ms = group.a_ms or 0.0
        b_ms = group.b_ms or 0.0
        if not a_regions and not b_regions:
            kind = heaviest(_costliest(work).kind for work in (a_work, b_work) if work)
            return [_Part(kind, _costliest_module(a_work + b_work), a_ms, b_ms)]
        if self._a.are_traced(a_regions) and self._b.are_traced(b_regions):
            # A region holds many kinds, and its kernels tell them apart.
            in_a = [_Part(work.kind, work.module, a_ms=work.ms) for work in a_work]
            in_b = [_Part(work.kind, work.module, b_ms=work.ms) for work in b_work]
            return in_a + in_b
        if a_regions:
            return [_Part(Kind.OTHER, self._a.traits.module(a_regions[0]), a_ms, b_ms)]
        return [_Part(Kind.OTHER, self._b.traits.module(b_regions[0]), a_ms, b_ms)]


def _costliest(works: list[_Work]) -> _Work:
    return max(works, key=lambda work: work.ms)


def _costliest_module(works: list[_Work]) -> Path:
    placed = [work for work in works if work.module]
    return _costliest(placed).module if placed else ()


def _deltas_ms(named_parts: Iterable[tuple[str, _Part]]) -> dict[str, float]:
    """Sums B less A for each name, with the largest change first."""
    summed: dict[str, float] = {}
    for name, part in named_parts:
        summed[name] = summed.get(name, 0.0) + part.b_ms - part.a_ms
    largest_first = sorted(summed, key=lambda name: -abs(summed[name]))
    return {name: _without_rounding_error(summed[name]) for name in largest_first}


def _without_rounding_error(ms: float) -> float:
    return ms if abs(ms) > _ROUNDING_ERROR_MS else 0.0
