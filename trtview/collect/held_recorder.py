"""Holds back the messages of a run that may never be wanted."""

from __future__ import annotations

import threading

from trtview.collect.recorder import Recorder
from trtview.protocol.codec import Envelope


class HeldRecorder(Recorder):
    """Writes nothing until it is released, and then passes everything on as one run of a shared recording."""

    def __init__(self, shared: Recorder) -> None:
        super().__init__("", None)
        self._shared = shared
        self._passing_on = threading.Lock()
        self._held: list[Envelope] = []
        self._run_number: int | None = None

    def write(self, envelope: Envelope) -> None:
        with self._passing_on:
            self._held.append(envelope)
            self._pass_on()

    def release(self, run_number: int) -> None:
        with self._passing_on:
            self._run_number = run_number
            self._pass_on()

    def _pass_on(self) -> None:
        if self._run_number is None:
            return
        for envelope in self._held:
            self._shared.write(envelope._replace(run=self._run_number))
        self._held.clear()
        self.problem = self._shared.problem
