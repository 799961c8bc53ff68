"""Which numbered modules are summed, and which stay apart."""

import pytest

from tests.synthetic import layer_run
from trtview import compare, summarize
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.tree import Tree


def numbered(*patterns):
    return [pattern.format(number) for number in range(3) for pattern in patterns]


def run_of(names):
    return layer_run(*((name, 1) for name in names))


MODELS = {
    "a detector": (numbered("/model.{}/conv/Conv"), {"model.0", "model.1", "model.2"}),
    "a detector with more after it": (
        [*numbered("/model.{}/conv/Conv"), "/end2end/Gather", "/end2end/Concat"],
        {"model.0", "model.1", "model.2", "end2end"},
    ),
    "a sequence of sequences": (
        numbered("/net.{0}/net.{0}.0/Conv", "/net.{0}/net.{0}.1/Relu"),
        {"net.0", "net.1", "net.2"},
    ),
    "a perceptron": (numbered("/layers.{}/Gemm"), {"layers.0", "layers.1", "layers.2"}),
    "nothing but a transformer's blocks": (numbered("/h.{}/attn/MatMul", "/h.{}/mlp/Gemm"), {"h"}),
    "stages": (numbered("/layer1.{}/Conv", "/layer2.{}/Conv"), {"layer1", "layer2"}),
}


@pytest.mark.parametrize("model", MODELS)
def test_the_time_by_module_has_the_models_own_parts(model):
    names, modules = MODELS[model]
    assert set(summarize(run_of(names))["by_module"]) == modules


@pytest.mark.parametrize("model", MODELS)
def test_the_tree_has_the_same_modules(model):
    names, modules = MODELS[model]
    tree = Tree(LayerContents(run_of(names)), "module", "profiler")
    assert {node.label.removesuffix(".*") for node in tree.root.children} == modules


def test_a_diff_names_the_one_module_that_changed():
    names = numbered("/model.{}/conv/Conv")
    slower = layer_run(*zip(names, (1, 3, 1)))
    assert compare(run_of(names), slower)["by_module"] == {"model.1": 2, "model.0": 0, "model.2": 0}


@pytest.mark.parametrize(
    "name", ["input.52 copy", "x.3_clone_1 copy [profile 1]", "Reformatting CopyNode for Network Input input.1"]
)
def test_a_numbered_tensor_names_no_module(name):
    by_module = summarize(run_of([*numbered("/net.{}/Conv"), name]))["by_module"]
    assert set(by_module) == {"net.0", "net.1", "net.2", "unattributed"}
