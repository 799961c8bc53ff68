"""Whether B is slower than A, with the noise stated."""

from __future__ import annotations

import re
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from trtview.analysis.intervals import paired_margin, verdict_of, welch_margin
from trtview.model.errors import InputError
from trtview.model.run import Run
from trtview.model.samples import METRICS
from trtview.model.stats import Stats, summarise

LAYER_SUM = "layer_sum"
_BLOCKS = 8
_MIN_BLOCK_SAMPLES = 2
_PHASES = tuple(metric.removesuffix("_ms") for metric in METRICS)


class Metric(NamedTuple):
    column: str = "compute_ms"
    statistic: str = "median"

    @property
    def id(self) -> str:
        return f"{self.column.removesuffix('_ms')}_{self.statistic}"

    def of(self, stats: Stats | None) -> float | None:
        value: float | None = getattr(stats, self.statistic, None)
        return value


class Judgement(NamedTuple):
    metric: str
    a_ms: float | None
    b_ms: float | None
    margin_ms: float | None  # half the 95% interval. None where the noise is unknown
    units: str  # what the interval was taken over
    min_effect: float

    @property
    def delta_ms(self) -> float | None:
        return None if self.a_ms is None or self.b_ms is None else self.b_ms - self.a_ms

    @property
    def change(self) -> float | None:
        return self.delta_ms / self.a_ms if self.a_ms and self.delta_ms is not None else None

    @property
    def verdict(self) -> str:
        if self.a_ms is None or self.delta_ms is None or self.change is None:
            return "unknown"
        return verdict_of(self.a_ms, self.delta_ms, self.margin_ms, self.min_effect)

    @property
    def smallest_visible_change(self) -> float:
        return max(self.min_effect, (self.margin_ms or 0) / (self.a_ms or 1))


def parse_metric(text: str) -> Metric | None:
    """`p99`, `wall` or `wall_p99`. None for `layers`."""
    words = [word for word in re.split(r"[._:\- ]+", text.lower()) if word != "ms"]
    if words in (["layers"], ["layer", "sum"]):
        return None
    phases, statistics = [w for w in words if w in _PHASES], [w for w in words if w in Stats._fields]
    if not words or len(phases) > 1 or len(statistics) > 1 or len(phases) + len(statistics) != len(words):
        raise InputError(
            f"--metric {text}: choose `layers`, or one of {', '.join(_PHASES)} and one of {', '.join(Stats._fields)}, "
            "as in wall_p99. Either half may be left out."
        )
    return Metric(f"{(phases or ['compute'])[0]}_ms", (statistics or ["median"])[0])


def process_values(runs: Sequence[Run], metric: Metric) -> list[float]:
    return [value for run in runs if (value := metric.of(run.latency(metric.column))) is not None]


def judge(a: Sequence[Run], b: Sequence[Run], metric: Metric, min_effect: float) -> Judgement:
    """A side has several runs where it was measured in several processes, interleaved with the other side's."""
    ours, theirs = process_values(a, metric), process_values(b, metric)
    a_ms, b_ms = (fmean(values) if values else None for values in (ours, theirs))
    margin_ms, units = None, ""
    if len(ours) == len(theirs) > 1:
        margin_ms, units = paired_margin(ours, theirs), f"{len(ours)} interleaved pairs of processes"
    elif (blocks_a := _block_values(a[0], metric)) and (blocks_b := _block_values(b[0], metric)):
        margin_ms, units = welch_margin(blocks_a, blocks_b), f"{_BLOCKS} blocks of each run"
    return Judgement(metric.id, a_ms, b_ms, margin_ms, units, min_effect)


def _block_values(run: Run, metric: Metric) -> list[float] | None:
    """Neighbouring iterations are correlated, so the units are long consecutive blocks."""
    values = run.samples[metric.column][run.warm & (run.samples["thinned"] == 0)]
    values = values[np.isfinite(values)]
    if len(values) < _BLOCKS * _MIN_BLOCK_SAMPLES:
        return None
    return [metric.of(summarise(block)) or 0.0 for block in np.array_split(values, _BLOCKS)]
