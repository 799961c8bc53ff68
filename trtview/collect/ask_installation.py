"""Asks a worker what its Python has."""

from __future__ import annotations

import contextlib
import time
from typing import Any

from trtview.model.errors import GpuError
from trtview.protocol.settings import Settings
from trtview.protocol.worker_process import WorkerProcess

_TIMEOUT_S = 120


def ask_installation(python: str | None, device: int = 0) -> dict[str, Any]:
    deadline = time.perf_counter() + _TIMEOUT_S
    with contextlib.closing(WorkerProcess("survey", Settings("", device=device), python)) as worker:
        while (events := worker.read(0.5)) is not None:
            for event in events:
                if event.kind == "survey":
                    return event.data
                if event.kind == "error":
                    raise GpuError(event.data["message"])
            if time.perf_counter() > deadline:
                raise GpuError(f"Importing TensorRT or starting CUDA hung for {_TIMEOUT_S} s. Check nvidia-smi.")
        raise GpuError(worker.cause_of_death())


def can_run_engines(found: dict[str, Any]) -> bool:
    return bool(found["runtimes"] and found["device"])
