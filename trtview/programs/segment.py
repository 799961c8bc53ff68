"""System V shared memory.

A segment is no file. It takes nothing from /dev/shm or a disk, `ulimit -f` does not limit it, and nobody can shorten
it. The kernel frees it when its last user has gone, however that ended.
"""

from __future__ import annotations

import ctypes
import functools
import os
import weakref
from pathlib import Path
from typing import NamedTuple

from trtview.model.errors import InputError

_IPC_PRIVATE = 0
_IPC_RMID = 0
_IPC_STAT = 2
_ONLY_THE_USER = 0o600
_FAILED_ADDRESS = ctypes.c_void_p(-1).value


class NoSharedMemoryError(InputError):
    """The kernel refused a segment."""

    def __init__(self) -> None:
        super().__init__(
            f"Watching a program needs System V shared memory, which was refused: {os.strerror(ctypes.get_errno())}. "
            "`ipcs -lm` shows the limits."
        )


class _Facts(ctypes.Structure):
    """`struct shmid_ds` on 64-bit Linux."""

    _fields_ = (
        ("unread", ctypes.c_char * 84),
        ("last_pid", ctypes.c_int32),
        ("users", ctypes.c_uint64),
        ("reserved", ctypes.c_uint64 * 2),
    )


class Listed(NamedTuple):
    """A segment, as the kernel lists it."""

    id: int
    size_bytes: int
    creator: int  # its pid, or 0 where that is in another PID namespace
    uid: int


def all_segments() -> list[Listed]:
    try:
        titles, *rows = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines())
    except OSError as error:
        raise InputError(f"Attaching needs /proc/sysvipc/shm, which cannot be read: {error.strerror}.") from error
    columns = [titles.index(title) for title in ("shmid", "size", "cpid", "uid")]
    return [Listed(*(int(row[column]) for column in columns)) for row in rows]


@functools.cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.shmat.restype = ctypes.c_void_p
    return libc


class Segment:
    """A segment that lasts as long as this object. It starts as zeros, and a page takes memory once it is used."""

    def __init__(self, size_bytes: int) -> None:
        self.id: int = _libc().shmget(_IPC_PRIVATE, ctypes.c_size_t(size_bytes), _ONLY_THE_USER)
        if self.id < 0:
            raise NoSharedMemoryError
        try:
            self._attach()
        finally:
            _libc().shmctl(self.id, _IPC_RMID, None)  # Linux lets others attach for as long as we stay attached

    @classmethod
    def attached(cls, segment_id: int) -> Segment:
        """Returns one that another process made."""
        segment = cls.__new__(cls)
        segment.id = segment_id
        segment._attach()
        return segment

    def _attach(self) -> None:
        libc = _libc()
        self.address: int = libc.shmat(self.id, None, 0)
        if self.address == _FAILED_ADDRESS:
            raise NoSharedMemoryError
        self.close = weakref.finalize(self, libc.shmdt, ctypes.c_void_p(self.address))
        self.close.atexit = False  # another thread may still read it
        self._users_when_alone = self._facts().users

    @property
    def has_other_users(self) -> bool:
        return bool(self._facts().users > self._users_when_alone)

    @property
    def last_pid(self) -> int:
        """The process that last attached or left, by its number in our PID namespace."""
        return int(self._facts().last_pid)

    def read_around(self, start: int, room: int, position: int, size_bytes: int) -> bytes:
        """Copies from the circular buffer that takes `room` bytes from the offset `start`."""
        first = position % room
        before_wrap = min(size_bytes, room - first)
        return self._read(start + first, before_wrap) + self._read(start, size_bytes - before_wrap)

    def _read(self, offset: int, size_bytes: int) -> bytes:
        copy = ctypes.create_string_buffer(size_bytes)
        # This call gives up the GIL and takes it again, which on ARM keeps the copy in order with the counters.
        ctypes.memmove(copy, self.address + offset, size_bytes)
        return copy.raw

    def _facts(self) -> _Facts:
        facts = _Facts()
        _libc().shmctl(self.id, _IPC_STAT, ctypes.byref(facts))
        return facts
