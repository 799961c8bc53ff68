"""Sends a run down a pipe as it is measured, for a viewer at the other end."""

from __future__ import annotations

import os
import threading

from trtview.collect.recorder import Recorder
from trtview.formats import recording
from trtview.protocol.codec import Envelope, to_frame
from trtview.protocol.framing import encode

_HEARTBEAT_S = 1.0


class StreamRecorder(Recorder):
    """Writes each message at once, so that a viewer also sees a build's progress and a load that fails.

    A heartbeat fills the silences. Only by writing can this end, and ssh, learn that the viewer has gone.
    """

    def __init__(self, run_name: str, descriptor: int) -> None:
        super().__init__(run_name, path=None)
        self.is_reader_gone = False
        self._descriptor = descriptor
        self._heartbeat = encode(recording.heartbeat(run_name))
        self._is_closed = threading.Event()
        self._send(recording.header() + self._heartbeat)
        threading.Thread(target=self._beat, daemon=True).start()

    def write(self, envelope: Envelope) -> None:
        self._send(encode(to_frame(envelope), compress=True))

    def close(self, keep_autosave: bool) -> None:
        with self._lock:  # so that no block is left half written
            self._is_closed.set()

    def _beat(self) -> None:
        while not self._is_closed.wait(_HEARTBEAT_S):
            self._send(self._heartbeat)

    def _send(self, data: bytes) -> None:
        with self._lock:
            if self.problem or self._is_closed.is_set():
                return
            rest = memoryview(data)
            try:
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
            except OSError as error:
                self.is_reader_gone = isinstance(error, ConnectionError)
                self.problem = f"Standard output cannot be written: {error.strerror}."
