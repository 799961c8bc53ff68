"""Which operations a layer or a region holds."""

from collections import Counter

import pytest

from tests.helpers import SAMPLES, TRTEXEC, in_process, sample_file
from tests.synthetic import layer, layer_run
from trtview import open_run, summarize
from trtview.model.graph import Graph, GraphNode, Origins

ENCODER = SAMPLES / "onnx" / "encoder-opset16.onnx"
ONLY_A_PROFILE = sample_file("encoder-fp16", "profile.json")
ENCODER_RUNS = [TRTEXEC / "encoder-fp16", TRTEXEC / "encoder-fp16-names", ONLY_A_PROFILE]


@pytest.mark.slow
@pytest.mark.parametrize("path", ENCODER_RUNS, ids=lambda path: path.name)
def test_the_graph_lists_a_regions_operations(path):
    region, reformat = summarize(open_run(path, ENCODER))["layers"]
    types = Counter(op["type"] for op in region["ops"])
    assert types["MatMul"] == 25
    assert types["Softmax"] == 4
    assert all(op["inferred"] for op in region["ops"])
    assert reformat["ops"] == []


@pytest.mark.slow
@pytest.mark.parametrize("path", ENCODER_RUNS, ids=lambda path: path.name)
def test_the_report_counts_a_regions_operations_by_type(path):
    assert "MatMul  x25 (inferred)" in in_process(path, ENCODER, "--full").stdout


def test_with_no_evidence_a_region_still_says_what_it_is():
    assert "many operations timed as one row" in in_process(ONLY_A_PROFILE).stdout


def ops_of(row, key):
    return [op[key] for op in row["ops"]]


def test_the_walk_stops_at_other_layers_and_earlier_regions():
    nodes = [
        GraphNode("a", "Op", ("t0",), ("t1",)),
        GraphNode("b", "Op", ("t1",), ("t2",)),
        GraphNode("c", "Op", ("t2",), ("t3",)),
        GraphNode("d", "Op", ("t3",), ("t4",)),
        GraphNode("e", "Op", ("t4", "t1"), ("t5",)),
    ]
    layers = [("{ForeignNode[w.bias...b]}", 1), ("c", 1), ("{ForeignNode[w2...w3]}", 1)]
    rows = summarize(layer_run(*layers, origins=Origins(Graph(nodes, ["t5"]))))["layers"]
    assert [ops_of(row, "name") for row in rows] == [["a", "b"], ["c"], ["d", "e"]]


@pytest.fixture
def rows_of_two_regions():
    fused = layer("x + y_myl0_0", nodes=["n[0]", "soft"])
    sharing_a_node = layer("k_myl0_1", nodes=["soft"])
    return summarize(layer_run((fused, 1), (sharing_a_node, 1), ("z_myl1_0", 1)))["layers"]


def test_metadata_wins_and_is_many_to_many(rows_of_two_regions):
    assert [ops_of(row, "name") for row in rows_of_two_regions] == [["n[0]", "soft"], ["soft"], ["z"]]


def test_only_an_operation_from_a_name_is_inferred(rows_of_two_regions):
    assert [ops_of(row, "inferred") for row in rows_of_two_regions] == [[False, False], [False], [True]]


def test_a_names_ending_says_which_region_it_is_in(rows_of_two_regions):
    first, second, third = (row["region"] for row in rows_of_two_regions)
    assert first == second
    assert third != first
