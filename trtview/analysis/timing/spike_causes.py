"""Why one inference or one frame was slow. A cause is named only where its evidence covers half of the extra time."""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from trtview.model.evidence import Evidence
from trtview.model.samples import throttle_names
from trtview.model.stats import Array, evenly_picked, median
from trtview.wording.quantities import counted, duration_text

FALLEN_SHARE = 0.9  # of a usual reading
_LEAST_SHARE = 0.5  # of the extra time
_LITTLE_SHARE = 0.25  # of the extra time
_SELDOM_SHARE = 0.3  # of the inferences
_TELEMETRY_WITHIN_S = 1.0
_PROCESS_LIST_WITHIN_S = 2.5
_ROWS_FOR_A_USUAL_VALUE = 2000  # few, as the usual clock is worked out again for each spike


class Cause(Enum):
    """Each value is its id in the JSON and in the metrics."""

    QUOTA = "cpu-quota"
    DESCHEDULED = "descheduled"
    HYPERVISOR = "hypervisor"
    LOAD = "module-load"
    ALLOCATION = "allocation"
    PAGE_FAULTS = "page-faults"
    QUEUED = "queued"
    NEW_SIZE = "new-input-size"
    OTHER_STREAM = "another-stream"
    OTHER_PROCESS = "another-process"
    CLOCK = "clock-drop"
    IDLE = "idle"
    FIRST_RUN = "first-run"
    OWN_CODE = "own-code"
    UNEXPLAINED = "unexplained"


class Explanation(NamedTuple):
    """A cause, and its evidence in words."""

    cause: Cause
    text: str


class Cure(NamedTuple):
    """What to do about a cause."""

    title: str
    advice: str


class _HostCause(NamedTuple):
    """A cause, the field of `Evidence` that holds its time, and its words."""

    cause: Cause
    column: str
    pattern: str


UNEXPLAINED = Explanation(Cause.UNEXPLAINED, "unexplained")
CURES = {
    Cause.QUOTA: Cure(
        "Raise the container's CPU quota",
        "Raise or remove the CPU limit (docker --cpus, or Kubernetes' limits.cpu), or give it whole cores with "
        "--cpuset-cpus. Size thread pools to the quota. A spinning wait uses it up too.",
    ),
    Cause.DESCHEDULED: Cure(
        "Give the thread a CPU of its own",
        "Keep other work off its core (taskset or --cpuset-cpus), shrink the thread pools beside it "
        "(OMP_NUM_THREADS), or raise its priority with chrt.",
    ),
    Cause.HYPERVISOR: Cure(
        "Use dedicated virtual CPUs",
        "The host gave this machine's CPU to another guest. Move to an instance whose cores are not shared.",
    ),
    Cause.LOAD: Cure(
        "Load every kernel before serving",
        "Run each input size and each branch once at the start, and set CUDA_MODULE_LOADING=EAGER. With "
        "TensorRT-RTX, keep a runtime cache.",
    ),
    Cause.ALLOCATION: Cure(
        "Allocate before serving",
        "Allocate GPU and pinned memory once, for the largest size, and reuse it. cudaMallocAsync takes from a pool.",
    ),
    Cause.PAGE_FAULTS: Cure(
        "Reuse the host's buffers",
        "New memory faults on its first touch. Keep large buffers and touch them at the start, and turn off swap.",
    ),
    Cause.QUEUED: Cure(
        "Serve bursts faster",
        "Requests came faster than the engine ran them. Batch them, or add a context with a stream of its own. "
        "`trtview capacity` says which helps.",
    ),
    Cause.NEW_SIZE: Cure(
        "Warm up each input size",
        "Run every size once at the start, or pad the inputs to a few sizes.",
    ),
    Cause.OTHER_STREAM: Cure(
        "Keep other work off the GPU during a request",
        "Give the engine's stream a higher priority (cudaStreamCreateWithPriority), and split the other work into "
        "short kernels.",
    ),
    Cause.OTHER_PROCESS: Cure(
        "Give the process the GPU to itself",
        "Processes take turns on a GPU. Move the other one (nvidia-smi lists it), or share the GPU through MPS or MIG.",
    ),
    Cause.CLOCK: Cure(
        "Lock the GPU's clock",
        "Lock it with `sudo nvidia-smi -lgc` or `sudo jetson_clocks`, and check the cooling and the power limit.",
    ),
    Cause.IDLE: Cure(
        "Run a keep-warm inference during pauses",
        "Run a dummy inference whenever requests pause. `trtview ENGINE` measures how often that is needed.",
    ),
    Cause.FIRST_RUN: Cure("Warm up before serving", "Run a few inferences at the start."),
    Cause.OWN_CODE: Cure(
        "Profile the program's own code",
        "The time is not in TensorRT or CUDA. Use py-spy or perf, and look for garbage collection, a lock or I/O.",
    ),
}

