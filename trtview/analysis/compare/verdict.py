"""Whether B is slower than A, with the noise stated."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto
from statistics import fmean
from typing import NamedTuple

import numpy as np

from trtview.analysis.compare.intervals import BLOCKS, estimate_in_run
from trtview.analysis.compare.overlap import computes_overlap_differently, queues_differently
from trtview.analysis.timing.watching_cost import are_captured_alike
from trtview.model.errors import InputError
from trtview.model.intervals import Estimate, Interval, change_interval, difference_interval, verdict_of
from trtview.model.paired_timing import PairedTiming
from trtview.model.run import Run
from trtview.model.samples import METRICS
from trtview.model.stats import Array, Stats, summarise

LAYER_SUM = "layer_sum"
THROUGHPUT = "time_per_inference"  # the inverse of the throughput, so that less is faster, as with the others
_PHASES = tuple(metric.removesuffix("_ms") for metric in METRICS)
_MARGINS_BEYOND_DOUBT = 2


class Metric(NamedTuple):
    """A statistic of one of the samples' columns."""

    column: str = "compute_ms"
    statistic: str = "median"

    @property
    def id(self) -> str:
        return f"{self.column.removesuffix('_ms')}_{self.statistic}"

    def of(self, stats: Stats | None) -> float | None:
        value: float | None = getattr(stats, self.statistic, None)
        return value


class Noise(Enum):
    """What an interval was taken over."""

    UNKNOWN = auto()
    ONE_SIDE = auto()  # the other has only means, so the interval is the least that it can be
    RUNS = auto()
    BLOCKS = auto()
    PROCESSES_IN_TURN = auto()
    INTERLEAVED_PROCESSES = auto()


class Judgement(NamedTuple):
    """Both sides' figures on one metric, and how sure their difference is."""

    metric: str
    a_ms: float | None
    b_ms: float | None
    min_effect: float  # the least change, as a share of A, that counts as one
    interval_ms: Interval | None = None  # of B less A
    noise: Noise = Noise.UNKNOWN
    units: int = 0  # the runs, blocks or pairs of processes behind the interval
    change_interval: Interval | None = None  # its upper end is infinite where A may take no time

    @property
    def is_noise_known(self) -> bool:
        return self.noise not in (Noise.UNKNOWN, Noise.ONE_SIDE)

    @property
    def is_on_enqueue(self) -> bool:
        return self.metric.startswith("enqueue")

    @property
    def is_on_throughput(self) -> bool:
        return self.metric == THROUGHPUT

    @property
    def delta_ms(self) -> float | None:
        if self.a_ms is None or self.b_ms is None:
            return None
        return self.b_ms - self.a_ms

    @property
    def change(self) -> float | None:
        """B less A, as a share of A."""
        if not self.a_ms or self.delta_ms is None:
            return None
        return self.delta_ms / self.a_ms

    @property
    def verdict(self) -> str:
        if not self.a_ms or self.delta_ms is None:
            return "unknown"
        return verdict_of(self.a_ms, self.delta_ms, self.interval_ms, self.min_effect)

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether the change is far from the least that counts, on either side of it.

        This is much stricter than the verdict, so that stopping on it early adds next to no false ones.
        """
        if not self.interval_ms or not self.a_ms or self.delta_ms is None:
            return False
        margin_ms = self.interval_ms.high - self.delta_ms
        least_effect_ms = self.min_effect * self.a_ms
        return abs(abs(self.delta_ms) - least_effect_ms) > _MARGINS_BEYOND_DOUBT * margin_ms

    @property
    def smallest_visible_change(self) -> float:
        """The least change, as a share of A, that the noise would not have hidden."""
        margin_ms = 0.0
        if self.interval_ms:
            delta_ms = self.delta_ms or 0
            margin_ms = max(abs(end - delta_ms) for end in self.interval_ms)
        return max(self.min_effect, margin_ms / (self.a_ms or 1))


def parse_metric(text: str) -> Metric | None:
    """Reads a metric such as `p99`, `wall` or `wall_p99`. For `layers` it returns None."""
    words = [word for word in re.split(r"[._:\- ]+", text.lower()) if word != "ms"]
    if words in (["layers"], ["layer", "sum"]):
        return None
    phases = [word for word in words if word in _PHASES]
    statistics = [word for word in words if word in Stats._fields]
    is_every_word_known = len(phases) + len(statistics) == len(words)
    if not words or not is_every_word_known or len(phases) > 1 or len(statistics) > 1:
        raise InputError(
            f"--metric {text}: choose `layers`, or one of {', '.join(_PHASES)} and one of {', '.join(Stats._fields)}, "
            "as in wall_p99. Either half may be left out."
        )
    metric = Metric()
    if phases:
        metric = metric._replace(column=f"{phases[0]}_ms")
    if statistics:
        metric = metric._replace(statistic=statistics[0])
    return metric


def process_values(runs: Sequence[Run], metric: Metric) -> list[float]:
    """Returns the figure of each of a side's processes that has it."""
    values = [metric.of(run.latency(metric.column)) for run in runs]
    return [value for value in values if value is not None]


