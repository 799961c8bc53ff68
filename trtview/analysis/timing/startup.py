"""From process start to steady state, and what each change of shape costs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.analysis.timing.phases import Phases, median_phases
from trtview.model.run import Run
from trtview.model.samples import Pass, State, headline_metric, warm_span_s
from trtview.model.stats import Array, Stats, median, summarise

_SETTLED_RATIO = 1.2
_SETTLED_RUNS = 5
_STARTING_RUNS = 200
_MOST_USUAL_RUNS = 10_000


class Startup(NamedTuple):
    samples: int
    phases_ms: dict[str, Stats]  # over the cold starts
    first_run_ms: Stats
    first_run: Phases
    runs_to_settle: int | None  # slow runs, the first included
    settling_ms: float | None  # what those after the first took beyond the warm median
    uncached_context_ms: float | None  # where a runtime cache served these starts


class ShapeCost(NamedTuple):
    shapes: dict[str, list[int]]
    samples: int
    wall_ms: Stats | None
    throughput_qps: float | None
    first_change_ms: float | None  # the first run ever at this shape
    later_changes_ms: float | None


def find_startup(run: Run) -> Startup | None:
    starts = [start for start in run.cold_starts if start.uncached_context_ms is None] or run.cold_starts
    series = [start.rows for start in starts]
    if not series and len(run.samples) and run.samples["state"][0] == State.FIRST:
        series = [run.samples[:_STARTING_RUNS]]
    if not series:
        return None
    metric = headline_metric(series[0])
    firsts = np.concatenate([rows[:1] for rows in series])
    first_run_ms = summarise(firsts[metric])
    if first_run_ms is None:
        return None
    phases_ms = {}
    for name in starts[0].phases_ms if starts else ():
        if stats := summarise(np.array([start.phases_ms.get(name, np.nan) for start in starts])):
            phases_ms[name] = stats
    usual_ms = _slowest_usual_ms(run, metric)
    settled = [found for rows in series if (found := _settle(rows[metric], run.median_ms(metric), usual_ms))]
    runs, settling_ms = (median([pair[side] for pair in settled]) for side in (0, 1))
    slow_runs, uncached_ms = None if runs is None else round(runs), starts[0].uncached_context_ms if starts else None
    return Startup(len(series), phases_ms, first_run_ms, median_phases(firsts), slow_runs, settling_ms, uncached_ms)


def _slowest_usual_ms(run: Run, metric: str) -> float:
    """A host with a slow mode returns to it long after the start, and no warm-up cures that."""
    later = slice(_STARTING_RUNS, None, 1 + len(run.samples) // _MOST_USUAL_RUNS)
    values = run.samples[metric][later][run.warm[later]]
    stats = summarise(values) if len(values) >= _STARTING_RUNS else None
    return (stats and stats.p95) or 0.0


def _settle(values: Array, warm_ms: float | None, usual_ms: float) -> tuple[int, float] | None:
    """Judged against the same process's later runs where there are enough, as processes differ in speed."""
    steady_ms = median(values[len(values) // 2 :]) if len(values) >= 4 * _SETTLED_RUNS else warm_ms
    if steady_ms is None:
        return None
    is_steady = values <= max(_SETTLED_RATIO * steady_ms, usual_ms)
    for position in range(len(values)):
        if is_steady[position : position + _SETTLED_RUNS].all():
            return position, max(0.0, float((values[1:position] - steady_ms).sum()))
    return None


def shape_costs(run: Run) -> list[ShapeCost]:
    costs = []
    for index, shapes in enumerate(run.shape_sets if len(run.shape_sets) > 1 else []):
        rows = run.samples[(run.samples["shape"] == index) & (run.samples["pass"] == Pass.CLEAN)]
        warm = rows[rows["state"] == State.WARM]
        changes_ms = rows["wall_ms"][rows["state"] == State.AFTER_SHAPE_CHANGE]
        count, span_s = warm_span_s(warm[warm["thinned"] == 0])
        # The first shape's first run is the cold start.
        first_ms, later_ms = (None, changes_ms) if index == 0 else (median(changes_ms[:1]), changes_ms[1:])
        throughput_qps = count / span_s if span_s > 0 else None
        costs.append(
            ShapeCost(shapes, len(warm), summarise(warm["wall_ms"]), throughput_qps, first_ms, median(later_ms))
        )
    return costs
