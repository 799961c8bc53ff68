"""Engines in PyTorch's archives, ONNX graphs and the headers of plans."""

import base64
import io
import json
import os
import pickle
import zipfile

import pytest

from tests.helpers import COMMAND, SAMPLES, in_process, write
from tests.plans import plan_bytes
from tests.synthetic import write_onnx
from tests.terminal import Terminal
from trtview.formats.onnx_graph import read_onnx
from trtview.formats.torch_archive import find_engines
from trtview.model.plan import read_plan_header

PLANS = {"block_0": plan_bytes(), "block_1": plan_bytes(sample="rtx1.6-encoder")}


class Trap:
    """Makes a folder if it is ever unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def state(name):
    """Returns an engine as Torch-TensorRT pickles it."""
    return ["7", name, "0%9%0%0%NVIDIA H200", base64.b64encode(PLANS[name]).decode(), "x", "y"]


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def test_engines_are_found_without_unpickling(tmp_path):
    inner = zipped({"obj/data.pkl": pickle.dumps(state("block_1"), 2)})
    members = {
        "m/data.pkl": pickle.dumps([Trap(tmp_path / "sprung"), state("block_0")], 2),
        "m/custom_obj_1": inner,
        "m/0": b"\x80\x02\xff",
    }
    assert dict(find_engines(write(tmp_path, "m.ts", zipped(members)))) == PLANS
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("kind", [bytes, bytearray])
def test_a_plan_stored_as_bytes_comes_out_intact(tmp_path, protocol, kind):
    plan = PLANS["block_0"] + bytes(range(256))
    path = write(tmp_path, "m.pth", zipped({"data.pkl": pickle.dumps({"engine": kind(plan)}, protocol)}))
    assert [engine.plan for engine in find_engines(path)] == [plan]


@pytest.mark.slow
def test_several_engines_are_listed_and_one_is_picked(tmp_path, simulated_workers):
    path = write(tmp_path, "m.ep", zipped({"data.pkl": pickle.dumps([state(name) for name in PLANS], 2)}))
    message = in_process(path, status=2).stderr
    assert "1: block_0" in message
    assert "2: block_1" in message
    assert "PyTorch spends between them is not measured" in message
    done = in_process("report", "--json", path, "--run=2", "--duration=0", "--no-probes", "--passes=layers")
    (run,) = json.loads(done.stdout)["runs"]
    assert len(run["layers"]) == 70
    assert "holds 2 engines" in run["warnings"][0]


@pytest.mark.slow
def test_an_unpacked_engine_goes_on_a_hang_up(tmp_path, doubles):
    path = write(tmp_path, "m.ep", zipped({"data.pkl": pickle.dumps(state("block_0"), 2)}))
    (tmp_path / "scratch").mkdir()
    with Terminal([*COMMAND, path], env={"TMPDIR": str(tmp_path / "scratch")}) as terminal:
        terminal.wait_for("kernel us")
        terminal.hang_up()
        assert terminal.wait() == 129
        assert not list((tmp_path / "scratch").iterdir())


def test_an_archive_with_no_engine_is_refused(tmp_path):
    assert "no TensorRT engine" in in_process(write(tmp_path, "a.zip", zipped({"a": "b"})), status=2).stderr


def test_an_archive_that_is_cut_short_is_refused(tmp_path):
    assert "damaged" in in_process(write(tmp_path, "b.zip", zipped({"a": "b"})[:40]), status=2).stderr


@pytest.mark.parametrize("path", sorted((SAMPLES / "onnx").iterdir()), ids=lambda path: path.name)
def test_graphs_read_as_the_onnx_package_reads_them(path):
    graph = pytest.importorskip("onnx").load(path, load_external_data=False).graph
    ours, weight_files, dynamic_inputs = read_onnx(str(path))
    assert ours.nodes == [
        (node.name, node.op_type, tuple(filter(None, node.input)), tuple(node.output)) for node in graph.node
    ]
    assert ours.outputs == [output.name for output in graph.output]
    assert weight_files
    assert dynamic_inputs == [value.name for value in graph.input if is_dynamic(value)]


def is_dynamic(value):
    return any(size.dim_value < 1 for size in value.type.tensor_type.shape.dim)


def test_modules_come_from_the_default_exporters_metadata(tmp_path):
    onnx = pytest.importorskip("onnx")
    write_onnx(tmp_path / "model.onnx", [("node_linear", "Relu"), ("node_relu", "Relu"), ("bare", "Relu")])
    model = onnx.load(tmp_path / "model.onnx")
    scopes = (": Net/blocks.0: Block/blocks.0.fc: Linear/linear: aten.linear.default", ": Net/relu: aten.relu.default")
    for node, scope in zip(model.graph.node, scopes):
        node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value="/home/someone/model.py")
        node.metadata_props.add(key="namespace", value=scope)
    onnx.save(model, tmp_path / "model.onnx")
    graph = read_onnx(str(tmp_path / "model.onnx")).graph
    assert graph.modules == {"node_linear": "blocks.0.fc", "node_relu": ""}
    assert b"someone" not in graph.skeleton


def test_real_plan_headers():
    old = read_plan_header(bytes.fromhex("7074727400000000e8000000000000002fd37f010000000002800100"))
    rtx = read_plan_header(bytes.fromhex("767472740000000002000000000000004c2614030000000001060178"))
    assert old.built_by == "TensorRT 8.5 (plan format 232)"
    assert old.size_bytes == 25_154_351
    assert rtx.built_by == "TensorRT-RTX 1.6.1.120"
    assert rtx.is_rtx is True
