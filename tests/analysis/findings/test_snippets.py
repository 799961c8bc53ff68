"""A snippet fits the layers and the program that it is shown with, or is left out."""

from dataclasses import replace

import pytest

from tests.analysis.findings.asking import findings, with_layers
from tests.helpers import SAMPLES, TRTEXEC
from tests.synthetic import H200, convolution, layer, layer_run, live_run, samples
from trtview import open_run
from trtview.model.environment import Environment
from trtview.model.program import ProgramFacts


@pytest.mark.parametrize(("name", "words"), [("Transpose_1", "permutations"), ("Resize_1", "fewer channels")])
def test_moved_data_gets_advice_for_its_operation_and_no_snippet(name, words):
    finding = findings(layer_run((name, 0.3), ("Conv_2", 1)))["data-movement"]
    assert words in finding["advice"]
    assert finding["code"] is None


def test_a_trtexec_log_gets_no_python_for_its_launches():
    assert findings(open_run(TRTEXEC / "encoder-fp16"))["launch-bound"]["code"] is None


@pytest.mark.parametrize(
    ("command", "call"), [(["/usr/bin/python3", "serve.py"], "torch.cuda.Stream"), (["./detector"], "cudaStreamCreate")]
)
def test_a_program_gets_code_in_its_language(command, call):
    run = live_run(program=ProgramFacts(command=command, inferences=2000, uses_default_stream=True))
    assert call in findings(run)["default-stream"]["code"]


def test_a_c_programs_cuda_graph_needs_no_pytorch():
    run = open_run(SAMPLES / "programs/sleeper.trtview")
    run.program = replace(run.program, command=["./detector"])
    code = findings(run)["launch-bound"]["code"]
    assert "cudaGraphLaunch" in code
    assert "torch" not in code.lower()


@pytest.mark.parametrize(
    ("name", "has_code"),
    [("/stem/Conv", True), ("node_conv2d", True), ("StatefulPartitionedCall/stem/Conv2D", False), ("conv1", False)],
)
def test_only_a_model_from_pytorch_gets_pytorch(name, has_code):
    run = layer_run((convolution(name, 3, 64, 7, 2), 5), environment=H200)
    assert bool(findings(run)["narrow-stem"]["code"]) is has_code


@pytest.mark.parametrize(("groups", "has_code"), [(1, True), (58, False)])
def test_weights_are_padded_only_where_there_are_no_groups(groups, has_code):
    run = layer_run((convolution("/block/Conv", 58, 58, 3, groups=groups), 5), environment=H200)
    assert bool(findings(run)["misaligned-channels"]["code"]) is has_code


@pytest.mark.parametrize(
    ("other_type", "version", "code"),
    [("FLOAT", "10.3", "--inputIOFormats=fp16:chw"), ("INT32", "10.3", None), ("FLOAT", "11.0", None)],
)
def test_one_io_format_is_given_only_where_it_fits_every_tensor(other_type, version, code):
    types = {"image": "FLOAT", "other": other_type}
    tensors = [{"name": name, "mode": "input", "dtype": dtype, "bytes": 1 << 20} for name, dtype in types.items()]
    run = live_run(samples(h2d_ms=0.5), tensors=tensors, environment=Environment(tensorrt=version))
    run = with_layers(run, (layer("a"), 1))
    assert findings(run)["fp32-io"]["code"] == code


def test_a_larger_batch_is_not_put_on_an_input_without_one():
    environment = Environment("NVIDIA H200", shapes={"x": [1, 64, 56, 56], "scales": [4]})
    run = layer_run((convolution("c", 64, 64, 3, batch=1), 0.02), environment=environment)
    assert findings(run)["small-batch"]["code"] is None
