"""GPU memory: its parts, the activations' peak, and the gate."""

import json

import pytest

from tests.analysis.findings.asking import logged
from tests.helpers import DATA, SAMPLES, TRTEXEC, in_process
from tests.synthetic import chain, layer, layer_run, summary_line
from trtview import open_run, open_runs, summarize
from trtview.analysis.memory.parts import MemoryParts
from trtview.model.environment import Environment
from trtview.model.memory import MemoryFacts

VIT = [SAMPLES / "recordings" / f"vit-large-{name}.trtview" for name in ("fp8", "fp16")]


def test_real_parts_sum_to_the_processs_memory_and_the_peak_is_within_tensorrts():
    for run in open_runs(DATA / "families.trtview"):
        memory = summarize(run)["memory"]
        parts = [memory[f"{part}_bytes"] or 0 for part in MemoryParts._fields]
        assert sum(parts) == memory["process_bytes"]
        assert 0.5 < memory["peak_bytes"] / memory["activations_bytes"] <= 1


def test_a_skip_connection_stays_alive_until_its_last_reader():
    sizes = {"a": 100, "b": 10, "c": 1000, "d": 1}
    first, second, third, last = (layer(name, shapes=((1, 8), (1, size))) for name, size in sizes.items())
    second.info["Inputs"] = first.info["Outputs"]
    third.info["Inputs"] = second.info["Outputs"]
    last.info["Inputs"] = [*first.info["Outputs"], *third.info["Outputs"]]
    environment = Environment(memory_bytes={"activations": 4096})
    run = layer_run(*((each, 1) for each in (first, second, third, last)), environment=environment)
    memory = summarize(run)["memory"]
    assert (memory["peak_layer"], memory["peak_bytes"]) == ("c", 2 * 1110)
    assert [tensor["written_by"] for tensor in memory["largest_tensors"]] == ["c", "a", "b"]


def test_no_peak_is_given_where_a_layers_tensors_are_unknown():
    environment = Environment(memory_bytes={"activations": 4096})
    run = layer_run(("conv_myl0_1", 1), *chain("Pooling", "Reformat"), environment=environment)
    assert summarize(run)["memory"]["peak_bytes"] is None


def test_a_closed_regions_tensors_are_said_to_be_in_the_scratch():
    assert "scratch, with fused regions' tensors" in in_process("report", TRTEXEC / "encoder-fp16", "--full").stdout


def test_the_inflated_total_that_8_5_logs_first_is_not_taken():
    parts = summarize(open_run(TRTEXEC / "resnet18-fp16-a"))["memory"]
    assert parts["activations_bytes"] + parts["scratch_bytes"] == 2819584
    assert parts["weights_bytes"] == 23 << 20


def test_a_log_of_tensorrt_10_gives_the_parts(tmp_path):
    lines = ["Max Scratch Memory: 100 bytes", "Total Activation Memory: 300 bytes", "Total Weights Memory: 50 bytes"]
    memory = summarize(logged(tmp_path, "Total Device Persistent Memory: 7", *lines, summary_line(1)))["memory"]
    assert [memory[f"{part}_bytes"] for part in MemoryParts._fields] == [50, 200, 100, 7, None, None]


def test_the_log_of_a_build_gives_its_memory_by_itself():
    assert (
        summarize(open_run(TRTEXEC / "resnet18-fp16-a" / "resnet18-fp16-a.build.log"))["memory"]["activations_bytes"]
        > 0
    )


@pytest.mark.parametrize(("name", "is_advised"), [("conv", True), ("{ForeignNode[a...b]}", False)])
def test_the_scratch_of_a_closed_region_is_no_workspace_to_limit(name, is_advised):
    environment = Environment(memory=MemoryFacts(activations=1 << 30, scratch=1 << 29))
    findings = summarize(layer_run((name, 1), environment=environment))["findings"]
    assert any(finding["id"] == "large-workspace" for finding in findings) == is_advised


def test_a_diff_gives_each_sides_memory_in_all():
    sizes = json.loads(in_process("diff", *VIT, "--json").stdout)["memory_bytes"]
    assert sizes["b"] / sizes["a"] == pytest.approx(1.073, abs=0.001)


def test_sizes_in_whole_mib_cannot_judge_a_close_limit():
    sides = [TRTEXEC / "resnet18-fp16-a", TRTEXEC / "resnet18-fp16-b"]
    assert "whole MiB" in in_process("diff", *sides, "--fail-memory-above=1%", status=2).stderr


@pytest.mark.parametrize(("limit", "status"), [("5%", 1), ("10%", 0)])
def test_the_gate_bounds_the_growth_of_memory(limit, status):
    assert "+7.3%" in in_process("diff", *VIT, "--fail-memory-above", limit, status=status).stderr


def test_the_gate_does_not_pass_what_it_cannot_see():
    sides = [TRTEXEC / "resnet18-fp16-a", SAMPLES / "programs" / "sleeper.trtview"]
    assert "cannot be judged" in in_process("diff", *sides, "--fail-memory-above=5%", status=2).stderr
