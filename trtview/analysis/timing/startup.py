"""From process start to steady state, and what each change of shape costs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.analysis.timing.phases import Phases, median_phases
from trtview.model.cold_start import ColdStart
from trtview.model.environment import elements_of
from trtview.model.run import Run
from trtview.model.samples import Pass, State, headline_metric, warm_span_s
from trtview.model.stats import Array, Stats, median, summarise

_SETTLED_RATIO = 1.2
_SETTLED_RUNS = 5
_FEWEST_RUNS_TO_JUDGE_BY = 4 * _SETTLED_RUNS
_STARTING_RUNS = 200
_MOST_USUAL_RUNS = 10_000


class Startup(NamedTuple):
    """What a fresh process goes through before it is warm."""

    samples: int
    phases_ms: dict[str, Stats]  # over the cold starts
    first_run_ms: Stats
    first_run: Phases
    runs_to_settle: int | None  # slow runs, the first included
    settling_ms: float | None  # what those after the first took beyond the warm median
    uncached_context_ms: float | None  # where a runtime cache served these starts


class ShapeCost(NamedTuple):
    """The times at one set of shapes, and those of changing to it."""

    shapes: dict[str, list[int]]
    samples: int
    wall_ms: Stats | None
    throughput_qps: float | None
    first_change_ms: float | None  # the first run ever at this shape
    later_changes_ms: float | None
    compute_ms: float | None  # lately, as TensorRT-RTX starts a shape on slower kernels

    @property
    def elements(self) -> int:
        return elements_of(self.shapes)


class _Settling(NamedTuple):
    """One process's way to its steady speed."""

    slow_runs: int
    extra_ms: float


def find_startup(run: Run) -> Startup | None:
    """Sums up the cold starts, or else the start of the run itself. Those that no runtime cache served come first."""
    uncached_starts = [start for start in run.cold_starts if start.uncached_context_ms is None]
    starts = uncached_starts or run.cold_starts
    openings = [start.rows for start in starts]  # each process's first inferences
    if not openings and len(run.samples) and run.samples["state"][0] == State.FIRST:
        openings = [run.samples[:_STARTING_RUNS]]
    if not openings:
        return None
    metric = headline_metric(openings[0])
    first_runs = np.concatenate([rows[:1] for rows in openings])
    first_run_ms = summarise(first_runs[metric])
    if first_run_ms is None:
        return None
    settlings = _settlings(run, openings, metric)
    slow_runs = median([settling.slow_runs for settling in settlings])
    runs_to_settle = None if slow_runs is None else round(slow_runs)
    uncached_context_ms = starts[0].uncached_context_ms if starts else None
    return Startup(
        samples=len(openings),
        phases_ms=_phases_over(starts),
        first_run_ms=first_run_ms,
        first_run=median_phases(first_runs),
        runs_to_settle=runs_to_settle,
        settling_ms=median([settling.extra_ms for settling in settlings]),
        uncached_context_ms=uncached_context_ms,
    )


def _phases_over(starts: list[ColdStart]) -> dict[str, Stats]:
    if not starts:
        return {}
    phases_ms = {}
    for name in starts[0].phases_ms:
        times_ms = np.array([start.phases_ms.get(name, np.nan) for start in starts])
        if stats := summarise(times_ms):
            phases_ms[name] = stats
    return phases_ms


def _settlings(run: Run, openings: list[Array], metric: str) -> list[_Settling]:
    """Says how each process settled, and leaves out those that never did."""
    usual_ms = _slowest_usual_ms(run, metric)
    settlings = [_settle(rows[metric], run.median_ms(metric), usual_ms) for rows in openings]
    return [settling for settling in settlings if settling]


def _slowest_usual_ms(run: Run, metric: str) -> float:
    """Returns the p95 of the runs long after the start, or 0 where there are too few.

    A host with a slow mode returns to it again and again, and no warm-up cures that.
    """
    stride = 1 + len(run.samples) // _MOST_USUAL_RUNS
    later = slice(_STARTING_RUNS, None, stride)
    times_ms = run.samples[metric][later][run.warm[later]]
    stats = summarise(times_ms)
    if len(times_ms) < _STARTING_RUNS or stats is None:
        return 0.0
    return stats.p95 or 0.0


def _settle(times_ms: Array, warm_ms: float | None, usual_ms: float) -> _Settling | None:
    """Finds the first few steady runs in a row.

    They are judged against the same process's later runs where there are enough, as processes differ in speed.
    """
    steady_ms = warm_ms
    if len(times_ms) >= _FEWEST_RUNS_TO_JUDGE_BY:
        steady_ms = median(times_ms[len(times_ms) // 2 :])
    if steady_ms is None:
        return None
    is_steady = times_ms <= max(_SETTLED_RATIO * steady_ms, usual_ms)
    for position in range(len(times_ms)):
        if is_steady[position : position + _SETTLED_RUNS].all():
            extra_ms = float((times_ms[1:position] - steady_ms).sum())
            return _Settling(slow_runs=position, extra_ms=max(0.0, extra_ms))
    return None


def shape_costs(run: Run) -> list[ShapeCost]:
    """Returns the cost of each set of shapes, for a run that had several."""
    if len(run.shape_sets) < 2:
        return []
    return [_shape_cost(run, index) for index in range(len(run.shape_sets))]


def _shape_cost(run: Run, index: int) -> ShapeCost:
    rows = run.samples[(run.samples["shape"] == index) & (run.samples["pass"] == Pass.CLEAN)]
    warm = rows[rows["state"] == State.WARM]
    paced_count, paced_s = warm_span_s(warm[warm["thinned"] == 0])
    throughput_qps = paced_count / paced_s if paced_s > 0 else None
    changes_ms = rows["wall_ms"][rows["state"] == State.AFTER_SHAPE_CHANGE]
    if index == 0:  # its first run is the cold start, and no change
        first_change_ms = None
        later_changes_ms = median(changes_ms)
    else:
        first_change_ms = median(changes_ms[:1])
        later_changes_ms = median(changes_ms[1:])
    return ShapeCost(
        shapes=run.shape_sets[index],
        samples=len(warm),
        wall_ms=summarise(warm["wall_ms"]),
        throughput_qps=throughput_qps,
        first_change_ms=first_change_ms,
        later_changes_ms=later_changes_ms,
        compute_ms=median(warm["compute_ms"][len(warm) // 2 :]),
    )
