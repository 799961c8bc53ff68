"""Starts a worker and talks to it. The viewer uses this, and so does a worker for its own children."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from trtview.model.errors import GpuError, UsageError
from trtview.protocol.codec import PROTOCOL_VERSION, Envelope, Message, known_envelopes, to_frame
from trtview.protocol.framing import Decoder, encode
from trtview.protocol.messages import Failed, Hello
from trtview.protocol.requests import Quit, Start
from trtview.protocol.roles import Role

# Loads this package by path. Putting its folder on sys.path would expose the viewer's numpy to another Python.
_BOOTSTRAP = """\
import sys
if sys.version_info < (3, 8):
    sys.exit("trtview's worker needs Python 3.8 or newer, and this is " + sys.version.split()[0])
import importlib.util
if sys.path[0] == "":
    del sys.path[0]
spec = importlib.util.spec_from_file_location("trtview", sys.argv[1])
package = importlib.util.module_from_spec(spec)
sys.modules["trtview"] = package
spec.loader.exec_module(package)
from trtview.worker.main import main
main()
"""
_PACKAGE_FILE = str(Path(__file__).resolve().parent.parent / "__init__.py")
_READ_BYTES = 1 << 20
_OUTPUT_TAIL_BYTES = 4096
_LONGEST_QUOTED_LINE = 300
_REAPING_S = 5


class WorkerProcess:
    """A running worker. Start it from a thread that outlives it: the kernel kills a worker when that thread ends."""

    def __init__(self, role: Role, python: str | None = None, environment: dict[str, str] | None = None) -> None:
        if sys.platform != "linux":
            raise GpuError("Running an engine needs Linux. Record it there with `trtview record`, and open that here.")
        self._python = python or sys.executable
        self._decoder = Decoder()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._request_ids = count(1)
        self.started_at = time.perf_counter()
        self._process = self._launch(environment or {})
        self.pid = self._process.pid
        self.send(Start(PROTOCOL_VERSION, self.started_at, parent=os.getpid()))
        self.start_request = self.send(role)

    def _launch(self, environment: dict[str, str]) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [self._python, "-c", _BOOTSTRAP, _PACKAGE_FILE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
                bufsize=0,
                env={**os.environ, **environment},
                start_new_session=True,  # keeps the terminal's Ctrl+C and Ctrl+Z away from it
            )
        except OSError as error:
            self._output.close()
            raise UsageError(f"--python {self._python}: cannot be started: {error.strerror}.") from error

    def send(self, request: Message) -> int:
        """Sends a request, and returns its id."""
        assert self._process.stdin
        request_id = next(self._request_ids)
        # A dead worker is reported by the reading side.
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(encode(to_frame(Envelope(request, request=request_id))))
        return request_id

    def read(self, timeout_s: float) -> list[Envelope] | None:
        """Returns what arrives within the timeout, or None once the worker has gone."""
        assert self._process.stdout
        had_ended = self._process.poll() is not None  # asked first, as it may write and end just after the wait
        readable, _, _ = select.select([self._process.stdout], [], [], timeout_s)
        if not readable:
            return None if had_ended else []
        chunk = os.read(self._process.stdout.fileno(), _READ_BYTES)
        if not chunk:
            return None
        return [_refusing_another_protocol(envelope) for envelope in known_envelopes(self._decoder.feed(chunk))]

    def stop(self, grace_s: float = 0.0) -> None:
        """Asks the worker to finish, and kills it after the grace period."""
        self.send(Quit())
        try:
            self._process.wait(grace_s)
        except subprocess.TimeoutExpired:
            self._process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):  # a process stuck in the driver cannot be reaped
                self._process.wait(_REAPING_S)

    def close(self) -> None:
        self.stop()
        for file in (self._process.stdin, self._process.stdout, self._output):
            if file:
                file.close()

    def cause_of_death(self) -> str:
        """Returns a message on why the worker has ended without saying so."""
        self.stop(grace_s=2)
        status = self._process.returncode or 0
        last_line = self._last_output_line()
        last_words = f" Its last output: {last_line}" if last_line else ""
        if "No module named 'numpy'" in last_line:
            return f"{self._python} has no numpy. Install it with: {self._python} -m pip install numpy"
        if status == -signal.SIGKILL:
            return "The worker was killed (SIGKILL), by a user or for lack of host memory. Check `dmesg`."
        if status < 0:
            where = "That is a crash in TensorRT, a plugin or the driver: check that trtexec runs this engine."
            return f"The worker died ({signal.strsignal(-status)}). {where}{last_words}"
        return f"The worker ended early with status {status}. Run `trtview doctor`.{last_words}"

    def _last_output_line(self) -> str:
        output_bytes = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(0, output_bytes - _OUTPUT_TAIL_BYTES))
        tail = self._output.read().decode(errors="replace")
        last_line = tail.strip().split("\n")[-1].strip()
        return last_line[:_LONGEST_QUOTED_LINE]


def _refusing_another_protocol(envelope: Envelope) -> Envelope:
    """Returns a failure in place of a greeting of another protocol, and any other message as it is."""
    hello = envelope.message
    if isinstance(hello, Hello) and hello.protocol != PROTOCOL_VERSION:
        problem = f"The worker is trtview {hello.trtview}, of protocol {hello.protocol} and not {PROTOCOL_VERSION}."
        return envelope._replace(message=Failed(f"{problem} If trtview was upgraded while it ran, start it again."))
    return envelope
