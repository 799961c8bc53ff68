"""Runs a command for a tuning, which can stop it at any time."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import IO

from trtview.model.errors import InputError

_POLL_S = 0.1
_TAIL_BYTES = 4096
_LONGEST_QUOTE = 300


def last_line_of(
    command: Sequence[str], what: str, while_waiting: Callable[[], None], variables: Mapping[str, str] | None = None
) -> str:
    """Runs the command, and returns the last line that it printed. `what` names it in an error."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env={**os.environ, **(variables or {})},
                start_new_session=True,  # keeps the terminal from it, and lets its own children be ended too
            )
        except OSError as error:
            raise InputError(f"{what} cannot be started: {command[0]}: {error.strerror}.") from error
        status = _status_of(child, while_waiting)
        if status < 0:
            raise InputError(f"{what} was ended by a signal ({signal.strsignal(-status)}).")
        if status:
            raise InputError(f"{what} ended with status {status}. {_last_line(errors) or _last_line(output)}".strip())
        return _last_line(output)


def _status_of(child: subprocess.Popen[bytes], while_waiting: Callable[[], None]) -> int:
    try:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return child.wait(_POLL_S)
            while_waiting()
    except BaseException:
        os.killpg(child.pid, signal.SIGKILL)
        child.wait()
        raise


def _last_line(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    lines = file.read().decode(errors="replace").strip().splitlines()
    if not lines:
        return ""
    return lines[-1].strip()[-_LONGEST_QUOTE:]
