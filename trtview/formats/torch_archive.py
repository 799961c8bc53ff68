"""Finds the engines in a Torch-TensorRT or torch2trt archive. Pickles are only scanned, as loading one runs code."""

from __future__ import annotations

import base64
import binascii
import io
import lzma
import pickletools
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from trtview.formats.text.decoding import MAX_GZIP_RATIO
from trtview.model.errors import InputError
from trtview.model.plan import PLAN_MAGICS

MAX_MEMBER_BYTES = 16 << 30
MAX_ZIP_NESTING = 3
_ZIP_MAGIC = b"PK\x03\x04"
_PICKLE_MAGICS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_PLAN_STARTS = tuple(magic + b"\0\0" for magic in PLAN_MAGICS)
_BASE64_STARTS = tuple(base64.b64encode(start).decode() for start in _PLAN_STARTS)
_BASE64_PLAN = re.compile(f"(?:{'|'.join(_BASE64_STARTS)})[A-Za-z0-9+/]{{32,}}=*".encode())


class ArchivedEngine(NamedTuple):
    name: str
    plan: bytes


def find_engines(path: str) -> list[ArchivedEngine]:
    try:
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pickletools warns of odd escapes in what it scans
            found = list(_scan(file, "engine", 0))
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OverflowError) as error:
        raise InputError(f"the archive is damaged, cut short or encrypted ({error})") from error
    # An exported program can store the same engine twice.
    engines = list({engine.plan: engine for engine in reversed(found)}.values())[::-1]
    if not engines:
        raise InputError("it is an archive with no TensorRT engine in it. Unpack it if it holds trtexec's files")
    return engines


def _scan(file: IO[bytes], member: str, depth: int) -> Iterator[ArchivedEngine]:
    head = file.read(8)
    if head.startswith(_ZIP_MAGIC):
        if depth > MAX_ZIP_NESTING:
            raise InputError(f"its archives nest deeper than the limit of {MAX_ZIP_NESTING}")
        with zipfile.ZipFile(io.BytesIO(head + file.read()) if depth else file) as archive:
            for entry in archive.infolist():
                if entry.file_size > min(MAX_MEMBER_BYTES, max(64 << 20, MAX_GZIP_RATIO * entry.compress_size)):
                    raise InputError(f"its member {entry.filename} unpacks to more than the size limit")
                with archive.open(entry) as inner:
                    yield from _scan(inner, entry.filename, depth + 1)
    elif head.startswith(_PLAN_STARTS):
        yield ArchivedEngine(member, head + file.read())
    elif head.startswith(_PICKLE_MAGICS):
        yield from _scan_pickles(head + file.read(), member)
    elif head.startswith(b"{"):
        for encoded in _BASE64_PLAN.findall(head + file.read()):
            yield ArchivedEngine(member, base64.b64decode(encoded))


def _scan_pickles(data: bytes, member: str) -> Iterator[ArchivedEngine]:
    stream = io.BytesIO(data)
    recent = ["", ""]
    while data.startswith(_PICKLE_MAGICS, stream.tell()):  # torch.save's older format is several in a row
        try:
            for _, value, _ in pickletools.genops(stream):
                if isinstance(value, bytes | bytearray) and value.startswith(_PLAN_STARTS):
                    yield ArchivedEngine(member, bytes(value))
                elif isinstance(value, str) and value.startswith(_BASE64_STARTS):
                    # The state lists the engine's name, its device and then the plan.
                    name = next((text for text in reversed(recent) if text and "%" not in text), member)
                    yield ArchivedEngine(name, base64.b64decode(value))
                elif isinstance(value, str) and value[:6].encode(errors="replace") in _PLAN_STARTS:
                    yield ArchivedEngine(member, value.encode("latin-1"))  # how protocol 2 stores bytes
                elif isinstance(value, str):
                    recent = [recent[1], value[:200]]
        except binascii.Error:
            raise
        except ValueError:
            return  # tensor data that only starts like a pickle
