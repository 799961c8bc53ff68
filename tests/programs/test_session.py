"""Watching a real program and its children, in this process."""

import contextlib
import subprocess
import sys

import pytest

from tests.inject.programs import watch
from trtview import summarize
from trtview.collect import recorder as recorder_module
from trtview.programs.launch.process_table import ExitWatch
from trtview.programs.runs import publisher

pytestmark = pytest.mark.slow


def test_a_crash_of_a_child_that_the_launcher_left_is_a_failure(emit):
    session = watch("sh", "-c", f"ulimit -c 0; {emit} faults &")
    assert all(run.has_failed for run in session.profile.runs)
    assert "signal 11" in session.run.warnings[0]


def test_a_crash_that_the_launcher_hides_is_a_failure(emit):
    with subprocess.Popen(["true"]) as process:
        probe = ExitWatch(process.pid)
    with contextlib.closing(probe):
        if probe.status() is None:
            pytest.skip("needs Linux 6.15")
    assert watch("sh", "-c", f"ulimit -c 0; {emit} faults; true").run.has_failed


def test_the_failure_of_a_child_with_no_engine_is_not_the_programs(emit):
    assert not watch("sh", "-c", f"{emit}; (sleep 0.1; exit 1) &").run.has_failed


def test_a_program_that_timeout_stopped_has_not_failed(emit):
    assert not watch("timeout", "0.5", *emit.split(), "lingers").run.has_failed


def test_engines_beyond_the_cap_on_runs_are_counted(emit, monkeypatch):
    monkeypatch.setattr(publisher, "_MOST_RUNS", 2)
    session = watch("sh", "-c", f"{emit}; {emit}; {emit}")
    assert "The report leaves out 4 engines in 2 processes." in session.run.warnings


def test_the_rings_of_ended_processes_serve_later_ones(emit):
    runs = watch("sh", "-c", f"for n in $(seq 90); do {emit}; done").profile.runs
    assert len(runs) == 180


@pytest.mark.parametrize(("path", "is_stopped"), [(None, True), ("app.trtview", False)])
def test_only_an_autosave_is_bounded(emit, monkeypatch, path, is_stopped):
    monkeypatch.setattr(recorder_module, "_MOST_AUTOSAVE_BYTES", 100)
    recorder = recorder_module.Recorder("app", path, holds_many_runs=True)
    session = watch(*emit.split(), recorder=recorder)
    assert any("The autosave" in text for text in session.run.warnings) == is_stopped


def test_only_the_user_can_reach_the_channel_and_nonsense_in_it_is_survived(program):
    script = """
import ctypes, os, random, struct, subprocess, sys, time
from trtview.inject.records import RING_MAGIC, Kind
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
directory = os.environ["TRTVIEW_CHANNEL"].split(":")[0]
print(*(row.split()[2][-3:] for row in open("/proc/sysvipc/shm") if row.split()[1] == directory), file=sys.stderr)
offers = (ctypes.c_int32 * 5).from_address(libc.shmat(int(directory), None, 0) + 16)
generator = random.Random(0)
def field(bits):
    return generator.choice([0, 1, 2, 3, 2**bits - 1, generator.getrandbits(bits), time.monotonic_ns() % 2**bits])
namespace = os.stat("/proc/self/ns/pid").st_ino
for number, written in enumerate([3000] * 3 + [2**63, 65536]):
    kinds = generator.choices([*range(len(Kind) + 2), *[Kind.WINDOW, Kind.EVENTS, Kind.ENQUEUE] * 20], k=3000)
    body = b"".join(struct.pack("<HHIIIQQQQQQ", kind, *map(field, [2, 32, 32, 32] + [64] * 6)) for kind in kinds)
    ring = libc.shmat(offers[number], None, 0)
    offers[number] = -1
    ctypes.memmove(ring + 4096, body, len(body))
    ctypes.memmove(ring + 4, struct.pack("<IQQQ", 1, written, 0, namespace), 28)
    ctypes.memmove(ring, struct.pack("<I", RING_MAGIC), 4)
subprocess.run([sys.argv[1], "two-threads", "9"])
"""
    session = watch(sys.executable, "-c", script, program)
    runs = [summarize(run) for run in session.profile.runs]
    assert session.program.terminal.tail() == b"600\n"
    assert [run["application"]["inferences"] for run in runs if run["application"]["pid"] != 1] == [9, 9]
    assert "internal error" not in str(runs)
