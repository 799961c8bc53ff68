"""Starting and stopping a program, and keeping its output."""

import contextlib
import os
import signal

import pytest

from tests.helpers import wait_for
from trtview.programs.launch import program as program_module
from trtview.programs.launch.keeper import KEPT_OUTPUT_BYTES
from trtview.programs.launch.library_variables import Hooks
from trtview.programs.launch.program import Program
from trtview.programs.rings.channel import Channel

pytestmark = pytest.mark.slow


def start(script, variables=None, redirected=()):
    started = Program(["sh", "-c", script], Hooks.RANGES, keeps_streams=False, redirected=redirected)
    started.start(variables or {})
    return started


def test_a_duration_ends_even_a_daemon_that_ignores_signals(monkeypatch):
    monkeypatch.setitem(program_module._GRACE_S, signal.SIGINT, 0.01)
    monkeypatch.setitem(program_module._GRACE_S, signal.SIGTERM, 0.01)
    started = start("trap '' INT TERM; setsid sleep 600 &")
    wait_for(lambda: started.ending)
    (daemon,) = started.running_pids()
    started.stop_after(0.01)
    wait_for(lambda: started.is_over)
    assert not os.path.exists(f"/proc/{daemon}")


def test_endless_output_keeps_only_its_end_and_no_write_fails():
    started = start("ulimit -f 1; head -c 9M /dev/zero && echo the end")
    wait_for(lambda: started.have_all_ended)
    assert started.terminal.written_bytes == (9 << 20) + len("the end\r\n")
    assert started.terminal.tail() == bytes(KEPT_OUTPUT_BYTES - len("the end\r\n")) + b"the end\n"


def test_a_redirected_stream_stays_the_programs(capfd):
    started = start("echo out; echo err >&2", redirected=[2])
    wait_for(lambda: started.have_all_ended)
    assert started.terminal.tail() == b"out\n"
    assert capfd.readouterr().err == "err\n"


def test_its_memory_stays_bounded_whatever_the_names(program):
    with contextlib.closing(Channel()) as channel:
        started = start(f"{program} flood 600000", channel.variables)
        wait_for(lambda: started.have_all_ended)
        assert channel.take_claimed()
    half_kb, whole_kb = map(int, started.terminal.tail().split())
    assert whole_kb - half_kb < 1000
