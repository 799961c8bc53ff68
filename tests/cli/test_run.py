"""`trtview run`, on a C program with no CUDA. tests/programs has what it makes of a program's habits."""

import json
import os
import signal
import subprocess

import pytest

from tests.helpers import COMMAND, SAMPLES, TRTEXEC, in_process, is_running, trtview, wait_for, write
from tests.terminal import Terminal
from trtview import open_runs

pytestmark = pytest.mark.slow


def runs_of(*arguments, **options):
    return json.loads(in_process("run", "--json", "-o", "-", *arguments, **options).stdout)["runs"]


def test_two_threads_come_out_as_two_runs(program):
    runs = sorted(runs_of("--", program, "two-threads", 50), key=lambda run: len(run["layers"]))
    assert [[layer["name"] for layer in run["layers"]] for run in runs] == [
        ["/stem/Conv", "/neck/Conv", "/boxes/MatMul"],
        ["/stem/Conv", "__myl_AddMul_myl1_0", "/b/MatMul_myl1_1", "/out/Softmax"],
    ]
    assert [run["iterations"] for run in runs] == [49, 49]


def test_the_program_keeps_its_streams_and_status_and_the_report_goes_to_stderr(program):
    script = f"read line; echo got $line; echo oops >&2; {program} two-threads 9; yes | head -1; exit 5"
    done = trtview("run", "--", "sh", "-c", script, input="this\n", status=5)
    assert done.stdout == "got this\ny\n"
    assert done.stderr.startswith("oops\nsh  ")
    assert "2 engines in 1 process" in done.stderr


@pytest.mark.parametrize("threads", [None, "3"])
def test_the_program_keeps_its_own_number_of_blas_threads(monkeypatch, threads):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    if threads:
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", threads)
    script = "echo ${OPENBLAS_NUM_THREADS-None}"
    assert trtview("run", "--", "sh", "-c", script).stdout == f"{threads}\n"


def test_layers_are_timed_where_there_is_no_cupti(program):
    (run,) = runs_of("--", program, "serve", 50, "until-traced", env={"TRTVIEW_CUPTI": "/nonexistent.so"})
    assert run["application"]["level"] == "kernels"
    assert not run["warnings"]


@pytest.mark.parametrize(("flag", "level"), [("--no-kernels", "calls"), ("--ranges-only", "ranges")])
def test_a_flag_stops_at_its_level_and_says_so(program, flag, level):
    (run,) = runs_of(flag, "--", program, "serve", 50)
    assert run["application"]["level"] == level
    assert run["application"]["inferences"] == 50
    assert f"{flag} was given" in run["kernels_problem"]
    assert not run["warnings"]


def test_a_layer_file_describes_the_engine_that_it_fits(program, tmp_path):
    layers = [{"Name": name, "LayerType": "CaskConvolution"} for name in ("/stem/Conv", "/neck/Conv", "/boxes/MatMul")]
    fits = write(tmp_path, "detector.json", json.dumps({"Layers": layers}))
    runs = runs_of(fits, SAMPLES / "onnx/resnet18.onnx", "--", program, "two-threads", 9)
    described, other = sorted(runs, key=lambda run: run["name"])
    assert described["name"].startswith("detector")
    assert described["layers"][0]["type"] == "CaskConvolution"
    assert other["layers"][0]["type"] is None
    assert "resnet18.onnx fits none" in other["warnings"][0]


def test_a_crashed_programs_recording_opens_exports_and_compares(program):
    script = f"{program} serve 20 until-traced two-engines; kill -KILL $$"
    trtview("run", "--record", "crashed.trtview", "--", "sh", "-c", script, status=-signal.SIGKILL)
    in_process("run", "--record", "whole.trtview", "--", program, "serve", 20)
    names = [run.name.partition(" in ")[0] for run in open_runs("crashed.trtview")]
    assert names == ["engine 1", "engine 2", "outside TensorRT"]
    assert "startEnqMs" in in_process("report", "--format", "trtexec", "crashed.trtview").stdout
    compared = in_process("diff", "crashed.trtview", "whole.trtview", "--full").stdout
    assert "A  engine 1" in compared.replace("crashed.trtview", "engine 1")


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_the_program_goes_on_whatever_becomes_of_the_viewer(program, tmp_path, fate):
    command = [*COMMAND, "run", "-o", "report.json", "--", program, "until-told", "70000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as viewer:
        viewer.stdout.readline()
        viewer.send_signal(fate)
        (tmp_path / "stop").touch()
        wait_for((tmp_path / "finished").exists)
        viewer.send_signal(signal.SIGCONT)
    if fate == signal.SIGSTOP:
        assert "lost" in json.loads((tmp_path / "report.json").read_text())["runs"][0]["warnings"][0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(program, number, send):
    script = (
        f"trap 'echo caught; left=12' INT TERM; trap 'echo relayed' USR1; {program} two-threads 5; "
        "left=999; echo ready; while [ $left -gt 0 ]; do left=$((left - 1)); sleep 0.05; done; exit 3"
    )
    with subprocess.Popen(
        [*COMMAND, "run", "--", "sh", "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as viewer:
        viewer.stdout.readline()
        viewer.send_signal(signal.SIGUSR1)  # once that has been relayed, trtview knows its program
        assert viewer.stdout.readline() == b"relayed\n"
        send(viewer.pid, number)
        assert viewer.stdout.read() == b"caught\n"
        assert b"2 engines" in viewer.stderr.read()
        assert viewer.wait() == 3


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "said"),
    [
        (["--", "true"], {}, 0, "No TensorRT inference was seen"),
        (["--", "no-such-program"], {}, 127, "no-such-program cannot be started"),
        (["python", "serve.py"], {}, 2, "put the program after --"),
        (["--", "true"], {"CUDA_INJECTION64_PATH": "/nsight.so"}, 2, "CUDA_INJECTION64_PATH is set"),
        ([TRTEXEC / "resnet18-fp32/resnet18-fp32.times.json.gz", "--", "true"], {}, 2, "has no layers"),
    ],
)
def test_what_cannot_be_watched_is_explained(arguments, variables, status, said):
    assert said in in_process("run", *arguments, env=variables, status=status).stderr


def test_a_path_named_run_opens_with_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").symlink_to(TRTEXEC / "resnet18-fp32")
    assert "resnet18-fp32" in in_process("./run").stdout


def test_the_interface_opens_an_engine_saves_the_output_and_asks_before_it_interrupts(program, tmp_path):
    script = "echo $$ > pid; printf '10%%\\r100%% [b]\\033[31mloaded\\n'; : > /dev/stderr"
    script += f"; exec {program} serve 9999999 two-engines"
    with Terminal(
        [*COMMAND, "run", "--record", "app.trtview", "--", "sh", "-c", script], 100, 30, cwd=tmp_path
    ) as terminal:
        terminal.wait_for("outside TensorRT")
        for keys, wanted in (
            ("j\r", "boxes/MatMul"),
            ("2", "p50"),
            ("9", "100% [b]loaded"),
            ("S", "Saved to sh-"),
            ("q", "still running"),
            ("n8", "per second"),
        ):
            terminal.press(keys)
            terminal.wait_for(wanted)
        assert is_running(int((tmp_path / "pid").read_text()))
        terminal.press("qy")
        assert terminal.wait() == -signal.SIGINT
        assert terminal.is_restored
    assert b"loaded" in next(tmp_path.glob("sh-*.log")).read_bytes()
    assert len(open_runs(tmp_path / "app.trtview")) == 3
