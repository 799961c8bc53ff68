"""What the worker's Python has, for `trtview doctor` and `trtview demo`."""

from __future__ import annotations

import importlib
import importlib.util
import os
import platform
import sys
from typing import Any

from trtview.model.errors import TrtviewError
from trtview.protocol.settings import Settings
from trtview.trace import cupti
from trtview.worker.channel import Channel
from trtview.worker.cuda.driver import BACKENDS, driver_cuda_version, has_nvidia_driver
from trtview.worker.cuda.telemetry import open_monitor
from trtview.worker.tensorrt.runtime_module import RUNTIMES, version_name


def describe_installation(channel: Channel, settings: Settings) -> None:
    found: dict[str, Any] = {"python": f"{platform.python_version()} ({sys.executable})", "executable": sys.executable}
    found["driver"], found["runtimes"], found["backends"], found["problems"] = has_nvidia_driver(), {}, [], {}
    for name in RUNTIMES:
        if importlib.util.find_spec(name):
            try:
                found["runtimes"][name] = version_name(importlib.import_module(name))
            except (ImportError, OSError, AttributeError) as error:
                found["problems"][name] = str(error)
    device = None
    for name, module in BACKENDS.items():
        try:
            device = importlib.import_module(module).open_driver(settings.device).device
            found["backends"].append(name)
        except (ImportError, TrtviewError) as error:
            if not isinstance(error, ModuleNotFoundError):
                found["problems"][name] = str(error)
    monitor = open_monitor(device.pci_bus_id) if device else None
    found["device"] = device and {"name": device.name, "compute_capability": device.facts.compute_capability}
    found["driver_cuda"] = device.driver_cuda if device else driver_cuda_version()
    found["is_jetson"] = os.path.exists("/etc/nv_tegra_release") or bool(device and device.facts.is_integrated)
    found["telemetry"] = monitor.details()["Telemetry"] if monitor else None
    found["nvtx"] = bool(importlib.util.find_spec("nvtx"))
    found["cupti"] = cupti.find_library(found["driver_cuda"])
    channel.send("survey", None, **found)
