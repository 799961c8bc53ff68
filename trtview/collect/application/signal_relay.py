"""Passes on the signals that were sent to trtview alone."""

from __future__ import annotations

import contextlib
import signal
import subprocess
from collections import deque

from trtview.collect.application.program import Program

_RELAYED = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_LONGEST_SPREAD_S = 0.1


class SignalRelay:
    """A terminal or a supervisor signals the whole group, and a second SIGINT aborts many a clean shutdown.

    A handler is not told who else got its signal, so an idle process in the group shows that by dying.
    """

    def __init__(self, program: Program) -> None:
        self._program, self._received = program, deque[int]()
        self._handlers = {each: signal.getsignal(each) for each in _RELAYED}
        for number, handler in self._handlers.items():
            if handler != signal.SIG_IGN:  # nohup stays in force
                signal.signal(number, lambda number, _frame: self._received.append(number))
        self._witness = _start_witness()

    def pass_on(self) -> None:
        while self._received:
            number = self._received.popleft()
            try:
                self._witness.wait(_LONGEST_SPREAD_S)
            except subprocess.TimeoutExpired:
                self._program.send_signal(number)
            else:
                self._received.clear()
                self._witness.communicate()
                self._witness = _start_witness()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._witness.communicate()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)


def _start_witness() -> subprocess.Popen[bytes]:
    return subprocess.Popen("ulimit -c 0; exec cat", shell=True, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
