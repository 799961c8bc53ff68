"""Several builds of one model: how far apart they are, and the layers that vary most."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from trtview.analysis.compare.comparability import busy_median
from trtview.analysis.compare.comparison import Comparison, flaw_in_sum, layer_values, shared_basis
from trtview.analysis.compare.intervals import MIN_EFFECT
from trtview.analysis.compare.verdict import LAYER_SUM, default_metric, parse_metric, process_values
from trtview.model.run import Run


class Member(NamedTuple):
    name: str
    ms: float | None
    verdict: str  # against the first
    changed_groups: int | None  # None where tactics are hidden
    sm_mhz: float | None
    power_w: float | None


class VaryingLayer(NamedTuple):
    names: list[str]  # in the first run that has them
    ms: list[float]  # per run
    changes: list[str]

    @property
    def range_ms(self) -> float:
        return max(self.ms) - min(self.ms)


class Spread:
    def __init__(
        self, sides: Sequence[Sequence[Run]], metric: str | None = None, min_effect: float = MIN_EFFECT
    ) -> None:
        runs = [side[0] for side in sides]
        chosen = parse_metric(metric) if metric else default_metric(sides)
        metric = chosen.id if chosen else "layers"
        self.comparisons = [Comparison(sides[0], side, metric, min_effect) for side in sides[1:]]
        self.metric = chosen.id if chosen else LAYER_SUM
        self.basis = shared_basis(runs)
        self.warnings = list(dict.fromkeys(text for each in self.comparisons for text in each.warnings))
        self.members = []
        for side, comparison in zip(sides, [None, *self.comparisons]):
            values = layer_values(side[0], self.basis)
            ms = (
                fmean(process_values(side, chosen))
                if chosen
                else sum(values)
                if values and not flaw_in_sum(side[0], self.basis)
                else None
            )
            verdict = comparison.judgement.verdict if comparison else "base"
            clock = busy_median(side[0], "sm_mhz"), busy_median(side[0], "power_w")
            self.members.append(Member(side[0].name, ms, verdict, _changed_groups(comparison), *clock))
        self.layers = self._varying_layers(runs) if self.basis else []

    @property
    def relative_range(self) -> float | None:
        values = [member.ms for member in self.members if member.ms]
        return (max(values) - min(values)) / median(values) if len(values) > 1 else None

    def _varying_layers(self, runs: list[Run]) -> list[VaryingLayer]:
        """The first run's layers are merged until each other run's groups fit whole inside one of them."""
        leader = list(range(len(runs[0].layers)))

        def find(row: int) -> int:
            while leader[row] != row:
                leader[row] = leader[leader[row]]
                row = leader[row]
            return row

        for comparison in self.comparisons:
            for group in comparison.groups:
                for row in group.match.a[1:]:
                    leader[find(row)] = find(group.match.a[0])
        layers: dict[int | str, VaryingLayer] = {}
        for row, value in enumerate(layer_values(runs[0], self.basis) or []):
            layer = layers.setdefault(find(row), VaryingLayer([], [0.0] * len(runs), []))
            layer.names.append(runs[0].layers[row].name)
            layer.ms[0] += value
        for position, comparison in enumerate(self.comparisons, 1):
            values = layer_values(runs[position], self.basis) or []
            for group in comparison.groups:
                a, b, _ = group.match
                name = runs[position].layers[b[0]].name if b else ""
                layer = layers.setdefault(find(a[0]) if a else name, VaryingLayer([name], [0.0] * len(runs), []))
                layer.ms[position] += sum(values[row] for row in b)
                kinds = [change.kind for change in comparison.changes(group).listed()]
                layer.changes.extend(kind for kind in kinds if kind not in layer.changes)
        return sorted(layers.values(), key=lambda layer: -layer.range_ms)


def _changed_groups(comparison: Comparison | None) -> int | None:
    changes = [comparison.changes(group) for group in comparison.groups] if comparison else []
    count = sum(bool(each.listed()) for each in changes)
    return count if count or (changes and all(each.is_tactic_known for each in changes)) else None
