"""Clocks, power and other users of the GPU, from NVML or a Jetson's sysfs. Any of it may be missing."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path
from typing import Any, Callable, Protocol

from trtview.model.device import DeviceFacts

_JETSON_GPU_NAMES = ("gpu", "gv11b", "gp10b", "ga10b")
_JETSON_MODULE = re.compile(r"p(?:2888|3668|3701|3767)-\d{4}(?:-super)?")
_POWER_MODE_FILE = Path("/var/lib/nvpmodel/status")

# NVML's constants
_SM_CLOCK = 1
_MEMORY_CLOCK = 2
_GPU_SENSOR = 0
_UNKNOWN_PSTATE = 32


class Monitor(Protocol):
    """A source of one GPU's telemetry."""

    source: str  # its name, for the user

    def read(self) -> dict[str, float]:
        """Returns the values that it has, by the names of the telemetry columns."""

    def busy_percent(self) -> float | None: ...

    def process_ids(self) -> list[int] | None:
        """Returns the processes that compute on the GPU, or None where they cannot be listed."""

    def own_bytes(self) -> int | None:
        """Returns the GPU memory of this process, or None where it is not listed, as in most containers."""

    def facts(self) -> DeviceFacts: ...


class NvmlMonitor:
    """Telemetry from NVIDIA's management library."""

    source = "NVML"

    def __init__(self, pci_bus_id: str) -> None:
        import pynvml

        self._nvml = pynvml
        pynvml.nvmlInit()
        try:
            # CUDA and NVML can number the devices differently.
            self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(pci_bus_id.encode())
        except pynvml.NVMLError:
            if pynvml.nvmlDeviceGetCount() != 1:
                raise
            self._handle = pynvml.nvmlDeviceGetHandleByIndex(0)
        self._unsupported: set[tuple[Any, ...]] = set()

    def _query(self, what: str, *arguments: int) -> Any:
        """Returns the answer of nvmlDeviceGet<what>, or None. A query that has failed is not made again."""
        if (what, *arguments) in self._unsupported:
            return None
        try:
            return getattr(self._nvml, f"nvmlDeviceGet{what}")(self._handle, *arguments)
        except (self._nvml.NVMLError, AttributeError):
            self._unsupported.add((what, *arguments))
            return None

    def read(self) -> dict[str, float]:
        pstate = self._query("PerformanceState")
        power_mw = self._query("PowerUsage")
        throttle_bits = self._query("CurrentClocksEventReasons")
        if throttle_bits is None:
            throttle_bits = self._query("CurrentClocksThrottleReasons")  # its older name
        memory = self._query("MemoryInfo")
        values = {
            "sm_mhz": self._query("ClockInfo", _SM_CLOCK),
            "memory_mhz": self._query("ClockInfo", _MEMORY_CLOCK),
            "temperature_c": self._query("Temperature", _GPU_SENSOR),
            "throttle_bits": throttle_bits,
            "pcie_generation": self._query("CurrPcieLinkGeneration"),
            "pcie_width": self._query("CurrPcieLinkWidth"),
            "busy_percent": self.busy_percent(),
        }
        if pstate != _UNKNOWN_PSTATE:
            values["pstate"] = pstate
        if power_mw is not None:
            values["power_w"] = power_mw / 1000
        if memory is not None:
            values["memory_mib"] = memory.used / (1 << 20)
        return _known(values)

    def busy_percent(self) -> float | None:
        return getattr(self._query("UtilizationRates"), "gpu", None)

    def process_ids(self) -> list[int] | None:
        processes = self._query("ComputeRunningProcesses")
        if processes is None:
            return None
        return [process.pid for process in processes]

    def own_bytes(self) -> int | None:
        for process in self._query("ComputeRunningProcesses") or ():
            if process.pid == os.getpid():
                return process.usedGpuMemory or None
        return None

    def facts(self) -> DeviceFacts:
        limit_mw = self._query("EnforcedPowerLimit") or 0
        facts = DeviceFacts(
            highest_sm_clock_mhz=self._query("MaxClockInfo", _SM_CLOCK) or None,
            power_limit_w=limit_mw / 1000 or None,
            power_mode=_jetson_power_mode(),
        )
        if facts.power_mode is not None:  # only sysfs has the mode's clock limit
            return jetson_facts().completed_by(facts)
        return facts


