"""The `.trtview` file: a header, then the run's events as they happened."""

from __future__ import annotations

import os
import shutil
import struct
from collections.abc import Iterator
from typing import BinaryIO

from trtview.model.errors import InputError
from trtview.model.events import Decoder, Event, encode

MAGIC = b"\x89TRTVIEW\r\n\x1a\n"
FORMAT_VERSION = 1
_HEADER = struct.Struct(f"<{len(MAGIC)}sI")


def looks_like_recording(head: bytes) -> bool:
    return head.startswith(MAGIC) or (len(head) > 1 and MAGIC.startswith(head))


def read_events(file: BinaryIO, problems: list[str]) -> Iterator[Event]:
    """Every event that is whole. What was lost is added to `problems`."""
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size:
        raise InputError("the recording is cut short inside its header")
    version = _HEADER.unpack(header)[1]
    if not 0 < version <= FORMAT_VERSION:
        raise InputError(
            f"the recording has format version {version}, and this trtview reads up to {FORMAT_VERSION}. "
            "Upgrade trtview"
        )
    decoder = Decoder()
    while chunk := file.read(1 << 20):
        yield from decoder.feed(chunk)
    if decoder.damaged_bytes:
        problems.append(f"{decoder.damaged_bytes:,} bytes of the recording are damaged, and were skipped.")
    if decoder.pending_bytes:
        problems.append("The recording is cut short. Everything before the cut is shown.")


def check_writable(path: str, overwrite: bool) -> None:
    """Refuses before a long run what would otherwise fail after it."""
    folder = os.path.dirname(path) or "."
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. Name a file.")
    if os.path.isfile(path) and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or add --force to overwrite it.")
    if not os.path.isdir(folder):
        raise InputError(f"{path} cannot be written: there is no folder {folder}.")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InputError(f"{path} cannot be written: permission denied.")


class RecordingWriter:
    """Unbuffered, so that a kill loses nothing that has arrived. Raises OSError."""

    def __init__(self, path: str, overwrite: bool = False) -> None:
        self.path = path
        is_device = os.path.exists(path) and not os.path.isfile(path)
        self._file = open(path, "wb" if overwrite or is_device else "xb", buffering=0)  # noqa: SIM115
        self._write(_HEADER.pack(MAGIC, FORMAT_VERSION))

    def write(self, event: Event) -> None:
        self._write(encode(event, compress=True))

    def continue_in(self, path: str) -> None:
        """Copies what is recorded so far to a new file, and appends to that from now on."""
        target = open(path, "xb")  # noqa: SIM115
        try:
            with target, open(self.path, "rb") as source:
                shutil.copyfileobj(source, target)
        except OSError:
            os.unlink(path)
            raise
        self._file.close()
        self.path, self._file = path, open(path, "ab", buffering=0)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) or 0 :]
