"""Stands in for nvidia-ml-py. Like an old one, it lacks some of the functions."""

import os
from types import SimpleNamespace


class NVMLError(Exception):
    pass


def nvmlInit():
    pass


def nvmlDeviceGetHandleByPciBusId(_bus):
    return 0


def nvmlDeviceGetClockInfo(_handle, clock):
    if os.environ.get("DOUBLE_NVML_IS_MUTE"):
        raise NVMLError
    return {1: 1980, 2: 3201}[clock]


def nvmlDeviceGetPowerUsage(_handle):
    return 212_000


def nvmlDeviceGetMemoryInfo(_handle):
    return SimpleNamespace(used=1200 << 20)


def nvmlDeviceGetTemperature(_handle, _sensor):
    raise NVMLError


def nvmlDeviceGetUtilizationRates(_handle):
    return SimpleNamespace(gpu=int(os.environ.get("DOUBLE_BUSY_PERCENT", 0)))


def nvmlDeviceGetComputeRunningProcesses(_handle):
    if os.environ.get("DOUBLE_HIDES_PROCESSES"):
        return []
    other_ids = range(int(os.environ.get("DOUBLE_OTHER_PROCESSES", 0)))
    return [SimpleNamespace(pid=pid, usedGpuMemory=700 << 20) for pid in (os.getpid(), *other_ids)]
