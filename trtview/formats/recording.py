"""Reads and writes the `.trtview` file: a header, then its runs' messages as they came."""

from __future__ import annotations

import os
import shutil
import struct
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, Literal

from trtview.model.errors import InputError
from trtview.protocol.codec import Envelope, to_frame
from trtview.protocol.framing import Decoder, Frame, encode

MAGIC = b"\x89TRTVIEW\r\n\x1a\n"
ONE_RUN_FORMAT = 1
FORMAT_VERSION = 2  # for several runs, which a reader of format 1 would take for one
_HEADER = struct.Struct(f"<{len(MAGIC)}sI")  # the magic and the format's version
_CHUNK_BYTES = 1 << 20
MOST_BANNER_BYTES = 64 << 10
_HEARTBEAT = "heartbeat"  # a block that says nothing of the run, and that only a stream has
_DESCRIPTOR_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def looks_like_recording(head: bytes) -> bool:
    is_cut_inside_magic = len(head) > 1 and MAGIC.startswith(head)
    return head.startswith(MAGIC) or is_cut_inside_magic


def header(version: int = ONE_RUN_FORMAT) -> bytes:
    return _HEADER.pack(MAGIC, version)


def heartbeat(run_name: str) -> Frame:
    """Returns the block with which a stream starts, and which it repeats while its run goes on."""
    return Frame(_HEARTBEAT, {"name": run_name}, {})


def without_banner(head: bytes) -> bytes:
    """Returns a file's start without the text that a login shell printed before a recording, if it did."""
    position = head.find(MAGIC, 0, MOST_BANNER_BYTES + len(MAGIC))
    if position < 0 or b"\0" in head[:position]:  # an archive that holds a recording is not one
        return head
    return head[position:]


def first_frame(head: bytes) -> Frame | None:
    """Returns a recording's first block, or None where these bytes do not hold it."""
    if not head.startswith(MAGIC):
        return None
    return next(Decoder().feed(head[_HEADER.size :]), None)


def streamed_run_name(head: bytes) -> str | None:
    """Returns the name of the run that a stream carries, or None where this is not the start of one."""
    frame = first_frame(head)
    if frame is None or frame.kind != _HEARTBEAT:
        return None
    return str(frame.data.get("name", ""))


def read_frames(file: BinaryIO, problems: list[str]) -> Iterator[Frame]:
    """Yields every block that is whole. What was lost is added to `problems`, as soon as that is known."""
    head = without_banner(file.read(_CHUNK_BYTES))
    if len(head) < _HEADER.size:
        raise InputError("the recording is cut short inside its header")
    _magic, version = _HEADER.unpack_from(head)
    if not 0 < version <= FORMAT_VERSION:
        raise InputError(
            f"the recording has format version {version}, and this trtview reads up to {FORMAT_VERSION}. "
            "Upgrade trtview"
        )
    decoder = Decoder()
    for chunk in chain([head[_HEADER.size :]], iter(lambda: file.read(_CHUNK_BYTES), b"")):
        for frame in decoder.feed(chunk):
            _note_damage(decoder, problems)
            yield frame
    _note_damage(decoder, problems)
    if decoder.pending_bytes:
        problems.append("The recording is cut short. Everything before the cut is shown.")


def _note_damage(decoder: Decoder, problems: list[str]) -> None:
    if decoder.damaged_bytes:
        problems[:] = [f"{decoder.damaged_bytes:,} bytes of the recording are damaged, and were skipped."]


def is_stream(path: str) -> bool:
    """Tells a pipe, a device or one of this process's own descriptors, whatever stands behind that."""
    if os.path.abspath(path).startswith(_DESCRIPTOR_PATHS):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _write_mode(path: str, overwrite: bool) -> Literal["ab", "wb", "xb"]:
    if is_stream(path):
        return "ab"
    return "wb" if overwrite else "xb"


class RecordingWriter:
    """Writes a recording, unbuffered so that a kill loses nothing that has arrived. Its methods raise OSError."""

    def __init__(self, path: str, overwrite: bool = False, holds_many_runs: bool = False) -> None:
        self.path = path
        self._file = open(path, _write_mode(path, overwrite), buffering=0)  # noqa: SIM115
        version = FORMAT_VERSION if holds_many_runs else ONE_RUN_FORMAT
        self._write(header(version))

    @property
    def size_bytes(self) -> int:
        return self._file.tell()

    def write(self, envelope: Envelope) -> None:
        self._write(encode(to_frame(envelope), compress=True))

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
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self.path = path

    def close(self) -> None:
        self._file.close()

    def _write(self, data: bytes) -> None:
        """Writes all of the data, of which an unbuffered file may take only a part at a time."""
        rest = memoryview(data)
        while rest:
            written_bytes = self._file.write(rest) or 0
            rest = rest[written_bytes:]
