"""A run that is still arriving: the state that a live run and a replay have in common."""

from __future__ import annotations

import time
from typing import NamedTuple

from trtview.collect.aggregate.run_builder import RunBuilder
from trtview.model.errors import TrtviewError, error_from
from trtview.model.run import Run
from trtview.model.stats import finite
from trtview.protocol.framing import Event


class Status(NamedTuple):
    text: str = ""
    fraction: float | None = None
    ends_at: float | None = None  # on the perf_counter clock
    experiment: int | None = None  # the one that can be cancelled now
    paused: bool = False
    since: float = 0.0

    @property
    def left_s(self) -> float | None:
        return None if self.ends_at is None else max(0.0, self.ends_at - time.perf_counter())


class Feed:
    """Subclasses supply `_take_events`."""

    is_replay = False

    def __init__(self, name: str) -> None:
        self._builder = RunBuilder(name)
        self._run: Run | None = None
        self.status = Status("Starting", since=time.perf_counter())
        self.failure: TrtviewError | None = None
        self.has_samples = False
        self.turns_done = 0

    @property
    def has_ended(self) -> bool:
        return self._builder.has_ended

    @property
    def run(self) -> Run:
        if self._run is None:
            self._run = self._builder.snapshot()
        return self._run

    def poll(self, timeout_s: float = 0.0) -> None:
        for event in self._take_events(timeout_s):
            self._apply(event)

    def reset_statistics(self) -> None:
        self._builder.reset_statistics()
        self._run = None

    def close(self, keep_autosave: bool = False) -> None:
        """Ends whatever supplies the events."""

    def warn(self, text: str) -> None:
        self._apply(Event("warning", {"text": text}, {}))

    def _take_events(self, timeout_s: float) -> list[Event]:
        raise NotImplementedError

    def _apply(self, event: Event) -> None:
        data = event.data
        if event.kind == "status":
            now, text, left_s = time.perf_counter(), str(data.get("text")), finite(data.get("left_s"))
            ends_at = None if left_s is None else now + left_s
            since = self.status.since if text == self.status.text else now
            fraction, experiment = finite(data.get("fraction")), data.get("experiment")
            self.status = Status(text, fraction, ends_at, experiment, bool(data.get("paused")), since)
            return
        if event.kind == "error":
            self.failure = error_from(data)
        self.has_samples = self.has_samples or event.kind == "samples"
        self.turns_done += event.kind == "turn_done"
        self._builder.apply(event)
        self._run = None
        if self.has_ended:
            self.status = Status()
