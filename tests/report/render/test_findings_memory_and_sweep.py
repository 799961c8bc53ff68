"""The findings, the memory and a sweep of sizes are in every format. The run is synthetic."""

import csv
import io
from types import SimpleNamespace

import pytest

from tests.helpers import SAMPLES, TRTEXEC, in_process
from tests.synthetic import chain, layer_run, live_run, samples
from trtview.model.environment import Environment
from trtview.model.profile import Profile
from trtview.report.document import Advice, Output
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.render import html, markdown, text
from trtview.report.render.csv import csv_text
from trtview.report.render.csv_tables import table_of
from trtview.report.run_report import RunReport

RESNET = TRTEXEC / "resnet18-fp16-a"
VIT = [SAMPLES / "recordings" / f"vit-large-{name}.trtview" for name in ("fp16", "fp8")]
COMPUTE_MS_BY_SIZE = {192: 7, 64: 1, 96: 1.5, 128: 6}
GIB = 1 << 30


def swept_run():
    blocks = []
    for shape, ms in enumerate(COMPUTE_MS_BY_SIZE.values()):
        blocks.append(samples(100, compute_ms=ms))
        blocks[-1]["shape"] = shape
    timed = layer_run(*chain("CaskConvolution", "Pooling"))
    return live_run(
        *blocks,
        layers=timed.layers,
        times=timed.times,
        shape_sets=[{"=x": [1, size]} for size in COMPUTE_MS_BY_SIZE],
        layer_ms_by_shape={1: {"step 0": 1, "step 1": 1}, 0: {"step 0": 1, "step 1": 5}},
        environment=Environment(memory_bytes={"activations": GIB, "plan": 100}),
    )


@pytest.fixture(scope="module")
def report():
    return RunReport(Profile([swept_run()]), TreeOptions())


def rows_in(csv_file):
    return list(csv.DictReader(io.StringIO(csv_file)))


def rows(report, table):
    return rows_in(csv_text(table_of(report, table)))


@pytest.mark.parametrize("kind", [text, markdown, html])
def test_each_format_for_people_has_all_three(report, kind):
    written = kind.render(report, Output())
    expected = ["Share activations", "1.0 GiB", "give a peak of", "1x192", "There is a cliff", "Pooling layers grow"]
    assert [words for words in expected if words not in written] == []


def test_markdown_names_a_findings_layers():
    advice = Advice("Title", "", "Evidence.", ["*a*", "b", "c", "d", "e"], "Change.")
    page = SimpleNamespace(pages=lambda: [[advice]])
    assert r"Evidence. Where: \*a\*; b; c; and 2 more layers. Change." in markdown.render(page, Output())


def test_a_finding_is_a_row(report):
    saves_bytes = {row["id"]: row["saves_bytes"] for row in rows(report, "findings")}
    assert saves_bytes["shareable-activations"] == str(GIB)


def test_an_unknown_part_of_the_memory_is_empty_and_not_zero(report):
    sizes = {row["part"]: row["bytes"] for row in rows(report, "memory")}
    assert sizes == {"weights": "100", "activations": str(GIB), "scratch": "", "persistent": "", "io": "", "cuda": ""}


def test_the_peak_lists_its_tensors(report):
    assert [(row["written_by"], row["shape"], row["bytes"]) for row in rows(report, "peak")] == [
        ("step 0", "1x8", "16")
    ]


def test_sizes_are_in_order_with_their_cliff(report):
    sizes = [(row["elements"], row["is_after_cliff"]) for row in rows(report, "shapes")]
    assert sizes == [("64", "False"), ("96", "False"), ("128", "True"), ("192", "False")]


def test_an_inputs_name_is_no_formula(report):
    assert rows(report, "shapes")[0]["shapes"] == "'=x:1x64"


def test_growth_names_the_layer(report):
    assert [(row["kind"], row["layer"]) for row in rows(report, "growth")] == [("pooling", "step 1")]


def test_no_findings_give_only_the_header():
    quiet = RunReport(Profile([live_run()]), TreeOptions())
    assert len(csv_text(table_of(quiet, "findings")).splitlines()) == 1


@pytest.mark.slow
def test_the_rows_of_several_runs_name_them():
    printed = in_process("report", RESNET, TRTEXEC / "resnet18-fp32", "--table=memory").stdout
    assert {row["run"] for row in rows_in(printed)} == {"resnet18-fp16-a", "resnet18-fp32"}


@pytest.mark.slow
def test_the_layers_are_the_default_table():
    assert in_process("report", RESNET, "--table=layers").stdout == in_process("report", RESNET, "--format=csv").stdout


@pytest.mark.slow
def test_a_diff_gives_the_change_in_each_part():
    changes = {
        row["part"]: int(row["delta_bytes"]) for row in rows_in(in_process("diff", *VIT, "--table=memory").stdout)
    }
    assert changes["weights"] < changes["io"] == 0 < changes["activations"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["report", RESNET, "--table=shapes"], "--size-sweep"),
        (["report", RESNET, "--table=memory", "--json"], "the format here is json"),
        (["report", RESNET, "--table=memory", "-o", "memory.html"], "the format here is html"),
        (["diff", RESNET, RESNET, RESNET, "--table=memory"], "exactly two sides"),
    ],
)
def test_a_table_that_cannot_be_written_is_refused(arguments, reason):
    assert reason in in_process(*arguments, status=2).stderr
