"""The real command on a pseudo-terminal, in tmux, and over SSH."""

import base64
import getpass
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess

import pytest

from tests.helpers import BERT, COMMAND, DATA, TRTEXEC, descendants, is_running, wait_for
from tests.plans import write_plan
from tests.terminal import Terminal
from trtview import open_run

PASSED_ON = ("PYTHONPATH", "TRTVIEW_CUPTI", "XDG_STATE_HOME")


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    """The start of a command line that logs in to a private sshd on loopback."""
    sshd, folder = shutil.which("sshd", path="/usr/sbin:/usr/bin"), tmp_path_factory.mktemp("ssh")
    if not sshd or not shutil.which("ssh"):
        pytest.skip("needs OpenSSH's server and client")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "StrictModes no\nPidFile none\nPasswordAuthentication no\nUsePAM no\n"
    )
    with subprocess.Popen([sshd, "-D", "-e", "-f", folder / "config"], stderr=subprocess.PIPE) as server:
        assert b"listening" in server.stderr.readline()
        options = ("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR", "IdentitiesOnly=yes")
        yield [
            "ssh",
            "-F",
            "none",
            "-i",
            folder / "user",
            "-p",
            port,
            *(f"-o{each}" for each in options),
            f"{getpass.getuser()}@127.0.0.1",
        ]
        server.terminate()


def shell_line(command, env):
    variables = {name: os.environ[name] for name in PASSED_ON if name in os.environ} | {"LC_ALL": "C.UTF-8"} | env
    return shlex.join(["env", *(f"{name}={value}" for name, value in variables.items()), *map(str, command)])


@pytest.fixture(params=["pty", "ssh", "tmux"])
def start(request, tmp_path):
    """Opens a terminal on a command, directly or through one of the two."""
    if request.param == "tmux" and not shutil.which("tmux"):
        pytest.skip("needs tmux")
    login = request.getfixturevalue("ssh") if request.param == "ssh" else []
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", tmp_path / "tmux"]

    def opened(*arguments, env=None, command=COMMAND):
        line = shell_line([*command, *arguments], env or {})
        through = {
            "pty": ["sh", "-c", f"exec {line}"],
            "ssh": [*login, "-t", line],
            "tmux": [*tmux, "new", line, ";", "set", "status", "off"],
        }
        return Terminal(through[request.param], cwd=tmp_path, env={"TMUX": ""})

    opened.kind = request.param
    yield opened
    if request.param == "tmux":
        subprocess.run([*map(str, tmux), "kill-server"], capture_output=True)


@pytest.mark.parametrize("key", ["q", "\x03"])
def test_resizing_then_quitting_restores_the_terminal(start, key):
    with start(BERT) as terminal:
        terminal.wait_for("kernel us")
        terminal.resize(160, 45)
        terminal.wait_for("Cold and idle")
        terminal.resize(50, 10)
        terminal.wait_for("trtview needs 60x16")
        terminal.resize(80, 24)
        terminal.wait_for("q quit  ? help")
        terminal.press(key)
        assert terminal.wait() == 0 and terminal.is_restored


def test_the_terminal_theme_uses_only_its_16_colours_and_no_background(start):
    with start(BERT, "--theme=terminal") as terminal:
        terminal.wait_for("q quit")
        cells = [cell for row in terminal.cells for cell in row]
    assert {cell.bg for cell in cells} == {"default"} and "green" in {cell.fg for cell in cells}
    assert all(cell.fg.isalpha() and not re.fullmatch("[a-f]{6}", cell.fg) for cell in cells)


def test_a_chosen_theme_is_remembered_and_an_unknown_one_refused():
    for keys in ("\x10Theme", ""):
        with Terminal([*COMMAND, BERT], env={"COLORTERM": "truecolor"}) as terminal:
            terminal.wait_for("q quit")
            for typed, wanted in (
                ((keys, "Dark, light"), ("\r", "gruvbox"), ("light", "solarized-light")) if keys else ()
            ):
                terminal.press(typed)
                terminal.wait_for(wanted)
                terminal.read(0.7)
            terminal.press("\r" * bool(keys))
            wait_for(lambda: terminal.read(0.1) == 0 and terminal.cells[10][1].bg == "ffffff")
            terminal.press("q")
            assert terminal.wait() == 0
    with Terminal([*COMMAND, BERT, "--theme=plaid"]) as terminal:
        assert terminal.wait() == 2 and "no such theme" in terminal.text


def test_with_no_argument_it_offers_the_files_here_and_the_demo(tmp_path):
    (tmp_path / "notes.txt").write_text("buy milk")
    (tmp_path / "-[b]cut.trtview").write_bytes(BERT.read_bytes()[:14])
    os.utime(shutil.copy(BERT, tmp_path / "older.trtview"), (0, 0))
    with Terminal(COMMAND, cwd=tmp_path) as terminal:
        terminal.wait_for("the demo")
        assert "-[b]cut.trtview" in terminal.text and "notes" not in terminal.text
        terminal.press("\r")
        terminal.wait_for("cut short")
        terminal.press("j\r")
        terminal.wait_for("kernel us")
        terminal.press("q")
        assert terminal.wait() == 0 and terminal.is_restored


def test_no_color_and_the_c_locale(start):
    with start(DATA / "inputs/names-like-markup.json", BERT, env={"NO_COLOR": "1", "LC_ALL": "C"}) as terminal:
        terminal.wait_for("kernel us")
        steps = (("2", "spikes"), ("3", "Cures tried"), ("6", "stream"), ("7", "FLOP"), ("1]", "<b>????</b>"))
        for keys, wanted in (*steps, ("?", "Help"), ("\x10", "Theme")):
            terminal.press(keys)
            terminal.wait_for(wanted)
            assert {cell.fg for row in terminal.cells for cell in row} == {"default"} and terminal.output.isascii()


