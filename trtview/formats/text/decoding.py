"""Bytes to text: gzip, encodings and line ends, within stated limits."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import re
import zlib
from typing import BinaryIO

from trtview.model.errors import InputError
from trtview.model.notice import Notice, NoticeKind

MAX_TEXT_BYTES = 1 << 30
MAX_GZIP_RATIO = 400  # timing data compresses 5 to 50 times, and a bomb about 1,000
GZIP_MAGIC = b"\x1f\x8b"
_GZIP_RATIO_FROM_BYTES = 64 << 20
_CHUNK_BYTES = 1 << 16
_BINARY = re.compile(r"\0|\A[\x01-\x08]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;:]*[mK]")


def too_large() -> InputError:
    return InputError(f"it is larger than the limit of {MAX_TEXT_BYTES >> 30} GiB")


def read_limited(file: BinaryIO) -> bytes:
    chunks, size = [], 0
    while chunk := file.read(1 << 24):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_TEXT_BYTES:
            raise too_large()
    return b"".join(chunks)


def gunzip(packed: bytes, notices: list[Notice]) -> bytes:
    source, pieces, size_bytes = io.BytesIO(packed), [], 0
    try:
        with gzip.GzipFile(fileobj=source) as file:
            while piece := file.read1(_CHUNK_BYTES):
                pieces.append(piece)
                size_bytes += len(piece)
                if size_bytes > MAX_TEXT_BYTES:
                    raise too_large()
                if size_bytes > max(_GZIP_RATIO_FROM_BYTES, MAX_GZIP_RATIO * source.tell()):
                    raise InputError(f"it unpacks to more than the limit of {MAX_GZIP_RATIO} times its size")
    except EOFError:
        notices.append(Notice("its gzip data is cut short", NoticeKind.CUT_SHORT))
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"its gzip data is damaged ({error})") from error
    return b"".join(pieces)


def is_binary(head: bytes) -> bool:
    return bool(_BINARY.search(decode(head[:512])))


def decode(data: bytes) -> str:
    # Incremental, as a file can be cut in the middle of a character.
    text = codecs.getincrementaldecoder(json.detect_encoding(data))("backslashreplace").decode(data)
    if "\r" in text:
        # Where lines end in LF alone, a CR belongs to a name.
        if text.count("\r\n") * 2 >= text.count("\n") > 0:
            text = re.sub(r"\r{1,3}\n", "\n", text)
        elif "\n" not in text.rstrip():
            text = text.replace("\r", "\n")
    return text.rstrip("\0\x1a")


def without_colours(text: str) -> str:
    return _COLOUR_CODE.sub("", text) if "\x1b" in text else text
