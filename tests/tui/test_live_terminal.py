"""The real command and its worker, on a pseudo-terminal."""

import os
import signal

import pytest

from tests.helpers import COMMAND, descendants, is_running, wait_for
from tests.plans import write_plan
from tests.terminal import Terminal
from tests.tui.shell import shell_line
from trtview import open_run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("doubles")]
ESCAPE = "\x1b"


def wait_until_ended(pids):
    wait_for(lambda: not any(map(is_running, pids)))


def test_a_dropped_connection_ends_the_worker_and_leaves_a_recording(ssh, tmp_path):
    line = f"echo $$ > {tmp_path}/pid; exec " + shell_line([*COMMAND, write_plan(tmp_path)])
    with Terminal([*ssh, "-t", line]) as terminal:
        terminal.wait_for("kernel us")
        viewer = int((tmp_path / "pid").read_text())
        processes = [viewer, *descendants(viewer)]
    assert len(processes) == 3
    wait_until_ended(processes)
    (autosave,) = (tmp_path / "state/trtview").iterdir()
    assert open_run(autosave).trace


def test_a_live_run_with_its_keys(tmp_path):
    keys_and_answers = [
        ("3", "a warm run's"),
        ("p", "PAUSED"),
        ("p", "LIVE"),
        ("w", "Idle sweep, round 1 of 3"),
        (ESCAPE, "Cancelled"),
        ("t", "keep-warm"),
        ("s", "spin wait"),
        ("4", "T try it"),
        ("T", "Trying CUDA graph"),
        ("r", "start again"),
        ("s", "Saved to model-"),
        (" ", "FROZEN"),
    ]
    with Terminal([*COMMAND, write_plan(tmp_path), "--gaps=60"], cwd=tmp_path) as terminal:
        terminal.wait_for("kernel us")
        for key, answer in keys_and_answers:
            terminal.press(key)
            terminal.wait_for(answer)
        wait_for(lambda: terminal.read(1.2) == 0)  # a frozen view sends nothing, for two refreshes on end
        workers = descendants(terminal.pid)
        terminal.press("q")
        assert terminal.wait() == 0
        assert terminal.is_restored
    (saved,) = tmp_path.glob("*.trtview")
    assert open_run(saved).warnings == []
    assert list((tmp_path / "state/trtview").iterdir()) == []
    wait_until_ended(workers)


def test_the_viewer_keeps_its_data_when_the_worker_dies(tmp_path):
    with Terminal([*COMMAND, write_plan(tmp_path)]) as terminal:
        terminal.wait_for("kernel us")
        os.kill(descendants(terminal.pid)[0], signal.SIGKILL)
        terminal.wait_for("STOPPED")
        terminal.wait_for("The worker was killed")
        assert "Fused region" in terminal.text
        terminal.press("q")
        assert terminal.wait() == 3
        assert terminal.is_restored
    assert b"The recording is in" in terminal.output


def test_a_load_shows_its_progress_and_can_be_terminated(tmp_path):
    with Terminal([*COMMAND, write_plan(tmp_path)], env={"DOUBLE_FAULT": "hang:context"}) as terminal:
        terminal.wait_for("Creating the execution context")
        os.kill(terminal.pid, signal.SIGTERM)
        assert terminal.wait() == 128 + signal.SIGTERM
        assert terminal.is_restored


def test_a_failed_load_is_printed_on_the_restored_terminal(tmp_path):
    with Terminal([*COMMAND, write_plan(tmp_path, error="Something new")], emulate=False) as terminal:
        assert terminal.wait() == 3
        assert terminal.is_restored
    _, _, on_main_screen = terminal.output.rpartition(b"\x1b[?1049l")
    assert b"Something new" in on_main_screen
