"""A worker running an engine, seen from the viewer."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from trtview import __version__
from trtview.collect.recorder import Recorder
from trtview.collect.threaded_feed import SILENCE_SHOWN_AFTER_S, ThreadedFeed
from trtview.model.errors import GpuError
from trtview.model.graph import Graph
from trtview.model.notice import NoticeKind
from trtview.model.time_of_day import origin_text
from trtview.protocol import messages
from trtview.protocol.codec import Envelope, Message
from trtview.protocol.roles import Measure, Role
from trtview.protocol.settings import Settings
from trtview.worker.launcher import WorkerProcess

DEFAULT_HANG_TIMEOUT_S = 300.0
_QUIT_GRACE_S = 1.0
_POLL_S = 0.1


@dataclass
class Job:
    """An engine to run, and how."""

    name: str
    settings: Settings
    python: str | None = None
    graph: Graph | None = None
    warnings: list[str] = field(default_factory=list)
    hang_timeout_s: float = DEFAULT_HANG_TIMEOUT_S
    labels: dict[str, Any] = field(default_factory=dict)
    role: Callable[[Settings], Role] = Measure  # makes the request that the worker starts with
    commit: str | None = None


class WorkerSession(ThreadedFeed):
    """Starts a worker on a job, and is the feed of its messages. A worker that hangs or dies becomes a failure."""

    def __init__(self, job: Job, recorder: Recorder | None = None, recorded_as: int | None = None) -> None:
        super().__init__(job.name, recorder, recorded_as)
        self._hang_timeout_s = job.hang_timeout_s
        self._is_stopping = False
        self._expects_word_at = time.perf_counter()  # infinite while the worker waits for us
        self._worker = WorkerProcess(job.role(job.settings), job.python)
        started = time.strftime("%Y-%m-%dT%H:%M:%S%z")
        self.start_request = self._worker.start_request
        origin = origin_text(seconds_ago=time.perf_counter() - self._worker.started_at)
        self._publish(messages.RunStarted(job.name, __version__, started, job.labels, origin, job.commit))
        if job.graph:
            self._publish(messages.ModelGraph.of(job.graph))
        for warning in job.warnings:
            self.warn(warning)
        self._reader = threading.Thread(target=self._read_worker, daemon=True)
        self._reader.start()

    @property
    def silent_s(self) -> float:
        """How long the worker has been quiet beyond what it announced."""
        if self.has_ended:
            return 0.0
        return max(0.0, time.perf_counter() - self._expects_word_at)

    @property
    def progress_text(self) -> str:
        text = super().progress_text
        if self.silent_s > SILENCE_SHOWN_AFTER_S:
            text += f", silent for {self.silent_s:.0f} s"
        return text

    def send(self, request: Message) -> int:
        """Sends the worker a request, and returns its id."""
        if self._expects_word_at == math.inf:  # it was waiting for us, and now owes an answer
            self._expects_word_at = time.perf_counter()
        return self._worker.send(request)

    def await_reply(self, request: int, progress: Callable[[str], None]) -> None:
        """Polls until a request has been answered. Raises where the worker ends first."""
        while self.last_answered != request:
            self.poll(_POLL_S)
            if self.has_ended:
                raise self.failure or GpuError("The worker ended early.")
            if self.status.text:
                progress(f"{self.run.name}: {self.status.text}")
            else:
                progress("")

    def warn(self, text: str, kind: NoticeKind = NoticeKind.GENERAL) -> None:
        self._publish(messages.Warned(text, kind.value))

    def close(self, keep_autosave: bool = False) -> None:
        """Stops the worker and takes its last messages. A recorder that other runs share stays open."""
        if self._is_stopping:
            return
        self._is_stopping = True
        self._worker.stop(_QUIT_GRACE_S)
        while self._reader.is_alive():
            self.poll(0.01)
        self.poll()
        self._worker.close()
        if self.recorder and self._recorded_as is None:
            self.recorder.close(keep_autosave)

    def _publish(self, message: Message) -> None:
        self._forward(Envelope(message, time.perf_counter() - self._worker.started_at))

    def _read_worker(self) -> None:
        """Forwards the worker's messages until it ends, hangs or dies."""
        while True:
            envelopes = self._worker.read(_POLL_S)
            if envelopes is None:  # the worker has gone
                break
            for envelope in envelopes:
                self._note_word(envelope.message)
                self._forward(envelope)
                if isinstance(envelope.message, messages.Done | messages.Failed):
                    return
            if not envelopes and self.silent_s > self._hang_timeout_s:
                self._stop_hung_worker()
                return
        if self._is_stopping:
            self._publish(messages.Done())
        else:
            self._fail(self._worker.cause_of_death())

    def _note_word(self, message: Message) -> None:
        """Moves on the time by which the worker should be heard again."""
        due_at = time.perf_counter() + _announced_silence_s(message)
        if isinstance(message, messages.Status):
            self._expects_word_at = due_at
        else:  # an announced silence stands until the next announcement, whatever is sent in between
            self._expects_word_at = max(self._expects_word_at, due_at)

    def _stop_hung_worker(self) -> None:
        self._worker.stop()
        doing = f" ({self.status.text})" if self.status.text else ""
        self._fail(
            f"The worker hung{doing}, and was stopped after {self._hang_timeout_s:g} s of silence. "
            "If that really takes so long, raise --hang-timeout."
        )

    def _fail(self, message: str) -> None:
        self._publish(messages.Failed(message))


def _announced_silence_s(message: Message) -> float:
    """Returns how long the worker may be quiet after a message."""
    if isinstance(message, messages.TurnDone):
        return math.inf
    if not isinstance(message, messages.Status):
        return 0
    if message.paused:
        return math.inf
    return message.quiet_s or message.left_s or 0
