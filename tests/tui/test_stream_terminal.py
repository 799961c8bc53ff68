"""`ssh box trtview record model.engine -o - | trtview -` on a terminal."""

import shlex

import pytest

from tests.helpers import COMMAND, SAMPLES
from tests.plans import write_plan
from tests.streams import stream_of
from tests.terminal import Terminal
from tests.tui.shell import shell_line
from trtview import open_run

pytestmark = pytest.mark.slow
STREAM = stream_of(SAMPLES / "recordings/resnet50-b32.trtview")


def viewing(sender, folder):
    return Terminal(["sh", "-c", f"{sender} | {shell_line([*COMMAND, '-'])}"], cwd=folder)


def test_a_run_over_ssh_takes_every_key_and_ends_with_the_viewer(ssh, tmux, doubles, tmp_path):
    remote = "echo Welcome; " + shell_line([*COMMAND, "record", write_plan(tmp_path), "--duration=-1", "-o", "-"])
    line = f"{shlex.join([*ssh, remote])} | {shell_line([*COMMAND, '-'])}; echo ended ${{PIPESTATUS[*]}}; sleep 600"
    with Terminal([*tmux, "new", "bash", "-c", line], rows=30, cwd=tmp_path, env={"TMUX": ""}) as terminal:
        terminal.wait_for("LIVE")
        terminal.wait_for("End to end")
        for _ in range(4):  # ssh would take some of these
            terminal.press(" ")
            terminal.wait_for("FROZEN")
            terminal.press(" ")
            terminal.wait_until_gone("FROZEN")
        terminal.press("q")
        terminal.wait_for("ended 0 0")


def test_a_cut_stream_stays_on_screen_and_is_autosaved(tmp_path):
    (tmp_path / "cut").write_bytes(STREAM[:-2000])
    with viewing("cat cut", tmp_path) as terminal:
        terminal.wait_for("cut off")
        terminal.press("q")
        assert terminal.wait() == 2
        assert terminal.is_restored
    (autosave,) = (tmp_path / "state/trtview").glob("model-*.trtview")
    assert open_run(autosave).iterations


def test_a_prompt_before_the_stream_has_the_terminal_to_itself(tmp_path):
    (tmp_path / "whole").write_bytes(STREAM)
    asking = 'printf "password: " >/dev/tty; read word </dev/tty; [ "$word" = sesame ] && cat whole'
    with viewing(f"({asking})", tmp_path) as terminal:
        terminal.wait_for("password:")
        terminal.read(2)
        terminal.press("sesame\n")
        terminal.wait_for("DONE")
        terminal.press("q")
        assert terminal.wait() == 0
