"""Starts the user's program with the library in it, and signals it."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from typing import IO

from trtview.inject.library import library_path
from trtview.model.errors import InputError
from trtview.trace.cupti import find_library

_INJECTION_VARIABLES = ("NVTX_INJECTION64_PATH", "CUDA_INJECTION64_PATH")
_SHARED_MEMORY = "/dev/shm"
_ROOM_FOR_RINGS_BYTES = 40 << 20


class CannotStartError(InputError):
    """With a shell's status."""

    def __init__(self, command: str, error: OSError) -> None:
        super().__init__(f"{command} cannot be started: {error.strerror}.")
        self.exit_status = 127 if isinstance(error, FileNotFoundError) else 126


class Program:
    def __init__(self, command: Sequence[str], is_ranges_only: bool, keeps_streams: bool) -> None:
        """Unless it keeps our streams and terminal, its output goes to a file."""
        for name in filter(os.environ.get, _INJECTION_VARIABLES):
            raise InputError(
                f"{name} is set to {os.environ[name]}, as it is under Nsight. A program takes one such tool: "
                "run trtview outside the other, or unset it."
            )
        self.command, self._keeps_streams = list(command), keeps_streams
        self._environment = {**os.environ, "NVTX_INJECTION64_PATH": (library := library_path())}
        if not is_ranges_only:
            self._environment["CUDA_INJECTION64_PATH"] = library
            self._environment.update({"TRTVIEW_CUPTI": cupti} if (cupti := find_library(_driver_cuda())) else {})
        self.output = None if keeps_streams else tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.folder = ""
        self.pid = 0
        self.status: int | None = None  # negative for a signal

    def start(self) -> None:
        has_room = os.access(_SHARED_MEMORY, os.W_OK) and shutil.disk_usage(_SHARED_MEMORY).free > _ROOM_FOR_RINGS_BYTES
        self.folder = tempfile.mkdtemp(prefix="trtview-", dir=_SHARED_MEMORY if has_room else None)  # mode 700
        environment = {**self._environment, "TRTVIEW_CHANNEL": self.folder, "TRTVIEW_VIEWER": str(os.getpid())}
        actions: list[tuple[int | str, ...]] = []
        copier = self.output and _start_copier(self.output)
        if copier and copier.stdin:
            environment.setdefault("PYTHONUNBUFFERED", "1")
            actions = [(os.POSIX_SPAWN_DUP2, copier.stdin.fileno(), stream) for stream in (1, 2)]
            actions.append((os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0))
        try:
            self.pid = os.posix_spawnp(
                self.command[0],
                self.command,
                environment,
                file_actions=actions,
                setsid=not self._keeps_streams,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and the program would inherit that
            )
        except OSError as error:
            self.remove_folder()
            raise CannotStartError(self.command[0], error) from error
        finally:
            if copier and copier.stdin:
                copier.stdin.close()

    def has_ended(self) -> bool:
        if self.status is None and (waited := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.status = os.waitstatus_to_exitcode(waited[1])
        return self.status is not None

    def send_signal(self, number: int) -> None:
        """In a session of its own, to its children too, as a terminal would."""
        if self.pid and self.status is None:
            with contextlib.suppress(OSError):
                os.kill(self.pid if self._keeps_streams else -self.pid, number)

    @property
    def exit_status(self) -> int:
        return 128 - self.status if self.status and self.status < 0 else self.status or 0

    @property
    def ending(self) -> str:
        if self.status and self.status < 0:
            return f"was ended by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"ended with status {self.status}"

    def remove_folder(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _start_copier(output: IO[bytes]) -> subprocess.Popen[bytes]:
    """Opening /dev/stderr would empty a file, so the program gets a pipe. Its reader outlives us, and a full disk."""
    return subprocess.Popen(
        "cat; exec cat >/dev/null",
        shell=True,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _driver_cuda() -> int | None:
    """Asking starts no CUDA."""
    version = ctypes.c_int()
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value or None
