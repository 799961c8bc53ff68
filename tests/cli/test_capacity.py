"""`trtview capacity`: its options, and the real command and worker on the stand-in GPU."""

import csv
import json
import signal
import subprocess

import pytest

from tests.helpers import COMMAND, in_process, wait_for, write
from tests.plans import write_plan
from tests.synthetic import profile_text
from tests.terminal import Terminal
from trtview.cli.commands import capacity
from trtview.cli.engine_settings import method_settings
from trtview.model.capacity import LoadTest
from trtview.protocol.settings import MethodSettings

pytestmark = pytest.mark.usefixtures("doubles")
BRIEF = ("--duration=0.2", "--warmUp=0", "--infStreams=2")
POINT = {"batch", "contexts", "cuda_graph", "offered_per_s", "samples_per_s", "p50_ms", "p99_ms", "memory_bytes"}
LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"


@pytest.fixture
def engine(tmp_path):
    return write_plan(tmp_path, "=a|b.engine", run_ms=0.05, gpu_ms=[2, 0.1])


def search(*arguments, **options):
    return json.loads(in_process("capacity", *arguments, "--json", **options).stdout)["capacity"]


def test_the_options_set_the_load_test_and_not_the_method():
    line = "--budget=2s --rate=100 --batches=8,2,8 --streams=3 --useCudaGraph --arrivals=fixed --duration=1"
    chosen = capacity.build_parser().parse(line.split())
    assert capacity.load_test(chosen) == LoadTest(
        budget_ms=2000, arrivals="fixed", needed_per_s=100, confirm_s=1, batches=[2, 8], contexts=3, cuda_graph=True
    )
    assert method_settings(chosen) == MethodSettings()


def test_a_rate_is_no_option_for_a_live_engine_alone():
    assert capacity.build_parser().parse(["--rate=100", "--budget=1"]).live_flags == ["--budget"]


@pytest.mark.slow
def test_a_search_records_reopens_and_goes_into_every_format(engine, tmp_path, simulated_workers):
    kept = tmp_path / "search.trtview"
    result = search(engine, *BRIEF, "--budget=2s", "--batches=2,8", "--useCudaGraph", "--rate=1e5", "--record", kept)
    assert result["budget_ms"] == 2000
    assert {point["batch"] for point in result["points"]} == {2, 8}
    assert result["best"] in result["points"]
    assert set(result["best"]) >= POINT
    assert result["gpus_needed"] >= 35
    assert result["trtexec_flags"][:2] == [f"--shapes=input_ids:{result['best']['batch']}x128", "--infStreams=2"]

    assert search(kept) == result
    assert search(kept, "--rate=1e6")["gpus_needed"] > result["gpus_needed"]
    assert json.loads(in_process("report", kept, "--json").stdout)["capacity"] == result
    assert "2 contexts, CUDA graph" in in_process(kept).stdout
    assert "=a\\|b" in in_process(kept, "--format=markdown").stdout
    rows = list(csv.DictReader(in_process(kept, "--format=csv").stdout.splitlines()))
    assert len(rows) == len(result["points"])
    events = json.loads(in_process(kept, "--format=perfetto").stdout)["traceEvents"]
    assert sum(event["ph"] == "X" for event in events) == len(result["points"])


@pytest.mark.slow
@pytest.mark.parametrize("cuda", ["cuda-bindings", "pycuda"])
def test_an_engine_that_cannot_be_captured_is_searched_with_plain_launches(engine, cuda, simulated_workers):
    result = search(engine, *BRIEF, "--batches=4", "--offer=200", f"--cuda={cuda}", env={"DOUBLE_NO_CAPTURE": "1"})
    assert "cannot be captured" in result["points"][0]["problem"]
    assert not result["knee"]["cuda_graph"]


@pytest.mark.slow
def test_an_interrupt_keeps_what_was_measured(engine, tmp_path):
    kept = tmp_path / "kept"
    command = [*COMMAND, "capacity", engine, "--budget=1s", "--duration=100", "--record", kept, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        wait_for(kept.exists)
        wait_for(lambda: in_process(kept, status=None).stdout.count("full load") > 1)
        running.send_signal(signal.SIGINT)
        printed = json.loads(running.stdout.read())
    assert printed["capacity"]["points"]
    assert "interrupted" in printed["runs"][0]["warnings"][0]


@pytest.mark.slow
def test_the_plot_fills_in_and_the_answer_is_printed_after_it(engine):
    command = [*COMMAND, "capacity", engine, *BRIEF, "--budget=1s", "--batches=1", "--noCudaGraph"]
    with Terminal(command, 100, 30) as screen:
        screen.wait_for("─ budget ─")
        screen.wait_for("trtexec runs this setup")
        screen.press("q")
        assert screen.wait() == 0
        assert b"plain launches" in screen.output.rpartition(LEAVE_ALTERNATE_SCREEN)[2]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        pytest.param("--batches=99", "takes 1 to 16", marks=pytest.mark.slow),
        ("--budget=soon", "is not a number"),
        ("--threads", "does not apply"),
        ("--shapes=a:1 --shapes=a:2", "takes one --shapes"),
        ("--format=trtexec", "has no export"),
        ("--rate=1 --offer=1", "tries only one load"),
    ],
)
def test_what_cannot_be_searched_says_why(engine, flags, words, simulated_workers):
    assert words in in_process("capacity", engine, *flags.split(), status=2).stderr


def test_results_are_no_search(tmp_path):
    results = write(tmp_path, "profile.json", profile_text([("a", 1)]))
    assert "holds no search" in in_process("capacity", results, status=2).stderr
