"""Bytes to text: gzip, encodings and line ends, within stated limits."""

from __future__ import annotations

import codecs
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
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
    pieces, size = [], 0
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    for offset in range(0, len(packed), _CHUNK_BYTES):
        chunk = packed[offset : offset + _CHUNK_BYTES]
        while chunk.strip(b"\0") if inflater.eof else chunk:
            if inflater.eof:  # concatenated members
                inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
            try:
                pieces.append(inflater.decompress(chunk))
            except zlib.error as error:
                raise InputError(f"its gzip data is damaged ({error})") from error
            size += len(pieces[-1])
            chunk = inflater.unused_data
            if size > MAX_TEXT_BYTES:
                raise too_large()
            if size > max(_GZIP_RATIO_FROM_BYTES, MAX_GZIP_RATIO * (offset + _CHUNK_BYTES)):
                raise InputError(f"it unpacks to more than the limit of {MAX_GZIP_RATIO} times its size")
    if not inflater.eof:
        notices.append(Notice("its gzip data is cut short", NoticeKind.CUT_SHORT))
    return b"".join(pieces)


def encoding_of(head: bytes) -> str | None:
    """None for binary data."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    sample = head[:512].rstrip(b"\0")
    if b"\0" not in sample:
        return "utf-8-sig"
    for nulls, letters, encoding in ((1, 0, "utf-16-le"), (0, 1, "utf-16-be")):
        if sample[nulls::2].count(0) > len(sample) * 0.35 and b"\0" not in sample[letters:64:2]:
            return encoding
    return None


def decode(data: bytes, encoding: str, notices: list[Notice]) -> str:
    try:
        # Not final, as a file can be cut in the middle of a character.
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=False)
    except UnicodeError:
        notices.append(
            Notice(f"it is not valid {encoding.removesuffix('-sig').upper()}, so some bytes are shown as escapes")
        )
        text = data.decode(encoding, errors="backslashreplace")
    if "\r" in text:
        # Where lines end in LF alone, a CR belongs to a name.
        if text.count("\r\n") * 2 >= text.count("\n") > 0:
            text = re.sub(r"\r{1,3}\n", "\n", text)
        elif "\n" not in text.rstrip():
            text = text.replace("\r", "\n")
    return text.rstrip("\0\x1a")


def without_colours(text: str) -> str:
    return _COLOUR_CODE.sub("", text) if "\x1b" in text else text
