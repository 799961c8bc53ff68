"""Several recordings in the order of their commits: where the time changed, and in which layers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from trtview.analysis.compare.budget import estimate_of
from trtview.analysis.compare.caveats import versions_note
from trtview.analysis.compare.comparability import obstacles
from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.compare.gate import flaws_of_runs
from trtview.analysis.compare.intervals import LAUNCH_BOUND_NOISE, USUAL_NOISE
from trtview.analysis.compare.shifts import Outlier, Shift, find_shifts
from trtview.analysis.compare.spread import Spread
from trtview.analysis.compare.verdict import LAYER_SUM, THROUGHPUT, parse_metric
from trtview.analysis.timing.launch_limit import seems_launch_bound
from trtview.model.intervals import MIN_EFFECT
from trtview.model.run import Run
from trtview.wording.commits import commit_text

FEWEST_RECORDINGS = 3
_ERRORS_IN_A_MARGIN = 2
_LEAST_SHARE_OF_A_CHANGE = 0.1  # for a layer to be named
_LEAST_SHARE_IF_REBUILT = 0.02  # for one whose tactic, precision or fusion is another
_FEWEST_FOR_A_TYPICAL_LAYER = 5


class Point(NamedTuple):
    """One recording of the series."""

    label: str  # its commit, or else its name
    side: Sequence[Run]
    ms: float | None
    flaw: str | None  # why it is left out

    @property
    def run(self) -> Run:
        return self.side[0]


class Change(NamedTuple):
    """A shift of the series, with what differs between the recordings on either side of it."""

    shift: Shift
    comparison: Comparison
    layers: list[Group]  # that account for it, the largest first
    other_causes: list[str]  # such as another GPU
    lone_place: int | None  # the first or the last recording, where no other is on its side

    @property
    def is_between_neighbours(self) -> bool:
        return self.shift.is_sharp


class Difference(NamedTuple):
    """Something other than the engine that differs between two neighbours."""

    before: int
    after: int
    text: str


def are_of_several_commits(sides: Sequence[Sequence[Run]]) -> bool:
    commits = {side[0].commit for side in sides} - {None}
    return len(sides) >= FEWEST_RECORDINGS and len(commits) > 1


class Trend:
    """The sides in the order given. A place is an index into `points`."""

    def __init__(
        self, sides: Sequence[Sequence[Run]], metric: str | None = None, min_effect: float = MIN_EFFECT
    ) -> None:
        self.spread = Spread(sides, metric, min_effect)
        self.metric = self.spread.metric
        self.min_effect = min_effect
        self.points = [
            Point(label, side, member.ms, self._flaw(side, label, member.ms))
            for side, label, member in zip(sides, _labels(sides), self.spread.members)
        ]
        self.judged = [place for place, point in enumerate(self.points) if not point.flaw]
        self.is_launch_bound = self._is_launch_bound()
        self.differences = [
            Difference(before, after, text)
            for before, after in pairwise(self.judged)
            for text in self._differences_between(before, after)
        ]
        self.changes: list[Change] = []
        self.outliers: list[Outlier] = []
        self.noise: float | None = None  # unknown with too few recordings
        if len(self.judged) >= FEWEST_RECORDINGS:
            self._find_changes()

    @property
    def judged_ms(self) -> list[float]:
        return [self.points[place].ms or 0 for place in self.judged]

    @property
    def is_out_of_order(self) -> bool:
        """Whether the recordings were made in neither this order nor its reverse, as where a shell sorted hashes."""
        times = [point.run.origin.timestamp() for point in self.points if point.run.origin and point.run.commit]
        return times not in (sorted(times), sorted(times, reverse=True))

    def _flaw(self, side: Sequence[Run], label: str, ms: float | None) -> str | None:
        if flaws := flaws_of_runs(side, label, is_on_layers=self.metric == LAYER_SUM):
            return flaws[0]
        if not ms or ms < 0:
            return f"{label} has no such time."
        return None

    def _is_launch_bound(self) -> bool:
        if self.metric == LAYER_SUM:
            return False
        return 2 * sum(seems_launch_bound(self.points[place].run) for place in self.judged) > len(self.judged)

    def _differences_between(self, before: int, after: int) -> list[str]:
        a = self.points[before].run
        b = self.points[after].run
        texts = obstacles(a, b, are_interleaved=a.was_interleaved and b.was_interleaved)
        if versions := versions_note(a, b):
            texts.append(versions)
        return texts

    def _find_changes(self) -> None:
        points = [self.points[place] for place in self.judged]
        found = find_shifts(
            np.array(self.judged_ms),
            np.array([self._own_error(point) for point in points]),
            LAUNCH_BOUND_NOISE if self.is_launch_bound else USUAL_NOISE,
            self.min_effect,
        )
        self.noise = found.noise
        self.outliers = [outlier._replace(run=self.judged[outlier.run]) for outlier in found.outliers]
        for shift in found.shifts:
            before = self.judged[shift.last_before]
            after = self.judged[shift.first_after]
            self.changes.append(self._change(shift._replace(last_before=before, first_after=after)))

    def _own_error(self, point: Point) -> float:
        """Returns the standard error that a recording's own inferences show, as a share of its time."""
        metric = None if self.metric == THROUGHPUT else parse_metric(self.metric)
        estimate = estimate_of(point.side, metric) if metric else None
        if estimate is None:
            return 0.0
        margin_ms = (estimate.below_ms + estimate.above_ms) / 2
        return margin_ms / _ERRORS_IN_A_MARGIN / estimate.ms

    def _change(self, shift: Shift) -> Change:
        before = self.points[shift.last_before]
        after = self.points[shift.first_after]
        comparison = Comparison(before.side, after.side, self.metric, self.min_effect)
        ends = {self.judged[0], self.judged[-1]} & {shift.last_before, shift.first_after}
        return Change(
            shift,
            comparison,
            _layers_behind(comparison, shift.after_ms - shift.before_ms),
            other_causes=self._differences_between(shift.last_before, shift.first_after),
            lone_place=max(ends) if ends and shift.is_sharp else None,
        )


def _labels(sides: Sequence[Sequence[Run]]) -> list[str]:
    """Returns each side's commit, or else its name. Recordings that share a label are numbered."""
    labels = [commit_text(side[0].commit) if side[0].commit else side[0].name for side in sides]
    numbered = []
    for place, label in enumerate(labels):
        if labels.count(label) > 1:
            label += f" #{labels[: place + 1].count(label)}"
        numbered.append(label)
    return numbered


def _layers_behind(comparison: Comparison, delta_ms: float) -> list[Group]:
    """Returns the layers that account for a change.

    One that was built as before must have moved more than the others did, as a slower clock slows them all.
    """
    if comparison.flaw_in_sums:
        return []
    ratios = [group.b_ms / group.a_ms for group in comparison.groups if group.a_ms and group.b_ms]
    typical_ratio = median(ratios) if len(ratios) >= _FEWEST_FOR_A_TYPICAL_LAYER else 1.0
    named = []
    for group in comparison.groups:
        if group.a_ms is None or group.b_ms is None:
            continue
        share = (group.b_ms - group.a_ms) / delta_ms
        if share < _LEAST_SHARE_IF_REBUILT:
            continue
        share_beyond_others = (group.b_ms - typical_ratio * group.a_ms) / delta_ms
        if comparison.changes(group).listed() or min(share, share_beyond_others) >= _LEAST_SHARE_OF_A_CHANGE:
            named.append(group)
    return named
