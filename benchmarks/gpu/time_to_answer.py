"""How long a user waits. The first launch, which fills the runtime cache, is left out."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.results import Result
from tests.gpu import workshop
from tests.helpers import COMMAND, trtview
from tests.terminal import Terminal

PASS_S = 3


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _until_kernels_s(engine: Path) -> float:
    with Terminal([*COMMAND, engine], 120, 40, emulate=False) as viewer:
        waited_s = _seconds(lambda: viewer.wait_for("kernel us"))
        viewer.press("q")
        viewer.wait()
    return waited_s


def measure() -> list[Result]:
    engine, faster, slower = map(workshop.engine, ("vit", "convnet", "convnet-enlarged"))
    trtview("report", engine, "--duration=0", "--passes=clean")
    bare = [sys.executable, Path(__file__).with_name("bare_loop.py"), engine]
    with tempfile.TemporaryDirectory() as folder:
        record_s = _seconds(lambda: trtview("record", engine, "-o", f"{folder}/run.trtview"))
    bare_s = _seconds(
        lambda: subprocess.run(bare, input=f"{PASS_S}\n{PASS_S} profiled\n", text=True, capture_output=True, check=True)
    )
    return [
        Result("ViT-S: seconds until kernels are on screen", _until_kernels_s(engine), None, 5),
        Result("a default record over a bare script", record_s / bare_s, None, 1, f"{record_s:.1f} s, {bare_s:.1f} s"),
        Result(
            "seconds for a live diff with a clear result", _seconds(lambda: trtview("diff", faster, slower)), None, 15
        ),
    ]
