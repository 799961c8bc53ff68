"""Spikes in a run that has no end."""

import numpy as np

from trtview.collect.spike_spotter import SpikeSpotter
from trtview.model.samples import State, blank_rows

ROWS = 2500


def test_a_rare_size_stops_being_a_spike_once_it_is_known():
    generator = np.random.default_rng(0)
    spotter = SpikeSpotter()
    causes = []
    for _ in range(10):
        rows = blank_rows(ROWS)
        rows["state"] = State.WARM
        rows["wall_ms"] = generator.normal(1, 0.01, ROWS)
        rows["size"][100] = 1
        rows["wall_ms"][100] *= 8
        spotter.add_rows(rows)
        causes.append([spike.why.cause.value for spike in spotter.take_spikes()])
    assert causes[0] == ["new-input-size"]
    assert ["new-input-size"] not in causes[1:]
    assert not any(causes[5:])
