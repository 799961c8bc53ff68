"""The real command on files: on a pseudo-terminal, in tmux, and over SSH. Each start costs a second or more."""

import base64
import os
import re
import shlex
import shutil
import subprocess

import pytest

from tests.helpers import BERT, COMMAND, DATA, TRTEXEC, wait_for
from tests.terminal import Terminal
from tests.tui.shell import shell_line

pytestmark = pytest.mark.slow
ODD_NAMES = DATA / "inputs/names-like-markup.json"
CTRL_C = "\x03"
CTRL_P = "\x10"
CTRL_Z = "\x1a"


def colours(terminal, ground):
    """Returns the colours on the screen, of the "fg" or the "bg"."""
    used = set()
    for row in terminal.characters:
        used.update(getattr(character, ground) for character in row)
    return used


def test_resizing_keeps_wide_characters_straight_and_q_restores_the_terminal(start):
    with start(ODD_NAMES) as terminal:
        terminal.wait_for("q quit")
        terminal.resize(160, 45)
        terminal.wait_for("Cold and idle")
        terminal.resize(50, 10)
        terminal.wait_for("trtview needs 60x16")
        terminal.resize(80, 24)
        terminal.wait_for("q quit  ? help")
        rows = ["".join(character.data or " " for character in row) for row in terminal.characters]
        terminal.press("q")
        assert terminal.wait() == 0
        assert terminal.is_restored

    def end_of(text):
        return next(row.index(text) + len(text) for row in rows if text in row)

    assert end_of("2000.0") == end_of("▼")
    assert end_of(" 62.5") == end_of("▼")


def test_the_terminal_theme_has_16_colours_and_no_background_and_ctrl_c_restores_the_terminal(start):
    with start(BERT, "--theme=terminal") as terminal:
        terminal.wait_for("q quit")
        assert colours(terminal, "bg") == {"default"}
        assert "green" in colours(terminal, "fg")
        assert [colour for colour in colours(terminal, "fg") if re.fullmatch("[0-9a-f]{6}", colour)] == []
        terminal.press(CTRL_C)
        assert terminal.wait() == 0
        assert terminal.is_restored


def test_no_color_and_the_c_locale(start):
    shown_by_keys = {
        "2": "spikes",
        "3": "a warm run's",
        "6": "stream",
        "7": "FLOP",
        "1]": "<b>????</b>",
        "?": "Help",
        CTRL_P: "Theme",
    }
    with start(ODD_NAMES, BERT, env={"NO_COLOR": "1", "LC_ALL": "C"}) as terminal:
        terminal.wait_for("kernel us")
        for keys, text in shown_by_keys.items():
            terminal.press(keys)
            terminal.wait_for(text)
            assert colours(terminal, "fg") == {"default"}
    assert terminal.output.isascii()


def test_ctrl_z_hands_the_terminal_back_until_fg(start):
    with start(command=["bash", "--norc", "-i"], env={"PS1": "ready> "}) as terminal:
        terminal.wait_for("ready>")
        terminal.press(shlex.join([*COMMAND, str(BERT)]) + "\n")
        terminal.wait_for("q quit")
        terminal.press(CTRL_Z)
        terminal.wait_for("Stopped")
        terminal.press("clear; fg\n")
        terminal.wait_for("kernel us")
        terminal.press("5")
        terminal.wait_for("Compute capability")


@pytest.mark.parametrize("start", ["pty"], indirect=True)  # only the pipe matters
def test_output_piped_into_head_is_quiet(start):
    report = shlex.join([*COMMAND, str(TRTEXEC), "--top=0", "--expand"])
    with start(report + " | head -1; echo status ${PIPESTATUS[0]}; read", command=["bash", "-c"]) as terminal:
        terminal.wait_for("status 0")
        assert terminal.text.strip().split("\n") == ["5 runs  --run NAME shows one by itself", "status 0"]


def test_ssh_without_a_terminal_prints_the_report_and_a_hint(ssh):
    command = [*ssh, shell_line([*COMMAND, BERT])]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
    assert "Fused region" in done.stdout
    assert "ssh -t" in done.stderr


def wait_for_white_page(terminal):
    def is_white():
        terminal.read()
        return terminal.characters[10][1].bg == "ffffff"

    wait_for(is_white)


def test_a_chosen_theme_is_remembered():
    with Terminal([*COMMAND, BERT], env={"COLORTERM": "truecolor"}) as terminal:
        terminal.wait_for("q quit")
        terminal.press(CTRL_P)
        terminal.wait_for("Add the files")
        terminal.paste("Theme")
        terminal.wait_for("Dark, light")
        terminal.press("\r")
        terminal.wait_for("gruvbox")
        terminal.paste("light")
        terminal.wait_until_gone("gruvbox")
        terminal.wait_for("solarized-light")
        terminal.press("\r")
        wait_for_white_page(terminal)
        terminal.press("q")
        assert terminal.wait() == 0
    with Terminal([*COMMAND, BERT], env={"COLORTERM": "truecolor"}) as terminal:
        wait_for_white_page(terminal)


def test_an_unknown_theme_ends_the_command():
    with Terminal([*COMMAND, BERT, "--theme=plaid"]) as terminal:
        assert terminal.wait() == 2
        assert "no such theme" in terminal.text


def test_with_no_argument_it_offers_the_files_here_and_the_demo(tmp_path):
    (tmp_path / "notes.txt").write_text("buy milk")
    (tmp_path / "-[b]cut.trtview").write_bytes(BERT.read_bytes()[:14])
    os.utime(shutil.copy(BERT, tmp_path / "older.trtview"), (0, 0))
    with Terminal(COMMAND, cwd=tmp_path) as terminal:
        terminal.wait_for("the demo")
        assert "-[b]cut.trtview" in terminal.text
        assert "notes" not in terminal.text
        terminal.press("\r")
        terminal.wait_for("cut short")
        terminal.press("j\r")
        terminal.wait_for("kernel us")
        terminal.press("q")
        assert terminal.wait() == 0
        assert terminal.is_restored


def test_a_name_is_copied_with_osc_52():
    with Terminal([*COMMAND, TRTEXEC / "resnet18-fp32"], emulate=False) as terminal:
        terminal.wait_for("quit")
        terminal.press("y")
        terminal.wait_for("clipboard")
    copied = base64.b64decode(re.search(rb"\x1b\]52;c;(.+?)\a", terminal.output)[1])
    assert copied in (TRTEXEC / "resnet18-fp32/resnet18-fp32.profile.json").read_bytes()
