"""`trtview run` on real programs. Their recordings are kept in the work folder."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import trtview

pytestmark = pytest.mark.gpu
PROGRAMS = Path(__file__).with_name("programs.py")


@pytest.fixture
def watched(engine):
    from tests.gpu import workshop

    def runs_of(*arguments, files=()):
        """Checks that the program's outputs are unchanged, and that every kernel of every engine is in a layer."""
        command, recording = [sys.executable, PROGRAMS, *arguments], workshop.WORK / f"{arguments[0]}.trtview"
        workshop.WORK.mkdir(exist_ok=True)
        done = trtview("run", *files, "--record", recording, "--force", "--", *command)
        bare = subprocess.run(command, capture_output=True, text=True, check=True)
        assert done.stdout.split()[-2:] == bare.stdout.split()[-2:]
        runs = json.loads(trtview("report", "--json", recording).stdout)["runs"]
        for run in (run for run in runs if not run["application"]["is_outside"]):
            stray = [each["name"] for each in run["unattributed_kernels"] if each["name"] not in ("memset", "copy")]
            assert run["accounting"]["kernels_ms"] > 0 and not stray and not run["warnings"]
            assert run["environment"]["gpu"]
            if not run["application"]["has_cupti"]:  # whose loading comes on top
                assert run["application"]["window_share"] <= 0.05
        return runs

    return runs_of


@pytest.fixture
def two_engines(engine):
    is_rtx = not importlib.util.find_spec("tensorrt")
    return [engine(name) for name in (("resnet50", "bert-static") if is_rtx else ("convnet", "lstm"))]


def test_two_engines_on_two_threads(watched, two_engines):
    runs = watched("threads", *two_engines, files=two_engines[:1])
    (described,) = [run for run in runs if run["name"] == two_engines[0].name]
    assert len(runs) == 2 and all(run["iterations"] > 100 and run["latency"]["wall_ms"] for run in runs)
    assert described["work"]["flops"] > 0 and any(layer["floor_ms"] for layer in described["layers"])


def test_a_graph(watched, two_engines):
    (run,) = watched("graph", two_engines[1])
    assert (
        run["application"]["graph_share"] > 0.99
        and run["accounting"]["kernels_ms"] < run["latency"]["wall_ms"]["median"]
    )


def test_a_program_that_sleeps_and_copies_from_pageable_memory(watched, two_engines):
    (run,) = watched("sleeper", two_engines[0])
    assert [round(gap["gap_s"], 1) for gap in run["idle"] if gap["samples"] > 2][-2:] == [0.1, 1.0]
    assert run["idle"][-1]["phases_ms"]["h2d_call"] > 0 and "pageable-copies" in [
        each["id"] for each in run["findings"]
    ]


def test_onnx_runtime(watched):
    if not importlib.util.find_spec("onnxruntime_ep_nv_tensorrt_rtx"):
        pytest.skip("needs ONNX Runtime's TensorRT-RTX provider")
    from tests.gpu import workshop

    (run,) = watched("ort", workshop.model("resnet50"))
    assert len(run["layers"]) > 50 and run["iterations"] > 100


def test_torch_tensorrt_with_an_operation_between_two_engines(watched):
    if not importlib.util.find_spec("torch_tensorrt"):
        pytest.skip("needs Torch-TensorRT")
    *engines, outside = watched("torch")
    assert len(engines) == 2 and any("max_pool" in each["name"] for each in outside["unattributed_kernels"])