def test_wide_characters_keep_the_columns_straight(start):
    with start(DATA / "inputs/names-like-markup.json") as terminal:
        terminal.wait_for("q quit")
        rows = ["".join(cell.data or " " for cell in row) for row in terminal.cells]
    assert {row.index(ms) + len(ms) for row in rows for ms in ("2000.0", " 62.5") if ms in row} == {
        next(row for row in rows if "▼" in row).index("▼") + 1
    }


def test_ctrl_z_hands_the_terminal_back_until_fg(start):
    with start(command=["bash", "--norc", "-i"], env={"PS1": "ready> "}) as terminal:
        terminal.wait_for("ready>")
        terminal.press(shlex.join([*COMMAND, str(BERT)]) + "\n")
        terminal.wait_for("q quit")
        terminal.press("\x1a")
        terminal.wait_for("Stopped")
        terminal.press("clear; fg\n")
        terminal.wait_for("kernel us")
        terminal.read(0.5)
        terminal.press("5")
        terminal.wait_for("Compute capability")


def test_a_name_is_copied_with_osc_52():
    with Terminal([*COMMAND, TRTEXEC / "resnet18-fp32"]) as terminal:
        terminal.wait_for("q quit")
        terminal.press("y")
        terminal.wait_for("clipboard")
    assert (
        base64.b64decode(re.search(rb"\x1b\]52;c;(.*?)\a", terminal.output)[1])
        in (TRTEXEC / "resnet18-fp32/resnet18-fp32.profile.json").read_bytes()
    )


def test_output_piped_into_head_is_quiet(start):
    line = (
        shlex.join([*COMMAND, str(TRTEXEC), "--top=0", "--expand"])
        + " | head -1; echo status ${PIPESTATUS[0]}; sleep 9"
    )
    with start(line, command=["bash", "-c"]) as terminal:
        terminal.wait_for("status 0")
        assert terminal.text.strip().split("\n") == ["encoder-fp16  TensorRT 8.5.3  H200", "status 0"]


def test_ssh_without_a_terminal_prints_the_report_and_a_hint(ssh):
    done = subprocess.run(
        [*map(str, ssh), shell_line([*COMMAND, BERT], {})],
        capture_output=True,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
    )
    assert "Fused region" in done.stdout and "ssh -t" in done.stderr


def test_a_dropped_connection_ends_the_worker_and_leaves_a_recording(ssh, doubles, tmp_path):
    line = f"echo $$ > {tmp_path}/pid; exec " + shell_line([*COMMAND, write_plan(tmp_path)], {})
    with Terminal([*ssh, "-t", line]) as terminal:
        terminal.wait_for("kernel us")
        viewer = int((tmp_path / "pid").read_text())
        processes = [viewer, *descendants(viewer)]
    assert len(processes) == 3
    wait_for(lambda: not any(map(is_running, processes)))
    (autosave,) = (tmp_path / "state/trtview").iterdir()
    assert open_run(autosave).trace


def test_a_live_run_with_its_keys(doubles, tmp_path):
    with Terminal([*COMMAND, write_plan(tmp_path), "--gaps=60"], cwd=tmp_path) as terminal:
        terminal.wait_for("kernel us")
        terminal.press("3")
        terminal.wait_for("Cures tried")
        steps = [
            ("p", "PAUSED"),
            ("p", "LIVE"),
            ("w", "Idle sweep, round 1 of 3"),
            ("\x1b", "Cancelled"),
            ("t", "keep-warm"),
            ("s", "spin wait"),
            ("4", "T try it"),
            ("T", "Trying CUDA graph"),
        ]
        for keys, wanted in [*steps, ("r", "start again"), ("s", "Saved to model-"), (" ", "FROZEN")]:
            terminal.press(keys)
            terminal.wait_for(wanted)
        terminal.read(0.5)
        assert terminal.read(1.2) == 0
        workers = descendants(terminal.pid)
        terminal.press("q")
        assert terminal.wait() == 0 and terminal.is_restored
    (saved,) = tmp_path.glob("*.trtview")
    assert open_run(saved).warnings == [] and not list((tmp_path / "state/trtview").iterdir())
    wait_for(lambda: not any(map(is_running, workers)))


def test_the_viewer_keeps_its_data_when_the_worker_dies(doubles, tmp_path):
    with Terminal([*COMMAND, write_plan(tmp_path)]) as terminal:
        terminal.wait_for("kernel us")
        os.kill(descendants(terminal.pid)[0], signal.SIGKILL)
        terminal.wait_for("STOPPED")
        assert "The worker was killed" in terminal.text and "Fused region" in terminal.text
        terminal.press("q")
        assert terminal.wait() == 3 and terminal.is_restored and b"The recording is in" in terminal.output


def test_a_load_shows_progress_and_its_failure_is_printed_on_the_restored_terminal(doubles, tmp_path):
    with Terminal([*COMMAND, write_plan(tmp_path)], env={"DOUBLE_FAULT": "hang:context"}) as terminal:
        terminal.wait_for("Creating the execution context")
        os.kill(terminal.pid, signal.SIGTERM)
        assert terminal.wait() == 143 and terminal.is_restored
    with Terminal([*COMMAND, write_plan(tmp_path, error="Something new")]) as terminal:
        assert (
            terminal.wait() == 3
            and terminal.is_restored
            and b"Something new" in terminal.output.rpartition(b"\x1b[?1049l")[2]
        )
