"""The evidence for a stretch of time, when much has happened since."""

import pytest

from trtview.model.evidence import ThreadCounters
from trtview.programs.events import Allocation, Stall
from trtview.programs.inferences.delays import Delays

THREAD = 7
MS = 1_000_000
SPANS = 1000
PREEMPTED = ThreadCounters(off_cpu_ms=1.0, preemptions=1, sleeps=0, minor_faults=0, major_faults=0, kernel_ms=0.0)


class Watched:
    """Notes each span whose end is read."""

    looked_at: set

    def __getattribute__(self, name):
        if name == "end_ns":
            Watched.looked_at.add(id(self))
        return super().__getattribute__(name)


class WatchedStall(Watched, Stall):
    pass


class WatchedAllocation(Watched, Allocation):
    pass


@pytest.fixture
def delays():
    """Every 10 ms begins with a stall and an allocation of 1 ms."""
    Watched.looked_at = set()
    made = Delays()
    for start_ns in range(0, SPANS * 10 * MS, 10 * MS):
        made.add_stall(WatchedStall(THREAD, start_ns, start_ns + MS, PREEMPTED))
        made.add_call(WatchedAllocation(THREAD, start_ns, start_ns + MS))
    Watched.looked_at.clear()
    return made


@pytest.mark.parametrize("first", [0, SPANS // 2, SPANS - 3])
def test_a_stretch_gets_its_own_evidence_from_a_look_at_few_spans(delays, first):
    evidence = delays.evidence([THREAD], first * 10 * MS, (first + 3) * 10 * MS)
    assert evidence.descheduled_ms == 3
    assert evidence.allocation_ms == 3
    assert len(Watched.looked_at) < SPANS / 10


def test_spans_that_outlast_the_stretch_count_too(delays):
    evidence = delays.evidence([THREAD], 5 * MS, 10 * MS + 3 * MS // 4)
    assert evidence.descheduled_ms == 1  # a stall that lies mostly inside counts whole
    assert evidence.allocation_ms == 0.75
