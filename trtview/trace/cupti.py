"""CUPTI's activity API through ctypes, which reads records several times faster than its Python package."""

from __future__ import annotations

import ctypes
import glob
import os
import re
import struct
import sys
from typing import Any, NamedTuple

from trtview.model.errors import GpuError

# Kinds of activity.
MEMCPY = 1
MEMSET = 2
DRIVER = 4
RUNTIME = 5
KERNEL = 10
MARKER = 12
GPU_WORK = (KERNEL, MEMCPY, MEMSET)
EVERYTHING = (*GPU_WORK, DRIVER, RUNTIME, MARKER)
MARKER_START = 2

# Byte offset and struct code of each field read. These are the same from CUPTI 11 to 13, as later records only append.
_COPY_FIELDS = {"start": (16, "Q"), "end": (24, "Q"), "streamId": (40, "I"), "correlationId": (44, "I")}
LAYOUTS = {
    "Kernel": {
        "start": (16, "Q"),
        "end": (24, "Q"),
        "streamId": (48, "I"),
        "gridX": (52, "i"),
        "gridY": (56, "i"),
        "gridZ": (60, "i"),
        "blockX": (64, "i"),
        "blockY": (68, "i"),
        "blockZ": (72, "i"),
        "correlationId": (92, "I"),
        "name": (104, "Q"),
    },
    "Memcpy": _COPY_FIELDS,
    "Memset": _COPY_FIELDS,
    "API": {"start": (8, "Q"), "correlationId": (32, "I")},
    "Marker": {"flags": (4, "I"), "timestamp": (8, "Q"), "id": (16, "I"), "name": (40, "Q")},
}
_BUFFER_BYTES = 4 << 20
_FLUSH_FORCED = 1
_OLDEST_MAJOR = 11
_NEWEST_MAJOR = 13
_COPY_KINDS = {MEMCPY: "copy", MEMSET: "memset"}
_TAKEN = "CUPTI is taken by another profiler, such as Nsight or DCGM. Stop it to see kernels."
KNOWN_PROBLEMS = {
    14: _TAKEN,  # not compatible
    35: "CUPTI needs root on this machine, as it does on a Jetson. Run trtview with sudo to see kernels.",
    39: _TAKEN,  # multiple subscribers
}
_POINTER = ctypes.c_void_p
_SIZE = ctypes.c_size_t
_REQUESTED = ctypes.CFUNCTYPE(None, ctypes.POINTER(_POINTER), ctypes.POINTER(_SIZE), ctypes.POINTER(_SIZE))
_COMPLETED = ctypes.CFUNCTYPE(None, _POINTER, ctypes.c_uint32, _POINTER, _SIZE, _SIZE)


class Work(NamedTuple):
    """A kernel, copy or memset as the GPU ran it."""

    correlation: int
    start_ns: int
    end_ns: int
    kind: str
    name: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    stream: int


class Marker(NamedTuple):
    """The start or the end of an NVTX range."""

    at_ns: int
    id: int
    name: str | None  # None on the record that ends a range


class Records:
    """All that one trace gave."""

    def __init__(self) -> None:
        self.work: list[Work] = []
        self.markers: list[Marker] = []
        self.call_start_ns: dict[int, int] = {}  # by correlation id


def _reader(record: str) -> struct.Struct:
    """Returns the struct that reads a record's fields and skips the bytes between them."""
    layout = "<"
    position = 0
    for offset, code in LAYOUTS[record].values():
        layout += f"{offset - position}x{code}"
        position = offset + struct.calcsize(f"<{code}")
    return struct.Struct(layout)


_KERNEL = _reader("Kernel")
_COPY = _reader("Memcpy")
_API = _reader("API")
_MARKER = _reader("Marker")


def is_our_library(path: str) -> bool:
    """Says whether an injection variable names trtview's library, as after `trtview env`."""
    return re.search(r"(/libtrtview|/trtview/inject/_library[^/]*)\.so$", path) is not None


def other_tool_in(variable: str) -> str | None:
    path = os.environ.get(variable, "")
    return None if is_our_library(path) else path or None


