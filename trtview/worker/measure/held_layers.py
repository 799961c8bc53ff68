"""True layer times with no CUPTI, from TensorRT's profiler on a held stream.

The profiler's events include the wait for each launch. On a stream that is held until all are queued they do not, and
what is left is the events' own cost. The same amount of that comes off every layer, so that the layers sum to the
compute time of a held inference with no profiler.
"""

from __future__ import annotations

import ctypes
from typing import Callable

import numpy as np

from trtview.model.samples import Method
from trtview.model.stats import Array
from trtview.worker.cuda.driver import LIBCUDA
from trtview.worker.measure.block_runner import BlockRunner
from trtview.worker.measure.timing import Infer, Timing

_HOLD_OVER_ENQUEUE = 2.0
_LEAST_HOLD_S = 0.0005
_LONGEST_HOLD_S = 0.05  # an engine that reads a shape back would never finish its enqueue
_SHORTEST_LAYER_MS = 0.001
_HALVINGS = 30

Hold = Callable[[float], bool]  # holds the stream for so many seconds, and returns whether it could


def hold_call(stream: int) -> Hold | None:
    """Returns None where the driver cannot be called directly."""
    try:
        launch = ctypes.CDLL(LIBCUDA).cuLaunchHostFunc
    except (OSError, AttributeError):
        return None
    sleep = ctypes.CDLL(None).usleep  # a function of C, as one of Python would need the GIL while we enqueue
    return lambda seconds: launch(ctypes.c_void_p(stream), sleep, ctypes.c_void_p(round(seconds * 1e6))) == 0


def hold_for(runner: BlockRunner) -> Hold | None:
    """Returns None also for pageable copies, which would wait out the hold, and a DLA, which has no stream."""
    if runner.method & Method.PAGEABLE or runner.loader.runs_on_dla(runner.model.engine):
        return None
    return hold_call(runner.loader.driver.stream)


class Holder:
    """Runs inferences on a held stream, for as long as their enqueues need."""

    def __init__(self, hold: Hold) -> None:
        self._hold = hold
        self._hold_s = _LEAST_HOLD_S

    def infer(self, infer: Infer) -> tuple[Timing, bool]:
        """Returns its timing, and whether all of it was queued before the hold ended."""
        hold_s = self._hold_s
        could_hold = self._hold(hold_s)
        timing = infer()
        queueing_s = timing.enqueued - timing.started
        self._hold_s = min(max(_HOLD_OVER_ENQUEUE * queueing_s, 0.9 * hold_s, _LEAST_HOLD_S), _LONGEST_HOLD_S)
        return timing, could_hold and queueing_s < hold_s

    @property
    def is_hopeless(self) -> bool:
        """Whether the enqueue waits for the stream, and so takes as long as any hold."""
        return self._hold_s >= _LONGEST_HOLD_S


def without_the_events(times_ms: Array, held_ms: float) -> Array:
    """Takes one excess off every layer of each inference. It leaves a layer that ran a microsecond at least."""
    floors_ms = np.minimum(times_ms, _SHORTEST_LAYER_MS)
    low_ms = np.zeros((len(times_ms), 1))
    high_ms = times_ms.max(axis=1, keepdims=True)
    for _ in range(_HALVINGS):
        excess_ms = (low_ms + high_ms) / 2
        is_too_long = np.maximum(times_ms - excess_ms, floors_ms).sum(axis=1, keepdims=True) > held_ms
        low_ms = np.where(is_too_long, excess_ms, low_ms)
        high_ms = np.where(is_too_long, high_ms, excess_ms)
    return np.asarray(np.maximum(times_ms - low_ms, floors_ms), np.float32)
