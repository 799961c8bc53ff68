"""Turns inferences into the rows of a `Samples` message."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple

import numpy as np

from trtview.model.evidence import FROM_THREAD_COUNTERS, Evidence
from trtview.model.samples import Method, Pass, State, blank_rows
from trtview.model.stats import Array
from trtview.programs.inferences.delays import NO_EVIDENCE
from trtview.programs.inferences.results import Inference

_UNSEEN_WITHOUT_A_WAIT = ("wall_ms", "d2h_call_ms", "wait_ms", "between_ms")
_FROM_CALLS = ("h2d_call_ms", "d2h_call_ms", "input_bytes", "allocation_ms", "load_ms", "other_streams", "queued_ms")


class Sample(NamedTuple):
    """An inference that waits for its row."""

    inference: Inference
    state: State


class Sight(NamedTuple):
    """What can be seen of a process."""

    sees_calls: bool
    sees_stalls: bool


class _Figures(NamedTuple):
    """The numbers of one inference that its row needs."""

    start_ns: int
    state: int
    is_in_window: bool
    method: int
    is_awaited: bool
    gap_ns: int
    wall_ns: int
    copy_in_ns: int
    enqueue_ns: int
    copy_out_ns: int
    wait_ns: int
    gpu_ns: float  # NaN where it is not known
    size: int
    input_bytes: int


def sample_rows(samples: list[Sample], first_iteration: int, started_ns: int, sight: Sight) -> Array:
    """Returns the rows in order of their starts, with NaN for each time that was not seen."""
    samples = sorted(samples, key=lambda sample: sample.inference.calls.start_ns)
    figures = np.fromiter(chain.from_iterable(map(_figures_of, samples)), np.float64)
    columns = dict(zip(_Figures._fields, figures.reshape(len(samples), -1).T))
    rows = blank_rows(len(samples))
    rows["iteration"] = np.arange(first_iteration, first_iteration + len(rows))
    rows["at_s"] = (columns["start_ns"] - started_ns) / 1e9
    rows["pass"] = np.where(columns["is_in_window"], Pass.KERNELS, Pass.CLEAN)
    rows["gap_s"] = np.where(columns["state"] == State.FIRST, np.nan, columns["gap_ns"] / 1e9)
    for name in ("state", "method", "size", "input_bytes"):
        rows[name] = columns[name]

    rows["wall_ms"] = columns["wall_ns"] / 1e6
    rows["h2d_call_ms"] = columns["copy_in_ns"] / 1e6
    rows["enqueue_ms"] = columns["enqueue_ns"] / 1e6
    rows["d2h_call_ms"] = columns["copy_out_ns"] / 1e6
    rows["wait_ms"] = columns["wait_ns"] / 1e6
    rows["compute_ms"] = columns["gpu_ns"] / 1e6
    in_calls_ns = columns["copy_in_ns"] + columns["enqueue_ns"] + columns["copy_out_ns"] + columns["wait_ns"]
    rows["between_ms"] = np.maximum(columns["wall_ns"] - in_calls_ns, 0) / 1e6
    fill_evidence(rows, [sample.inference.evidence for sample in samples], sight)

    for name in _UNSEEN_WITHOUT_A_WAIT:
        rows[name][columns["is_awaited"] == 0] = np.nan
    if not sight.sees_calls:
        for name in _FROM_CALLS:
            rows[name] = np.nan
    return rows


def fill_evidence(rows: Array, evidence: list[Evidence], sight: Sight) -> None:
    table = np.zeros((len(rows), len(Evidence._fields)))
    for position, found in enumerate(evidence):
        if found is not NO_EVIDENCE:
            table[position] = found
    for name, column in zip(Evidence._fields, table.T):
        if sight.sees_stalls or name not in FROM_THREAD_COUNTERS:
            rows[name] = column


def _figures_of(sample: Sample) -> _Figures:
    inference = sample.inference
    calls = inference.calls
    own_wait_ns = calls.own_wait_ns
    return _Figures(
        calls.start_ns,
        sample.state,
        inference.is_in_window,
        _method_of(inference),
        calls.is_awaited,
        calls.arrival.gap_ns,
        calls.end_ns - calls.start_ns,
        calls.copy_in_ns,
        calls.launch.end_ns - calls.launch.start_ns - own_wait_ns,
        calls.copy_out_ns,
        calls.wait_ns + own_wait_ns,
        np.nan if calls.gpu_ns is None else calls.gpu_ns,
        inference.size,
        calls.input_bytes,
    )


def _method_of(inference: Inference) -> int:
    method = 0  # plain numbers, as joining flags takes microseconds
    if inference.calls.has_pageable_output:
        method += Method.PAGEABLE.value
    if inference.calls.is_graph:
        method += Method.GRAPH.value
    if inference.is_beside_cupti:
        method += Method.BESIDE_CUPTI.value
    return method
