"""What is known to have delayed one inference or one frame."""

from __future__ import annotations

from typing import NamedTuple

_FEWEST_FAULTS = 16
_MS_OF_A_MINOR_FAULT = 0.002  # from 0.25 us on bare metal to several in a virtual machine


class ThreadCounters(NamedTuple):
    """What the kernel counts for a thread, over some stretch."""

    off_cpu_ms: float
    preemptions: int
    sleeps: int
    minor_faults: int
    major_faults: int
    kernel_ms: float


class HostCounters(NamedTuple):
    """What is dearer to read, over a stretch that holds the thread's."""

    throttled_ms: float = 0.0  # by the CPU quota
    runnable_ms: float = 0.0  # that the thread waited for a CPU
    has_stolen_time: bool = False  # so this is a virtual machine whose hypervisor takes some


class Evidence(NamedTuple):
    """Samples and frames have a column for each field, which is NaN where it was not watched."""

    throttled_ms: float = 0.0
    descheduled_ms: float = 0.0
    stolen_ms: float = 0.0
    slept_ms: float = 0.0  # the rest of the thread's time off the CPU
    paging_ms: float = 0.0  # an estimate
    page_faults: float = 0.0
    allocation_ms: float = 0.0
    load_ms: float = 0.0
    other_streams: float = 0.0  # that had work on the GPU meanwhile
    queued_ms: float = 0.0  # the GPU time of the inferences ahead of it on its stream, an estimate

    def plus(self, other: Evidence) -> Evidence:
        return Evidence(*(ours + theirs for ours, theirs in zip(self, other)))


EVIDENCE_COLUMNS = [(name, "<f4") for name in Evidence._fields]
FROM_THREAD_COUNTERS = Evidence._fields[: Evidence._fields.index("allocation_ms")]


def evidence_of(thread: ThreadCounters, host: HostCounters) -> Evidence:
    """Shares out a thread's time off the CPU among its causes."""
    throttled_ms = min(host.throttled_ms, thread.off_cpu_ms)
    rest_ms = thread.off_cpu_ms - throttled_ms
    descheduled_ms = 0.0
    stolen_ms = 0.0
    if thread.sleeps:
        descheduled_ms = min(host.runnable_ms, rest_ms)
    elif thread.preemptions:
        descheduled_ms = rest_ms
    elif host.has_stolen_time:  # it lost time, though the kernel never switched away from it
        stolen_ms = rest_ms
    slept_ms = rest_ms - descheduled_ms - stolen_ms

    paging_ms = 0.0
    if thread.minor_faults >= _FEWEST_FAULTS:  # one fault of a huge page takes as long as hundreds of others
        paging_ms = max(thread.minor_faults * _MS_OF_A_MINOR_FAULT, thread.kernel_ms)
    if thread.major_faults:
        paging_ms += slept_ms
    page_faults = thread.minor_faults + thread.major_faults
    return Evidence(throttled_ms, descheduled_ms, stolen_ms, slept_ms, paging_ms, page_faults)
