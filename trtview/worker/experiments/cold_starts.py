"""Cold starts, each in a fresh process with no profiler in it."""

from __future__ import annotations

import contextlib
import dataclasses

from trtview.protocol.framing import Event
from trtview.protocol.settings import Settings
from trtview.protocol.worker_process import WorkerProcess
from trtview.worker.channel import Channel
from trtview.worker.children import await_event
from trtview.worker.measure.block_runner import Bench

_TIMEOUT_S = 280.0


def start_cold(channel: Channel, settings: Settings) -> None:
    """The child's side."""
    Bench(channel, settings, channel.now_s() * 1000).start()


def one_cold_start(bench: Bench, environment: dict[str, str] | None = None) -> Event:
    settings = dataclasses.replace(bench.settings, telemetry=False, warm_up_ms=max(bench.settings.warm_up_ms, 100))
    bench.is_disturbed = True
    with contextlib.closing(WorkerProcess("cold", settings, environment=environment)) as child:
        return await_event(child, bench.channel, "cold_start", timeout_s=_TIMEOUT_S)


def repeat_cold_start(bench: Bench, count: int) -> None:
    each_s = sum(bench.clock.phases_ms.values()) / 1000 + 0.5
    for done in range(count):
        bench.hold_while_paused()
        bench.channel.status(f"Cold start {done + 1} of {count}", done / count, (count - done) * each_s)
        event = one_cold_start(bench)
        bench.channel.send("cold_start", event.arrays, **event.data)
