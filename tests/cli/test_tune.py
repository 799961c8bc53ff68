"""The real command and the workers' code, on a stand-in builder whose engines' speeds and outputs are set by each test.

Only a crash, the screen and Ctrl+C need workers that are processes. The others run here, on a simulated clock.
What the tuner decides is tested in tests/tuning/test_tuner.py.
"""

import json
import math
import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from tests.edits.graphs import node, random, save_model
from tests.helpers import COMMAND, ROOT, in_process, wait_for, write
from tests.plans import write_plan
from tests.terminal import Terminal
from tests.worker.simulated_workers import SimulatedWorkers

pytestmark = pytest.mark.usefixtures("doubles")
slow = pytest.mark.slow
simulated = pytest.mark.usefixtures("simulated_workers")
BRIEF = ("--warmUp=0", "--min-effect=15%", "--no-telemetry")
RIGHT = [1, 2, 3, 4]
NEAR = [1, 2, 3, 4.01]
OVERFLOWED = [1, 2, math.inf, 4]


def timed(ms, output=RIGHT):
    return {"run_ms": 0.01, "gpu_ms": [ms, 0], "output": output}


def environment(plans):
    return {"DOUBLE_PLANS": json.dumps({"": timed(8), **plans})}


def save_stem(folder):
    nodes = [node("Conv", "x w", "c", strides=[2, 2]), node("Softmax", "c", "y")]
    return save_model(folder / "m.onnx", nodes, [1, 3, 16, 16], {"w": random(8, 3, 7, 7)})


@pytest.fixture
def model(tmp_path):
    return save_stem(tmp_path)


def tune(model, steps, plans, *arguments, env=None):
    """Returns the JSON of a tuning."""
    env = {**environment(plans), "DOUBLE_BUILDS": str(model.with_name("builds")), **(env or {})}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(model.parent)
        done = in_process("tune", model.name, *BRIEF, f"--steps={steps}", "--json", *arguments, env=env)
    return json.loads(done.stdout)


def tuning_of(model, steps, plans, *arguments):
    return tune(model, steps, plans, "--passes=clean", *arguments)["tuning"]


def by_step(tuning):
    return {variant["name"].rpartition("+")[2]: variant for variant in tuning["variants"]}


class Finished(NamedTuple):
    folder: Path
    printed: dict
    env: dict
    model_before: bytes

    @property
    def recording(self):
        return self.folder / "out/tuning.trtview"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """One whole tuning into a folder, in which two steps win."""
    folder = tmp_path_factory.mktemp("tuned")
    model = save_stem(folder)
    before = model.read_bytes()
    plans = {"FP16": timed(2, OVERFLOWED), "OBEY_PRECISION_CONSTRAINTS": timed(5, NEAR), "PAD": timed(3, NEAR)}
    env = {
        **environment(plans),
        "PYTHONPATH": os.pathsep.join((str(ROOT / "tests/doubles"), str(ROOT))),
        "TRTVIEW_CUPTI": "libcupti-double.so",
        "XDG_CACHE_HOME": str(folder / "cache"),
    }
    with pytest.MonkeyPatch.context() as patch, SimulatedWorkers(patch):
        printed = tune(model, "fp16,fp16-mixed,space-to-depth,level-5", plans, "-o", "out", env=env)
    return Finished(folder, printed, env, before)


