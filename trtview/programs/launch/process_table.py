"""What Linux tells of processes that are not our own children."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import struct
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

_PIDFD_GET_INFO = 0xC040FF0B
_PIDFD_INFO_EXIT = 1 << 3
_PIDFD_INFO = struct.Struct("=Q52xi")  # which fields are filled, and the status as `wait` gives it
_TENSORRT_LIBRARY = re.compile(r"/lib(?P<name>nvinfer|nvinfer_lean|tensorrt_rtx)\.so\.(?P<version>[\d.]+)$", re.M)


class _Entry(NamedTuple):
    """A process, as /proc has it."""

    state: str
    parent: int


def _entry(pid: int) -> _Entry | None:
    try:
        _, _, after_the_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")
        state, parent, *_ = after_the_name.split()
    except (OSError, ValueError):
        return None
    return _Entry(state.decode(), int(parent))


def is_stopped(pid: int) -> bool:
    entry = _entry(pid)
    return entry is not None and entry.state == "T"


def is_running(pid: int) -> bool:
    entry = _entry(pid)
    return entry is not None and entry.state not in "ZX"


def parent_of(pid: int) -> int | None:
    entry = _entry(pid)
    return entry.parent if entry else None


def user_of(pid: int) -> int | None:
    """Returns its effective user."""
    line = re.search(r"^Uid:\s+\d+\s+(\d+)", _text_of(pid, "status"), re.M)
    return int(line[1]) if line else None


def command_of(pid: int) -> list[str]:
    command = [argument for argument in _text_of(pid, "cmdline").split("\0") if argument]
    if command and not os.path.exists(command[0]):  # a title that it gave itself can hold all its arguments
        return [*command[0].split(), *command[1:]]
    return command


def environment_of(pid: int) -> dict[str, str]:
    """Returns the variables that it started with."""
    return dict(line.partition("=")[::2] for line in _text_of(pid, "environ").split("\0"))


def has_cuda_driver(pid: int) -> bool:
    return "/libcuda.so" in _text_of(pid, "maps")


def _text_of(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def tensorrt_version(pid: int) -> str | None:
    """Returns the version of the TensorRT that a process has loaded, as far as its library's name tells."""
    library = _TENSORRT_LIBRARY.search(_text_of(pid, "maps"))
    if library is None:
        return None
    if library["name"] == "tensorrt_rtx":
        return f"RTX {library['version']}"
    return library["version"]


def descendants(ancestor: int) -> list[int]:
    """Returns their pids, with parents first. The list is empty where /proc is that of another PID namespace."""
    if os.path.realpath("/proc/self") != f"/proc/{os.getpid()}":
        return []
    children = defaultdict(list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        entry = _entry(pid)
        if entry:
            children[entry.parent].append(pid)
    pids = children.pop(ancestor, [])
    for pid in pids:  # it grows as we go
        pids += children.pop(pid, [])
    return pids


class ExitWatch:
    """Learns how someone else's child ended, which Linux tells from 6.15 on."""

    def __init__(self, pid: int) -> None:
        self._pidfd: int | None = None
        with contextlib.suppress(OSError, AttributeError):
            self._pidfd = os.pidfd_open(pid)

    def status(self) -> int | None:
        """Returns its status, which is negative for a signal, once its parent has waited for it and if Linux tells."""
        if self._pidfd is None:
            return None
        try:
            answer = fcntl.ioctl(self._pidfd, _PIDFD_GET_INFO, _PIDFD_INFO.pack(_PIDFD_INFO_EXIT, 0))
        except OSError:
            return None
        fields, status = _PIDFD_INFO.unpack(answer)
        return os.waitstatus_to_exitcode(status) if fields & _PIDFD_INFO_EXIT else None

    def close(self) -> None:
        if self._pidfd is not None:
            os.close(self._pidfd)
            self._pidfd = None
