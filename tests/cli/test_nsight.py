"""The commands on captures of Nsight Systems. A shell script stands in for `nsys`."""

import gzip
import json
import os
import stat

import pytest

from tests.helpers import SAMPLES, in_process
from tests.programs.nsight.captures import copy_of
from trtview.cli.outputs import formats

REPORT = b"NVIDIA Tegra Profiler Report 1.\n\0"


@pytest.fixture
def capture(tmp_path):
    return copy_of("trtexec-vit", tmp_path)


@pytest.fixture
def nsys(tmp_path, monkeypatch):
    """A function that makes a script the only `nsys`. Its fifth argument is the file to write."""
    monkeypatch.setattr("trtview.programs.nsight.export._USUAL_PLACES", ())
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def install(script):
        (folder / "nsys").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "nsys").chmod(0o755)

    return install


@pytest.fixture
def report(tmp_path):
    (tmp_path / "my run.nsys-rep").write_bytes(REPORT)
    return tmp_path / "my run.nsys-rep"


def runs_in(*arguments):
    return json.loads(in_process("report", "--json", *arguments).stdout)["runs"]


@pytest.mark.parametrize("name", [name for name in formats() if name != "trtexec"])
def test_no_format_holds_the_environment_or_an_argument(capture, name):
    written = in_process("report", capture, "--format", name).stdout
    assert "ForeignNode" in written
    assert "made-up" not in written
    assert "loadEngine" not in written


def test_totals_over_a_whole_capture_are_not_drawn_as_a_timeline(tmp_path):
    path = copy_of("trtexec-vit", tmp_path, "DROP TABLE NVTX_EVENTS")
    assert "gemm 64x128" in in_process("report", path).stdout
    assert "gemm" not in in_process("report", path, "--format=perfetto", status=None).stdout


def test_the_capture_and_its_folder_stay_as_they_were(capture):
    before = capture.read_bytes()
    runs_in(capture)
    assert capture.read_bytes() == before
    assert [path.name for path in capture.parent.glob("*.sqlite*")] == [capture.name]


@pytest.mark.parametrize("name", ["what? 100% #1.db", "packed.sqlite.gz"])
def test_any_name_opens_and_so_does_gzip(capture, name):
    data = capture.read_bytes()
    capture.with_name(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert runs_in(capture.with_name(name))[0]["layers"] == runs_in(capture)[0]["layers"]


def test_a_stretch_is_chosen_in_seconds(capture):
    (run,) = runs_in(capture, "--from", "1.07", "--to", "1.09s")
    assert run["application"]["inferences"] in (9, 10)


def test_a_stretch_of_anything_else_is_refused():
    done = in_process("report", SAMPLES / "recordings" / "vit.trtview", "--from", "1", status=2)
    assert "there is none here" in done.stderr


def test_a_stretch_that_ends_before_it_begins_is_refused(capture):
    assert "later than --from" in in_process("report", capture, "--from=2", "--to=1", status=2).stderr


def test_a_gate_does_not_take_nsights_launches_for_a_regression(tmp_path):
    sides = [SAMPLES / "recordings" / "vit-trt8.5.trtview", copy_of("trtexec-vit", tmp_path)]
    assert "--metric layers" in in_process("diff", *sides, "--fail-above=5%", status=2).stderr
    in_process("diff", *sides, "--fail-above=5%", "--metric=layers", status=0)


@pytest.mark.parametrize("metric", ["wall", "layers"])
def test_tracing_a_graph_by_node_does_not_trip_a_gate(tmp_path, metric):
    sides = [copy_of(name, tmp_path) for name in ("graph-whole", "graph-nodes")]
    done = in_process("diff", *sides, "--fail-above=2%", f"--metric={metric}", status=2)
    assert "did not trace the two sides alike" in done.stderr


def test_a_slower_graph_that_was_traced_whole_is_not_put_down_to_gaps_or_passed_on_its_layers(tmp_path):
    (tmp_path / "b").mkdir()
    slowed = "UPDATE CUPTI_ACTIVITY_KIND_GRAPH_TRACE SET start = start - (end - start)"
    sides = [copy_of("graph-whole", tmp_path), copy_of("graph-whole", tmp_path / "b", slowed)]
    assert "gaps" not in in_process("diff", *sides, "--fail-above=5%", "--metric=compute", status=1).stdout
    in_process("diff", *sides, "--fail-above=5%", "--metric=layers", status=2)


def test_totals_over_a_whole_capture_are_not_set_against_an_inference(tmp_path):
    sides = [SAMPLES / "recordings" / "vit-trt8.5.trtview", copy_of("trtexec-vit", tmp_path, "DROP TABLE NVTX_EVENTS")]
    assert "has no inference to compare" in in_process("diff", *sides, status=2).stderr


def test_two_captures_that_were_made_alike_are_gated(tmp_path):
    (tmp_path / "b").mkdir()
    tables = ["NVTX_EVENTS", *(f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("RUNTIME", "KERNEL", "MEMCPY", "MEMSET"))]
    slowed = "".join(f"UPDATE {table} SET start = start * 2, end = end * 2;" for table in tables)
    sides = [copy_of("trtexec-vit", tmp_path), copy_of("trtexec-vit", tmp_path / "b", slowed)]
    assert "+100.0%" in in_process("diff", *sides, "--fail-above=5%", status=1).stderr


def test_a_report_is_exported_once_into_a_private_cache(capture, report, nsys, tmp_path):
    nsys(f'/bin/cp "{capture}" "$5"')
    first = runs_in(report)
    nsys("exit 1")
    assert runs_in(report) == first
    assert stat.S_IMODE((tmp_path / "cache" / "trtview" / "nsight").stat().st_mode) == 0o700


def test_a_report_that_has_changed_is_exported_again_and_old_exports_go(capture, report, nsys, tmp_path):
    nsys(f'/bin/cp "{capture}" "$5"; echo >> "{tmp_path}/calls"')
    for number in range(6):
        report.write_bytes(REPORT + bytes(number))
        runs_in(report)
    assert len((tmp_path / "calls").read_text()) == 6
    assert len(os.listdir(tmp_path / "cache" / "trtview" / "nsight")) == 4


def test_without_nsys_the_command_to_run_elsewhere_is_given(report, nsys):
    assert "`nsys export --type sqlite 'my run.nsys-rep'`" in in_process("report", report, status=2).stderr


def test_an_nsys_that_is_too_old_is_quoted_and_leaves_nothing(report, nsys, tmp_path):
    nsys('echo half > "$5"; echo "Exportation error: Version not supported: 36398880"; exit 1')
    message = in_process("report", report, status=2).stderr
    assert "too old, or the file is damaged (Exportation error: Version not supported" in message
    assert not os.listdir(tmp_path / "cache" / "trtview" / "nsight")
