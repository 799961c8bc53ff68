"""Standard output for data, standard error for messages, and files that are never overwritten unasked."""

from __future__ import annotations

import contextlib
import json
import locale
import os
import shutil
import sys
import time
from typing import Any

from trtview.formats.recording import check_writable
from trtview.model.errors import InputError
from trtview.model.text import printable

_LOGGED_PROGRESS_EVERY_S = 10.0


def has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb")


def terminal_width(output_path: str | None) -> int | None:
    return shutil.get_terminal_size().columns if output_path is None and sys.stdout.isatty() else None


def wants_ascii(flag: bool) -> bool:
    # Python turns its UTF-8 mode on under LC_ALL=C, so the stream's encoding says nothing of the terminal's.
    codeset = locale.nl_langinfo(locale.CODESET) if hasattr(locale, "nl_langinfo") else sys.stdout.encoding
    return flag or "utf" not in codeset.lower() or "utf" not in sys.stdout.encoding.lower()


def say(message: str) -> None:
    with contextlib.suppress(OSError):
        print(printable(message), file=sys.stderr, flush=True)


def json_text(document: Any) -> str:
    # Indenting needs Python's slow encoder, so it is kept for a person to read.
    return json.dumps(document, indent=2 if sys.stdout.isatty() else None, check_circular=False) + "\n"


def emit(text: str, path: str | None = None, overwrite: bool = False) -> None:
    data = text.encode(errors="backslashreplace")
    is_stdout = path in (None, "-")
    try:
        if path is None or is_stdout:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        else:
            check_writable(path, overwrite)
            _write_whole(path, data)
    except OSError as error:
        if is_stdout:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        if not isinstance(error, BrokenPipeError):  # `| head` has what it wanted
            raise InputError(f"{path or 'Standard output'} cannot be written: {error.strerror}.") from error


def _write_whole(path: str, data: bytes) -> None:
    """Through a temporary file, so that a full disk does not cost the old contents."""
    is_device = os.path.exists(path) and not os.path.isfile(path)
    target = path if is_device else os.path.realpath(path)
    partial = target if is_device else f"{target}.{os.getpid()}.part"
    try:
        with open(partial, "wb") as file:
            file.write(data)
        if not is_device:
            os.replace(partial, target)
    finally:
        if not is_device:
            with contextlib.suppress(OSError):
                os.unlink(partial)


class ProgressLine:
    """One line that rewrites itself on a terminal, and an occasional new one in a log."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._shown = ""
        self._shown_at = time.perf_counter()

    def show(self, text: str) -> None:
        if text == self._shown:
            return
        if self._is_terminal:
            self._write(printable(text).encode("ascii", "replace").decode()[: shutil.get_terminal_size().columns - 1])
            self._shown = text
        elif time.perf_counter() - self._shown_at > _LOGGED_PROGRESS_EVERY_S:
            say(text)
            self._shown, self._shown_at = text, time.perf_counter()

    def close(self) -> None:
        if self._is_terminal and self._shown:
            self._write("")

    @staticmethod
    def _write(text: str) -> None:
        with contextlib.suppress(OSError):
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
