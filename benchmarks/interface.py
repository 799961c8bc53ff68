"""The real command on a pseudo-terminal: first paint, key presses, and the cost of watching a live run."""

import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.inputs import write_engine
from benchmarks.results import Result
from tests.helpers import COMMAND, ROOT, sample_file
from tests.plans import write_plan
from tests.terminal import Terminal

_MINIMAL_APP = """\
import numpy
from textual.app import App
from textual.widgets import Static
class Minimal(App):
    def compose(self):
        yield Static("Conv")
Minimal().run()
"""
# Each group of keys leaves the view as it found it.
_KEYS = {"move": "jk", "sort": ".,..,,RR", "filter": "/gemm\x15\r", "open": "\r\r"}


def _first_paint_s(command: list) -> float:
    started = time.perf_counter()
    with Terminal(command, emulate=False) as terminal:
        terminal.wait_for("Conv", step_s=0.002)
        return time.perf_counter() - started


def first_paint() -> list[Result]:
    commands = [*COMMAND, sample_file("resnet18-fp16-a", "profile.json")], [sys.executable, "-c", _MINIMAL_APP]
    pairs = [tuple(map(_first_paint_s, commands)) for _ in range(11)]
    note = " and ".join(f"{median(side):.2f} s" for side in zip(*pairs))
    return [Result("first paint over a minimal Textual app's", median(a / b for a, b in pairs), None, 1.5, note)]


def _repaint_ms(terminal: Terminal, key: str) -> float:
    terminal.read(0.01)  # what came while the other terminal had its turn is no answer to this key
    started = time.perf_counter()
    terminal.press(key)
    while not terminal.read(0.0005):
        assert time.perf_counter() - started < 20, f"{key!r} changed nothing"
    elapsed_ms = (time.perf_counter() - started) * 1000
    terminal.read(0.08)
    return elapsed_ms


def key_presses() -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        folders = [write_engine(Path(scratch, str(count)), count, is_flat=True) for count in (20_000, 50)]
        terminals = [stack.enter_context(Terminal([*COMMAND, folder], 120, 40, emulate=False)) for folder in folders]
        for terminal in terminals:
            terminal.wait_for("quit")
            terminal.read(2)
        results = []
        for name, keys in _KEYS.items():
            presses = [[[_repaint_ms(terminal, key) for key in keys] for terminal in terminals] for _ in range(5)]
            large, small = ([median(each) for each in zip(*side)] for side in zip(*presses))
            worst = max(zip(large, small), key=lambda pair: pair[0] / pair[1])
            what = f"{name}: its worst key's repaint at 20,000 layers over 50"
            results.append(Result(what, worst[0] / worst[1], None, 3, f"{worst[0]:.1f} and {worst[1]:.1f} ms"))
        return results


@contextlib.contextmanager
def _watching(pace: float, iterations: int) -> Iterator[Terminal]:
    with tempfile.TemporaryDirectory() as scratch:
        python = Path(scratch, "python")
        python.write_text(f"#!/bin/sh\ncd '{ROOT}' && exec '{sys.executable}' -m benchmarks.synthetic_worker\n")
        python.chmod(0o755)
        environment = {
            "PACE": str(pace),
            "ITERATIONS": str(iterations),
            "XDG_STATE_HOME": scratch,
            "COLORTERM": "truecolor",
        }
        with Terminal(
            [*COMMAND, write_plan(Path(scratch)), "--python", python], 120, 40, environment, emulate=False
        ) as terminal:
            terminal.wait_for("kernel us")
            yield terminal


def _cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _memory_mb(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1000


def live_viewer(seconds: float = 8) -> list[Result]:
    results = []
    with _watching(pace=1, iterations=10**9) as terminal:
        for name, key in (("layers", "1"), ("timeline", "2"), ("kernels", "6"), ("roofline", "7"), ("frozen", " ")):
            terminal.press(key)
            terminal.read(1.5)
            before_s = _cpu_s(terminal.pid)
            sent = terminal.read(seconds)
            results.append(
                Result(f"live, {name}: % of a core", 100 * (_cpu_s(terminal.pid) - before_s) / seconds, None, 15)
            )
            results.append(
                Result(
                    f"live, {name}: KB/s to the terminal", sent / 1000 / seconds, None, 0 if name == "frozen" else 15
                )
            )
    return results


def long_run() -> list[Result]:
    with _watching(pace=60, iterations=10_000_000) as terminal:
        resident_mb = []
        while b"DON" not in terminal.output:  # only changed cells are sent, and LIVE ends in E too
            terminal.output.clear()
            terminal.read(1)
            resident_mb.append(_memory_mb(terminal.pid, "VmRSS"))
        fifth = len(resident_mb) // 5
        growth = median(resident_mb[-fifth:]) / median(resident_mb[fifth : 2 * fifth])
        return [
            Result("10 million iterations: the viewer's peak MB", _memory_mb(terminal.pid, "VmHWM"), None, 300),
            Result("10 million iterations: memory in the last fifth over the second", growth, None, 1.15),
        ]
