"""Under `trtview run`, a program fares as it would alone."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.test_run import runs_of
from tests.helpers import COMMAND, in_process, is_running, trtview, wait_for, write
from tests.terminal import Terminal
from trtview import open_runs
from trtview.programs.launch.keeper import KEPT_OUTPUT_BYTES

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("program")]
RUN = shlex.join([*COMMAND, "run"])
CTRL_C = "\x03"
CTRL_Z = "\x1a"


@pytest.fixture
def shell(tmp_path):
    with Terminal(["bash", "--norc", "-i"], 200, 50, env={"PS1": "$ ", "HISTFILE": ""}, cwd=tmp_path) as terminal:
        yield terminal


def in_namespaces(*flags):
    command = ["unshare", "--user", "--map-root-user", *flags]
    if subprocess.run(["sh", "-c", shlex.join([*command, "true"])], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    return command


def inferences(runs):
    return [run["application"]["inferences"] for run in runs]


def pid_in(path):
    return int(wait_for(lambda: Path(path).exists() and Path(path).read_text()))


def test_a_small_dev_shm_is_left_to_the_program(emit):
    fills = "head -16 >/dev/null; head -c 64M /dev/zero >/dev/shm/own; echo $? > status"
    script = f"for n in $(seq 16); do {emit} lingers & done | ({fills})"
    viewer = shlex.join([*COMMAND, "run", "-o", "report.json", "--", "sh", "-c", script])
    mounts = f"mount -t tmpfs -o size=64m none /dev/shm && exec {viewer}"
    with subprocess.Popen([*in_namespaces("--mount"), "sh", "-c", mounts], start_new_session=True) as started:
        status = pid_in("status")
        os.killpg(started.pid, signal.SIGTERM)
    assert status == 0
    assert len(json.loads(Path("report.json").read_text())["runs"]) == 32


def test_with_the_viewer_stopped_memory_is_bounded_and_unseen_workers_are_counted(emit):
    workers = f"for n in $(seq 90); do {emit} & done; wait"
    script = f"echo ready; read line; {workers}; echo done; read line"
    command = [*COMMAND, "run", "-o", "report.json", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as viewer:
        viewer.stdout.readline()
        viewer.send_signal(signal.SIGSTOP)
        viewer.stdin.write(b"\n")
        viewer.stdout.readline()
        during = segment_sizes(viewer.pid)
        viewer.send_signal(signal.SIGCONT)
        viewer.stdin.write(b"\n")
    runs = json.loads(Path("report.json").read_text())["runs"]
    assert 0 < sum(during) < 129 << 20
    assert not segment_sizes(viewer.pid)
    assert len(runs) == 160
    assert "could not watch 10 processes" in runs[0]["warnings"][0]


def segment_sizes(creator):
    rows = [row.split() for row in Path("/proc/sysvipc/shm").read_text().splitlines()]
    return [int(row[3]) for row in rows if row[4] == str(creator)]


def test_it_is_seen_under_a_small_limit_on_files(emit):
    limited = ["sh", "-c", f"ulimit -f 100; exec {RUN} --json -o - -- {emit}"]
    assert inferences(json.loads(subprocess.check_output(limited))["runs"]) == [9, 9]


def test_processes_in_pid_namespaces_are_seen_and_told_apart(emit):
    alone = f"{shlex.join(in_namespaces('--pid', '--fork', '--mount-proc'))} {emit}"
    runs = runs_of("--", "sh", "-c", f"{alone}; {alone}")
    assert inferences(runs) == [9] * 4
    assert len({run["application"]["pid"] for run in runs}) == 2


@pytest.mark.parametrize("launcher", ["", "timeout 60", f"{sys.executable} own_group.py"])
def test_reading_suspending_and_interrupting_work_in_any_process_group(shell, tmp_path, launcher):
    write(tmp_path, "own_group.py", "import os, sys; os.setpgrp(); os.execvp(sys.argv[1], sys.argv[1:])")
    write(tmp_path, "echo.sh", "echo $$ > pid; while read line; do echo got $line; done")
    shell.press(f"{RUN} --headless -- {launcher} sh echo.sh\n")
    pid = pid_in("pid")
    shell.press("one\n")
    shell.wait_for("got one")
    shell.press(CTRL_Z)
    shell.wait_for("Stopped")
    wait_for(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())
    shell.press("fg; echo status $?\ntwo\n")
    shell.wait_for("got two")
    shell.press(CTRL_C)
    shell.wait_for("No TensorRT inference")
    assert not is_running(pid)


def test_a_script_keeps_its_terminal_and_ctrl_c_still_reaches_another_group(shell, tmp_path):
    write(tmp_path, "loop.sh", f"for n in 1 2; do {RUN} --headless -- timeout 60 sh -c 'echo $$ > pid; sleep 60'; done")
    shell.press("bash loop.sh\n")
    pid = pid_in("pid")
    shell.press(CTRL_C)
    shell.wait_for("No TensorRT inference")
    shell.press("echo status $?\n")
    shell.wait_for("status 130")
    assert not is_running(pid)


@pytest.mark.parametrize("name", ["TERM", "SEGV", "PIPE", "KILL"])
def test_death_by_a_signal_is_passed_on(name):
    trtview("run", "--", "sh", "-c", f"ulimit -c 0; kill -{name} $$", status=-signal.Signals[f"SIG{name}"])


def test_ignored_and_blocked_signals_and_open_files_are_inherited():
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    with open(os.devnull) as file:
        options = {"preexec_fn": prepare, "pass_fds": [file.fileno()]}
        # The last digits are those of the signals that libc does not keep for itself.
        for command in (["sed", "-En", r"s/^Sig[BI].*(.{7})/\1/p", "/proc/self/status"], ["ls", "/proc/self/fd"]):
            alone = subprocess.check_output(command, text=True, **options)
            assert trtview("run", "--", *command, timeout=60, **options).stdout == alone


@pytest.mark.parametrize("number", [signal.SIGALRM, signal.SIGRTMIN + 1])
def test_any_signal_that_would_end_trtview_goes_to_the_program(number):
    script = f"trap 'exit 4' {number}; echo ready; while sleep 0.05; do :; done"
    with subprocess.Popen([*COMMAND, "run", "--", "sh", "-c", script], stdout=subprocess.PIPE) as viewer:
        viewer.stdout.readline()
        viewer.send_signal(number)
        assert viewer.wait() == 4


def test_a_script_needs_no_first_line_but_a_foreign_binary_is_refused(tmp_path):
    write(tmp_path, "script", 'echo "got $1"').chmod(0o755)
    write(tmp_path, "binary", b"\x7fELF\0\0\0").chmod(0o755)
    assert trtview("run", "--", "./script", "a b").stdout == "got a b\n"
    assert "Exec format error" in in_process("run", "--", "./binary", status=126).stderr


def test_watching_lasts_until_the_launchers_children_are_done(emit):
    assert inferences(runs_of("--", "sh", "-c", f"(sleep 0.5; setsid {emit}) & exit 3", status=3)) == [9, 9]


def test_an_interrupt_ends_the_wait_for_a_daemon_and_leaves_it_running(emit):
    script = f"{emit}; sleep 60 >/dev/null 2>&1 & echo $! > pid"
    with subprocess.Popen([*COMMAND, "run", "--", "sh", "-c", script], stderr=subprocess.PIPE, text=True) as viewer:
        assert "Ctrl+C stops watching" in viewer.stderr.readline()
        viewer.send_signal(signal.SIGINT)
        said = viewer.stderr.read()
    daemon = pid_in("pid")
    assert is_running(daemon)
    os.kill(daemon, signal.SIGKILL)
    assert viewer.returncode == 0
    assert f"still run: {daemon}." in said


def test_a_crashed_side_cannot_pass_a_gate(emit):
    trtview("run", "--record", "b.trtview", "--", "sh", "-c", f"ulimit -c 0; exec {emit} faults", status=-11)
    lenient_gate = ("--metric=enqueue", "--fail-above=500%")  # which only the crash keeps it from passing
    done = in_process("diff", "b.trtview", "b.trtview", "--run", 1, *lenient_gate, status=2)
    assert "B's run failed: The program was ended by signal 11" in done.stdout + done.stderr


def test_a_server_that_ran_out_its_duration_has_not_failed(emit):
    in_process("run", "--duration", 1, "--record", "b.trtview", "--", *emit.split(), "lingers")
    assert not open_runs("b.trtview")[0].has_failed


def test_a_server_that_the_user_interrupted_has_not_failed(emit):
    command = [*COMMAND, "run", "--record", "b.trtview", "--", "sh", "-c", f"trap 'exit 1' INT; {emit} lingers"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as viewer:
        viewer.stdout.readline()
        os.killpg(viewer.pid, signal.SIGINT)
    assert viewer.returncode == 1
    assert not open_runs("b.trtview")[0].has_failed


def test_nor_has_one_that_held_the_terminal_when_it_was_interrupted(emit, tmp_path):
    write(tmp_path, "serve.sh", f"trap 'exit 1' INT; read line; {emit} lingers")
    with Terminal(
        [*COMMAND, "run", "--headless", "--record", "b.trtview", "--", "timeout", 60, "sh", "serve.sh"]
    ) as terminal:
        terminal.press("\n")
        terminal.wait_for("ready")
        terminal.press(CTRL_C)
        assert terminal.wait() == 1
    assert not open_runs("b.trtview")[0].has_failed


def test_arguments_are_kept_only_on_request(emit, tmp_path):
    write(tmp_path, "serve.sh", emit)
    command = ["sh", "serve.sh", "--api-key=SECRET"]
    in_process("run", "--record", "app.trtview", "-o", "page.html", "--", *command)
    assert open_runs("app.trtview")[0].program.command == ["sh", "serve.sh"]
    assert "SECRET" not in in_process("report", "--json", "app.trtview").stdout
    assert "SECRET" not in Path("page.html").read_text()
    in_process("run", "--keep-arguments", "--record", "whole.trtview", "--", *command)
    assert "sh serve.sh --api-key=SECRET" in in_process("report", "--format", "html", "whole.trtview").stdout
    whole = json.loads(in_process("report", "--json", "whole.trtview").stdout)
    assert whole["runs"][0]["application"]["command"] == command


def test_in_the_interface_the_program_reads_typed_keys_and_its_traceback_outlives_quitting():
    script = "print('got', input('name? ')); 1 / 0"
    with Terminal([*COMMAND, "run", "--", sys.executable, "-c", script], 100, 30) as terminal:
        terminal.wait_for("quit")
        terminal.press("9")
        terminal.wait_for("name?")
        terminal.press("\rq9x\x7f!\r")
        terminal.wait_for("got q9!")
        terminal.wait_for("ended with status 1")
        terminal.press("q")
        assert terminal.wait() == 1
        assert b"ZeroDivisionError" in terminal.output.rpartition(b"\x1b[?1049l")[2]


def test_a_program_that_is_left_running_writes_on_to_a_bounded_log(tmp_path):
    script = "echo $$ > pid; until [ -e go ]; do sleep 0.05; done; head -c 20M /dev/zero && echo last words"
    with Terminal([*COMMAND, "run", "--", "sh", "-c", script], 100, 30) as terminal:
        terminal.wait_for("quit")
        terminal.press("ql")
        terminal.wait_for("still runs")
        assert terminal.wait() == 0
    Path("go").touch()
    folder = tmp_path / "state/trtview"
    wait_for(lambda: not is_running(pid_in("pid")))
    wait_for(lambda: any(log.read_bytes().endswith(b"last words\n") for log in folder.glob("*.log*")))
    assert sum(log.stat().st_size for log in folder.iterdir()) < 2.1 * KEPT_OUTPUT_BYTES


def test_an_exception_in_a_view_leaves_the_program_running():
    broken = (
        "import sys; from trtview.cli.main import main; from trtview.tui.screens.program import ProgramScreen; "
        "ProgramScreen.tick = lambda self: 1 / 0; sys.exit(main())"
    )
    script = "trap 'echo signalled > fate; exit' TERM HUP INT; until [ -e go ]; do sleep 0.05; done; echo whole > fate"
    with Terminal([sys.executable, "-c", broken, "run", "--", "sh", "-c", script], emulate=False) as terminal:
        assert terminal.wait() == 2
    Path("go").touch()
    assert wait_for(lambda: Path("fate").exists() and Path("fate").read_text()) == "whole\n"
