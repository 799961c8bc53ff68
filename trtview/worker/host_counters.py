"""What Linux counts of a process's wait for the CPU. A counter that cannot be read stays at 0."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

_STEAL_COLUMN = 8


class _Controller(NamedTuple):
    """How one version of cgroups shows a CPU quota."""

    membership: str  # a pattern for the process's line, which gives its path
    folder: str
    quota_file: str
    counter: str
    ns_per_unit: int


_CONTROLLERS = (
    _Controller(r"^\d+:(?:\w+,)*cpu(?:,\w+)*:/(.*)", "cpu", "cpu.cfs_quota_us", "throttled_time", 1),
    _Controller(r"^0::/(.*)", "", "cpu.max", "throttled_usec", 1000),
)


class HostWatch:
    """Reads the counters of one process."""

    def __init__(self, pid: int, root: Path = Path("/")) -> None:
        self._process = root / "proc" / str(pid)
        self._root = root
        self._quotas: list[tuple[Path, _Controller]] = []
        self.has_stolen_time = False
        self.look_again()

    def look_again(self) -> None:
        """Finds its quotas, which can be set while it runs, and whether a hypervisor has taken any time."""
        membership = _text_of(self._process / "cgroup")
        self._quotas = []
        for controller in _CONTROLLERS:
            if line := re.search(controller.membership, membership, re.MULTILINE):
                self._add_quotas(controller, Path(line[1]))
        totals = _text_of(self._root / "proc/stat").partition("\n")[0].split()
        self.has_stolen_time = len(totals) > _STEAL_COLUMN and totals[_STEAL_COLUMN] != "0"

    def throttled_ns(self) -> int:
        """Returns for how long its cgroups have been out of quota."""
        total_ns = 0
        for path, controller in self._quotas:
            if counter := re.search(rf"^{controller.counter} (\d+)", _text_of(path), re.MULTILINE):
                total_ns += int(counter[1]) * controller.ns_per_unit
        return total_ns

    def runnable_ns(self, thread: int) -> int | None:
        """Returns for how long a thread has waited for a CPU."""
        fields = _text_of(f"{self._process}/task/{thread}/schedstat").split()
        return int(fields[1]) if len(fields) > 1 else None

    def _add_quotas(self, controller: _Controller, group: Path) -> None:
        # A quota can be on any group above. A container may see only its own, as the top one.
        for level in (group, *group.parents):
            folder = self._root / "sys/fs/cgroup" / controller.folder / level
            if _text_of(folder / controller.quota_file)[:1].isdigit():
                self._quotas.append((folder / "cpu.stat", controller))


def _text_of(path: Path | str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
