"""A worker running an engine, seen from the viewer."""

from __future__ import annotations

import contextlib
import math
import queue
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from trtview import __version__
from trtview.collect.feed import Feed
from trtview.collect.recorder import Recorder
from trtview.collect.retention import Retention
from trtview.model.errors import GpuError, describe_error
from trtview.model.run import Graph
from trtview.protocol.framing import Event
from trtview.protocol.settings import Settings
from trtview.protocol.worker_process import WorkerProcess

DEFAULT_HANG_TIMEOUT_S = 300.0
_QUIT_GRACE_S = 1.0


@dataclass
class Job:
    """An engine to run, and how."""

    name: str
    settings: Settings
    python: str | None = None
    graph: Graph | None = None
    warnings: list[str] = field(default_factory=list)
    hang_timeout_s: float = DEFAULT_HANG_TIMEOUT_S


class WorkerSession(Feed):
    """A thread reads the worker and writes the recording, so that neither waits for a slow terminal."""

    def __init__(self, job: Job, recorder: Recorder | None = None) -> None:
        super().__init__(job.name)
        self.recorder = recorder
        self._hang_timeout_s = job.hang_timeout_s
        self._events: queue.Queue[Event] = queue.Queue(maxsize=10_000)
        self._retention = Retention()
        self._is_stopping = False
        self._expects_word_at = time.perf_counter()
        self._worker = WorkerProcess("measure", job.settings, job.python)
        started = time.strftime("%Y-%m-%dT%H:%M:%S%z")
        self._publish("run", name=job.name, trtview=__version__, started=started)
        if job.graph:
            self._publish("graph", nodes=job.graph.nodes, outputs=job.graph.outputs)
        for warning in job.warnings:
            self._publish("warning", text=warning)
        self._reader = threading.Thread(target=self._read_worker, daemon=True)
        self._reader.start()

    @property
    def silent_s(self) -> float:
        """How long the worker has been quiet beyond what it announced."""
        return 0.0 if self.has_ended else max(0.0, time.perf_counter() - self._expects_word_at)

    def send(self, command: str, **arguments: Any) -> None:
        if self._expects_word_at == math.inf:
            self._expects_word_at = time.perf_counter()
        self._worker.send(command, **arguments)

    def warn(self, text: str) -> None:
        self._publish("warning", text=text)

    def close(self, keep_autosave: bool = False) -> None:
        if self._is_stopping:
            return
        self._is_stopping = True
        self._worker.stop(_QUIT_GRACE_S)
        while self._reader.is_alive():
            self.poll(0.01)
        self.poll()
        self._worker.close()
        if self.recorder:
            self.recorder.close(keep_autosave)

    def _take_events(self, timeout_s: float) -> list[Event]:
        events = []
        with contextlib.suppress(queue.Empty):
            events.append(self._events.get(timeout=timeout_s))
            while True:
                events.append(self._events.get_nowait())
        if self.recorder and self.recorder.problem and self.recorder.problem not in self.run.warnings:
            events.append(Event("warning", {"text": self.recorder.problem}, {}))
        return events

    def _publish(self, kind: str, **data: Any) -> None:
        self._forward(Event(kind, data, {}, time.perf_counter() - self._worker.started_at))

    def _forward(self, event: Event) -> None:
        for kept in self._retention.filter(event):
            if self.recorder:
                self.recorder.write(kept)
            self._events.put(kept)

    def _read_worker(self) -> None:
        while (events := self._worker.read(0.1)) is not None:
            for event in events:
                # An announced silence stands until the next announcement, whatever is sent in between.
                announced = 0.0 if event.kind == "status" else self._expects_word_at
                self._expects_word_at = max(announced, time.perf_counter() + _announced_silence_s(event))
                self._forward(event)
                if event.kind in ("done", "error"):
                    return
            if not events and self.silent_s > self._hang_timeout_s:
                self._worker.stop()
                step = f" ({self.status.text})" if self.status.text else ""
                self._fail(
                    f"The worker hung{step}, and was stopped after {self._hang_timeout_s:g} s of silence. "
                    "If that step really takes so long, raise --hang-timeout."
                )
                return
        if self._is_stopping:
            self._publish("done")
        else:
            self._fail(self._worker.cause_of_death())

    def _fail(self, message: str) -> None:
        self._publish("error", **describe_error(GpuError(message)))


def _announced_silence_s(event: Event) -> float:
    if event.kind == "turn_done" or event.data.get("paused"):
        return math.inf
    return float(event.data.get("quiet_s") or event.data.get("left_s") or 0)
