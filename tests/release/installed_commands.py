"""Every command that needs no GPU, as a user of an installed trtview would type it."""

import subprocess
from typing import NamedTuple

import numpy as np

from tests.helpers import SAMPLES, TRTEXEC
from tests.plans import write_plan

_SLOW = SAMPLES / "recordings/resnet50-b32.trtview"
_FAST = SAMPLES / "recordings/resnet50-b32-s2d.trtview"
_PROGRAMS = SAMPLES / "programs"
_STUDIES = SAMPLES / "studies"
_PAGE = "DecompressionStream"  # from the page's script


class Use(NamedTuple):
    """A command line, something that it must say, and its exit status."""

    arguments: list
    says: str
    status: int = 0


# The files with no folder are in the working one: see `write_inputs`.
WITH_NO_GPU = [
    Use(["--version"], "trtview "),
    Use([_SLOW], "conv1"),
    Use(["report", TRTEXEC / "resnet18-fp32"], "resnet18-fp32"),
    Use(["report", TRTEXEC / "resnet18-fp32", SAMPLES / "onnx/resnet18.onnx", "--json"], '"layers"'),
    Use(["report", _SLOW, "--format=html"], _PAGE),
    Use(["report", _SLOW, "--format=markdown"], "| --- |"),
    Use(["report", _SLOW, "--format=csv", "--filter=re:conv1"], "conv1"),
    Use(["report", _SLOW, "--format=perfetto"], "traceEvents"),
    Use(["report", _SLOW, "--format=trtexec"], "averageMs"),
    Use(["report", _SLOW, "--fail-above=1ms"], "The gate tripped", 1),
    Use(["report", SAMPLES / "nsight/resnet50-graph.sqlite"], "Nsight"),
    Use(["report", _PROGRAMS / "pipeline.trtview"], "frame"),
    Use(["report", _STUDIES / "resnet50-tuning.trtview"], "1.23 ms"),
    Use(["report", _STUDIES / "t5-check.trtview", "--format=html"], "last_hidden_state"),
    Use(["report", _STUDIES / "convnet-capacity.trtview"], "p99"),
    Use(["diff", _SLOW, _FAST, "--fail-above=5%"], "The gate passed"),
    Use(["diff", _SLOW, _FAST, "--format=html"], _PAGE),
    Use(["diff", _PROGRAMS / "torch-a.trtview", _PROGRAMS / "torch-b.trtview"], "engine"),
    Use(["diff", _SLOW, _SLOW, _FAST], "3 runs"),
    Use(["diff", _SLOW, _SLOW, _FAST, "--trend"], "Over 3 recordings"),
    Use(["check", "expected.npy", "expected.npy", "--json"], '"right"'),
    Use(["check", "expected.npy", "wrong.npy", "--json"], '"wrong"', 1),
    Use(["demo"], "replay"),
    Use(["demo", "--replay", "--format=html"], _PAGE),
    Use(["attach", "--json"], '"programs"'),
    Use(["completion", "bash"], "_python_argcomplete"),
    Use(["completion", "zsh"], "_python_argcomplete"),
    Use(["completion", "fish"], "complete "),
    Use(["doctor"], "TensorRT"),
    # These need a GPU, and must say what is missing.
    Use(["model.engine"], "TensorRT", 3),
    Use(["record", "model.engine", "-o", "run.trtview"], "TensorRT", 3),
    Use(["capacity", "model.engine", "--budget=10ms"], "TensorRT", 3),
    Use(["tune", SAMPLES / "onnx/resnet18.onnx", "-o", "tuned"], "TensorRT", 3),
]


def write_inputs(folder):
    np.save(folder / "expected.npy", np.arange(10.0))
    np.save(folder / "wrong.npy", np.arange(10.0)[::-1])
    write_plan(folder)


def failures_of(trtview, uses, **options):
    """Runs each use, and returns what went wrong in those that failed."""
    failures = []
    for use in uses:
        done = subprocess.run(list(map(str, [trtview, *use.arguments])), capture_output=True, text=True, **options)
        said = done.stdout + done.stderr
        has_crashed = "Traceback" in done.stderr or "internal error" in done.stderr
        if has_crashed or done.returncode != use.status or use.says not in said:
            failures.append(f"{use}: exit status {done.returncode}: {said[-600:]}")
    return failures
