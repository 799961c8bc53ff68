"""A run that another trtview measures, and sends down a pipe."""

from __future__ import annotations

import io
import threading
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO, cast

from trtview.collect.aggregate.upgrade import upgrade
from trtview.collect.feed import Status
from trtview.collect.recorder import Recorder
from trtview.collect.threaded_feed import SILENCE_SHOWN_AFTER_S, ThreadedFeed
from trtview.formats.recording import read_frames
from trtview.model.errors import InputError
from trtview.model.notice import NoticeKind
from trtview.protocol import messages
from trtview.protocol.codec import Envelope, MalformedMessageError, Message, from_frame

_SILENT = "The connection has been silent for"
_MALFORMED = "Part of the stream could not be used. Install the same version of trtview at both ends."
_CUT_OFF = "The stream was cut off. Everything that arrived is shown."
_CUT_OFF_EARLY = "The stream was cut off before the first measurement. The command that sent it has ended."


class _Arriving(io.RawIOBase):
    """The stream as a file, of which a read returns whatever has come."""

    def __init__(self, start: bytes, read_more: Callable[[int], bytes]) -> None:
        self._start = io.BytesIO(start)
        self._read_more = read_more
        self.heard_at = time.perf_counter()

    def read(self, size: int = -1) -> bytes:
        try:
            data = self._start.read(size) or self._read_more(size)
        except OSError:  # a connection that is reset has ended like any other
            return b""
        self.heard_at = time.perf_counter()
        return data


class StreamFeed(ThreadedFeed):
    """Follows a stream, of which `start` has been read already. One that ends before its run does is a failure."""

    def __init__(self, name: str, start: bytes, read_more: Callable[[int], bytes], recorder: Recorder | None) -> None:
        super().__init__(name, recorder)
        self.is_drained = False  # the sender has closed its end
        self._source = _Arriving(start, read_more)
        self._passing_on = threading.Lock()
        self._is_recording_ended = False
        self._latest_at_s = 0.0
        self._status_before_silence: Status | None = None
        threading.Thread(target=self._read, daemon=True).start()

    def poll(self, timeout_s: float = 0.0) -> None:
        if self._status_before_silence:
            self.status = self._status_before_silence
            self._status_before_silence = None
        super().poll(timeout_s)
        if not self.has_ended and time.perf_counter() - self._source.heard_at > SILENCE_SHOWN_AFTER_S:
            self._status_before_silence = self.status
            self.status = Status(_SILENT, since=self._source.heard_at)

    def warn(self, text: str, kind: NoticeKind = NoticeKind.GENERAL) -> None:
        self._publish(messages.Warned(text, kind.value))

    def close(self, keep_autosave: bool = False) -> None:
        """Ends the run here. The sender stops once this process has gone, and its pipe with it."""
        self.poll()  # makes room in the queue
        self._publish(messages.Done())
        self.poll()
        if self.recorder:
            self.recorder.close(keep_autosave)

    def _read(self) -> None:
        problems: list[str] = []
        has_results = False
        try:
            for envelope in self._envelopes(problems):
                has_results |= envelope.message.IS_A_RESULT
                if _is_an_end(envelope.message):
                    self._warn_of(problems)
                self._pass_on(envelope)
            failure = InputError(_CUT_OFF if has_results else _CUT_OFF_EARLY)
        except InputError as error:
            failure = InputError(f"standard input: {error}.")
        self._publish(messages.Failed.of(failure))
        self.is_drained = True

    def _envelopes(self, problems: list[str]) -> Iterator[Envelope]:
        for frame in read_frames(cast(BinaryIO, self._source), problems):
            try:
                envelope = from_frame(frame)
            except MalformedMessageError:
                self.warn(_MALFORMED, NoticeKind.CUT_SHORT)
                continue
            if envelope:
                yield envelope._replace(message=upgrade(envelope.message))

    def _warn_of(self, problems: list[str]) -> None:
        for problem in problems:
            self.warn(problem, NoticeKind.CUT_SHORT)

    def _publish(self, message: Message) -> None:
        self._pass_on(Envelope(message, self._latest_at_s))

    def _pass_on(self, envelope: Envelope) -> None:
        """Records and queues a message, unless the run has ended. The sender has thinned a long run already."""
        with self._passing_on:
            if self._is_recording_ended:
                return
            self._is_recording_ended = _is_an_end(envelope.message)
            self._latest_at_s = envelope.at_s
            if self.recorder:
                self.recorder.write(envelope)
            self._arrived.put(envelope)


def _is_an_end(message: Message) -> bool:
    return isinstance(message, messages.Done | messages.Failed)
