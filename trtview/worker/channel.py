"""The worker's end of its pipes: events out, commands in. Sending never waits for the viewer."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import select
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from trtview.model.stats import Array
from trtview.protocol.framing import Event, encode

MAX_BACKLOG_BYTES = 32 << 20
_DROPPABLE = frozenset(("samples", "layer_times", "kernel_times", "telemetry", "status", "log"))
_F_SETPIPE_SZ = 1031
_COMMANDS = 0


class Quit(BaseException):
    """The viewer has asked the worker to stop, or has gone."""


class Cancelled(BaseException):
    """The user has cancelled the current experiment."""


class Channel:
    def __init__(self) -> None:
        # Whatever TensorRT or a plugin prints must not land among the events.
        self._events = os.dup(1)
        os.dup2(2, 1)
        os.set_blocking(self._events, False)
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._events, _F_SETPIPE_SZ, 1 << 20)
        self._backlog = bytearray()
        self._partial_command = b""
        self._dropped_iterations = 0
        self._is_closed = False
        self.commands: deque[dict[str, Any]] = deque()
        self.paused = False
        self._experiments = 0
        self._experiment: int | None = None
        self._cancelled: int | None = None
        self.started_at = time.perf_counter()

    def now_s(self) -> float:
        return time.perf_counter() - self.started_at

    def send(self, kind: str, arrays: dict[str, Array] | None = None, **data: Any) -> None:
        self._write()
        if len(self._backlog) > MAX_BACKLOG_BYTES and kind in _DROPPABLE:
            if kind == "samples" and arrays:
                self._dropped_iterations += len(arrays["at_s"])
            return
        if self._dropped_iterations:
            self._backlog += encode(Event("dropped", {"iterations": self._dropped_iterations}, {}, self.now_s()))
            self._dropped_iterations = 0
        self._backlog += encode(Event(kind, data, arrays or {}, self.now_s()))
        self._write()

    def status(self, text: str, fraction: float | None = None, left_s: float | None = None, **more: Any) -> None:
        """Says what the worker is doing. An empty text means plain measuring."""
        self.send("status", text=text, fraction=fraction, left_s=left_s, experiment=self._experiment, **more)

    @contextlib.contextmanager
    def cancellable(self, is_cancellable: bool = True) -> Iterator[None]:
        """A cancel names the experiment that the viewer was showing, so a late one hits nothing."""
        outer = self._experiment
        self._experiments += is_cancellable
        self._experiment = self._experiments if is_cancellable else None
        try:
            yield
        finally:
            self._experiment = outer

    def warn(self, text: str) -> None:
        self.send("warning", text=text)

    def poll(self, timeout_s: float = 0.0) -> None:
        """Reads waiting commands. Raises Quit or Cancelled where one says so."""
        readable, writable, _ = select.select([_COMMANDS], [self._events] if self._backlog else [], [], timeout_s)
        if writable:
            self._write()
        if readable:
            chunk = os.read(_COMMANDS, 1 << 16)
            self._is_closed = not chunk
            *lines, self._partial_command = (self._partial_command + chunk).split(b"\n")
            for line in lines:
                self._accept(json.loads(line))
        if self._is_closed or any(command["command"] == "quit" for command in self.commands):
            raise Quit
        if self._experiment is not None and self._cancelled == self._experiment:
            self._cancelled = None
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        self.poll()
        while (left_s := deadline - time.perf_counter()) > 0:
            self.poll(left_s)

    def next_command(self) -> dict[str, Any]:
        while not self.commands:
            self.poll(1.0)
        return self.commands.popleft()

    def drain(self) -> None:
        """Sends what is left before the worker exits."""
        os.set_blocking(self._events, True)
        while self._backlog and not self._is_closed:
            self._write()

    def _accept(self, command: dict[str, Any]) -> None:
        if command["command"] == "pause":
            self.paused = command["paused"]
        elif command["command"] == "cancel":
            self._cancelled = command["experiment"]
        else:
            self.commands.append(command)

    def _write(self) -> None:
        try:
            while self._backlog:
                del self._backlog[: os.write(self._events, self._backlog)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._backlog.clear()
            self._is_closed = True