@slow
@simulated
class TestAWholeTuning:
    def test_steps_build_on_each_other(self, finished):
        tuning = finished.printed["tuning"]
        outcomes = [variant["outcome"] for variant in tuning["variants"]]
        assert outcomes == [None, "NaN or infinity", "kept", "kept", "the same engine"]
        assert tuning["best"] == "fp16-mixed+space-to-depth"

    def test_the_line_names_the_layers_that_stay_in_fp32(self, finished):
        assert any(word.startswith("--layerPrecisions=node_") for word in finished.printed["tuning"]["command"])

    def test_a_second_tuning_builds_nothing(self, finished):
        builds = (finished.folder / "builds").read_text()
        second = tune(finished.folder / "m.onnx", "fp16", {}, "--passes=clean", env=finished.env)["tuning"]
        assert by_step(second)["fp16"]["build_s"] == by_step(finished.printed["tuning"])["fp16"]["build_s"]
        assert (finished.folder / "builds").read_text() == builds

    def test_the_winner_is_checked_and_timed(self, finished):
        tuning = finished.printed["tuning"]
        best = by_step(tuning)["space-to-depth"]
        assert best["output_error"] == pytest.approx(0.00125, rel=0.01)  # one of four values is 0.25% off
        assert best["top1_agreement"] == 1
        assert best["interval_ms"][0] <= best["compute_ms"] <= best["interval_ms"][1] < best["baseline_ms"]
        assert tuning["confirmation"]["after_ms"] == pytest.approx(3, rel=0.01)

    def test_the_model_is_unchanged_and_the_work_folder_is_gone(self, finished):
        assert (finished.folder / "m.onnx").read_bytes() == finished.model_before
        assert not list((finished.folder / "cache/trtview/engines").glob("*tuning-*"))

    def test_the_saved_line_builds_the_saved_engine(self, finished, monkeypatch):
        monkeypatch.chdir(finished.folder)
        engine = Path("out/m.tuned.engine").read_bytes()
        line = shlex.split(Path("out/trtexec.txt").read_text())
        in_process(*line, "--force", "--duration=0", "--passes=clean", "--no-probes", env=finished.env)
        assert Path("out/m.tuned.engine").read_bytes() == engine

    def test_the_recording_says_all_that_was_printed(self, finished, monkeypatch):
        monkeypatch.chdir(finished.folder)
        assert json.loads(in_process("report", "out/tuning.trtview", "--json").stdout) == finished.printed

    def test_the_recording_opens_as_text_as_a_table_and_by_variant(self, finished):
        assert "random inputs, which prove little" in " ".join(in_process(finished.recording).stdout.split())
        assert len(in_process(finished.recording, "--format=csv").stdout.splitlines()) == 6
        assert "Layers" in in_process(finished.recording, "--run=baseline").stdout

    def test_two_variants_compare_layer_by_layer(self, finished):
        sides = (finished.recording, finished.recording, "--run=baseline", "--run=space-to-depth")
        diff = json.loads(in_process("diff", *sides, "--json").stdout)
        assert diff["verdict"] == "faster"
        assert diff["groups"]

    def test_its_results_are_not_overwritten_unasked(self, finished):
        refused = in_process("tune", finished.folder / "m.onnx", "-o", finished.folder / "out", status=2)
        assert "already exists" in refused.stderr


@pytest.fixture
def earlier(tmp_path):
    """A folder with an earlier tuning's results, and a file of the user's."""
    (tmp_path / "out").mkdir()
    for name in ("m.tuned.engine", "m.tuned.onnx", "m.tuned.onnx.data", "trtexec.txt", "tuning.trtview", "notes.txt"):
        write(tmp_path / "out", name, "earlier")
    return tmp_path / "out"


def names_left_from(earlier):
    return [path.name for path in earlier.iterdir() if path.read_bytes() == b"earlier"]


@slow
@simulated
def test_a_tuning_with_no_time_hands_back_the_baseline_in_place_of_earlier_results(model, earlier):
    flags = ("--steps=fp16", "--passes=clean", "--time-limit=0", "-o", earlier, "--force")
    busy_gpu = {**environment({}), "DOUBLE_OTHER_PROCESSES": "2"}
    printed = in_process("tune", model, *flags, env=busy_gpu).stdout
    assert "before trying fp16" in printed
    assert "already in use" in printed
    assert names_left_from(earlier) == ["notes.txt"]
    assert (earlier / "m.tuned.engine").exists()


@slow
def test_force_leaves_no_earlier_result_where_the_baseline_fails(model, earlier):
    in_process("tune", model, "-o", earlier, "--force", env=environment({"": {"crashes": True}}), status=3)
    assert names_left_from(earlier) == ["notes.txt"]


@pytest.mark.parametrize("bytes_left", [500, 0])
def test_force_leaves_no_earlier_result_where_the_model_is_damaged(model, earlier, bytes_left):
    model.write_bytes(model.read_bytes()[:bytes_left])
    in_process("tune", model, "-o", earlier, "--force", status=2)
    assert names_left_from(earlier) == ["notes.txt"]


@slow
def test_force_removes_a_link_and_not_what_it_points_to(model, earlier):
    (earlier / "m.tuned.engine").unlink()
    (earlier / "m.tuned.engine").symlink_to(earlier / "notes.txt")
    in_process("tune", model, "-o", earlier, "--force", env=environment({"": {"crashes": True}}), status=3)
    assert names_left_from(earlier) == ["notes.txt"]


