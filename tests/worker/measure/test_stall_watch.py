"""The worker's evidence about a slow inference, from this thread's real counters."""

import mmap
import time
from types import SimpleNamespace

import numpy as np
import pytest

from trtview.model.samples import blank_rows
from trtview.worker.measure.stall_watch import StallWatch

PAGES = 2048


def rows_after(slow_step):
    """Runs a quick inference and a slow one."""
    steps = iter([(lambda: None, 0.001), (slow_step, 1)])

    def infer():
        step, took_s = next(steps)
        step()
        return SimpleNamespace(started=0, ended=took_s)

    watch = StallWatch()
    watched = watch.watching(infer, typical_ms=1)
    if watched is infer:
        pytest.skip("needs a kernel that counts a thread's time")
    watched()
    watched()
    rows = blank_rows(2)
    watch.fill(rows)
    return rows


def test_page_faults_are_counted_for_the_slow_inference_alone():
    with mmap.mmap(-1, PAGES * mmap.PAGESIZE) as memory:
        rows = rows_after(lambda: memory.write(bytes(len(memory))))
    assert np.isnan(rows["page_faults"][0])
    assert rows["page_faults"][1] > 0


def test_a_sleep_is_time_off_the_cpu():
    row = rows_after(lambda: time.sleep(0.02))[1]
    assert row["slept_ms"] + row["descheduled_ms"] + row["throttled_ms"] > 19