# In the order in which they are tried: an allocation takes page faults, and a quota deschedules.
_ON_THE_HOST = (
    _HostCause(Cause.QUOTA, "throttled_ms", "the CPU quota throttled the thread for {time}"),
    _HostCause(Cause.DESCHEDULED, "descheduled_ms", "the thread was descheduled for {time}"),
    _HostCause(Cause.HYPERVISOR, "stolen_ms", "the hypervisor took the CPU for {time}"),
    _HostCause(Cause.LOAD, "load_ms", "a module load or compilation took {time}"),
    _HostCause(Cause.ALLOCATION, "allocation_ms", "an allocation or a free took {time}"),
    _HostCause(Cause.PAGE_FAULTS, "paging_ms", "the thread took {faults}"),
    _HostCause(Cause.QUEUED, "queued_ms", "it queued behind about {time} of earlier inferences"),
)


class Usual(NamedTuple):
    """The evidence of an ordinary inference or frame."""

    evidence: Evidence
    share_beside_other_streams: float

    @classmethod
    def among(cls, rows: Array) -> Usual:
        picked = evenly_picked(rows, _ROWS_FOR_A_USUAL_VALUE)
        evidence = Evidence(*(float(np.median(np.nan_to_num(picked[name]))) for name in Evidence._fields))
        return cls(evidence, float(np.mean(picked["other_streams"] > 0)))

    def excess_ms(self, row: np.void, column: str) -> float:
        """Returns how far one of a row's times is above the usual. It is NaN where that was not watched."""
        return float(row[column] - getattr(self.evidence, column))


def cause_on_the_host(row: np.void, usual: Usual, extra_ms: float) -> Explanation | None:
    """Returns the first cause on the host that covers enough of the extra time."""
    for cause, column, pattern in _ON_THE_HOST:
        if usual.excess_ms(row, column) >= _LEAST_SHARE * extra_ms:
            faults = counted(int(np.nan_to_num(row["page_faults"], posinf=0, neginf=0)), "page fault")
            return Explanation(cause, pattern.format(time=duration_text(float(row[column])), faults=faults))
    return None


def cause_in_own_code(row: np.void, usual: Usual, extra_ms: float) -> Explanation | None:
    """Blames the program's own code, if the thread was watched and little else held it.

    It is only for extra time that was in none of CUDA's calls.
    """
    is_watched = not math.isnan(row["slept_ms"])
    held_ms = sum(usual.excess_ms(row, each.column) for each in _ON_THE_HOST if row[each.column] > 0)
    if not is_watched or held_ms > _LITTLE_SHARE * extra_ms:
        return None
    slept_ms = usual.excess_ms(row, "slept_ms")
    if slept_ms >= _LEAST_SHARE * extra_ms:
        return Explanation(Cause.OWN_CODE, f"the program's own code slept or blocked for {duration_text(slept_ms)}")
    return Explanation(Cause.OWN_CODE, "the program's own code was running")


def cause_on_the_gpu(row: np.void, usual: Usual, telemetry: Array) -> Explanation | None:
    """Looks for another stream's work, then for a fallen clock, and then for another process."""
    is_beside_a_stream = row["other_streams"] > 0
    if is_beside_a_stream and usual.share_beside_other_streams <= _SELDOM_SHARE:
        return Explanation(Cause.OTHER_STREAM, "another stream had work on the GPU")
    if not len(telemetry):
        return None
    if fallen := _fallen_clock(telemetry, row["at_s"]):
        return fallen
    is_near = np.abs(telemetry["at_s"] - row["at_s"]) < _PROCESS_LIST_WITHIN_S
    others = telemetry["other_processes"][is_near]
    if (others > 0).any() and not is_beside_a_stream:  # with both, it could be either
        processes = counted(int(np.nanmax(others)), "other process", "other processes")
        return Explanation(Cause.OTHER_PROCESS, f"GPU shared with {processes}")
    return None


def _fallen_clock(telemetry: Array, at_s: float) -> Explanation | None:
    """Looks for a low clock in the reading that follows a spike."""
    following = int(np.searchsorted(telemetry["at_s"], at_s))
    reading = telemetry[min(following, len(telemetry) - 1)]
    usual_mhz = median(evenly_picked(telemetry["sm_mhz"], _ROWS_FOR_A_USUAL_VALUE))
    is_near = abs(reading["at_s"] - at_s) <= _TELEMETRY_WITHIN_S
    has_fallen = usual_mhz and reading["sm_mhz"] < FALLEN_SHARE * usual_mhz
    if not is_near or not has_fallen:
        return None
    clocks = f"{reading['sm_mhz']:.0f} of {usual_mhz:.0f} MHz"
    if reasons := throttle_names(reading["throttle_bits"]):
        return Explanation(Cause.CLOCK, f"throttled ({', '.join(reasons)}): {clocks}")
    return Explanation(Cause.CLOCK, f"clock fell: {clocks}")