def find_library(driver_cuda: int | None = None) -> str | None:
    """Returns the newest libcupti that the driver can run. TRTVIEW_CUPTI names one outright."""
    if named := os.environ.get("TRTVIEW_CUPTI"):
        return named
    newest = _NEWEST_MAJOR
    if driver_cuda:
        newest = min(newest, driver_cuda // 1000)
    by_major: dict[int, str] = {}
    for folder in _library_folders():
        for path in sorted(glob.glob(f"{folder}/libcupti.so.*")):
            major = re.search(r"\.so\.(\d+)", os.path.basename(path))
            if major and _OLDEST_MAJOR <= int(major[1]) <= newest:
                by_major.setdefault(int(major[1]), path)
    return by_major[max(by_major)] if by_major else None


def _library_folders() -> list[str]:
    """Returns patterns for where libcupti may be: pip's packages, the loader's path, toolkits, and the system."""
    folders = [os.path.join(glob.escape(entry), "nvidia", "*", "lib") for entry in sys.path if entry]
    folders += [glob.escape(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    for toolkit in filter(None, (os.environ.get("CUDA_HOME"), "/usr/local/cuda*")):
        folders += [f"{toolkit}/{inside}" for inside in ("lib64", "extras/CUPTI/lib64", "targets/*/lib")]
    return [*folders, "/usr/lib/*-linux-gnu"]


class Cupti:
    """The library, loaded into this process."""

    def __init__(self, path: str) -> None:
        try:
            self._library = ctypes.CDLL(path)
        except OSError as error:
            raise GpuError(f"libcupti does not load: {error}.") from error
        self._lent: dict[int, Any] = {}
        self._filled: list[tuple[Any, int]] = []
        self._names: dict[int, str] = {}
        self._callbacks = (_REQUESTED(self._lend_buffer), _COMPLETED(self._take_buffer))
        self._call("cuptiActivityRegisterCallbacks", *self._callbacks)

    def start(self, kinds: tuple[int, ...]) -> None:
        for kind in kinds:
            self._call("cuptiActivityEnable", kind)

    def stop(self, kinds: tuple[int, ...]) -> Records:
        self._call("cuptiActivityFlushAll", 0)
        for kind in kinds:
            self._call("cuptiActivityDisable", kind)
        self._call("cuptiActivityFlushAll", _FLUSH_FORCED)
        records = Records()
        self._names.clear()
        filled = self._filled
        self._filled = []
        for buffer, valid_bytes in filled:
            self._read_buffer(buffer, valid_bytes, records)
        return records

    def _call(self, function: str, *arguments: Any) -> None:
        status = getattr(self._library, function)(*arguments)
        if status in KNOWN_PROBLEMS:
            raise GpuError(KNOWN_PROBLEMS[status])
        if status:
            text = ctypes.c_char_p()
            self._library.cuptiGetResultString(status, ctypes.byref(text))
            meaning = (text.value or b"").decode()
            raise GpuError(f"CUPTI failed in {function}: {meaning or status}.")

    def _lend_buffer(self, address: Any, size: Any, max_records: Any) -> None:
        buffer = (ctypes.c_uint64 * (_BUFFER_BYTES // 8))()  # 8-byte aligned, as CUPTI requires
        self._lent[ctypes.addressof(buffer)] = buffer
        address[0] = ctypes.addressof(buffer)
        size[0] = _BUFFER_BYTES
        max_records[0] = 0

    def _take_buffer(self, _context: int, _stream: int, address: int, _size: int, valid_bytes: int) -> None:
        self._filled.append((self._lent.pop(address), valid_bytes))

    def _name(self, address: int) -> str:
        if not address:
            return ""
        if address not in self._names:
            self._names[address] = ctypes.string_at(address).decode(errors="replace")
        return self._names[address]

    def _read_buffer(self, buffer: Any, valid_bytes: int, records: Records) -> None:
        base = ctypes.addressof(buffer)
        record = _POINTER()
        arguments = (_POINTER(base), _SIZE(valid_bytes), ctypes.byref(record))
        while not self._library.cuptiActivityGetNextRecord(*arguments):
            self._read_record(buffer, (record.value or base) - base, records)

    def _read_record(self, buffer: Any, offset: int, records: Records) -> None:
        (kind,) = struct.unpack_from("<I", buffer, offset)
        if kind == KERNEL:
            start, end, stream, *sizes, correlation, name = _KERNEL.unpack_from(buffer, offset)
            grid = tuple(sizes[:3])
            block = tuple(sizes[3:])
            records.work.append(Work(correlation, start, end, "kernel", self._name(name), grid, block, stream))
        elif kind in _COPY_KINDS:
            start, end, stream, correlation = _COPY.unpack_from(buffer, offset)
            word = _COPY_KINDS[kind]
            records.work.append(Work(correlation, start, end, word, word, grid=(), block=(), stream=stream))
        elif kind in (DRIVER, RUNTIME):
            start, correlation = _API.unpack_from(buffer, offset)
            records.call_start_ns[correlation] = start
        elif kind == MARKER:
            flags, at_ns, marker_id, name = _MARKER.unpack_from(buffer, offset)
            text = self._name(name) if flags & MARKER_START else None
            records.markers.append(Marker(at_ns, marker_id, text))
