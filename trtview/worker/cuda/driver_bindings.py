"""The driver protocol over NVIDIA's cuda-bindings."""

from __future__ import annotations

import contextlib
import copy
import ctypes
from collections.abc import Iterator
from functools import partial
from typing import Any, Callable

import numpy as np

from trtview.model.errors import GpuError
from trtview.model.stats import Array
from trtview.worker.cuda import driver
from trtview.worker.cuda.driver import Allocation, Call, CudaGraph, Device

try:
    from cuda.bindings import driver as cu
except ImportError:
    from cuda import cuda as cu  # cuda-python before 12.6, the last for Python 3.8

_FIRST_DRIVER_FOR_BINDINGS_13 = 12_080
_OUT_OF_MEMORY, _NOT_READY = 2, 600
_STREAM_NON_BLOCKING = 1
_EVENT_BLOCKING_SYNC, _EVENT_DISABLE_TIMING = 1, 2


def _call(function: Any, *arguments: Any) -> Any:
    result = function(*arguments)
    if result[0]:
        raise GpuError(f"CUDA failed in {function.__name__}: {getattr(result[0], 'name', result[0])}.")
    return result[-1]


def _text(raw: bytes) -> str:
    return raw.split(b"\0")[0].decode(errors="replace").strip()


class BindingsDriver:
    name = "cuda-bindings"

    def __init__(self, number: int) -> None:
        try:
            _call(cu.cuInit, 0)
        except (GpuError, RuntimeError, OSError) as error:
            raise driver.no_gpu(error if driver.has_nvidia_driver() else driver.NO_DRIVER) from error
        driver.check_device_number(number, _call(cu.cuDeviceGetCount))
        handle = _call(cu.cuDeviceGet, number)
        self._context = _call(cu.cuDevicePrimaryCtxRetain, handle)
        _call(cu.cuCtxSetCurrent, self._context)

        def attribute(name: str) -> int:
            key = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}", None)
            failed, value = (True, 0) if key is None else cu.cuDeviceGetAttribute(key, handle)
            return 0 if failed else int(value)

        self.device = Device(
            _text(_call(cu.cuDeviceGetName, 256, handle)),
            _text(_call(cu.cuDeviceGetPCIBusId, 32, handle)),
            _call(cu.cuDriverGetVersion),
            driver.read_facts(attribute),
        )
        self._create_stream()
        if self.device.driver_cuda < _FIRST_DRIVER_FOR_BINDINGS_13:
            self._check_timing()

    def _create_stream(self) -> None:
        self._stream = _call(cu.cuStreamCreate, _STREAM_NON_BLOCKING)
        self.stream = int(self._stream)

    def on_new_stream(self) -> BindingsDriver:
        twin = copy.copy(self)
        twin._create_stream()
        return twin

    @contextlib.contextmanager
    def in_this_thread(self) -> Iterator[None]:
        _call(cu.cuCtxSetCurrent, self._context)
        yield

    def _check_timing(self) -> None:
        """Bindings look a function up only when it is first called, which would be in the middle of a run."""
        event = self.event(blocking=False)
        self.record_call(event)()
        self.wait_call(event)()
        try:
            self.elapsed_ms_call(event, event)()
        except (GpuError, RuntimeError) as error:
            cuda = self.device.driver_cuda
            raise GpuError(
                f"These cuda-bindings cannot time events on a CUDA {cuda // 1000}.{cuda % 1000 // 10} driver "
                f"({error}). Install a release that fits: pip install 'cuda-bindings<13'"
            ) from error

    def free_bytes(self) -> int:
        return int(cu.cuMemGetInfo()[1])

    def allocate(self, size_bytes: int) -> Allocation:
        pointer = self._allocate(cu.cuMemAlloc, size_bytes, "GPU")
        return Allocation(int(pointer), partial(cu.cuMemFree, pointer))

    def allocate_pinned(self, size_bytes: int) -> tuple[Array, Call]:
        pointer = self._allocate(cu.cuMemAllocHost, size_bytes, "pinned host")
        memory = (ctypes.c_uint8 * size_bytes).from_address(int(pointer))
        return np.frombuffer(memoryview(memory), np.uint8), partial(cu.cuMemFreeHost, pointer)

    def upload_call(self, address: int, host: Array) -> Call:
        return partial(_call, cu.cuMemcpyHtoDAsync, cu.CUdeviceptr(address), host.ctypes.data, host.size, self._stream)

    def download_call(self, host: Array, address: int) -> Call:
        return partial(_call, cu.cuMemcpyDtoHAsync, host.ctypes.data, cu.CUdeviceptr(address), host.size, self._stream)

    def event(self, blocking: bool, is_timed: bool = True) -> Any:
        return _call(cu.cuEventCreate, _EVENT_BLOCKING_SYNC * blocking | _EVENT_DISABLE_TIMING * (not is_timed))

    def record_call(self, event: Any) -> Call:
        return partial(cu.cuEventRecord, event, self._stream)  # a failure here fails the wait too

    def wait_call(self, event: Any) -> Call:
        return partial(_call, cu.cuEventSynchronize, event)

    def is_done_call(self, event: Any) -> Callable[[], bool]:
        query = cu.cuEventQuery

        def is_done() -> bool:
            status = query(event)[0]
            if status and status != _NOT_READY:
                _call(query, event)
            return not status

        return is_done

    def follow_call(self, event: Any) -> Call:
        return partial(cu.cuStreamWaitEvent, self._stream, event, 0)

    def elapsed_ms_call(self, start: Any, end: Any) -> Callable[[], float]:
        return partial(_call, cu.cuEventElapsedTime, start, end)

    def synchronize(self) -> None:
        _call(cu.cuStreamSynchronize, self._stream)

    def capture(self, work: Call) -> CudaGraph | None:
        _call(cu.cuStreamBeginCapture, self._stream, cu.CUstreamCaptureMode(driver.CAPTURE_THREAD_LOCAL))
        enqueued = work()
        failed, graph = cu.cuStreamEndCapture(self._stream)
        if failed or not enqueued:
            return None
        # CUDA 12 gave the plain name to the function that takes flags.
        failed, executable = getattr(cu, "cuGraphInstantiateWithFlags", cu.cuGraphInstantiate)(graph, 0)
        cu.cuGraphDestroy(graph)
        if failed:
            return None
        return CudaGraph(
            lambda: not cu.cuGraphLaunch(executable, self._stream)[0], partial(cu.cuGraphExecDestroy, executable)
        )

    @staticmethod
    def _allocate(function: Any, size_bytes: int, kind: str) -> Any:
        failed, pointer = function(size_bytes)
        if failed == _OUT_OF_MEMORY:
            raise driver.out_of_memory(size_bytes, kind)
        if failed:
            raise GpuError(f"CUDA could not allocate {size_bytes:,} bytes of {kind} memory: {failed!r}.")
        return pointer


open_driver = BindingsDriver
