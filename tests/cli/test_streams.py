"""`trtview record -o - | trtview -`, with no terminal."""

import json
import os
import subprocess
import sys
import threading

import pytest

from tests.helpers import BERT, COMMAND, SAMPLES, descendants, in_process, is_running, trtview, wait_for
from tests.plans import write_plan
from tests.streams import stream_of
from tests.terminal import Terminal
from trtview import open_run

RECORDING = SAMPLES / "recordings/resnet50-b32.trtview"
STREAM = stream_of(RECORDING)
BANNER = b"Welcome to box.\r\nLast login: \xc3\xa9\n"


@pytest.fixture
def piped(monkeypatch):
    """A function that runs a command with these bytes on a pipe, which it sends in small pieces."""

    def send(descriptor, data):
        with open(descriptor, "wb", buffering=0) as pipe:
            for start in range(0, len(data), 37):
                pipe.write(data[start : start + 37])

    def run(data, *arguments, status=0):
        reading, writing = os.pipe()
        sender = threading.Thread(target=send, args=(writing, data))
        sender.start()
        with open(reading) as pipe:
            monkeypatch.setattr(sys, "stdin", pipe)
            done = in_process(*arguments, status=status)
            sender.join()
        return done

    return run


def run_in(done):
    (run,) = json.loads(done.stdout)["runs"]
    return run


@pytest.mark.parametrize("command", [["report"], []])
@pytest.mark.parametrize("data", [STREAM, BANNER + STREAM, STREAM + b"logout\n"], ids=["bare", "banner", "trailer"])
def test_a_stream_gives_the_recordings_own_figures(piped, command, data):
    run = run_in(piped(data, *command, "-", "--json"))
    assert run["iterations"] == open_run(RECORDING).iterations
    assert run["warnings"] == open_run(RECORDING).warnings


def test_a_finished_recording_still_opens_from_a_pipe(piped):
    assert run_in(piped(BANNER + RECORDING.read_bytes(), "-", "--json"))["iterations"]


def test_a_stream_that_was_saved_with_its_banner_opens(tmp_path):
    (tmp_path / "run.trtview").write_bytes(BANNER + stream_of(BERT))
    assert open_run(tmp_path / "run.trtview").warnings == open_run(BERT).warnings


def test_a_cut_stream_is_reported_and_fails(piped):
    done = piped(STREAM[:-2000], "-", "--json", status=2)
    assert run_in(done)["iterations"]
    assert "cut off" in done.stderr


def test_a_cut_stream_passes_no_gate(piped):
    assert "cannot be judged" in piped(STREAM[:-2000], "-", "--fail-above=9ms", status=2).stderr


def test_a_stream_that_is_cut_before_any_measurement_says_so(piped):
    assert "before the first measurement" in piped(STREAM[:150], "-", status=2).stderr


def test_text_within_a_stream_is_warned_of(piped):
    damaged = STREAM[:-2000] + b"stray text" + STREAM[-2000:]
    assert "damaged" in " ".join(run_in(piped(damaged, "-", "--json"))["warnings"])


@pytest.mark.parametrize(
    ("data", "words"), [(b"", "it wrote nothing"), (BANNER + b"sh: trtview: not found\n", "sh: trtview: not found")]
)
def test_a_command_that_failed_is_pointed_at(piped, data, words):
    assert words in piped(data, "-", status=2).stderr


def test_a_stream_can_be_recorded(piped, tmp_path):
    piped(STREAM, "-", "--record", tmp_path / "kept.trtview")
    assert open_run(tmp_path / "kept.trtview").iterations == open_run(RECORDING).iterations


@pytest.mark.slow
class TestSending:
    @pytest.fixture
    def record(self, tmp_path, doubles):
        return [*COMMAND, "record", write_plan(tmp_path), "-o", "-"]

    def test_only_the_recording_is_written(self, record, tmp_path):
        done = subprocess.run([*record, "--duration=0.2", "--passes=clean"], capture_output=True, check=True)
        assert done.stderr == b""
        (tmp_path / "run.trtview").write_bytes(done.stdout)
        assert open_run(tmp_path / "run.trtview").warnings == []

    def test_a_closed_pipe_ends_the_worker(self, record):
        with subprocess.Popen([*record, "--duration=-1"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as sender:
            sender.stdout.read(5000)
            workers = wait_for(lambda: descendants(sender.pid))
            sender.stdout.close()
            assert sender.stderr.read() == b""
        assert sender.returncode == 0
        wait_for(lambda: not any(map(is_running, workers)))

    def test_a_failure_reaches_the_viewer_with_its_status(self, record):
        command = [*record, "--runtime=tensorrt_dispatch"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as sender:
            assert "tensorrt_dispatch" in trtview("-", stdin=sender.stdout, status=3).stderr

    def test_a_terminal_is_refused(self, record):
        with Terminal(record, emulate=False) as terminal:
            assert terminal.wait() == 2
            assert b"this is a terminal" in terminal.output

    @pytest.mark.parametrize("path", ["-", "/dev/stdout"])
    def test_an_export_cannot_share_the_stream(self, path):
        assert "cannot go to" in trtview("record", "m.engine", "-o", "-", f"--exportTimes={path}", status=2).stderr
