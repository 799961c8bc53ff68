"""Several builds of one model: how far apart they are, and the layers that vary most."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from trtview.analysis.compare.comparability import busy_median
from trtview.analysis.compare.comparison import Comparison, flaw_in_sum, layer_values, shared_basis
from trtview.analysis.compare.overlap import ms_per_inference, throughput_per_s
from trtview.analysis.compare.verdict import (
    LAYER_SUM,
    THROUGHPUT,
    Metric,
    default_metric,
    is_distorted_by_overlap,
    parse_metric,
    process_values,
)
from trtview.model.intervals import MIN_EFFECT
from trtview.model.run import Run


class Member(NamedTuple):
    """One build's figures."""

    name: str
    ms: float | None
    verdict: str  # against the first
    changed_groups: int | None  # None where tactics are hidden
    sm_mhz: float | None
    power_w: float | None
    throughput_per_s: float | None


class VaryingLayer(NamedTuple):
    """The same work in every build, and its time in each."""

    names: list[str]  # in the first run that has them
    ms: list[float]  # per run
    changes: list[str]
    costliest: str  # of `names`

    @property
    def title(self) -> str:
        if len(self.names) == 1:
            return self.costliest
        return f"{self.costliest} and {len(self.names) - 1} more"

    @property
    def range_ms(self) -> float:
        return max(self.ms) - min(self.ms)


class Spread:
    """Every build, compared with the first. Each side is one run, or one for each process that measured it."""

    def __init__(
        self, sides: Sequence[Sequence[Run]], metric: str | None = None, min_effect: float = MIN_EFFECT
    ) -> None:
        base, *others = sides
        runs = [side[0] for side in sides]
        self._chosen = parse_metric(metric) if metric else default_metric(sides)
        self.metric = _metric_id(runs, self._chosen, is_asked=bool(metric))
        self.comparisons = [
            Comparison(base, side, self.metric, min_effect, names=("Run 1", f"Run {number}"))
            for number, side in enumerate(others, start=2)
        ]
        self.contents = [self.comparisons[0].contents[0], *(each.contents[1] for each in self.comparisons)]
        self.basis = shared_basis(runs)
        self.warnings = _distinct_warnings(self.comparisons)
        self.members = [self._member(base, verdict="base", changed_groups=None)]
        for side, comparison in zip(others, self.comparisons):
            verdict = comparison.judgement.verdict
            self.members.append(self._member(side, verdict=verdict, changed_groups=_changed_groups(comparison)))
        self.layers: list[VaryingLayer] = []
        if self.basis:
            self.layers = _varying_layers(runs[0], self.comparisons, self.basis)

    @property
    def relative_range(self) -> float | None:
        """The distance from the fastest build to the slowest, as a share of their median."""
        values = [member.ms for member in self.members if member.ms]
        if len(values) < 2:
            return None
        return (max(values) - min(values)) / median(values)

    def _member(self, side: Sequence[Run], *, verdict: str, changed_groups: int | None) -> Member:
        run = side[0]
        return Member(
            name=run.name,
            ms=self._judged_ms(side),
            verdict=verdict,
            changed_groups=changed_groups,
            sm_mhz=busy_median(run, "sm_mhz"),
            power_w=busy_median(run, "power_w"),
            throughput_per_s=throughput_per_s(side),
        )

    def _judged_ms(self, side: Sequence[Run]) -> float | None:
        if self.metric == THROUGHPUT:
            return ms_per_inference(side)
        if self._chosen:
            return fmean(process_values(side, self._chosen))
        values = layer_values(side[0], self.basis)
        if not values or flaw_in_sum(side[0], self.basis):
            return None
        return sum(values)


def _metric_id(runs: list[Run], chosen: Metric | None, *, is_asked: bool) -> str:
    """Returns what every build is judged on."""
    if chosen is None:
        return LAYER_SUM
    base, *others = runs
    if not is_asked and any(is_distorted_by_overlap(base, run, chosen) for run in others):
        return THROUGHPUT
    return chosen.id


def _distinct_warnings(comparisons: list[Comparison]) -> list[str]:
    """Returns each warning once. One that holds for only some of the runs names them."""
    warnings = []
    for comparison in comparisons:
        first, other = comparison.names
        for text in comparison.warnings:
            if other in text or all(text in each.warnings for each in comparisons):
                warnings.append(text)
            else:
                warnings.append(f"{first} against {other}: {text}")
    return list(dict.fromkeys(warnings))


def _changed_groups(comparison: Comparison) -> int | None:
    """Counts the groups that changed. With none to be seen, it is None unless every tactic is known."""
    changes_by_group = [comparison.changes(group) for group in comparison.groups]
    if changed := [changes for changes in changes_by_group if changes.listed()]:
        return len(changed)
    if changes_by_group and all(changes.is_tactic_known for changes in changes_by_group):
        return 0
    return None


class _MergedRows:
    """The base run's rows, merged until every other run's groups fit whole inside one set. This is a union-find."""

    def __init__(self, row_count: int, comparisons: list[Comparison]) -> None:
        self._parent = list(range(row_count))
        for comparison in comparisons:
            for group in comparison.groups:
                rows = group.match.a
                for row in rows[1:]:
                    self._parent[self.leader(row)] = self.leader(rows[0])

    def leader(self, row: int) -> int:
        """Returns the row that stands for this row's set."""
        parent = self._parent
        while parent[row] != row:
            parent[row] = parent[parent[row]]  # shortens the way for the next search
            row = parent[row]
        return row

    def rows_by_leader(self) -> dict[int, list[int]]:
        sets: dict[int, list[int]] = {}
        for row in range(len(self._parent)):
            sets.setdefault(self.leader(row), []).append(row)
        return sets


def _varying_layers(base: Run, comparisons: list[Comparison], basis: str) -> list[VaryingLayer]:
    """Returns each piece of work with its time in every build, and first the one that varies most."""
    run_count = 1 + len(comparisons)
    base_ms = layer_values(base, basis) or []
    merged = _MergedRows(len(base.layers), comparisons)
    layers: dict[int | str, VaryingLayer] = {}  # by the leading row, or by name where the base has no such layer
    for leader, rows in merged.rows_by_leader().items():
        names = [base.layers[row].name for row in rows]
        costliest = max(rows, key=lambda row: base_ms[row])
        layers[leader] = _untimed_layer(names, base.layers[costliest].name, run_count)
        layers[leader].ms[0] = sum(base_ms[row] for row in rows)

    for position, comparison in enumerate(comparisons, start=1):
        own_ms = layer_values(comparison.b, basis) or []
        for group in comparison.groups:
            if group.match.a:
                layer = layers[merged.leader(group.match.a[0])]
            else:
                name = comparison.b.layers[group.match.b[0]].name
                layer = layers.setdefault(name, _untimed_layer([name], name, run_count))
            layer.ms[position] += sum(own_ms[row] for row in group.match.b)
            for change in comparison.changes(group).listed():
                if change.kind not in layer.changes:
                    layer.changes.append(change.kind)
    return sorted(layers.values(), key=lambda layer: -layer.range_ms)


def _untimed_layer(names: list[str], costliest: str, run_count: int) -> VaryingLayer:
    return VaryingLayer(names=names, ms=[0.0] * run_count, changes=[], costliest=costliest)
