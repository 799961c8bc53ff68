"""The A/B experiment of cures, diffs and tunings: sides take turns, and each pair of blocks gives one difference.

`PairedTiming.of_blocks` is the one way from such blocks to an interval. Diffs and tunings give it times, as their
figures are means over processes or turns. Cures give it logarithms, through `change_interval_by_ratios`, as their
blocks can be single cold starts, of which one may take many times as long as the rest.
"""

import math
from dataclasses import dataclass
from statistics import fmean, variance
from typing import List, Optional, Sequence, TypeVar

from trtview.model.intervals import MIN_EFFECT, Estimate, Interval, change_interval, t_975, verdict_of

Side = TypeVar("Side")
_MARGINS_BEYOND_DOUBT = 2
_LARGEST_LOG_MARGIN = 50.0  # keeps its exponential finite


def in_turn(sides: Sequence[Side], turn: int) -> List[Side]:
    """Returns the sides in their order for that turn. It reverses each time, so that a steady drift favours none."""
    if turn % 2 == 0:
        return list(sides)
    return list(reversed(sides))


@dataclass(frozen=True)
class PairedTiming:
    """The mean times of two sides that took turns. A margin is half of a 95% interval. Tunings store these."""

    metric: str  # such as compute_ms
    before_ms: float
    after_ms: float
    margin_ms: float  # of their difference
    before_margin_ms: Optional[float] = None  # older recordings lack these two
    after_margin_ms: Optional[float] = None

    @classmethod
    def of_blocks(cls, metric: str, before_ms: Sequence[float], after_ms: Sequence[float]) -> "PairedTiming":
        """Sums up two or more pairs of blocks."""
        differences_ms = [after - before for before, after in zip(before_ms, after_ms)]
        return cls(
            metric,
            before_ms=fmean(before_ms),
            after_ms=fmean(after_ms),
            margin_ms=margin_of_mean(differences_ms),
            before_margin_ms=margin_of_mean(before_ms),
            after_margin_ms=margin_of_mean(after_ms),
        )

    @property
    def delta_ms(self) -> float:
        return self.after_ms - self.before_ms

    @property
    def delta_interval_ms(self) -> Interval:
        return Interval(self.delta_ms - self.margin_ms, self.delta_ms + self.margin_ms)

    @property
    def change(self) -> float:
        return self.after_ms / self.before_ms - 1

    @property
    def change_interval(self) -> Interval:
        """The interval of `change`, which counts the noise of both sides."""
        if self.before_margin_ms is not None and self.after_margin_ms is not None:
            return self._change_interval_given(self.before_margin_ms, self.after_margin_ms)
        # It is not known whose noise the margin was, so the interval holds whichever side had it.
        all_before = self._change_interval_given(before_margin_ms=self.margin_ms, after_margin_ms=0.0)
        all_after = self._change_interval_given(before_margin_ms=0.0, after_margin_ms=self.margin_ms)
        return Interval(min(all_before.low, all_after.low), max(all_before.high, all_after.high))

    def verdict(self, min_effect: float = MIN_EFFECT) -> str:
        return verdict_of(self.before_ms, self.delta_ms, self.delta_interval_ms, min_effect)

    def is_won(self, min_effect: float) -> bool:
        return self.verdict(min_effect) == "faster"

    def is_clear(self, min_effect: float) -> bool:
        """Says whether the change is so far from the least gain that counts, either way, that a few turns suffice."""
        return abs(self.delta_ms + min_effect * self.before_ms) > _MARGINS_BEYOND_DOUBT * self.margin_ms

    def is_undecided(self, min_effect: float) -> bool:
        """Says whether it is not won, though it looks like a gain or the noise could hide twice the least one."""
        is_promising = self.change <= -min_effect or self.change_interval.low < -2 * min_effect
        return is_promising and not self.is_won(min_effect)

    def _change_interval_given(self, before_margin_ms: float, after_margin_ms: float) -> Interval:
        before = Estimate(self.before_ms, before_margin_ms, before_margin_ms)
        after = Estimate(self.after_ms, after_margin_ms, after_margin_ms)
        # The noise that the sides share is that which their difference lacks.
        covariance_ms2 = (before_margin_ms**2 + after_margin_ms**2 - self.margin_ms**2) / 2
        return change_interval(before, after, covariance_ms2)


def change_interval_by_ratios(before_ms: Sequence[float], after_ms: Sequence[float]) -> Interval:
    """Returns the interval of the change from the pairs' ratios, so that one slow block drowns no clear effect."""
    logs = PairedTiming.of_blocks("log", [math.log(ms) for ms in before_ms], [math.log(ms) for ms in after_ms])
    margin = min(logs.margin_ms, _LARGEST_LOG_MARGIN)
    return Interval(math.expm1(logs.delta_ms - margin), math.expm1(logs.delta_ms + margin))


def margin_of_mean(values: Sequence[float]) -> float:
    """Returns how far the 95% interval of their mean reaches to each side."""
    return t_975(len(values) - 1) * math.sqrt(variance(values) / len(values))
