"""Writes a live run to disk as it goes: to the user's file, or to an autosave that outlives only a lost viewer."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
import threading
import time
from pathlib import Path

import platformdirs

from trtview.formats.recording import RecordingWriter
from trtview.model.errors import InputError
from trtview.protocol.codec import Envelope
from trtview.wording.quantities import bytes_text

_MOST_AUTOSAVE_BYTES = 512 << 20
_LONGEST_STEM = 80


def autosave_folder() -> Path:
    return platformdirs.user_state_path("trtview")


def dated_name(run_name: str, ending: str = ".trtview") -> str:
    """Returns a file name made of a run's name and the time."""
    stem = re.sub(r"[^\w.-]", "_", Path(run_name).stem)[:_LONGEST_STEM]
    return f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}{ending}"


class Recorder:
    """Writes messages from any thread. Where writing fails it sets `problem` and stops, and the run can go on."""

    def __init__(self, run_name: str, path: str | None, overwrite: bool = False, holds_many_runs: bool = False) -> None:
        self._holds_many_runs = holds_many_runs
        self._run_name = run_name
        self._overwrite = overwrite
        self._lock = threading.Lock()
        self._writer: RecordingWriter | None = None
        self._unwritten: list[Envelope] = []
        self.path = path  # None while the run goes only to the autosave
        self.problem: str | None = None

    @property
    def file(self) -> str | None:
        """The file that has been written, which may be the autosave."""
        return self._writer.path if self._writer else None

    @property
    def size_bytes(self) -> int:
        return self._writer.size_bytes if self._writer else 0

    def write(self, envelope: Envelope) -> None:
        with self._lock:
            if self.problem:
                return
            try:
                self._write(envelope)
            except OSError as error:
                self.problem = f"Recording to {self.file or self.path or 'disk'} stopped: {error.strerror}."
                if self._writer:
                    self.problem += " What was written before that still opens."

    def save(self) -> str:
        """Gives the autosave a name in the current folder, and goes on recording there. Returns the path."""
        with self._lock:
            if self.problem or self._writer is None:
                raise InputError(self.problem or "There is nothing to save yet.")
            if self.path is None:
                self.path = self._move_autosave(self._writer)
            return self.path

    def start_again(self, moved_to: str) -> None:
        """Moves what is recorded so far to that path. The next result starts a new file."""
        with self._lock:
            if self._writer is None:
                return
            try:
                os.replace(self._writer.path, moved_to)
            except OSError as error:
                self.problem = f"Recording stopped, as {moved_to} cannot be written: {error.strerror}."
                return
            self._writer.close()
            self._writer = None

    def close(self, keep_autosave: bool) -> None:
        with self._lock:
            if self._writer is None:
                return
            self._writer.close()
            if self.path is None and not keep_autosave:
                _remove(self._writer.path)
                self._writer = None

    def _write(self, envelope: Envelope) -> None:
        self._unwritten.append(envelope)
        if self._writer is None:
            if not envelope.message.IS_A_RESULT:
                return  # no file is made until the engine has run, so that a failed load leaves none
            self._writer = self._open()
        for waiting in self._unwritten:
            self._writer.write(waiting)
        self._unwritten.clear()
        if self.path is None and self._writer.size_bytes > _MOST_AUTOSAVE_BYTES:
            limit = bytes_text(_MOST_AUTOSAVE_BYTES)
            self.problem = f"The autosave {self.file} stopped at {limit}. --record has no such limit."

    def _open(self) -> RecordingWriter:
        if self.path:
            return RecordingWriter(self.path, overwrite=self._overwrite, holds_many_runs=self._holds_many_runs)
        return self._open_autosave()

    def _open_autosave(self) -> RecordingWriter:
        name = dated_name(self._run_name, f"-{os.getpid()}.trtview")
        folder = autosave_folder()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)  # it may have been there already
            return self._open_private(folder / name)
        except OSError:
            return self._open_private(Path(tempfile.gettempdir(), name))

    def _open_private(self, path: Path) -> RecordingWriter:
        """Makes a new file that only its owner can read, as a run names its model's layers and the user's paths."""
        path.touch(mode=0o600, exist_ok=False)
        return RecordingWriter(str(path), overwrite=True, holds_many_runs=self._holds_many_runs)

    def _move_autosave(self, writer: RecordingWriter) -> str:
        autosave = writer.path
        path = dated_name(self._run_name)
        try:
            writer.continue_in(path)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from error
        _remove(autosave)
        return path


def _remove(autosave: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(autosave)
