"""The calls of one inference: the copies and launches that feed it, its enqueue, and its copies out and waits."""

from __future__ import annotations

from collections.abc import Sequence

from trtview.programs.events import Allocation, Copy, Enqueue, Free, GraphLaunch, Holding, Launch, Wait
from trtview.programs.inferences.engines import Engine
from trtview.programs.inferences.pace import Arrival

LONGEST_PAUSE_BEFORE_NS = 10_000_000
_LONGEST_STALL_BEFORE_NS = 1_000_000_000
_LONGEST_PAUSE_AFTER_A_WAIT_NS = 2_000_000
_CLOCKS_AGREE_WITHIN_NS = 100_000

Leading = Copy | Launch | Wait | Allocation | Free  # what can come before an enqueue


class Flight:
    """An inference that may still gain calls. It lands when some thread first learns that the GPU is done with it."""

    # The sums by phase, which start at nothing.
    copy_in_ns = 0
    copy_out_ns = 0
    wait_ns = 0
    allocation_ns = 0
    input_bytes = 0
    output_bytes = 0
    pageable_bytes = 0
    pageable_ns = 0
    waited_in_copy_ns = 0  # of `copy_out_ns`
    has_pageable_output = False

    # How it ended.
    is_awaited = False
    is_finished = False  # it has been handed on
    waits_for_another_engine = False
    waits_for_the_device = False
    other_streams = 0

    holding = Holding.UNHELD
    has_new_kernels = False
    work_ahead_ns = 0  # on its stream, as it was launched
    queued_until_ns = 0  # when the one ahead of it landed
    is_behind_its_own = False  # an earlier inference of its engine was still in flight
    arrival: Arrival

    def __init__(self, launch: Enqueue | GraphLaunch, engines: Sequence[Engine], number: int) -> None:
        self.launch = launch
        self.engines = engines
        self.number = number  # in the order of the process's launches
        self.is_first = not engines[0].begun
        self.start_ns = launch.start_ns
        self.end_ns = launch.end_ns
        self.waiting_thread = launch.thread
        self.gpu_ns = launch.on_gpu.end_ns - launch.on_gpu.start_ns if launch.on_gpu else None

    @property
    def is_graph(self) -> bool:
        return self.launch.executable is not None

    @property
    def own_wait_ns(self) -> int:
        """What its enqueue waited for the GPU, as `executeV2` does."""
        if isinstance(self.launch, Enqueue):
            return min(self.launch.wait_ns, self.launch.end_ns - self.launch.start_ns)
        return 0

    def reach_back(self, leading: Sequence[Leading]) -> None:
        """Takes the calls that led up to the launch, which are in order."""
        for call in reversed(leading):
            start_ns, end_ns = span_of(call)
            if self.start_ns - end_ns > LONGEST_PAUSE_BEFORE_NS and not self._is_its_usual_input(call):
                return
            if isinstance(call, Copy):
                self._add_copy_in(call)
            elif isinstance(call, Wait):  # for the copy before it
                self.copy_in_ns += end_ns - start_ns
            elif not isinstance(call, Launch):
                if self.is_first:  # all up to here is the engine's loading
                    return
                self.allocation_ns += end_ns - start_ns
            self.start_ns = min(start_ns, self.start_ns)

    def goes_on_at(self, at_ns: int) -> bool:
        """Returns whether a call that starts then can still be one of its own."""
        if self.is_finished:
            return False
        return not self.is_awaited or at_ns - self.end_ns <= _LONGEST_PAUSE_AFTER_A_WAIT_NS

    def is_done_by(self, at_ns: int) -> bool:
        """Returns False where the source knows that its kernels ran on after that."""
        on_gpu = self.launch.on_gpu
        return on_gpu is None or on_gpu.end_ns <= at_ns + _CLOCKS_AGREE_WITHIN_NS

    def add_copy_out(self, copy: Copy) -> None:
        call_ns = copy.end_ns - copy.start_ns
        self.copy_out_ns += call_ns
        self.output_bytes += copy.size_bytes
        self.end_ns = max(self.end_ns, copy.end_ns)
        if not copy.is_blocking and not copy.is_pageable:
            return
        own_ns = min(self._own_ns_of(copy), call_ns)
        self.waited_in_copy_ns += call_ns - own_ns
        if copy.is_pageable:
            self.has_pageable_output = True
            self.pageable_bytes += copy.size_bytes
            self.pageable_ns += own_ns

    def add_wait(self, wait: Wait | Free) -> None:
        """Counts its time in the queue, and the part of a wait that follows its own latest call."""
        self.wait_ns += max(min(self.queued_until_ns, wait.start_ns) - self.end_ns, 0)
        self.wait_ns += max(wait.end_ns - max(wait.start_ns, self.end_ns), 0)
        self.end_ns = max(self.end_ns, wait.end_ns)
        if isinstance(wait, Free) or wait.is_device_wide:
            self.waits_for_the_device = True

    def add_allocation(self, call: Allocation | Free) -> None:
        self.allocation_ns += call.end_ns - call.start_ns
        self.end_ns = max(self.end_ns, call.end_ns)

    def _add_copy_in(self, copy: Copy) -> None:
        self.copy_in_ns += copy.end_ns - copy.start_ns
        self.input_bytes += copy.size_bytes
        if copy.is_pageable:
            self.pageable_bytes += copy.size_bytes
            self.pageable_ns += copy.end_ns - copy.start_ns

    def _is_its_usual_input(self, call: Leading) -> bool:
        """Returns whether a copy belongs though it came long before, so that a stall after it is not cut off."""
        if not isinstance(call, Copy) or self.start_ns - call.end_ns > _LONGEST_STALL_BEFORE_NS:
            return False
        return self.input_bytes + call.size_bytes <= self.engines[0].latest_input_bytes

    def _own_ns_of(self, copy: Copy) -> int:
        """Returns what a copy out took by itself. Its call also waits for the kernels before it."""
        if copy.gpu_ns is not None:
            return copy.gpu_ns
        computed_ns = 0
        if not self.is_awaited:
            computed_ns = self.launch.start_ns + (self.gpu_ns or self.engines[0].latest_gpu_ns)
        return max(copy.end_ns - max(copy.start_ns, computed_ns), 0)


def span_of(call: Leading) -> tuple[int, int]:
    if isinstance(call, Launch):
        return call.at_ns, call.at_ns
    return call.start_ns, call.end_ns
