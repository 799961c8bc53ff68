"""A feed that a thread of its own reads and records, so that neither waits for a slow terminal."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections import defaultdict

from trtview.collect.feed import Feed
from trtview.collect.recorder import Recorder
from trtview.collect.retention import Retention
from trtview.protocol.codec import Envelope
from trtview.protocol.messages import Warned

SILENCE_SHOWN_AFTER_S = 10
_MOST_WAITING = 10_000

_CLOSING_POLL_S = 0.01


class ThreadedFeed(Feed):
    """A feed to which a subclass's thread passes each message with `_forward`.

    `recorded_as` is the run's number in a recording that it shares with others, and that its owner closes.
    """

    def __init__(self, name: str, recorder: Recorder | None, recorded_as: int | None = None) -> None:
        super().__init__(name)
        self.recorder = recorder
        self._recorded_as = recorded_as
        self._arrived: queue.Queue[Envelope] = queue.Queue(maxsize=_MOST_WAITING)
        self._retentions = defaultdict[int, Retention](Retention)  # by run

    def _close_after(self, reader: threading.Thread, keep_autosave: bool) -> None:
        """Takes all that the thread still sends, and then closes the recording."""
        while reader.is_alive():
            self.poll(_CLOSING_POLL_S)
        self.poll()
        if self.recorder:
            self.recorder.close(keep_autosave)

    def _take_envelopes(self, timeout_s: float) -> list[Envelope]:
        envelopes = []
        with contextlib.suppress(queue.Empty):
            envelopes.append(self._arrived.get(timeout=timeout_s))
            while True:
                envelopes.append(self._arrived.get_nowait())
        problem = self.recorder.problem if self.recorder else None
        if problem and problem not in self.run.warnings:
            envelopes.append(Envelope(Warned(problem)))
        return envelopes

    def _forward(self, envelope: Envelope) -> None:
        """Records a message, thinned where the run has grown long, and queues it for the next `poll`."""
        for message in self._retentions[envelope.run].filter(envelope.message):
            if self.recorder:
                self.recorder.write(Envelope(message, envelope.at_s, self._recorded_as or envelope.run))
            self._arrived.put(envelope._replace(message=message))
