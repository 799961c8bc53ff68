"""Describes one slow inference: the phase that grew, and the cause."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trtview.analysis.timing.input_sizes import FEWEST_OF_A_SIZE
from trtview.analysis.timing.phases import PHASE_COLUMNS, ROWS_FOR_A_MEDIAN, Phases, median_phases, phase_that_grew
from trtview.analysis.timing.spike_causes import (
    UNEXPLAINED,
    Cause,
    Explanation,
    Usual,
    cause_in_own_code,
    cause_on_the_gpu,
    cause_on_the_host,
)
from trtview.model.run import Run
from trtview.model.samples import GPU_PHASES, Method
from trtview.model.stats import Array, evenly_picked, median
from trtview.wording.quantities import bytes_text, gap_text

_LATEST_FIRST_RUN_S = 0.05
_NEIGHBOURS = 20  # on each side
_SHORTEST_IDLE_S = 0.005
_SHORTEST_IDLE_ITERATIONS = 10
_MOST_WAKING_MS = 2.0  # that a short pause costs
_OF_THE_DRIVER = (Cause.LOAD, Cause.ALLOCATION)  # these can stop the GPU too


class Spike(NamedTuple):
    """A warm inference that was far slower than those around it."""

    row: int  # in the run's samples
    iteration: int
    at_s: float
    ms: float
    phase: str | None  # a column of the samples
    why: Explanation


class _Ordinary(NamedTuple):
    """What inferences of one input size are like."""

    phases: Phases
    evidence: Usual


def row_phases(row: np.void) -> Phases:
    """Returns the phases that one sample has."""
    return {column: float(row[column]) for column in PHASE_COLUMNS if not math.isnan(row[column])}


class SpikeExplainer:
    """Sets a run's slow rows against its `warm` ones."""

    def __init__(self, run: Run, warm: Array, metric: str) -> None:
        self._run = run
        self._metric = metric
        self._picked = run.samples[evenly_picked(warm, ROWS_FOR_A_MEDIAN)]
        self._ordinary: dict[int | None, _Ordinary] = {}  # by size

    def describe(self, position: int) -> Spike:
        row = self._run.samples[position]
        ordinary = self._ordinary_for(int(row["size"]))
        phase = phase_that_grew(row_phases(row), ordinary.phases, int(row["method"]))
        if self._run.measured_by_trtview:
            why = self._cause(position, phase, ordinary)
        else:
            why = _cause_in_stamps(self._run.samples, position)
        ms = float(row[self._metric])
        return Spike(position, int(row["iteration"]), float(row["at_s"]), ms, phase, why or UNEXPLAINED)

    @cached_property
    def _size_counts(self) -> Array:
        return np.bincount(self._picked["size"], minlength=1 << 16)

    @cached_property
    def _highest_size_so_far(self) -> Array:
        return np.asarray(np.maximum.accumulate(self._run.samples["size"]))

    @cached_property
    def _usual_gap_s(self) -> float:
        return median(self._picked["gap_s"]) or 0.0

    def _ordinary_for(self, size: int) -> _Ordinary:
        key = size if self._size_counts[size] >= FEWEST_OF_A_SIZE else None
        if key not in self._ordinary:
            rows = self._picked if key is None else self._picked[self._picked["size"] == size]
            self._ordinary[key] = _Ordinary(median_phases(rows), Usual.among(rows))
        return self._ordinary[key]

    def _cause(self, position: int, phase: str | None, ordinary: _Ordinary) -> Explanation | None:
        row = self._run.samples[position]
        extra_ms = float(row[self._metric]) - ordinary.phases.get(self._metric, 0)
        on_the_host = cause_on_the_host(row, ordinary.evidence, extra_ms)
        if new_size := self._new_size(position, on_the_host):
            return new_size
        if phase in GPU_PHASES:
            if on_the_host and on_the_host.cause in _OF_THE_DRIVER:
                return on_the_host
            on_the_gpu = cause_on_the_gpu(row, ordinary.evidence, self._run.telemetry)
            return on_the_gpu or self._idleness(row, extra_ms)
        if on_the_host:
            return on_the_host
        if phase == "between_ms":
            return cause_in_own_code(row, ordinary.evidence, extra_ms)
        # A wait can be long for work that came before its own. That is the GPU's doing only if the host's is ruled out.
        is_waiting = phase == "wait_ms" or (phase == "d2h_call_ms" and row["method"] & Method.PAGEABLE)
        if is_waiting and not math.isnan(row["slept_ms"]) and self._run.seen.traffic:
            return cause_on_the_gpu(row, ordinary.evidence, self._run.telemetry) or self._idleness(row, extra_ms)
        return self._idleness(row, extra_ms)

    def _new_size(self, position: int, on_the_host: Explanation | None) -> Explanation | None:
        """Sizes are numbered as they first come. New grids with the same input can also be new kernels."""
        samples = self._run.samples
        row = samples[position]
        if not position or row["size"] <= self._highest_size_so_far[position - 1]:
            return None
        has_new_bytes = row["input_bytes"] > 0 and row["input_bytes"] not in samples["input_bytes"][:position]
        if on_the_host and not (has_new_bytes and on_the_host.cause in _OF_THE_DRIVER):
            return None
        text = "a new input size"
        if has_new_bytes:
            text += f", of {bytes_text(float(row['input_bytes']))}"
        return Explanation(Cause.NEW_SIZE, f"{text}: {on_the_host.text}" if on_the_host else text)

    def _idleness(self, row: np.void, extra_ms: float) -> Explanation | None:
        is_long = row["gap_s"] > max(_SHORTEST_IDLE_S, _SHORTEST_IDLE_ITERATIONS * self._usual_gap_s)
        if is_long and extra_ms <= _MOST_WAKING_MS:
            return _after_idle(float(row["gap_s"]))
        return None


def _after_idle(gap_s: float) -> Explanation:
    return Explanation(Cause.IDLE, f"after {gap_text(gap_s)} idle")


def _cause_in_stamps(samples: Array, position: int) -> Explanation | None:
    """Looks for a start or a pause in a times file, which does not mark such runs."""
    at_s = samples["at_s"][position]
    if position == 0:
        return Explanation(Cause.FIRST_RUN, "first run") if at_s < _LATEST_FIRST_RUN_S else None
    before = samples[position - 1]
    gap_s = float(at_s - before["at_s"] - before["latency_ms"] / 1000)
    nearby_s = samples["at_s"][max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS]
    iteration_s = median(np.diff(nearby_s)) or 0.0
    if gap_s > max(_SHORTEST_IDLE_ITERATIONS * iteration_s, _SHORTEST_IDLE_S):
        return _after_idle(gap_s)
    return None
