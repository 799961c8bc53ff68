"""Wakes the library in a program that is already running, and shows its last minute."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence

from trtview.collect.feed import Status
from trtview.collect.recorder import Recorder
from trtview.collect.threaded_feed import ThreadedFeed
from trtview.model.command_names import names_in
from trtview.programs.rings.mailboxes import wake
from trtview.programs.target import Target
from trtview.programs.watcher import Watcher, Watching
from trtview.protocol.codec import Envelope

SHOWN_S = 60.0
_FORGET_EVERY_S = 1.0
_RESTART_WITHIN_S = 3.0
NOTHING_RAN = (
    "The program ran no TensorRT inference while trtview was attached. An engine built with profiling verbosity none "
    "shows none."
)


class Attachment(ThreadedFeed):
    """The feed of a running program's runs. Each of the `listeners` gets every message, on the reading thread."""

    def __init__(
        self,
        target: Target,
        watching: Watching,
        duration_s: float | None = None,
        recorder: Recorder | None = None,
        listeners: Sequence[Callable[[Envelope], None]] = (),
        outlasts_the_program: bool = False,
    ) -> None:
        self._command = target.command if watching.keeps_arguments else names_in(target.command)
        super().__init__(self._command[0], recorder)
        self.status = Status()
        self._target = target
        self._listeners = listeners
        self._outlasts_the_program = outlasts_the_program
        self._is_stopping = False
        self._woken: set[int] = set()  # mailboxes
        self._watcher = Watcher(watching, self._forward, reuses_runs=True)
        self._seen_alive_s = 0.0
        self._forgot_at_s = 0.0
        self._duration_s = duration_s
        self._wake_new_processes()
        self._reader = threading.Thread(target=self._read_program, daemon=True)
        self._reader.start()

    @property
    def process_count(self) -> int:
        return self._watcher.process_count

    def poll(self, timeout_s: float = 0.0) -> None:
        super().poll(timeout_s)
        if self._elapsed_s() > self._forgot_at_s + _FORGET_EVERY_S and not self.has_ended:
            self._forgot_at_s = self._elapsed_s()
            self.forget_before(self._forgot_at_s - SHOWN_S)

    def close(self, keep_autosave: bool = False) -> None:
        """Leaves. The program notices, and its library sleeps again."""
        self._is_stopping = True
        self._close_after(self._reader, keep_autosave)

    def _forward(self, envelope: Envelope) -> None:
        """Thins nothing, as the last minute is bounded by itself and a recorder of stretches does its own."""
        if self.recorder:
            self.recorder.write(envelope)
        for listener in self._listeners:
            listener(envelope)
        self._arrived.put(envelope)

    def _elapsed_s(self) -> float:
        return (time.monotonic_ns() - self._watcher.started_ns) / 1e9

    def _is_over(self) -> bool:
        if self._is_stopping or (self._duration_s is not None and self._elapsed_s() > self._duration_s):
            return True
        return not self._outlasts_the_program and self._elapsed_s() > self._seen_alive_s + _RESTART_WITHIN_S

    def _read_program(self) -> None:
        self._watcher.watch(self._command, self._target.pid, self._is_over, chore=self._wake_new_processes)
        self._watcher.end([], if_nothing_seen=NOTHING_RAN)

    def _wake_new_processes(self) -> None:
        sleepers = self._target.sleepers()
        if sleepers or self._target.is_alive:
            self._seen_alive_s = self._elapsed_s()
        self._woken &= {sleeper.mailbox for sleeper in sleepers}
        for sleeper in sleepers:
            if sleeper.mailbox not in self._woken and sleeper.is_of_this_version and sleeper.watched_by is None:
                self._woken.add(sleeper.mailbox)
                wake(sleeper, self._watcher.channel)
