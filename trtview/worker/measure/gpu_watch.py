"""Reads clocks and power between inferences, and looks out for other users of the GPU."""

from __future__ import annotations

import math
import time

from trtview.model.samples import TELEMETRY, blank_rows
from trtview.protocol.messages import Telemetry
from trtview.protocol.roles import WatchGpu
from trtview.protocol.settings import MethodSettings
from trtview.worker.channel import Channel
from trtview.worker.cuda.driver import Device
from trtview.worker.cuda.telemetry import Monitor, count_other_processes, open_monitor

_READ_EVERY_S = 0.5
_PROCESS_LIST_EVERY_S = 2.0
_BUSY_PERCENT = 20
_BUSY_ECHO_S = 1.2  # NVML averages over up to a second
_ECHO_POLL_S = 0.1


def monitor_for(device: Device, settings: MethodSettings) -> Monitor | None:
    """Returns the device's monitor, or None where it has none or telemetry is off."""
    if not settings.telemetry:
        return None
    return open_monitor(device.pci_bus_id)


class GpuWatch:
    """Sends a monitor's readings, no more often than they are worth their cost."""

    def __init__(self, channel: Channel, monitor: Monitor | None, is_sharing_expected: bool) -> None:
        self._channel = channel
        self._is_sharing_expected = is_sharing_expected
        self._other_processes = math.nan
        self._read_at = 0.0
        self._listed_at = 0.0
        self.monitor = monitor
        self.child_ids: list[int] = []  # our own processes on the GPU

    def read(self, wake_gap_s: float | None = None) -> bool:
        """Sends a reading if one is due, and returns whether it was. One is always due at the end of a gap."""
        now = time.perf_counter()
        is_due = wake_gap_s is not None or now - self._read_at >= _READ_EVERY_S
        if self.monitor is None or not is_due:
            return False
        self._read_at = now
        row = blank_rows(1, TELEMETRY)
        for name, value in self.monitor.read().items():
            row[name] = value
        if now - self._listed_at > _PROCESS_LIST_EVERY_S and not self._is_sharing_expected:
            self._listed_at = now
            self._other_processes = self._count_other_processes(self.monitor)
        row["at_s"] = now - self._channel.started_at
        row["other_processes"] = self._other_processes
        row["wake_gap_s"] = math.nan if wake_gap_s is None else wake_gap_s
        self._channel.send(Telemetry(row))
        return True

    def warn_if_in_use(self) -> None:
        if self.monitor is None:
            return
        others = self._count_other_processes(self.monitor)
        # Where processes can be listed, a busy GPU with none on it is only the echo of one that has just ended.
        if others == 0:
            return
        signs = []
        if math.isnan(others):
            busy_percent = self._busy_percent_after_any_echo(self.monitor)
        else:
            signs.append(f"{others:.0f} other process(es)")
            busy_percent = self.monitor.busy_percent() or 0
        if busy_percent >= _BUSY_PERCENT:
            signs.append(f"{busy_percent:.0f}% busy")
        if signs:
            self._channel.warn(
                f"The GPU was already in use at the start ({', '.join(signs)}), which can inflate times."
            )

    def _busy_percent_after_any_echo(self, monitor: Monitor) -> float:
        echo_ends_at = time.perf_counter() + _BUSY_ECHO_S
        while True:
            busy_percent = monitor.busy_percent() or 0
            if busy_percent < _BUSY_PERCENT or time.perf_counter() >= echo_ends_at:
                return busy_percent
            self._channel.sleep(_ECHO_POLL_S)

    def _count_other_processes(self, monitor: Monitor) -> float:
        process_ids = monitor.process_ids()
        if process_ids is None:
            return math.nan
        return count_other_processes(process_ids, self.child_ids)


class _WatchBesideAProgram(GpuWatch):
    """To each of a program's processes, every further process on the GPU is another."""

    def _count_other_processes(self, monitor: Monitor) -> float:
        process_ids = monitor.process_ids()
        return len(process_ids) - 1 if process_ids else math.nan


def watch_gpu(channel: Channel, role: WatchGpu) -> None:
    """Sends telemetry beside someone else's program, until told to stop. It starts no CUDA."""
    monitor = open_monitor(role.pci_address)
    if monitor is None:
        return
    watch = _WatchBesideAProgram(channel, monitor, is_sharing_expected=False)
    while True:
        watch.read()
        channel.sleep(_READ_EVERY_S)
