"""Starts the user's program with the library in it, signals it, and learns how it and its children end."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from trtview.model.errors import InputError, TrtviewError
from trtview.programs.launch import keeper, process_table
from trtview.programs.launch.ending import STOP_SIGNALS, Ending
from trtview.programs.launch.keeper import News, NewsKind, Orders
from trtview.programs.launch.library_variables import Hooks, library_variables
from trtview.programs.launch.own_terminal import OwnTerminal

_NOT_EXECUTABLE = 126
_NOT_FOUND = 127
_TIMED_OUT = 124  # the status of `timeout`
_LONGEST_SHUTDOWN_S = 120.0  # an ending that comes later than this after a signal has another cause
_WAIT_FOR_CHILDREN_S = 1.5  # once the program has been stopped
_LATEST_HANDLER_S = 0.1  # a signal to the whole group can end the program before our handler has run
_GRACE_S = {signal.SIGINT: 5.0, signal.SIGTERM: 10.0, signal.SIGKILL: 5.0}
_MOST_ORPHANS_REMEMBERED = 4096


class CannotStartError(InputError):
    """The program cannot be started. The exit status is the one that a shell would give."""

    def __init__(self, command: str, error: OSError) -> None:
        super().__init__(f"{command} cannot be started: {error.strerror}.")
        self.exit_status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE


class Program:
    """The user's program and all its descendants."""

    def __init__(
        self, command: Sequence[str], hooks: Hooks, keeps_streams: bool, redirected: Sequence[int] = ()
    ) -> None:
        """Unless it keeps our streams and terminal, it gets a terminal of its own for all but the `redirected`."""
        self.command = list(command)
        self.name = os.path.basename(command[0])
        self._environment = {**os.environ, **library_variables(hooks)}
        self.terminal: OwnTerminal | None = None
        if not keeps_streams:
            self.terminal = OwnTerminal(self.name, [stream for stream in range(3) if stream not in redirected])
        self.pid = 0
        self.ending: Ending | None = None  # of the first process
        self.orphans_endings = deque[tuple[int, Ending]](maxlen=_MOST_ORPHANS_REMEMBERED)  # with their pids
        self.stopped_by: int | None = None  # the signal that last suspended it
        self.has_run_out_of_time = False
        self._keeper_pid = 0
        self._all_ended = threading.Event()
        self._ended_at = 0.0
        self._asked_at: float | None = None

    def start(self, variables: Mapping[str, str]) -> None:
        """Starts it, with `variables` added to its environment."""
        try:
            process, news = self._start_keeper({**self._environment, **variables})
        except OSError as error:
            raise CannotStartError(self.command[0], error) from error
        first_line = news.readline()
        if not first_line:
            raise TrtviewError(f"{self.command[0]} cannot be started, as trtview's process for that ended early.")
        first = News.parse(first_line)
        if first.kind == NewsKind.NOT_STARTED:
            news.close()
            process.wait()
            raise CannotStartError(self.command[0], OSError(first.number, os.strerror(first.number)))
        self.pid = first.pid
        self._keeper_pid = process.pid
        threading.Thread(target=self._follow, args=(process, news), daemon=True).start()

    @property
    def have_all_ended(self) -> bool:
        """Whether the program has ended, and every process that it started."""
        return self._all_ended.is_set()

    @property
    def is_over(self) -> bool:
        """Whether nothing is left to wait for. Children that outlive a request to stop are not waited for."""
        if self.have_all_ended:
            return True
        if self.ending is None or self._asked_at is None or self.has_run_out_of_time:
            return False
        if not self.ending.was_asked_for and self._asked_at < self._ended_at:
            return False
        return time.monotonic() > max(self._asked_at, self._ended_at) + _WAIT_FOR_CHILDREN_S

    @property
    def is_asked_to_stop(self) -> bool:
        return self._asked_at is not None and time.monotonic() < self._asked_at + _LONGEST_SHUTDOWN_S

    @property
    def own_group(self) -> int | None:
        """The process group of the running program, where that is not ours."""
        if self.ending is not None:
            return None
        try:
            group = os.getpgid(self.pid)
        except OSError:
            return None
        return None if group == os.getpgrp() else group

    def running_pids(self) -> list[int]:
        if self.have_all_ended:
            return []
        pids = process_table.descendants(self._keeper_pid)
        if not pids and self.ending is None:
            return [self.pid]
        return pids

    def note_signal(self, number: int) -> None:
        """Remembers a signal that the user meant for the program, whichever way it gets there."""
        if number in STOP_SIGNALS or number == signal.SIGKILL:
            self._asked_at = time.monotonic()

    def note_continued(self) -> None:
        self.stopped_by = None

    def signal_process(self, number: int) -> None:
        """Signals its first process, as `kill` would."""
        self.note_signal(number)
        if self.ending is None:
            with contextlib.suppress(OSError):
                os.kill(self.pid, number)

    def signal_group(self, number: int) -> None:
        """Signals its process group, as a terminal would, unless that is our own."""
        self.note_signal(number)
        if group := self.own_group:
            with contextlib.suppress(OSError):
                os.killpg(group, number)

    def signal_all(self, number: int) -> None:
        """Signals the program and every process that it started."""
        self.note_signal(number)
        for pid in self.running_pids():
            with contextlib.suppress(OSError):
                os.kill(pid, number)

    def stop_after(self, duration_s: float) -> None:
        """Interrupts all its processes after that time, and then insists."""
        threading.Thread(target=self._interrupt_and_insist, args=(duration_s,), daemon=True).start()

    def _interrupt_and_insist(self, duration_s: float) -> None:
        if self._all_ended.wait(duration_s):
            return
        self.has_run_out_of_time = True
        for number, grace_s in _GRACE_S.items():
            self.signal_all(number)
            if self._all_ended.wait(grace_s):
                return
        self._all_ended.set()  # what is left is another user's, or stuck in the driver

    def _start_keeper(self, environment: dict[str, str]) -> tuple[subprocess.Popen[bytes], BinaryIO]:
        """Returns the keeper, and the pipe that brings its news."""
        capture = self.terminal.capture if self.terminal else None
        orders_out, orders_in = os.pipe()
        news_out, news_in = os.pipe()
        passed = [orders_out, news_in]
        if capture:
            passed += [capture.master, capture.slave]
        for descriptor in passed:
            os.set_inheritable(descriptor, True)
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            # The descriptors that we inherited stay open, as they are the program's.
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__, str(orders_out), str(news_in)], close_fds=False
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
            for descriptor in passed:
                os.set_inheritable(descriptor, False)
            os.close(orders_out)
            os.close(news_in)
        with open(orders_in, "w") as file:
            json.dump(Orders(self.command, environment, list(blocked), capture), file)
        return process, open(news_out, "rb")

    def _follow(self, process: subprocess.Popen[bytes], news: BinaryIO) -> None:
        with news:
            for kind, pid, number in map(News.parse, news):
                if pid == self.pid and self.ending is None:
                    self._take_own_news(kind, number)
                elif kind == NewsKind.ENDED:
                    self.orphans_endings.append((pid, Ending(number, self.is_asked_to_stop)))
        process.wait()
        self._all_ended.set()

    def _take_own_news(self, kind: int, number: int) -> None:
        if kind == NewsKind.STOPPED:
            self.stopped_by = number
            return
        # A program that holds the terminal gets Ctrl+C without us, and `timeout` is a request to stop too.
        has_timed_out = self.name == "timeout" and number == _TIMED_OUT
        if has_timed_out or Ending(number).is_by(signal.SIGINT):
            self.note_signal(signal.SIGINT)
        if number and not self.is_asked_to_stop:
            time.sleep(_LATEST_HANDLER_S)
        self._ended_at = time.monotonic()
        self.ending = Ending(number, self.is_asked_to_stop)
