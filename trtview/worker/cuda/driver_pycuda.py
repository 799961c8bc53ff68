"""The driver protocol over PyCUDA."""

from __future__ import annotations

import contextlib
import copy
import ctypes
from collections.abc import Iterator
from functools import partial
from typing import Any, Callable

import numpy as np
import pycuda.driver as cu

from trtview.model.errors import GpuError
from trtview.model.stats import Array
from trtview.worker.cuda import driver
from trtview.worker.cuda.driver import Allocation, Call, CudaGraph, Device

_STREAM_NON_BLOCKING = 1


def _checked(function: Call) -> Any:
    try:
        return function()
    except cu.Error as error:
        raise GpuError(f"CUDA failed: {error}.") from error


class PycudaDriver:
    name = "pycuda"

    def __init__(self, number: int) -> None:
        try:
            cu.init()
        except cu.Error as error:
            raise driver.no_gpu(error) from error
        driver.check_device_number(number, cu.Device.count())
        handle = cu.Device(number)
        # TensorRT works in the primary context, so a context of PyCUDA's own would not do.
        self._context = handle.retain_primary_context()
        self._context.push()

        def attribute(name: str) -> int:
            try:
                return int(handle.get_attribute(getattr(cu.device_attribute, name)))
            except (AttributeError, cu.Error):
                return 0

        self.device = Device(handle.name(), handle.pci_bus_id(), cu.get_driver_version(), driver.read_facts(attribute))
        self._create_stream()

    def _create_stream(self) -> None:
        self._stream = cu.Stream(_STREAM_NON_BLOCKING)
        self.stream = int(self._stream.handle)

    def on_new_stream(self) -> PycudaDriver:
        twin = copy.copy(self)
        twin._create_stream()
        return twin

    @contextlib.contextmanager
    def in_this_thread(self) -> Iterator[None]:
        self._context.push()
        try:
            yield
        finally:
            cu.Context.pop()  # PyCUDA aborts where a thread ends with one

    def free_bytes(self) -> int:
        return int(cu.mem_get_info()[0])

    def allocate(self, size_bytes: int) -> Allocation:
        try:
            memory = cu.mem_alloc(size_bytes)
        except cu.MemoryError as error:
            raise driver.out_of_memory(size_bytes, "GPU") from error
        return Allocation(int(memory), memory.free)

    def allocate_pinned(self, size_bytes: int) -> tuple[Array, Call]:
        try:
            memory = cu.pagelocked_empty(size_bytes, np.uint8)
        except cu.MemoryError as error:
            raise driver.out_of_memory(size_bytes, "pinned host") from error
        return memory, memory.base.free

    def upload_call(self, address: int, host: Array) -> Call:
        return partial(cu.memcpy_htod_async, address, host, self._stream)

    def download_call(self, host: Array, address: int) -> Call:
        return partial(_checked, partial(cu.memcpy_dtoh_async, host, address, self._stream))

    def event(self, blocking: bool, is_timed: bool = True) -> Any:
        flags = cu.event_flags
        return cu.Event((flags.BLOCKING_SYNC if blocking else 0) | (0 if is_timed else flags.DISABLE_TIMING))

    def record_call(self, event: Any) -> Call:
        return partial(event.record, self._stream)

    def wait_call(self, event: Any) -> Call:
        return partial(_checked, event.synchronize)

    def is_done_call(self, event: Any) -> Callable[[], bool]:
        return partial(_checked, event.query)

    def follow_call(self, event: Any) -> Call:
        return partial(self._stream.wait_for_event, event)

    def elapsed_ms_call(self, start: Any, end: Any) -> Callable[[], float]:
        return partial(end.time_since, start)

    def synchronize(self) -> None:
        _checked(self._stream.synchronize)

    def capture(self, work: Call) -> CudaGraph | None:
        # PyCUDA has no graph API.
        if not driver.has_nvidia_driver():
            return None
        libcuda = ctypes.CDLL("libcuda.so.1")
        stream, graph, executable = ctypes.c_void_p(self.stream), ctypes.c_void_p(), ctypes.c_void_p()
        if libcuda.cuStreamBeginCapture_v2(stream, driver.CAPTURE_THREAD_LOCAL):
            return None
        enqueued = work()
        if libcuda.cuStreamEndCapture(stream, ctypes.byref(graph)) or not enqueued:
            return None
        failed = libcuda.cuGraphInstantiateWithFlags(ctypes.byref(executable), graph, ctypes.c_ulonglong(0))
        libcuda.cuGraphDestroy(graph)
        launch = libcuda.cuGraphLaunch
        if failed:
            return None
        return CudaGraph(lambda: not launch(executable, stream), partial(libcuda.cuGraphExecDestroy, executable))


open_driver = PycudaDriver
