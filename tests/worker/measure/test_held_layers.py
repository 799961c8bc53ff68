"""Layer times from the profiler on a held stream."""

from types import SimpleNamespace

import numpy as np
import pytest

from trtview.worker.measure.held_layers import Holder, without_the_events


def test_one_excess_comes_off_every_layer_so_that_they_sum_to_the_plain_time():
    times_ms = np.array([[0.013, 0.053, 0.0, 0.0035]])
    assert without_the_events(times_ms, held_ms=0.061)[0] == pytest.approx([0.01, 0.05, 0, 0.001], abs=1e-6)


def test_nothing_is_added_where_the_plain_time_is_the_longer():
    assert without_the_events(np.array([[0.01, 0.02]]), held_ms=0.05)[0] == pytest.approx([0.01, 0.02], abs=1e-6)


def test_a_hold_grows_until_it_outlasts_the_enqueue():
    holder = Holder(lambda _seconds: True)
    held = [holder.infer(lambda: SimpleNamespace(started=0, enqueued=0.002))[1] for _ in range(3)]
    assert held == [False, True, True]


def test_an_enqueue_that_waits_for_its_stream_is_given_up_on():
    holds_s = []

    def hold(seconds):
        holds_s.append(seconds)
        return True

    holder = Holder(hold)
    held = [holder.infer(lambda: SimpleNamespace(started=0, enqueued=holds_s[-1] + 1e-4))[1] for _ in range(10)]
    assert not any(held)
    assert holder.is_hopeless
