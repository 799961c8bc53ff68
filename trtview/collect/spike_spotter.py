"""Finds the spikes of a run that has no end, block by block."""

from __future__ import annotations

import numpy as np

from trtview.analysis.timing.input_sizes import FEWEST_OF_A_SIZE
from trtview.analysis.timing.spike_explainer import Spike
from trtview.analysis.timing.spikes import find_spikes
from trtview.model.run import Run
from trtview.model.samples import SAMPLE, TELEMETRY
from trtview.model.stats import Array

_BASELINE_ROWS = 2048
_FEWEST_ROWS = 50  # that tell what is usual
_RECENT_READINGS = 240


class SpikeSpotter:
    """Judges one run's new rows against those before them."""

    def __init__(self) -> None:
        self._judged: Array = np.empty(0, SAMPLE)
        self._new: list[Array] = []
        self._telemetry: Array = np.empty(0, TELEMETRY)

    def add_rows(self, rows: Array) -> None:
        self._new.append(rows)

    def add_telemetry(self, readings: Array) -> None:
        self._telemetry = np.concatenate([self._telemetry, readings])[-_RECENT_READINGS:]

    def take_spikes(self) -> list[Spike]:
        """Returns those among the rows since the last call."""
        rows = np.concatenate([self._judged, *self._new])
        if not self._new or len(rows) < _FEWEST_ROWS:
            return []
        run = Run("", measured_by_trtview=True, samples=rows, telemetry=self._telemetry)
        spikes = [spike for spike in find_spikes(run).listed if spike.row >= len(self._judged)]
        self._judged = _worth_keeping(rows)
        self._new = []
        return spikes


def _worth_keeping(rows: Array) -> Array:
    """Returns the latest rows, and the latest few of each size, so that a rare size stays known."""
    is_kept = np.zeros(len(rows), bool)
    is_kept[-_BASELINE_ROWS:] = True
    by_size = np.argsort(rows["size"], kind="stable")
    sizes = rows["size"][by_size]
    later_of_its_size = np.searchsorted(sizes, sizes, side="right") - np.arange(len(sizes))
    is_kept[by_size[later_of_its_size <= 2 * FEWEST_OF_A_SIZE]] = True
    return np.asarray(rows[is_kept])
