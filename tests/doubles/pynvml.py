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
    return {1: 1980, 2: 3201}[clock]


def nvmlDeviceGetPowerUsage(_handle):
    return 212_000


def nvmlDeviceGetTemperature(_handle, _sensor):
    raise NVMLError


def nvmlDeviceGetComputeRunningProcesses(_handle):
    return [SimpleNamespace(pid=number) for number in range(1 + int(os.environ.get("DOUBLE_OTHER_PROCESSES", 0)))]
