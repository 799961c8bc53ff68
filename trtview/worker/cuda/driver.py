"""The few CUDA calls that the worker needs, over PyCUDA or cuda-bindings."""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import re
from pathlib import Path
from typing import Any, Callable, ContextManager, NamedTuple, Protocol

from trtview.model.device import DeviceFacts
from trtview.model.errors import GpuError, InputError, OutOfMemoryError
from trtview.model.stats import Array

Call = Callable[[], Any]
CAPTURE_THREAD_LOCAL = 1
BACKENDS = {"cuda-bindings": "trtview.worker.cuda.driver_bindings", "pycuda": "trtview.worker.cuda.driver_pycuda"}
_MEMINFO = Path("/proc/meminfo")
NO_DRIVER = "No NVIDIA driver was found (libcuda.so.1). In a container, start it with --gpus all."


class Device(NamedTuple):
    name: str
    pci_bus_id: str
    driver_cuda: int  # 13000 for CUDA 13.0
    facts: DeviceFacts


class Allocation(NamedTuple):
    address: int
    free: Call


class CudaGraph(NamedTuple):
    launch: Call  # returns whether it worked
    free: Call


class Driver(Protocol):
    """Owns the primary context and one stream. Methods that end in `_call` prepare a call for the timed loop."""

    name: str
    device: Device
    stream: int

    def on_new_stream(self) -> Driver: ...
    def in_this_thread(self) -> ContextManager[None]: ...
    def free_bytes(self) -> int: ...
    def allocate(self, size_bytes: int) -> Allocation: ...
    def allocate_pinned(self, size_bytes: int) -> tuple[Array, Call]: ...
    def upload_call(self, address: int, host: Array) -> Call: ...
    def download_call(self, host: Array, address: int) -> Call: ...
    def event(self, blocking: bool, is_timed: bool = True) -> Any: ...
    def record_call(self, event: Any) -> Call: ...
    def wait_call(self, event: Any) -> Call: ...
    def is_done_call(self, event: Any) -> Callable[[], bool]: ...
    def follow_call(self, event: Any) -> Call:
        """Makes the stream, and not the host, wait."""

    def elapsed_ms_call(self, start: Any, end: Any) -> Callable[[], float]: ...
    def synchronize(self) -> None: ...
    def capture(self, work: Call) -> CudaGraph | None:
        """None where `work` cannot be captured."""


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def driver_cuda_version() -> int | None:
    """With no bindings, as those are what may not fit."""
    version = ctypes.c_int()
    return (
        version.value
        if has_nvidia_driver() and not ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
        else None
    )


def read_facts(attribute: Callable[[str], int]) -> DeviceFacts:
    """`attribute` takes a name out of CUDA's CU_DEVICE_ATTRIBUTE_ list, and gives 0 for what it does not know."""
    return DeviceFacts(
        compute_capability=f"{attribute('COMPUTE_CAPABILITY_MAJOR')}.{attribute('COMPUTE_CAPABILITY_MINOR')}",
        sm_count=attribute("MULTIPROCESSOR_COUNT") or None,
        sm_clock_mhz=attribute("CLOCK_RATE") / 1000 or None,
        memory_clock_mhz=attribute("MEMORY_CLOCK_RATE") / 1000 or None,
        bus_width_bits=attribute("GLOBAL_MEMORY_BUS_WIDTH") or None,
        is_integrated=bool(attribute("INTEGRATED")),
    )


def host_available_bytes() -> int:
    available = re.search(r"MemAvailable: *(\d+) kB", _MEMINFO.read_text())
    return int(available[1]) * 1024 if available else 0


def available_bytes(driver: Driver) -> int:
    """An integrated GPU shares memory with the page cache, which CUDA does not count as free."""
    return (host_available_bytes() if driver.device.facts.is_integrated else 0) or driver.free_bytes()


def out_of_memory(size_bytes: int, kind: str) -> OutOfMemoryError:
    return OutOfMemoryError(
        f"Out of {kind} memory while allocating {size_bytes / 2**20:,.0f} MiB. "
        "Use a smaller shape (--shapes), or stop other programs on this GPU (see nvidia-smi)."
    )


def check_device_number(device: int, count: int) -> None:
    if not 0 <= device < count:
        raise InputError(f"--device={device}: this machine has {count} CUDA device(s), numbered from 0.")


def no_gpu(reason: object) -> GpuError:
    return GpuError(f"No usable GPU: CUDA did not start ({reason}). Check nvidia-smi and CUDA_VISIBLE_DEVICES.")


def open_driver(choice: str | None, device: int) -> Driver:
    problems = []
    for name in [choice] if choice else BACKENDS:
        try:
            backend = importlib.import_module(BACKENDS[name])
        except ImportError as error:
            problems.append(f"{name}: {error}")
            continue
        try:
            driver: Driver = backend.open_driver(device)
        except GpuError as error:
            # Bindings for a newer CUDA than the driver's fail where the other backend may work.
            if choice or name == "pycuda" or not importlib.util.find_spec("pycuda"):
                raise
            problems.append(f"{name}: {error}")
            continue
        return driver
    if not has_nvidia_driver():
        raise GpuError(f"No usable GPU. {NO_DRIVER}")
    raise GpuError(
        f"No CUDA bindings for Python ({'; '.join(problems)}). Install them with: pip install "
        f"{choice or 'cuda-bindings'}"
    )
