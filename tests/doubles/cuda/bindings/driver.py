import ctypes
import os
import time
from types import SimpleNamespace

import fake_gpu

CUdevice_attribute = SimpleNamespace(
    **{f"CU_DEVICE_ATTRIBUTE_{name}": value for name, value in fake_gpu.ATTRIBUTES.items()}
)
CUdeviceptr = CUstreamCaptureMode = int
_ANSWERS = {
    "cuDeviceGetCount": 1,
    "cuDeviceGetName": b"Test Double\0",
    "cuDeviceGetPCIBusId": b"0000:01:00.0\0",
    "cuDriverGetVersion": fake_gpu.driver_cuda,
}


def __getattr__(name):
    if not name.startswith("cu"):
        raise AttributeError(name)
    return lambda *_arguments: (0, _ANSWERS.get(name, 1))


def cuInit(_flags):
    return (100 if os.environ.get("CUDA_VISIBLE_DEVICES") == "" else 0,)


def cuDeviceGetAttribute(attribute, _device):
    return 0, attribute


def cuMemGetInfo():
    return 0, fake_gpu.free_bytes, fake_gpu.free_bytes


def cuMemAlloc(size):
    address = fake_gpu.allocate(size)
    return 0 if address else 2, address


def cuMemAllocHost(size):
    fake_gpu.buffers.append(ctypes.create_string_buffer(size))
    return 0, ctypes.addressof(fake_gpu.buffers[-1])


def cuMemcpyHtoDAsync(_device, host, size, _stream):
    fake_gpu.upload(ctypes.string_at(host, size))
    return (0,)


def cuEventCreate(_flags):
    return 0, SimpleNamespace()


def cuEventRecord(event, _stream):
    event.at = time.perf_counter()
    return (0,)


def cuEventElapsedTime(start, end):
    if fake_gpu.driver_cuda < 12080:
        raise RuntimeError('Function "cuEventElapsedTime_v2" not found')
    return 0, (end.at - start.at) * 1000


def cuGraphLaunch(_graph, _stream):
    time.sleep(0.0002)
    return (0,)
