"""How soon a 5% gate decides on a launch-bound engine. Each diff's recording and output are kept in the work folder."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.results import Result
from tests.gpu import workshop
from tests.helpers import trtview
from trtview.analysis.compare.gate import PASSED, TRIPPED

_TARGET_S = 20
_TIME_LIMIT_S = 25
_NO_FURTHER_ROUNDS_AFTER_S = 55  # so that slow diffs cannot make the whole benchmark long
_ADDED_CONVOLUTIONS = 10 if workshop.IS_RTX else 19  # ResNet-50 makes 65 launches on RTX, and 125 on TensorRT 8.5
_CHANNELS = 8
_SCORES_AS_AN_IMAGE = [-1, _CHANNELS, 5, 25]
_SCORES = [-1, 1000]


def with_tiny_convolutions(model: onnx.ModelProto, count: int) -> onnx.ModelProto:
    """Sends ResNet's scores through a chain of tiny 3x3 convolutions. A ReLU after each keeps them from merging."""
    graph = model.graph
    (output,) = graph.output
    dtype = helper.tensor_dtype_to_np_dtype(output.type.tensor_type.elem_type)
    generator = np.random.default_rng(0)

    def add(operator: str, inputs: list[str], constant: np.ndarray | None = None, **attributes: object) -> str:
        name = f"/added/{len(graph.node)}/{operator}"
        if constant is not None:
            graph.initializer.append(numpy_helper.from_array(constant, f"{name}.constant"))
            inputs = [*inputs, f"{name}.constant"]
        graph.node.append(helper.make_node(operator, inputs, [f"{name}_output"], name, **attributes))
        return f"{name}_output"

    tensor = add("Reshape", [output.name], np.array(_SCORES_AS_AN_IMAGE, np.int64))
    for _ in range(count):
        weights = generator.normal(0, 0.15, (_CHANNELS, _CHANNELS, 3, 3)).astype(dtype)
        tensor = add("Conv", [tensor], weights, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
        tensor = add("Relu", [tensor])
    output.name = add("Reshape", [tensor], np.array(_SCORES, np.int64))
    return model


def _engine_with_more_launches() -> Path:
    path = workshop.ENGINES / "resnet50-more-launches.engine"
    if not path.exists():
        source, ranges = workshop.BUILDS["resnet50"]
        model = with_tiny_convolutions(onnx.load(workshop.model(source)), _ADDED_CONVOLUTIONS)
        onnx.save(model, path.with_suffix(".onnx"))
        workshop.build_engine(path.with_suffix(".onnx"), ranges, path)
    return path


def _gate(name: str, a: Path, b: Path, *flags: str, expected: int, deadline: float) -> Iterator[Result]:
    stem = workshop.WORK / "gate" / f"{workshop.ENGINES.name}-{name}"
    stem.parent.mkdir(exist_ok=True)
    started = time.perf_counter()
    limit_s = min(_TIME_LIMIT_S, max(deadline - started, 0))
    options = ("--fail-above=5%", f"--time-limit={limit_s:.0f}", "--json", "--force", "--record", f"{stem}.trtview")
    done = trtview("diff", a, b, *options, *flags, status=None)
    seconds = time.perf_counter() - started
    Path(f"{stem}.stderr").write_text(done.stderr)
    Path(f"{stem}.json").write_text(done.stdout)
    diff = json.loads(done.stdout or "{}")
    yield Result(f"{name}: the exit status", done.returncode, expected, expected, done.stderr.strip()[-400:])
    yield Result(f"{name}: seconds", seconds, None, _TARGET_S, f"{diff.get('summary')} {diff.get('launch_bound')}")


def measure() -> Iterator[Result]:
    engine = workshop.engine("resnet50")
    deadline = time.perf_counter() + _NO_FURTHER_ROUNDS_AFTER_S
    for number in (1, 2, 3):
        yield from _gate(f"itself-{number}", engine, engine, expected=PASSED, deadline=deadline)
    slower = _engine_with_more_launches()
    deadline = max(deadline, time.perf_counter() + _TARGET_S)
    yield from _gate("more-launches", engine, slower, "--different-outputs", expected=TRIPPED, deadline=deadline)
