"""Opens one file, whatever it is: a recording, a text with results, or something to run."""

from __future__ import annotations

import io
import os
import stat
import sys
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import BinaryIO, NamedTuple

from trtview.formats import other_tools, recording
from trtview.formats.choose_reader import OtherToolError, UnrelatedFileError, read_text
from trtview.formats.fragment import Fragment
from trtview.formats.onnx_graph import looks_like_onnx
from trtview.formats.text import decoding
from trtview.model.errors import InputError, UsageError, naming_file
from trtview.model.notice import Notice
from trtview.model.plan import HEAD_BYTES, read_plan_header
from trtview.model.profile import Profile
from trtview.opening.excerpts import EXCERPT_BYTES, may_be_ours

STANDARD_INPUT = "-"
ENGINE_SUFFIXES = (".engine", ".plan", ".trt")
_ARCHIVE_MAGICS = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")  # a zip file, or a pickle
_NSIGHT_REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"  # .nsys-rep and .qdrep
_LONGEST_QUOTED_LINE = 200
_CAPTURE_MAGICS = (_NSIGHT_REPORT_MAGIC, b"SQLite format 3\0")


class Runnable(Enum):
    """A kind of file that holds no results, but can be run."""

    ENGINE = auto()
    MODEL = auto()
    ARCHIVE = auto()


class Capture(NamedTuple):
    """A report of Nsight Systems, or a SQLite file that may be the export of one. It has not been read yet."""

    path: str
    is_a_report: bool
    unpacked: bytes | None = None  # where it came through a pipe or gzip


@dataclass
class Content:
    """What a file holds. Just one of these is set."""

    recorded: Profile | None = None
    runnable: Runnable | None = None
    capture: Capture | None = None
    fragments: list[Fragment] = field(default_factory=list)


def shown_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def read_file(path: str, is_named: bool) -> Content:
    """Reads a file. One that the user did not name is read whole only if it is small or looks like TensorRT's."""
    with naming_file(shown_name(path)), _open_seekable(path) as file:
        _refuse_other_tools_binary(path, file)
        if not is_named and _is_large_stray(path, file):
            raise UnrelatedFileError("nothing at its start or its end is TensorRT's")
        if _head(file).startswith(decoding.GZIP_MAGIC):
            return _read_packed(path, file)
        return _read_plain(path, file)


def _open_seekable(path: str) -> BinaryIO:
    if path == STANDARD_INPUT:
        return io.BytesIO(decoding.read_limited(sys.stdin.buffer))
    file = open(path, "rb")  # noqa: SIM115
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        return file
    with file:
        return io.BytesIO(decoding.read_limited(file))


def _head(file: BinaryIO) -> bytes:
    """Returns a file's first bytes, and leaves it at its start."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return head


def _size_bytes(file: BinaryIO) -> int:
    """Returns a file's size, and leaves it at its start."""
    size_bytes = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size_bytes


def _refuse_other_tools_binary(path: str, file: BinaryIO) -> None:
    if refusal := other_tools.binary_refusal(path, _head(file)):
        raise OtherToolError(refusal)


def _is_large_stray(path: str, file: BinaryIO) -> bool:
    head = _head(file)
    if _size_bytes(file) <= 2 * EXCERPT_BYTES or _runnable_kind(path, head) or head.startswith(_CAPTURE_MAGICS):
        return False
    return not may_be_ours(path)


def _read_packed(path: str, file: BinaryIO) -> Content:
    decoding.check_size(_size_bytes(file))
    notices: list[Notice] = []
    unpacked = io.BytesIO(decoding.gunzip(file.read(), notices))
    _refuse_other_tools_binary(path, unpacked)
    content = _read_plain(path, unpacked)
    if content.fragments:
        content.fragments[-1].notices += notices
    return content


def _read_plain(path: str, file: BinaryIO) -> Content:
    head = _head(file)
    if _holds_a_recording(file):
        from trtview.collect.aggregate.profile_builder import read_recording  # slow to load

        return Content(recorded=read_recording(file, shown_name(path)))
    if head.startswith(_CAPTURE_MAGICS):
        unpacked = file.getvalue() if isinstance(file, io.BytesIO) else None
        return Content(capture=Capture(path, head.startswith(_NSIGHT_REPORT_MAGIC), unpacked))
    if runnable := _runnable_kind(path, head):
        if isinstance(file, io.BytesIO):
            raise UsageError("an engine, model or archive must be a plain file, not gzip or a pipe")
        return Content(runnable=runnable)
    if decoding.is_binary(head):
        raise UnrelatedFileError("it is binary data, and not a plan, an ONNX model, an archive or a recording")
    return Content(fragments=_read_fragments(path, file))


def _holds_a_recording(file: BinaryIO) -> bool:
    head = file.read(recording.MOST_BANNER_BYTES + len(recording.MAGIC))
    file.seek(0)
    return recording.looks_like_recording(recording.without_banner(head))


def _runnable_kind(path: str, head: bytes) -> Runnable | None:
    if read_plan_header(head):
        return Runnable.ENGINE
    if looks_like_onnx(head):
        return Runnable.MODEL
    if head.startswith(_ARCHIVE_MAGICS):
        return Runnable.ARCHIVE
    # A plan with a header newer than any known here is still TensorRT's to judge.
    if path.endswith(ENGINE_SUFFIXES) and decoding.is_binary(head):
        return Runnable.ENGINE
    return None


def _read_fragments(path: str, file: BinaryIO) -> list[Fragment]:
    decoding.check_size(_size_bytes(file))
    text = decoding.decode(file.read())
    try:
        fragments = read_text(text)
    except InputError as error:
        if path == STANDARD_INPUT and (isinstance(error, UnrelatedFileError) or not text.strip()):
            raise type(error)(f"{error}. {_what_was_piped(text)}") from error
        raise
    for position, fragment in enumerate(fragments):
        fragment.path = shown_name(path)
        fragment.position = position
        fragment.fragments_in_file = len(fragments)
    return fragments


def _what_was_piped(text: str) -> str:
    """Points at the command before the pipe, which most likely failed."""
    lines = text.strip().splitlines()
    if not lines:
        return "If a command was piped in, it wrote nothing: see its own error above"
    last_line = lines[-1].strip().removesuffix(".")
    return f"Its last line is: {last_line[:_LONGEST_QUOTED_LINE]}"
