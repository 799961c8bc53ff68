"""The JSON report. Its keys are a contract: they may be added to, and never renamed or removed."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from trtview.analysis.findings.ranking import find_all
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kernel_names import readable
from trtview.analysis.timing.idle import IdleCurve
from trtview.analysis.timing.phases import phase_id
from trtview.model.run import Run
from trtview.model.samples import METRICS, Method
from trtview.model.stats import Array, Stats

SCHEMA = 1
Json = dict[str, Any]


def report_json(runs: Sequence[Run]) -> Json:
    return {"schema": SCHEMA, "runs": [run_json(run) for run in runs]}


def run_json(run: Run) -> Json:
    analysis, environment = RunAnalysis(run), run.environment
    curve, spikes = next(iter(analysis.idle), None), analysis.spikes
    return {
        "name": run.name,
        "paths": run.paths,
        "environment": {
            "gpu": environment.gpu,
            "tensorrt": environment.tensorrt,
            "shapes": environment.shapes,
            "method": environment.method or None,
            "memory_bytes": environment.memory_bytes,
            "details": environment.details,
            "device": dataclasses.asdict(environment.device),
        },
        "warnings": run.warnings,
        "layers_partial": run.times.is_partial,
        "iterations": run.iterations,
        "profile_iterations": run.times.inferences,
        "throughput_qps": run.throughput_qps,
        "latency": {metric: _stats(run.latency(metric)) for metric in METRICS},
        "percentiles_approximate": run.approximate,
        "accounting": analysis.accounting._asdict(),
        "basis": analysis.basis,
        "kernels_problem": None if run.trace else run.trace_problem,
        "layers": layers_json(analysis),
        "regions": _regions(analysis),
        "unattributed_kernels": _kernels(analysis, -1),
        "startup": _startup(analysis),
        "idle": _gaps(curve) if curve else [],
        "idle_onset_s": curve and curve.onset_s,
        "idle_cause": curve.cause if curve and curve.is_penalised else None,
        "idle_other_memory": _gaps(analysis.idle[1]) if len(analysis.idle) > 1 else [],
        "shape_changes": [{**cost._asdict(), "wall_ms": _stats(cost.wall_ms)} for cost in analysis.shapes],
        "trials": [
            {
                **{key: getattr(result.trial, key) for key in ("cure", "before", "after", "measured", "problem")},
                **{key: getattr(result, key) for key in ("before_ms", "after_ms", "verdict")},
                "interval_ms": result.interval_ms and list(result.interval_ms),
            }
            for result in analysis.trials.values()
        ],
        "spikes": [
            {
                "iteration": s.iteration,
                "at_s": _known(s.at_s),
                "ms": s.ms,
                "phase": s.phase and phase_id(s.phase),
                "cause": s.cause,
            }
            for s in spikes.listed
        ],
        "spike_count": spikes.total,
        "spike_period_s": spikes.period_s,
        "modes": spikes.modes
        and [
            {"median_ms": spikes.modes.fast_ms, "share": 1 - spikes.modes.slow_share},
            {"median_ms": spikes.modes.slow_ms, "share": spikes.modes.slow_share},
        ],
        "findings": [
            {**finding._asdict(), "layers": [run.layers[row].name for row in finding.layers]}
            for finding in find_all(analysis)
        ],
    }


def _known(value: float) -> float | None:
    return value if value - value == 0 else None


def _stats(stats: Stats | None) -> Json | None:
    return stats._asdict() if stats else None


def _column(values: Array | None, count: int) -> list[float | None]:
    return [None] * count if values is None else [_known(value) for value in values.tolist()]


def layers_json(analysis: RunAnalysis) -> list[Json]:
    run, contents, times = analysis.run, analysis.contents, analysis.run.times
    columns = {
        "mean_ms": times.mean_ms,
        "median_ms": times.median_ms,
        "percent": run.layer_percent(run.profiler_basis),
        "kernel_ms": run.kernel_ms,
        "p99_ms": times.p99_ms,
        "total_ms": times.total_ms,
        "first_run_ms": times.first_ms,
        "after_idle_ms": times.after_idle_ms,
    }
    numbers = zip(*(_column(values, len(run.layers)) for values in columns.values()))
    layers = []
    for row, (layer, figures) in enumerate(zip(run.layers, numbers)):
        region, members = contents.region_of.get(row), contents.members(row)
        layers.append(
            {
                "name": layer.name,
                **dict(zip(columns, figures)),
                "type": layer.type,
                "precision": layer.precision,
                "tactic": layer.tactic,
                "region": region.name if region else None,
                "ops": [{"name": name, "type": kind, "inferred": inferred} for name, kind, inferred in members.ops],
                "ops_evidence": members.evidence,
                "kernels": _kernels(analysis, row),
            }
        )
    return layers


def _kernels(analysis: RunAnalysis, row: int) -> list[Json]:
    """By name. `mean_ms` is the time per inference of all its calls together."""
    trace = analysis.run.trace
    if trace is None:
        return []
    by_name: dict[str, list[int]] = {}
    for index in analysis.contents.launches_of.get(row, ()):
        by_name.setdefault(trace.launches[index].name, []).append(index)
    return [
        {
            "name": name,
            "calls": len(indices),
            "mean_ms": float(np.sum(trace.mean_ms[indices])),
            "label": readable(name).text,
        }
        for name, indices in by_name.items()
    ]


def _regions(analysis: RunAnalysis) -> list[Json]:
    return [
        {
            "name": region.name,
            "foreign_node": region.foreign_node,
            "layer_index": region.rows,
            "untied_ops": []
            if region.is_opaque
            else [op._asdict() for op in analysis.contents.loose_members(region).ops],
        }
        for region in analysis.contents.regions
    ]


def _startup(analysis: RunAnalysis) -> Json | None:
    startup = analysis.startup
    return startup and {
        "phases_ms": {name: stats.median for name, stats in startup.phases_ms.items()},
        "first_run_ms": startup.first_run_ms.median,
        "samples": startup.samples,
        "spread_ms": {
            name: _stats(stats) for name, stats in {**startup.phases_ms, "first_run": startup.first_run_ms}.items()
        },
        "first_run_phases_ms": {phase_id(column): ms for column, ms in startup.first_run.items()},
        "runs_to_settle": startup.runs_to_settle,
    }


def _gaps(curve: IdleCurve) -> list[Json]:
    return [
        {
            "gap_s": gap.gap_s,
            "samples": gap.samples,
            "wall_ms": _stats(gap.wall_ms),
            "memory": "pageable" if curve.method & Method.PAGEABLE else "pinned",
            "penalty_ms": gap.penalty_ms,
            "phases_ms": {phase_id(column): ms for column, ms in gap.phases.items()},
            "following_ms": gap.following_ms,
            "wake": gap.wake,
        }
        for gap in curve.gaps
    ]
