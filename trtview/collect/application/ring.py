"""The viewer's end of one process's ring."""

from __future__ import annotations

import os
import stat
import struct

from trtview.inject.records import HEADER, HEADER_OFFSETS, RECORD, RING_HEADER_BYTES, RING_MAGIC, RING_RECORDS


class BrokenRingError(Exception):
    pass


class Ring:
    """Read and written, never mapped: a program that shortened the file would otherwise crash the viewer."""

    def __init__(self, file: int, pid: int) -> None:
        self._file, self.pid = file, pid
        self._read = self._windows = self.lost = 0

    @classmethod
    def open(cls, path: str) -> Ring | None:
        """None until its process has finished making it. The name goes, so that nothing is left behind."""
        file = os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
        header = os.pread(file, HEADER.size, 0) if stat.S_ISREG(os.fstat(file).st_mode) else b""
        if len(header) < HEADER.size or HEADER.unpack(header)[0] != RING_MAGIC:
            os.close(file)
            return None
        os.unlink(path)
        return cls(file, HEADER.unpack(header)[1])

    def take(self) -> bytes:
        headers = {os.pread(self._file, HEADER.size, 0) for _ in range(2)}  # the smaller of two is never a torn one
        if min(map(len, headers)) < HEADER.size:
            raise BrokenRingError
        self.lost = min(HEADER.unpack(header)[3] for header in headers)
        count = min(HEADER.unpack(header)[2] for header in headers) - self._read
        if not 0 < count <= RING_RECORDS:
            if abs(count) > RING_RECORDS:
                raise BrokenRingError
            return b""
        first = self._read % RING_RECORDS
        before_wrap = min(count, RING_RECORDS - first)
        data = os.pread(self._file, before_wrap * RECORD.size, RING_HEADER_BYTES + first * RECORD.size)
        data += os.pread(self._file, (count - before_wrap) * RECORD.size, RING_HEADER_BYTES)
        if len(data) != count * RECORD.size:
            raise BrokenRingError
        self._read += count
        os.pwrite(self._file, struct.pack("<Q", self._read), HEADER_OFFSETS["read"])
        return data

    def request_window(self, inferences: int, longest_ms: int) -> None:
        self._windows += 1
        os.pwrite(self._file, struct.pack("<II", inferences, longest_ms), HEADER_OFFSETS["window_inferences"])
        os.pwrite(self._file, struct.pack("<I", self._windows), HEADER_OFFSETS["window_number"])

    @property
    def is_process_alive(self) -> bool:
        return os.path.exists(f"/proc/{self.pid}")

    def close(self) -> None:
        os.close(self._file)
