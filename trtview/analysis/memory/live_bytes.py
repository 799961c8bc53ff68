"""Estimates the activations that are alive at each layer, from the tensors that the layers name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trtview.analysis.cost.workload import Workload
from trtview.model.layer import Tensor
from trtview.model.run import Run
from trtview.model.stats import Array

_NAMED_TENSORS = 5


@dataclass
class Life:
    """A tensor is alive from the layer that first writes it to the last that reads it."""

    tensor: Tensor
    size_bytes: int
    first_row: int
    last_row: int


class LiveBytes(NamedTuple):
    """What the layers hold at the run's shapes. TensorRT cannot do with less, unless it works in place."""

    by_row: Array
    peak_row: int
    largest_at_the_peak: list[Life]

    @property
    def peak(self) -> int:
        return int(self.by_row[self.peak_row])


def live_bytes(run: Run, workload: Workload) -> LiveBytes | None:
    """Returns None where a closed region hides its tensors, or a layer's tensors or their sizes are unknown."""
    if any(layer.is_opaque_region or not layer.info for layer in run.layers):
        return None
    lives = _lives(run, workload)
    if not lives:
        return None
    changes = np.zeros(len(run.layers) + 1)
    for life in lives:
        changes[life.first_row] += life.size_bytes
        changes[life.last_row + 1] -= life.size_bytes
    by_row = np.cumsum(changes[:-1])
    peak_row = int(np.argmax(by_row))
    at_the_peak = [life for life in lives if life.first_row <= peak_row <= life.last_row]
    at_the_peak.sort(key=lambda life: -life.size_bytes)
    return LiveBytes(by_row, peak_row, at_the_peak[:_NAMED_TENSORS])


def _lives(run: Run, workload: Workload) -> list[Life] | None:
    """Leaves out what no layer writes or none reads, which is the engine's inputs and outputs, and its constants."""
    latest: dict[str, Life] = {}  # a name can be written again, for another value
    lives = []
    for row, layer in enumerate(run.layers):
        for name in layer.tensor_names("Inputs"):
            if name in latest:
                latest[name].last_row = row
        if layer.type == "Constant":
            continue
        for tensor in layer.outputs:
            size_bytes = workload.bytes_of(tensor)
            if size_bytes is None:
                return None
            latest[tensor.name] = Life(tensor, size_bytes, row, row)
            lives.append(latest[tensor.name])
    return [life for life in lives if life.last_row > life.first_row]
