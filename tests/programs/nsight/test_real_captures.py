"""Real captures give the engines, inferences and kernel times that their own tables hold."""

import json

import numpy as np
import pytest

from tests.helpers import SAMPLES, in_process, sample_file
from tests.programs.nsight.captures import FOLDER, NAMES, answer, copy_of, id_of
from trtview import open_run, open_runs, summarize
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.kernel_trace import NO_LAYER


def finding_ids(run):
    return [finding["id"] for finding in summarize(run)["findings"]]


@pytest.mark.parametrize(
    ("name", "layers_and_inferences"),
    [
        ("pipeline", [(70, 12), (125, 12)]),
        ("graph-nodes", [(70, 103)]),
        ("graph-whole", [(70, 103)]),
        ("trtexec-vit", [(2, 40)]),
        ("sleeper", [(7, 230)]),
    ],
)
def test_each_engine_has_its_layers_and_inferences(tmp_path, name, layers_and_inferences):
    runs = open_runs(copy_of(name, tmp_path))
    assert [(len(run.layers), run.program.inferences) for run in runs] == layers_and_inferences


@pytest.mark.parametrize("name", NAMES)
def test_every_kernel_is_in_a_layer_and_their_times_add_up(tmp_path, name):
    path = copy_of(name, tmp_path)
    total_ms = 0
    for run in open_runs(path):
        assert NO_LAYER not in [launch.layer for launch in run.trace.launches]
        is_kernel = [launch.kind == "kernel" for launch in run.trace.launches]
        total_ms += run.trace.mean_ms[is_kernel].sum() * run.trace.inferences
    assert total_ms == pytest.approx(answer(path, "SELECT sum(end - start) / 1e6 FROM CUPTI_ACTIVITY_KIND_KERNEL"))


def test_small_windows_give_the_same_figures(tmp_path, monkeypatch):
    path = copy_of("pipeline", tmp_path)
    at_once = open_runs(path)
    monkeypatch.setattr("trtview.programs.nsight.output._USUAL_EVENTS_IN_A_WINDOW", 400)
    for run, whole in zip(open_runs(path), at_once, strict=True):
        np.testing.assert_allclose(run.kernel_ms, whole.kernel_ms, rtol=1e-6)
        np.testing.assert_array_equal(run.samples["wall_ms"], whole.samples["wall_ms"])


def test_a_program_gives_the_same_layers_as_under_trtview_run(tmp_path):
    captured = open_run(copy_of("sleeper", tmp_path))
    watched = open_run(FOLDER / "sleeper.trtview")
    assert [layer.name for layer in captured.layers] == [layer.name for layer in watched.layers]
    np.testing.assert_allclose(captured.kernel_ms, watched.kernel_ms, rtol=0.1)


def test_copies_from_pageable_memory_are_found(tmp_path):
    assert "pageable-copies" in finding_ids(open_run(copy_of("sleeper", tmp_path)))


def test_the_device_comes_from_the_capture(tmp_path):
    environment = open_run(copy_of("trtexec-vit", tmp_path)).environment
    assert environment.gpu == "NVIDIA H200"
    assert environment.device.compute_capability == "9.0"
    assert environment.device.sm_count == 132
    assert environment.device.memory_gbps == pytest.approx(4814.304)


def test_a_graph_that_was_traced_whole_gets_its_gpu_time_and_the_flag(tmp_path):
    path = copy_of("graph-whole", tmp_path)
    run = open_run(path)
    mean_ms = answer(path, "SELECT avg(end - start) / 1e6 FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE")
    assert run.samples["compute_ms"][3:].mean() == pytest.approx(mean_ms)
    assert "from 3 inferences without it. Give nsys --cuda-graph-trace=node" in run.warnings[0]


def test_a_pipeline_opens_on_its_frames(tmp_path):
    frames = json.loads(in_process("report", "--json", copy_of("pipeline", tmp_path)).stdout)["frames"]
    assert frames["range"] == "frame"
    assert {stage["name"] for stage in frames["stages"]} >= {"decode", "engine 1", "crop", "engine 2"}
    assert frames["stages"][0]["ms"]["median"] == pytest.approx(3, rel=0.05)


def test_plain_launches_before_a_graph_are_not_taken_for_a_wake_up(tmp_path):
    (gap,) = summarize(open_run(copy_of("graph-nodes", tmp_path)))["idle"]
    assert gap["samples"] == 1  # the graph's first launch, and not the two plain ones


def test_long_enqueues_under_nsight_do_not_call_for_a_graph(tmp_path):
    for run in open_runs(copy_of("pipeline", tmp_path)):
        assert "launches-under-a-tracer" in finding_ids(run)
        assert not any("graph" in finding["advice"] for finding in summarize(run)["findings"])


def test_one_end_of_a_region_does_not_name_its_module(tmp_path):
    layers = summarize(open_run(copy_of("trtexec-vit", tmp_path)))["layers"]
    assert [layer["module"] for layer in layers] == ["patch_embed.proj", None]


def test_a_model_beside_it_gives_floors(tmp_path):
    run = open_run(copy_of("trtexec-vit", tmp_path), SAMPLES / "onnx" / "vit-opset16.onnx")
    assert summarize(run)["work"]["flops"] == pytest.approx(73.6e9, rel=0.01)
    floors = RunAnalysis(run).floors
    kernels = range(len(run.layers), len(run.layers) + len(run.trace.launches))
    assert sum(floors.of(leaf) is not None for leaf in kernels) >= 12 * 6  # each block's products


def test_layer_information_beside_it_describes_the_engine_that_it_fits(tmp_path):
    described = open_run(SAMPLES / "recordings" / "resnet50-b32.trtview")
    (tmp_path / "layers.json").write_text(json.dumps(described.layer_info))
    resnet, vit = open_runs(copy_of("pipeline", tmp_path), tmp_path / "layers.json")
    assert all(layer.info for layer in resnet.layers)
    assert not any(layer.info for layer in vit.layers)


def test_layer_information_of_another_engine_is_left_out(tmp_path):
    other = sample_file("resnet18-fp32", "layers.json")
    run = open_run(copy_of("trtexec-vit", tmp_path), other)
    assert "fits none of the program's engines" in run.warnings[0]


def test_the_programs_own_ranges_inside_an_enqueue_are_no_layers(tmp_path):
    changes = f"""INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid, domainId)
        SELECT start + 1, end - 1, 59, 'mine', globalTid, 0 FROM NVTX_EVENTS WHERE textId IN {id_of("%::enqueue")}"""
    assert len(open_run(copy_of("trtexec-vit", tmp_path, changes)).layers) == 2
