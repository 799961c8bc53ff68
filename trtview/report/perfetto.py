"""Runs in the Trace Event format, which ui.perfetto.dev opens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trtview.analysis.kernel_names import readable
from trtview.analysis.phases import phase_name
from trtview.model.run import Run
from trtview.model.samples import GPU_PHASES, HOST_PHASES, Pass, State

MAX_ITERATIONS = 50_000
TraceEvent = dict[str, Any]


def report_perfetto(runs: Sequence[Run]) -> dict[str, Any]:
    events: list[TraceEvent] = []
    process = 0
    for run in runs:
        shown = f", the first {MAX_ITERATIONS:,}" if len(run.samples) > MAX_ITERATIONS else ""
        for title, made in (
            ("one traced inference", _traced_inference(run)),
            ("mean profiler times, laid end to end", _layers(run)),
            (f"iterations{shown}", _iterations(run)),
        ):
            if own := list(made):
                process += 1
                own.insert(0, {"ph": "M", "name": "process_name", "args": {"name": f"{run.name}: {title}"}})
                events += [{**event, "pid": process} for event in own]
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _slice(name: str, track: int, start_ms: float, duration_ms: float, **arguments: Any) -> TraceEvent:
    return {"ph": "X", "name": name, "tid": track, "ts": start_ms * 1000, "dur": duration_ms * 1000, "args": arguments}


def _track(track: int, name: str) -> TraceEvent:
    return {"ph": "M", "name": "thread_name", "tid": track, "args": {"name": name}}


def _traced_inference(run: Run) -> Iterator[TraceEvent]:
    trace = run.trace
    if trace is None:
        return
    yield from (_track(stream, f"stream {stream}") for stream in sorted({launch.stream for launch in trace.launches}))
    for launch, start_ms, duration_ms in zip(
        trace.launches, trace.last_start_ms.tolist(), trace.last_duration_ms.tolist()
    ):
        layer = run.layers[launch.layer].name if launch.layer >= 0 else None
        about = {
            "kernel": launch.name,
            "layer": layer,
            "region": launch.region,
            "grid": launch.grid,
            "block": launch.block,
        }
        yield _slice(readable(launch.name).text, launch.stream, start_ms, duration_ms, **about)


def _layers(run: Run) -> Iterator[TraceEvent]:
    values = run.times.total_ms if run.times.mean_ms is None else run.times.mean_ms
    start_ms = 0.0
    for layer, duration_ms in zip(run.layers, [] if values is None else np.nan_to_num(values).tolist()):
        yield _slice(
            layer.name, 1, start_ms, duration_ms, type=layer.type, precision=layer.precision, tactic=layer.tactic
        )
        start_ms += duration_ms


def _iterations(run: Run) -> Iterator[TraceEvent]:
    rows = run.samples[:MAX_ITERATIONS]
    rows = rows[np.isfinite(rows["at_s"])]
    phases = HOST_PHASES if run.measured_by_trtview else GPU_PHASES
    passes, states = (
        {member.value: member.name.lower().replace("_", " ") for member in kind} for kind in (Pass, State)
    )
    durations = np.nan_to_num(np.array([rows[phase] for phase in phases], np.float64)).T.tolist()
    for (iteration, at_s, of, state), phases_ms in zip(
        rows[["iteration", "at_s", "pass", "state"]].tolist(), durations
    ):
        # trtexec keeps two inferences in flight, and slices on one track must not overlap.
        track = 1 if run.measured_by_trtview else 1 + iteration % 2
        start_ms = at_s * 1000
        yield _slice(f"{passes.get(of)}, {states.get(state)}", track, start_ms, sum(phases_ms), iteration=iteration)
        for phase, duration_ms in zip(phases, phases_ms):
            yield _slice(phase_name(phase), track, start_ms, duration_ms)
            start_ms += duration_ms
    for column in ("sm_mhz", "power_w", "temperature_c"):
        for at_s, value in run.telemetry[["at_s", column]].tolist():
            if value == value:
                yield {"ph": "C", "name": column, "ts": at_s * 1e6, "args": {"value": value}}
