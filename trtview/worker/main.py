"""The worker's entry point. It greets the viewer, plays the role that it is given, and says how that ended."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import signal
import traceback
from typing import Any, Callable, NoReturn

from trtview import __version__
from trtview.model.errors import GpuError, OutOfMemoryError, TrtviewError
from trtview.protocol import roles
from trtview.protocol.codec import PROTOCOL_VERSION, Message
from trtview.protocol.messages import Done, Failed, Hello
from trtview.protocol.requests import Start
from trtview.trace.cupti import other_tool_in
from trtview.worker.capacity.engine_server import find_capacity
from trtview.worker.channel import Channel, Stopped
from trtview.worker.experiments.cold_starts import start_cold
from trtview.worker.installation import describe_installation
from trtview.worker.measure.given_inputs import run_on_inputs
from trtview.worker.measure.gpu_watch import watch_gpu
from trtview.worker.measure.schedule import measure
from trtview.worker.measure.tracer_process import serve_traces
from trtview.worker.tensorrt.build import build

_PR_SET_PDEATHSIG = 1
_INIT_PID = 1
_ROLE_FUNCTIONS: dict[type[Message], Callable[[Channel, Any], None]] = {
    roles.Measure: measure,
    roles.StartCold: start_cold,
    roles.ServeTraces: serve_traces,
    roles.FindCapacity: find_capacity,
    roles.Build: build,
    roles.RunOnInputs: run_on_inputs,
    roles.WatchGpu: watch_gpu,
    roles.DescribeInstallation: describe_installation,
}


def main() -> NoReturn:
    _die_with_the_parent()
    channel = Channel.on_standard_streams()
    serve(channel)
    channel.drain()
    _exit_without_teardown()


def serve(channel: Channel) -> None:
    """Says all that a worker says, from its greeting to its last message."""
    channel.send(Hello(PROTOCOL_VERSION, __version__))
    try:
        with contextlib.suppress(Stopped):
            _play_role(channel)
        channel.send(Done())
    except Exception as error:
        channel.send(Failed.of(_explained(error)))


def _die_with_the_parent() -> None:
    """Has the kernel kill this process, as closing its pipe does not end one that is stuck inside TensorRT."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def _play_role(channel: Channel) -> None:
    start = channel.next_request().message
    if not isinstance(start, Start) or start.protocol != PROTOCOL_VERSION or _is_orphaned(start):
        return
    channel.started_at = start.started_at
    role = channel.next_request()
    channel.start_request = role.request
    gc.disable()  # a collection inside an inference would be timed as a spike; blocks collect between them
    _ROLE_FUNCTIONS[type(role.message)](channel, role.message)


def _is_orphaned(start: Start) -> bool:
    """Returns whether the parent went before the kernel was told to watch it."""
    return os.getppid() == _INIT_PID and start.parent != _INIT_PID


def _explained(error: Exception) -> TrtviewError:
    if isinstance(error, TrtviewError):
        return error
    if isinstance(error, MemoryError):
        return OutOfMemoryError("The host is out of memory. Use a smaller shape, or close other programs.")
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return GpuError(
        f"The worker failed with {type(error).__name__}: {error} ({os.path.basename(frame.filename)}:{frame.lineno}). "
        "Please report it, with the output of `trtview doctor`."
    )


def _exit_without_teardown() -> NoReturn:
    """Ends the process at once, as tearing TensorRT and CUDA down in the interpreter's order can crash."""
    has_outside_profiler = other_tool_in("NVTX_INJECTION64_PATH") and not os.environ.get("TRTVIEW_OWN_CUPTI")
    if has_outside_profiler:
        ctypes.CDLL(None).exit(0)  # it flushes in the C exit handlers
    os._exit(0)
