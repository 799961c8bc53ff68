"""The worker's entry point. Its first command names its role."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import os
import signal
import traceback

from trtview.model.errors import GpuError, OutOfMemoryError, TrtviewError, describe_error
from trtview.protocol.settings import Settings
from trtview.worker.channel import Cancelled, Channel, Quit

_PR_SET_PDEATHSIG = 1
_ROLES = {
    "measure": ("measure.schedule", "measure"),
    "cold": ("experiments.cold_starts", "start_cold"),
    "probe": ("measure.tracer_process", "serve"),
    "build": ("tensorrt.build", "build"),
    "survey": ("installation", "describe_installation"),
}


def main() -> None:
    # Closing the pipe is not enough to end a worker that is stuck inside TensorRT.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    channel = Channel()
    try:
        with contextlib.suppress(Quit, Cancelled):
            start = channel.next_command()
            if os.getppid() == 1 != start["parent"]:
                raise Quit
            channel.started_at = start["started_at"]
            module, function = _ROLES[start["command"]]
            gc.disable()  # a collection inside an inference would be timed as a spike; blocks collect between them
            getattr(importlib.import_module(f"trtview.worker.{module}"), function)(
                channel, Settings(**start["settings"])
            )
        channel.send("done")
    except Exception as error:
        channel.send("error", None, **describe_error(_explained(error)))
    channel.drain()
    # Tearing TensorRT and CUDA down in the interpreter's order can crash. A profiler flushes in the C exit handlers.
    if os.environ.get("NVTX_INJECTION64_PATH") and not os.environ.get("TRTVIEW_OWN_CUPTI"):
        ctypes.CDLL(None).exit(0)
    os._exit(0)


def _explained(error: Exception) -> TrtviewError:
    if isinstance(error, TrtviewError):
        return error
    if isinstance(error, MemoryError):
        return OutOfMemoryError("The host is out of memory. Use a smaller shape, or close other programs.")
    where = traceback.extract_tb(error.__traceback__)[-1]
    return GpuError(
        f"The worker failed with {type(error).__name__}: {error} ({os.path.basename(where.filename)}:{where.lineno}). "
        "Please report it, with the output of `trtview doctor`."
    )
