"""The worker's end of its pipes: messages out, requests in. Sending never waits for the viewer."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import time
from collections import deque
from collections.abc import Iterator
from itertools import count

from trtview.protocol import messages, requests
from trtview.protocol.codec import Envelope, Message, from_frame, to_frame
from trtview.protocol.framing import Decoder, encode

MAX_BACKLOG_BYTES = 32 << 20
_F_SETPIPE_SZ = 1031
_REQUESTS = 0


class Stopped(BaseException):
    """The viewer has asked the worker to stop, or has gone."""


class Cancelled(BaseException):
    """The user has cancelled the current experiment."""


class Channel:
    def __init__(self) -> None:
        # Whatever TensorRT or a plugin prints must not land among the messages.
        self._out = os.dup(1)
        os.dup2(2, 1)
        os.set_blocking(self._out, False)
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._out, _F_SETPIPE_SZ, 1 << 20)
        self._backlog = bytearray()
        self._decoder = Decoder()
        self._dropped_iterations = 0
        self._is_closed = self._is_told_to_quit = False
        self._own_ids = count(-1, -1)  # apart from the viewer's
        self._cancellable: int | None = None
        self._cancelled: int | None = None
        self.requests: deque[Envelope] = deque()
        self.start_request: int | None = None
        self.paused = False
        self.started_at = time.perf_counter()

    def now_s(self) -> float:
        return time.perf_counter() - self.started_at

    def send(self, message: Message, request: int | None = None) -> None:
        self._write()
        if len(self._backlog) > MAX_BACKLOG_BYTES and message.IS_DROPPABLE:
            self._dropped_iterations += len(message.rows) if isinstance(message, messages.Samples) else 0
            return
        if self._dropped_iterations:
            self._backlog += encode(to_frame(Envelope(messages.Dropped(self._dropped_iterations), self.now_s())))
            self._dropped_iterations = 0
        self._backlog += encode(to_frame(Envelope(message, self.now_s(), request=request)))
        self._write()

    def status(
        self, text: str, fraction: float | None = None, left_s: float | None = None, quiet_s: float | None = None
    ) -> None:
        self.send(messages.Status(text, fraction, left_s, quiet_s), self._cancellable)

    def warn(self, text: str) -> None:
        self.send(messages.Warned(text))

    def queue(self, request: Message) -> None:
        """Adds a request of the worker's own."""
        self.requests.append(Envelope(request, request=next(self._own_ids)))

    @contextlib.contextmanager
    def cancellable_as(self, request: int | None) -> Iterator[None]:
        """A cancel names the request that the viewer was showing, so a late one hits nothing. None shields a step."""
        outer, self._cancellable = self._cancellable, request
        try:
            yield
        finally:
            self._cancellable = outer

    def poll(self, timeout_s: float = 0.0) -> None:
        """Reads waiting requests. Raises Stopped or Cancelled where one says so."""
        readable, writable, _ = select.select([_REQUESTS], [self._out] if self._backlog else [], [], timeout_s)
        if writable:
            self._write()
        if readable:
            chunk = os.read(_REQUESTS, 1 << 16)
            self._is_closed = not chunk
            for envelope in filter(None, map(from_frame, self._decoder.feed(chunk))):
                self._accept(envelope)
        if self._is_closed or self._is_told_to_quit:
            raise Stopped
        if self._cancellable is not None and self._cancelled == self._cancellable:
            self._cancelled = None
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        self.poll()
        while (left_s := deadline - time.perf_counter()) > 0:
            self.poll(left_s)

    def next_request(self) -> Envelope:
        while not self.requests:
            self.poll(1.0)
        return self.requests.popleft()

    def drain(self) -> None:
        """Sends what is left before the worker exits."""
        os.set_blocking(self._out, True)
        while self._backlog and not self._is_closed:
            self._write()

    def _accept(self, envelope: Envelope) -> None:
        request = envelope.message
        if isinstance(request, requests.Pause):
            self.paused = request.paused
        elif isinstance(request, requests.Cancel):
            self._cancelled = request.target
            if request.target == self._cancellable:
                self.requests = deque(each for each in self.requests if (each.request or 0) < 0)
        elif isinstance(request, requests.Quit):
            self._is_told_to_quit = True
        else:
            self.requests.append(envelope)

    def _write(self) -> None:
        try:
            while self._backlog:
                del self._backlog[: os.write(self._out, self._backlog)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._backlog.clear()
            self._is_closed = True
