"""Runs a command on a pseudo-terminal, and reads its screen as a terminal would."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import termios
import time


class Terminal:
    def __init__(self, command, columns=80, rows=24, env=None, cwd=None, emulate=True):
        """Without `emulate` there is only `output`, which needs no pyte and costs next to no CPU."""
        self.output = bytearray()
        self.status = None
        self._screen = self._stream = None
        if emulate:
            import pyte

            self._screen = pyte.Screen(columns, rows)
            self._stream = pyte.ByteStream(self._screen)
        environment = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", **(env or {})}
        environment = {name: value for name, value in environment.items() if name not in ("COLUMNS", "LINES")}
        self.pid, self._master = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
            os.chdir(cwd or ".")
            os.execvpe(command[0], list(map(str, command)), environment)

    def __enter__(self):
        return self

    def __exit__(self, *_failure):
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        self.hang_up()

    @property
    def text(self):
        # Not Screen.display, which fails on the empty cell after a wide character.
        rows = (self._screen.buffer[y] for y in range(self._screen.lines))
        return "\n".join("".join(row[x].data for x in range(self._screen.columns)).rstrip() for row in rows)

    @property
    def cells(self):
        return [[self._screen.buffer[y][x] for x in range(self._screen.columns)] for y in range(self._screen.lines)]

    @property
    def is_restored(self):
        """Whether echo and line editing are on, the main screen is back and the cursor shows."""
        modes = termios.tcgetattr(self._master)[3]
        last = self.output.rfind
        is_cooked = modes & termios.ECHO and modes & termios.ICANON
        return (
            bool(is_cooked) and last(b"\x1b[?1049l") > last(b"\x1b[?1049h") and last(b"\x1b[?25h") > last(b"\x1b[?25l")
        )

    def read(self, seconds=0.05):
        """Reads for that long, and returns the number of bytes."""
        before, deadline = len(self.output), time.monotonic() + seconds
        while select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0]:
            try:
                chunk = os.read(self._master, 1 << 16)
            except OSError:
                time.sleep(max(deadline - time.monotonic(), 0))
                break
            self.output += chunk
            if self._stream:
                self._stream.feed(chunk)
        return len(self.output) - before

    def wait_for(self, text, timeout_s=60, step_s=0.05):
        deadline = time.monotonic() + timeout_s
        while text not in (seen := self.text if self._screen else self.output.decode(errors="replace")):
            assert time.monotonic() < deadline, f"{text!r} never appeared in:\n{seen[-5000:]}"
            self.read(step_s)

    def press(self, keys):
        os.write(self._master, keys.encode())

    def resize(self, columns, rows):
        self._screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def wait(self, timeout_s=60):
        deadline = time.monotonic() + timeout_s
        while self.status is None:
            assert time.monotonic() < deadline, "the command did not end"
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self.status = os.waitstatus_to_exitcode(status) if pid else None
            with contextlib.suppress(TypeError):  # after a hang-up there is nothing to read
                self.read()
        return self.status
