"""Checksummed blocks: how messages travel, and what a recording holds. docs/architecture.md gives the layout."""

from __future__ import annotations

import json
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trtview.model.stats import Array

MAGIC = b"\xf7TVe"
MAX_BLOCK_BYTES = 256 << 20
_HEADER_FIELDS = struct.Struct("<4sBII")
_U32 = struct.Struct("<I")
_HEADER_BYTES = _HEADER_FIELDS.size + _U32.size  # the fields, and then their own CRC-32
_COMPRESSED_FLAG = 1
_FASTEST_COMPRESSION = 1
_DTYPES = frozenset(("|u1", "<u2", "<i4", "<i8", "<f4", "<f8"))


class Frame(NamedTuple):
    """What one block holds: a message as JSON values and arrays."""

    kind: str
    data: dict[str, Any]
    arrays: dict[str, Array]
    at_s: float = 0.0


class _Header(NamedTuple):
    """The fields at the start of a block."""

    magic: bytes
    flags: int
    payload_bytes: int
    payload_crc: int


def encode(frame: Frame, compress: bool = False) -> bytes:
    """Returns the frame as one block."""
    payload = _encode_payload(frame)
    flags = 0
    if compress:
        payload = zlib.compress(payload, _FASTEST_COMPRESSION)
        flags = _COMPRESSED_FLAG
    fields = _HEADER_FIELDS.pack(MAGIC, flags, len(payload), zlib.crc32(payload))
    return fields + _U32.pack(zlib.crc32(fields)) + payload


def _encode_payload(frame: Frame) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in frame.arrays.items()}
    layout = [[name, array.dtype.str, list(array.shape)] for name, array in arrays.items()]
    head = json.dumps([frame.kind, frame.at_s, frame.data, layout], separators=(",", ":")).encode()
    return b"".join([_U32.pack(len(head)), head, *map(_to_byte_planes, arrays.values())])


def _to_byte_planes(array: Array) -> bytes:
    """Returns every value's first byte, then every value's second, and so on.

    That puts the slow-changing high bytes of neighbouring values together, which compresses far better.
    """
    bytes_by_value = array.reshape(-1).view(np.uint8).reshape(-1, array.itemsize)
    return bytes_by_value.T.tobytes()


def _from_byte_planes(payload: bytes, offset: int, dtype: np.dtype[Any], shape: list[int]) -> Array:
    value_count = math.prod(shape)
    planes = np.frombuffer(payload, np.uint8, value_count * dtype.itemsize, offset)
    bytes_by_value = planes.reshape(dtype.itemsize, value_count).T.copy()
    return bytes_by_value.view(dtype).reshape(shape)


def _inflate(payload: bytes) -> bytes:
    inflater = zlib.decompressobj()
    inflated = inflater.decompress(payload, MAX_BLOCK_BYTES)
    if not inflater.eof:
        raise ValueError("block too large")
    return inflated


def _decode_payload(payload: bytes, flags: int) -> Frame:
    if flags & _COMPRESSED_FLAG:
        payload = _inflate(payload)
    (head_bytes,) = _U32.unpack_from(payload)
    offset = _U32.size + head_bytes
    kind, at_s, data, layout = json.loads(payload[_U32.size : offset])
    if not isinstance(kind, str) or not isinstance(data, dict) or not math.isfinite(at_s):
        raise ValueError("malformed frame")
    arrays = {}
    for name, dtype_code, shape in layout:
        if dtype_code not in _DTYPES or min(shape, default=0) < 0:
            raise ValueError("malformed column")
        arrays[name] = _from_byte_planes(payload, offset, np.dtype(dtype_code), shape)
        offset += arrays[name].nbytes
    return Frame(kind, data, arrays, float(at_s))


class Decoder:
    """Turns bytes into frames. Damage costs the block that it is in, as reading resumes at the next one."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self.damaged_bytes = 0

    @property
    def pending_bytes(self) -> int:
        return len(self._buffer)

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        """Yields the frames that the chunk completes."""
        self._buffer += chunk
        while len(self._buffer) >= _HEADER_BYTES:
            header = self._intact_header()
            if header is None:
                self._skip_to_next_block()
                continue
            block_bytes = _HEADER_BYTES + header.payload_bytes
            if len(self._buffer) < block_bytes:
                return
            payload = bytes(self._buffer[_HEADER_BYTES:block_bytes])
            if zlib.crc32(payload) != header.payload_crc:
                self._skip_to_next_block()
                continue
            del self._buffer[:block_bytes]
            try:
                frame = _decode_payload(payload, header.flags)
            except (ValueError, TypeError, OverflowError, RecursionError, struct.error, zlib.error):
                self.damaged_bytes += block_bytes
            else:
                yield frame

    def _intact_header(self) -> _Header | None:
        """Returns the header at the start of the buffer, or None where it is damaged."""
        fields = self._buffer[: _HEADER_FIELDS.size]
        (fields_crc,) = _U32.unpack_from(self._buffer, _HEADER_FIELDS.size)
        header = _Header(*_HEADER_FIELDS.unpack(fields))
        if header.magic != MAGIC or fields_crc != zlib.crc32(fields) or header.payload_bytes > MAX_BLOCK_BYTES:
            return None
        return header

    def _skip_to_next_block(self) -> None:
        skipped_bytes = self._buffer.find(MAGIC, 1)
        if skipped_bytes < 0:
            skipped_bytes = len(self._buffer) - len(MAGIC) + 1  # the rest may be the start of the magic
        self.damaged_bytes += skipped_bytes
        del self._buffer[:skipped_bytes]
