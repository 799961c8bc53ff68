"""Checksummed blocks: how messages travel, and what a recording holds. docs/formats.md gives the layout."""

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
_FIELDS = struct.Struct("<4sBII")  # magic, flags, payload bytes, payload CRC-32
_U32 = struct.Struct("<I")
_HEADER_BYTES = _FIELDS.size + _U32.size
_COMPRESSED = 1
_DTYPES = frozenset(("|u1", "<u2", "<i4", "<i8", "<f4", "<f8"))


class Frame(NamedTuple):
    kind: str
    data: dict[str, Any]
    arrays: dict[str, Array]
    at_s: float = 0.0


def encode(frame: Frame, compress: bool = False) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in frame.arrays.items()}
    layout = [[name, array.dtype.str, list(array.shape)] for name, array in arrays.items()]
    head = json.dumps([frame.kind, frame.at_s, frame.data, layout], separators=(",", ":")).encode()
    # Byte planes put the slow-changing high bytes of neighbouring values together, which compresses far better.
    planes = [array.reshape(-1).view(np.uint8).reshape(-1, array.itemsize).T.tobytes() for array in arrays.values()]
    payload = b"".join([_U32.pack(len(head)), head, *planes])
    if compress:
        payload = zlib.compress(payload, 1)
    fields = _FIELDS.pack(MAGIC, _COMPRESSED if compress else 0, len(payload), zlib.crc32(payload))
    return fields + _U32.pack(zlib.crc32(fields)) + payload


def _decode(payload: bytes, flags: int) -> Frame:
    if flags & _COMPRESSED:
        inflater = zlib.decompressobj()
        payload = inflater.decompress(payload, MAX_BLOCK_BYTES)
        if not inflater.eof:
            raise ValueError("block too large")
    offset = _U32.size + _U32.unpack_from(payload)[0]
    kind, at_s, data, layout = json.loads(payload[_U32.size : offset])
    if not isinstance(kind, str) or not isinstance(data, dict) or not math.isfinite(at_s):
        raise ValueError("malformed frame")
    arrays = {}
    for name, code, shape in layout:
        if code not in _DTYPES or min(shape, default=0) < 0:
            raise ValueError("malformed column")
        dtype = np.dtype(code)
        size = math.prod(shape) * dtype.itemsize
        planes = np.frombuffer(payload, np.uint8, size, offset).reshape(dtype.itemsize, size // dtype.itemsize)
        arrays[name] = planes.T.copy().view(dtype).reshape(shape)
        offset += size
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
        buffer = self._buffer
        buffer += chunk
        while len(buffer) >= _HEADER_BYTES:
            magic, flags, size, checksum = _FIELDS.unpack_from(buffer)
            intact = _U32.unpack_from(buffer, _FIELDS.size)[0] == zlib.crc32(buffer[: _FIELDS.size])
            if magic != MAGIC or not intact or size > MAX_BLOCK_BYTES:
                self._skip_to_next_block()
                continue
            end = _HEADER_BYTES + size
            if len(buffer) < end:
                return
            payload = bytes(buffer[_HEADER_BYTES:end])
            if zlib.crc32(payload) != checksum:
                self._skip_to_next_block()
                continue
            del buffer[:end]
            try:
                frame = _decode(payload, flags)
            except (ValueError, TypeError, OverflowError, RecursionError, struct.error, zlib.error):
                self.damaged_bytes += end
            else:
                yield frame

    def _skip_to_next_block(self) -> None:
        found = self._buffer.find(MAGIC, 1)
        skipped = found if found >= 0 else len(self._buffer) - len(MAGIC) + 1
        self.damaged_bytes += skipped
        del self._buffer[:skipped]
