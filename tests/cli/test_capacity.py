"""The real command and worker, on the stand-in GPU."""

import csv
import json
import signal
import subprocess

import pytest

from tests.helpers import COMMAND, TRTEXEC, trtview, wait_for
from tests.plans import write_plan
from tests.terminal import Terminal

pytestmark = pytest.mark.usefixtures("doubles")
BRIEF = ("--duration=0.2", "--warmUp=0", "--infStreams=2")
POINT = {"batch", "contexts", "cuda_graph", "offered_per_s", "samples_per_s", "p50_ms", "p99_ms", "memory_bytes"}


@pytest.fixture
def engine(tmp_path):
    return write_plan(tmp_path, "=a|b.engine", run_ms=0.05, gpu_ms=[2, 0.1])


def sweep(*arguments, **options):
    return json.loads(trtview("capacity", *arguments, "--json", **options).stdout)["capacity"]


def test_a_sweep_records_reopens_and_goes_into_every_format(engine, tmp_path):
    kept = tmp_path / "sweep.trtview"
    found = sweep(engine, *BRIEF, "--budget=2s", "--batches=2,8", "--useCudaGraph", "--rate=1e5", "--record", kept)
    assert found["budget_ms"] == 2000 and {point["batch"] for point in found["points"]} == {2, 8}
    assert found["best"] in found["points"] and set(found["best"]) >= POINT and found["gpus_needed"] >= 35
    assert found["trtexec_flags"][:2] == [f"--shapes=input_ids:{found['best']['batch']}x128", "--infStreams=2"]
    assert sweep(kept) == found == json.loads(trtview("report", kept, "--json").stdout)["capacity"]
    assert "2 contexts, CUDA graph" in trtview(kept).stdout and "=a\\|b" in trtview(kept, "--format=markdown").stdout
    rows = list(csv.DictReader(trtview(kept, "--format=csv").stdout.splitlines()))
    events = json.loads(trtview(kept, "--format=perfetto").stdout)["traceEvents"]
    assert len(rows) == len(found["points"]) == sum(event["ph"] == "X" for event in events)


@pytest.mark.parametrize("cuda", ["cuda-bindings", "pycuda"])
def test_an_engine_that_cannot_be_captured_is_swept_with_plain_launches(engine, cuda):
    found = sweep(engine, *BRIEF, "--batches=4", "--offer=200", f"--cuda={cuda}", env={"DOUBLE_NO_CAPTURE": "1"})
    assert "cannot be captured" in found["points"][0]["problem"] and not found["knee"]["cuda_graph"]


def test_an_interrupt_keeps_what_was_measured(engine, tmp_path):
    command = [*COMMAND, "capacity", engine, "--budget=1s", "--duration=100", "--record", tmp_path / "kept", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        wait_for(lambda: (tmp_path / "kept").exists() and trtview(tmp_path / "kept").stdout.count("flat out") > 1)
        running.send_signal(signal.SIGINT)
        printed = json.loads(running.stdout.read())
    assert printed["capacity"]["points"] and "interrupted" in printed["runs"][0]["warnings"][0]


def test_the_plot_fills_in_and_the_answer_is_printed_after_it(engine):
    with Terminal(
        [*COMMAND, "capacity", engine, *BRIEF, "--budget=1s", "--batches=1", "--noCudaGraph"], 100, 30
    ) as screen:
        for text in ("─ budget ─", "trtexec runs this setup"):
            screen.wait_for(text)
        screen.press("q")
        assert screen.wait() == 0 and b"plain launches" in screen.output.rpartition(b"\x1b[?1049l")[2]


@pytest.mark.parametrize(
    ("flag", "words"),
    [("--batches=99", "takes 1 to 16"), ("--budget=soon", "is not a number"), ("--threads", "does not apply")],
)
def test_what_cannot_be_swept_says_why(engine, flag, words):
    assert words in trtview("capacity", engine, flag, status=2).stderr


def test_results_are_no_sweep():
    assert "holds no sweep" in trtview("capacity", TRTEXEC / "resnet18-fp32", status=2).stderr
