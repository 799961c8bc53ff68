"""Waits on a worker's own child processes while staying answerable to the viewer."""

from __future__ import annotations

import time
from typing import Collection

from trtview.model.errors import GpuError, error_from
from trtview.protocol.framing import Event
from trtview.protocol.worker_process import WorkerProcess
from trtview.worker.channel import Channel


def await_event(
    child: WorkerProcess, channel: Channel, kind: str, relay: Collection[str] = (), timeout_s: float = float("inf")
) -> Event:
    """The child's next event of that kind. Those of the kinds in `relay` go on to the viewer."""
    deadline = time.perf_counter() + timeout_s
    while time.perf_counter() < deadline:
        events = child.read(0.1)
        if events is None:
            raise GpuError(child.cause_of_death())
        for event in events:
            if event.kind == kind:
                return event
            if event.kind == "error":
                raise error_from(event.data)
            if event.kind in relay:
                channel.send(event.kind, event.arrays, **event.data)
        if not events:
            channel.poll()
    raise GpuError(f"A helper process gave no answer for {timeout_s:.0f} s.")
