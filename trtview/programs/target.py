"""The running program that `trtview attach` was given: a process, its descendants, and whatever replaces it."""

from __future__ import annotations

import os
from pathlib import Path

from trtview.model.errors import InputError
from trtview.programs.launch import process_table
from trtview.programs.launch.library_variables import NVTX_VARIABLE
from trtview.programs.rings.mailboxes import Sleeper, find_sleepers
from trtview.trace.cupti import is_our_library

HOW_TO_PREPARE = 'Start it with the variables that `trtview env` prints, as in: eval "$(trtview env)"; COMMAND'
_DEEPEST = 64


class Target:
    """Making one raises where that process cannot be attached to."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._roots = {pid}
        self._known: set[int] = set()  # mailboxes of processes that were found to be its own
        self._refuse_a_strangers()
        self.command = process_table.command_of(pid) or [str(pid)]
        self._parent = process_table.parent_of(pid)
        self._elders = {sleeper.mailbox for sleeper in find_sleepers()}
        self._refuse_what_cannot_wake(self.sleepers())

    @property
    def is_alive(self) -> bool:
        self._roots = set(filter(process_table.is_running, self._roots))
        return bool(self._roots)

    def sleepers(self) -> list[Sleeper]:
        """Returns those of its processes that have loaded TensorRT. One whose parent has died stays among them."""
        found = [each for each in find_sleepers() if each.mailbox in self._known or self._is_its_own(each)]
        self._known = {sleeper.mailbox for sleeper in found}
        return found

    def _is_its_own(self, sleeper: Sleeper) -> bool:
        pid: int | None = sleeper.pid
        for _ in range(_DEEPEST):
            if not pid:
                return False
            parent = process_table.parent_of(pid)
            if parent == self._parent and sleeper.mailbox not in self._elders and self._is_a_restart(pid):
                self._roots.add(pid)
            if pid in self._roots:
                return True
            pid = parent
        return False

    def _is_a_restart(self, pid: int) -> bool:
        return not self.is_alive and process_table.command_of(pid) == self.command

    def _refuse_a_strangers(self) -> None:
        if not process_table.is_running(self.pid):
            raise InputError(f"There is no process {self.pid}. `trtview attach` lists the programs that it can watch.")
        owner = process_table.user_of(self.pid)
        if owner != os.geteuid():
            raise InputError(
                f"Process {self.pid} belongs to user {owner}, and only that user can attach to it. "
                f"Use `sudo -u '#{owner}'`, or `docker exec --user {owner}`."
            )

    def _refuse_what_cannot_wake(self, sleepers: list[Sleeper]) -> None:
        for sleeper in sleepers:
            if sleeper.watched_by is not None:
                raise InputError(f"Another trtview, process {sleeper.watched_by}, is attached to {sleeper.pid}.")
            if not sleeper.is_of_this_version:
                raise InputError(f"Process {sleeper.pid} has another version of trtview's library. {HOW_TO_PREPARE}")
        if sleepers:
            return
        # It may not have loaded TensorRT yet.
        environments = map(process_table.environment_of, [self.pid, *process_table.descendants(self.pid)])
        prepared = [each for each in environments if is_our_library(each.get(NVTX_VARIABLE, ""))]
        if not prepared:
            raise InputError(
                f"Process {self.pid} was started without trtview's library in {NVTX_VARIABLE}, and NVTX cannot load it "
                f"later. {HOW_TO_PREPARE}"
            )
        if all("TRTVIEW_CHANNEL" in environment for environment in prepared):
            raise InputError(f"Process {self.pid} was started by `trtview run`, which is what watches it.")
        if _ipc_namespace(self.pid) != _ipc_namespace(os.getpid()):
            raise InputError(f"Process {self.pid} is in a container. Attach from inside it, with `docker exec`.")


def _ipc_namespace(pid: int) -> str:
    return os.path.realpath(Path(f"/proc/{pid}/ns/ipc")).rpartition("/")[2]
