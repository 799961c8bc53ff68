"""What `trtview run` costs a program, and how fast a program it can follow."""

import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.results import Result
from tests.helpers import COMMAND, ROOT, trtview
from tests.inject.programs import build_program


class _Way(NamedTuple):
    """How a program runs its engine."""

    name: str
    engine: str
    arguments: tuple[str, ...] = ()


class _Started(NamedTuple):
    """A program, and how it is watched."""

    kind: str
    process: subprocess.Popen


_WAYS = (
    _Way("GPU-bound", "resnet50-batch32"),
    _Way("CUDA graph", "resnet50", ("graph",)),
    _Way("launch-bound", "resnet50"),
)
_FLAGS_OF_RUN = {"run": [], "run --no-kernels": ["--no-kernels"]}
_MOST_OVER_BARE = {"run": 1.02, "run --no-kernels": 1.02, "dormant": 1.005}
_KINDS = ("bare", *_MOST_OVER_BARE)


def on_a_gpu(groups: int = 4, rounds: int = 25) -> list[Result]:
    """Times a program with trtview and without.

    The host's speed keeps changing, so each short turn is set against the bare program's turn beside it.
    Few turns hold a kernel window, and the median leaves them out.
    """
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for way in _WAYS:
            turns_s = _turns_s(way, groups, rounds, Path(folder))
            for kind, limit in _MOST_OVER_BARE.items():
                ratios = np.divide(turns_s[kind], turns_s["bare"])
                by_group = " ".join(f"{np.median(group):.3f}" for group in np.split(ratios, groups))
                note = f"{median(turns_s['bare']) * 1000:.3f} ms; {by_group}"
                what = f"{way.name}, {kind}: median wall over the bare program's"
                results.append(Result(what, float(np.median(ratios)), None, limit, note))
        reports = [json.loads(path.read_text()) for path in Path(folder).iterdir()]
    share = max(run["application"]["window_share"] for report in reports for run in report["runs"])
    return [*results, Result("the share of the time in kernel windows", share, None, 0.05)]


def _turns_s(way: _Way, groups: int, rounds: int, folder: Path) -> dict[str, list[float]]:
    turns_s = defaultdict(list)
    generator = random.Random(0)
    dormant = dict(line.split("=", 1) for line in trtview("env", "--format", "plain").stdout.splitlines())
    with contextlib.ExitStack() as stack:
        started = []
        for number, kind in enumerate(_KINDS * groups):
            process = _start(way, kind, folder / f"{way.name} {number}.json", dormant)
            started.append(_Started(kind, stack.enter_context(process)))
        assert all(process.stdout.readline() == "ready\n" for _, process in started)
        for first in range(0, len(started), len(_KINDS)):
            for _ in range(rounds):
                for kind, process in generator.sample(started[first : first + len(_KINDS)], len(_KINDS)):
                    print(file=process.stdin, flush=True)
                    turns_s[kind].append(float(process.stdout.readline()))
        for _, process in started:
            process.stdin.close()
        for _, process in started:
            process.stdout.read()
    return turns_s


def _start(way: _Way, kind: str, report: Path, dormant: dict[str, str]) -> subprocess.Popen:
    from tests.gpu import workshop

    command = [sys.executable, ROOT / "tests/gpu/programs.py", "turns", workshop.engine(way.engine), *way.arguments]
    if kind in _FLAGS_OF_RUN:
        command = [*COMMAND, "run", *_FLAGS_OF_RUN[kind], "-o", report, "--", *command]
    environment = os.environ | dormant if kind == "dormant" else None
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def keeping_up(count: int = 100_000) -> list[Result]:
    """Follows a C program whose driver is a fake."""
    with tempfile.TemporaryDirectory() as folder:
        program, variables = build_program(Path(folder), "-O2")
        done = trtview("run", "--json", "-o", "-", "--", program, "paced", count, env=variables)
    (run,) = json.loads(done.stdout)["runs"]
    note = f"{run['throughput_qps']:,.0f} a second"
    return [Result("inferences seen over those made", run["application"]["inferences"] / count, 1, None, note)]