@pytest.mark.parametrize("mistake", ["--best", "missing.onnx", "--loadInputs=x:missing.npy"])
def test_force_keeps_the_earlier_results_where_the_command_line_is_wrong(model, earlier, mistake):
    in_process("tune", model, mistake, "-o", earlier, "--force", status=2)
    assert len(names_left_from(earlier)) == 6


def test_force_never_removes_an_input(model, earlier):
    (earlier / "m.tuned.onnx").unlink()
    os.link(model, earlier / "m.tuned.onnx")
    assert "would destroy an input" in in_process("tune", model, "-o", earlier, "--force", status=2).stderr
    assert len(list(earlier.iterdir())) == 6


@slow
def test_a_crash_is_listed_with_its_cause(model):
    variants = by_step(tuning_of(model, "fp16", {"FP16": {"crashes": True}}))
    assert "died (Aborted)" in variants["fp16"]["problem"]


@pytest.fixture
def images(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("a.bin", "b.bin"):
        write(tmp_path / "images", name, random(1, 3, 16, 16).tobytes())
    write(tmp_path / "images", ".DS_Store", b"x")
    return tmp_path / "images"


@slow
@simulated
def test_fp16_inputs_are_offered_and_fed_from_a_folder_of_raw_files(model, images):
    tuning = tuning_of(model, "fp16-io", {"HALF input": timed(4)}, "--fp16", "--loadInputs=images")
    assert by_step(tuning)["fp16-io"]["outcome"] == "offered, changes the interface"
    assert tuning["best"] is None
    assert tuning["has_real_inputs"]


@slow
@simulated
def test_a_tuning_on_photographs_names_none_of_its_own_files(model, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "photos/cat.jpg")
    tuning = tuning_of(model, "graph", {}, "--loadInputs=photos", "--preprocess=imagenet", "-o", "out")
    assert tuning["has_real_inputs"]
    assert "/cat.jpg" not in json.dumps(tuning)
    assert "cat.jpg" not in (tmp_path / "out/trtexec.txt").read_text()


@slow
@simulated
def test_an_input_of_another_shape_is_named(model, images):
    np.save(images / "c.npy", random(1, 3, 9, 9))
    done = in_process("tune", model, f"--loadInputs=x:{images}", status=2)
    assert "c.npy: The shape x:1x3x9x9" in done.stderr


@slow
def test_an_engine_gets_the_run_time_options_on_the_screen(tmp_path):
    command = [*COMMAND, "tune", write_plan(tmp_path, run_ms=3), *BRIEF, "--steps=graph,fp16", "--passes=clean"]
    with Terminal(command, 100, 30) as screen:
        screen.wait_for("─ tolerance ─")
        assert screen.wait() == 0
        printed = " ".join(screen.output.rpartition(b"\x1b[?1049l")[2].decode().split())
    assert "with a CUDA graph" in printed
    assert "With its ONNX model" in printed
    assert "--useCudaGraph" in printed


@slow
def test_any_number_of_interrupts_keeps_the_best_so_far(model, tmp_path):
    builds = write(tmp_path, "builds", "")
    env = {**os.environ, **environment({"FP16": timed(4), "BF16": {"hangs_s": 99}}), "DOUBLE_BUILDS": str(builds)}
    command = [*COMMAND, "tune", model, *BRIEF, "--steps=fp16,bf16", "--passes=clean", "-o", tmp_path / "out"]

    def interrupt_unless_it_has_ended():
        running.send_signal(signal.SIGINT)
        return running.poll() is not None

    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env, text=True) as running:
        wait_for(lambda: "BF16" in builds.read_text())
        wait_for(interrupt_unless_it_has_ended)
        printed = " ".join(running.stdout.read().split())
    assert "with FP16" in printed
    assert "not measured again" in printed
    assert "before trying bf16" in printed
    assert (tmp_path / "out/m.tuned.engine").exists()


@pytest.mark.parametrize(("flag", "words"), [("--tolerance=2", "Write 2%"), ("--best", "wrong outputs")])
def test_what_would_void_the_check_is_refused(model, flag, words):
    assert words in in_process("tune", model, flag, status=2).stderr