class JetsonMonitor:
    """Telemetry from a Jetson's sysfs."""

    source = "Jetson sysfs"

    def __init__(self, sysfs: Path = Path("/sys")) -> None:
        self._device_tree = sysfs / "firmware/devicetree/base"
        self._gpu = _find_folder(sysfs / "class/devfreq", _is_the_gpus_clock)
        if self._gpu is None:
            raise FileNotFoundError("no Jetson GPU")
        self._zone = _find_folder(sysfs / "class/thermal", _is_the_gpus_zone)

    def read(self) -> dict[str, float]:
        values = {
            "sm_mhz": _read_number(self._gpu, "cur_freq", per_unit=1e6),
            "temperature_c": _read_number(self._zone, "temp", per_unit=1000),
            "busy_percent": self.busy_percent(),
        }
        return _known(values)

    def busy_percent(self) -> float | None:
        return _read_number(self._gpu, "device/load", per_unit=10)

    def process_ids(self) -> list[int] | None:
        return None

    def own_bytes(self) -> int | None:
        return None

    def facts(self) -> DeviceFacts:
        memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return DeviceFacts(
            is_integrated=True,
            highest_sm_clock_mhz=_read_number(self._gpu, "max_freq", per_unit=1e6),
            power_mode=_jetson_power_mode(),
            jetson_module=self._module(),
            memory_mib=memory_bytes >> 20,
        )

    def _module(self) -> str | None:
        # The first entry names the carrier board and then the module. A container may hide the device tree.
        board = _read_text(self._device_tree / "compatible").partition("\0")[0]
        modules: list[str] = _JETSON_MODULE.findall(board)
        return modules[-1] if modules else None


def _is_the_gpus_clock(folder: Path) -> bool:
    names = folder.name + _read_text(folder / "device/of_node/name")
    return any(name in names for name in _JETSON_GPU_NAMES)


def _is_the_gpus_zone(folder: Path) -> bool:
    return "gpu" in _read_text(folder / "type").lower()


def jetson_facts() -> DeviceFacts:
    """Returns what this machine's sysfs says of its Jetson module, or nothing where it is none."""
    try:
        return JetsonMonitor().facts()
    except OSError:
        return DeviceFacts()


def _jetson_power_mode() -> int | None:
    mode = re.search(r"pmode:(\d{1,9})", _read_text(_POWER_MODE_FILE))
    return int(mode[1]) if mode else None


def monitor_details(monitor: Monitor | None) -> dict[str, str]:
    """Returns the monitor's lines among a run's details."""
    if monitor is None:
        return {"Telemetry": "none"}
    facts = monitor.facts()
    details = {"Telemetry": monitor.source}
    if facts.highest_sm_clock_mhz is not None:
        details["Highest SM clock"] = f"{facts.highest_sm_clock_mhz:.0f} MHz"
    if facts.power_limit_w is not None:
        details["Power limit"] = f"{facts.power_limit_w:.0f} W"
    if facts.power_mode is not None:
        details["Power mode"] = str(facts.power_mode)
    return details


def _known(values: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in values.items() if value is not None}


def _read_text(path: Path) -> str:
    try:
        return (path.read_bytes() or b"").decode(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def _read_number(folder: Path | None, name: str, per_unit: float) -> float | None:
    if folder is None:
        return None
    text = _read_text(folder / name)
    if not text.lstrip("-").isdigit():
        return None
    return int(text) / per_unit


def _find_folder(parent: Path, matches: Callable[[Path], bool]) -> Path | None:
    return next(filter(matches, sorted(parent.glob("*"))), None)


def open_monitor(pci_bus_id: str, sysfs: Path = Path("/sys")) -> Monitor | None:
    """Returns the better source of that GPU's telemetry, or None where it has none."""
    try:
        nvml = NvmlMonitor(pci_bus_id)
    except Exception:  # not installed, or one of NVML's many errors, whose class cannot be named without it
        nvml = None
    try:
        jetson = JetsonMonitor(sysfs)
    except OSError:
        return nvml
    # On Orin NVML loads but answers almost nothing. On Thor it works.
    if nvml and "sm_mhz" in nvml.read():
        return nvml
    return jetson


def count_other_processes(process_ids: list[int], child_ids: list[int]) -> float:
    """Returns how many of the GPU's processes are not ours, or NaN where that is unknown."""
    own_ids = {os.getpid(), *child_ids}
    if os.getpid() in process_ids:
        return len(set(process_ids) - own_ids)
    # In a container NVML gives the host's process ids, or hides other processes.
    surplus = len(process_ids) - len(own_ids)
    return surplus if surplus > 0 else math.nan