def default_metric(sides: Sequence[Sequence[Run]]) -> Metric | None:
    """Returns the best metric that every side has, or None where only the layers' times are left.

    That is the median compute time, the mean where a log gives no more, or for a program the host's time.
    """
    runs: list[Run] = []
    for side in sides:
        runs += side
    if not all(are_captured_alike(runs[0], run) for run in runs):
        return None  # only the kernels' own times are free of the tracer
    choices = [Metric(), Metric(statistic="mean")]
    if not all(run.seen.gpu_time for run in runs):
        if all(run.seen.waits for run in runs):
            choices.insert(0, Metric("wall_ms"))
        # An enqueue says nothing of the GPU's work, so kernel times come before it.
        if not all("kernel" in side[0].bases for side in sides):
            choices.append(Metric("enqueue_ms"))
    for metric in choices:
        if all(process_values(side, metric) for side in sides):
            return metric
    return None


def is_distorted_by_overlap(a: Run, b: Run, metric: Metric) -> bool:
    """Says whether the metric differs between the sides merely as one runs more inferences at a time."""
    holds_the_queue = metric.column == "wall_ms"
    return computes_overlap_differently(a, b) or (holds_the_queue and queues_differently(a, b))


def judge(a: Sequence[Run], b: Sequence[Run], metric: Metric, min_effect: float) -> Judgement:
    """Compares the sides on a metric, with the best interval that their runs allow.

    A side has several runs where it was measured in several processes, each paired with one of the other side's.
    """
    a_values = process_values(a, metric)
    b_values = process_values(b, metric)
    a_ms = _mean(a_values)
    b_ms = _mean(b_values)
    judgement = Judgement(metric.id, a_ms, b_ms, min_effect)
    if a_ms is None or b_ms is None:
        return judgement
    if len(a_values) == len(b_values) > 1:
        paired = PairedTiming.of_blocks(metric.id, a_values, b_values)
        are_interleaved = all(run.was_interleaved for run in (*a, *b))
        noise = Noise.INTERLEAVED_PROCESSES if are_interleaved else Noise.PROCESSES_IN_TURN
        return judgement._replace(
            interval_ms=paired.delta_interval_ms,
            change_interval=paired.change_interval,
            noise=noise,
            units=len(a_values),
        )
    return _with_noise_within_runs(
        judgement, estimate_within_runs(a_ms, a, metric), estimate_within_runs(b_ms, b, metric)
    )


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None


def _with_noise_within_runs(judgement: Judgement, a: Estimate, b: Estimate) -> Judgement:
    if not a.units and not b.units:
        return judgement
    if not a.units or not b.units:
        noise = Noise.ONE_SIDE
    elif a.units == b.units == BLOCKS:
        noise = Noise.BLOCKS
    else:
        noise = Noise.RUNS
    return judgement._replace(
        interval_ms=difference_interval(a, b),
        change_interval=change_interval(a, b),
        noise=noise,
        units=min(a.units, b.units),
    )


def estimate_within_runs(ms: float, side: Sequence[Run], metric: Metric) -> Estimate:
    """Returns a side's figure with the noise that its own inferences show."""
    values = np.concatenate([_warm_values(run, metric.column) for run in side])
    if not len(values) and metric.statistic == "mean":
        values = side[0].averages_ms.get(metric.column, values)

    def statistic(block: Array) -> float:
        return metric.of(summarise(block)) or 0.0

    return estimate_in_run(ms, values[np.isfinite(values)], statistic, is_median=metric.statistic == "median")


def _warm_values(run: Run, column: str) -> Array:
    is_kept = run.warm & (run.samples["thinned"] == 0)
    values: Array = run.samples[column][is_kept]
    return values
