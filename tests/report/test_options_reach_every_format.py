import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, TRTEXEC, trtview, write

RUN = sorted(TRTEXEC.glob("resnet18-fp16-a*"))


def records(*options):
    return list(csv.DictReader(io.StringIO(trtview("report", *RUN, "--format", "csv", *options).stdout)))


def layer_rows(*options):
    table = trtview("report", *RUN, "--format", "markdown", *options).stdout.split("### Layers")[1].split("###")[0]
    return [line.split(" | ")[0][2:] for line in table.splitlines() if line.startswith("|")][2:]


def test_csv_keeps_the_running_order_until_it_is_sorted_or_cut():
    every = records()
    assert records("--top", "3") == sorted(every, key=lambda row: -float(row["mean_ms"]))[:3]
    assert records("--sort", "name") == sorted(every, key=lambda row: row["name"].lower()) != every
    assert records("--filter", "layer4") == [row for row in every if "layer4" in row["name"]]


def test_a_grouped_csv_sums_to_the_same_time():
    groups, every = records("--group", "type"), records()
    assert {row["name"] for row in groups} == {row["type"] for row in every}
    assert sum(float(row["mean_ms"]) for row in groups) == pytest.approx(sum(float(row["mean_ms"]) for row in every))


def test_markdown_is_filtered_grouped_and_cut():
    assert (shown := layer_rows("--filter", "layer4")) and all("layer4" in name for name in shown)
    assert any(name.startswith("Reformat  x") for name in layer_rows("--group", "type"))
    assert "more rows" in layer_rows("--top", "2")[2]


@pytest.mark.parametrize("kind", ["csv", "markdown"])
def test_a_basis_that_the_run_lacks_is_refused(kind):
    assert "no such times" in trtview("report", *RUN, "--format", kind, "--basis", "kernel", status=2).stderr


def test_a_reader_a_rule_a_section_and_a_format_are_one_new_file_each(tmp_path):
    shutil.copytree(ROOT / "trtview", tmp_path / "trtview")
    additions = {
        "formats/exports/toy.py": """
from trtview.formats.exports.profile import read_profile
from trtview.formats.fragment import Reader
READER = Reader(lambda document: [read_profile(document["toy"])] if "toy" in document else [], b"toy")""",
        "analysis/findings/toy.py": """
from trtview.analysis.findings.rule import Finding
RULES = [lambda analysis: Finding("toy", "A toy rule fired.", "Nothing.", None)]""",
        "report/sections/toy.py": """
from trtview.report.document import Heading, Section
SECTION = Section(999, lambda analysis, options: [Heading("Toy section")], lambda analysis: {"toy": 1})""",
        "report/render/toy.py": """
from trtview.report.document import Format
FORMAT = Format("toy", lambda document, output: repr(document.pages()), [".toy"])""",
    }
    for path, source in additions.items():
        (tmp_path / "trtview" / path).write_text(source)
    (tmp_path / "in.json").write_text('{"toy": [{"name": "toy layer", "timeMs": 2, "averageMs": 1}]}')
    subprocess.run([sys.executable, "-m", "trtview", "report", "in.json", "-o", "out.toy"], cwd=tmp_path, check=True)
    assert all(text in (tmp_path / "out.toy").read_text() for text in ("toy layer", "toy rule", "Toy section"))


@pytest.mark.parametrize("name", ["plain", "卷\u202e", "\ud800"])
def test_a_large_engine_reads_and_writes_as_a_small_one_does(tmp_path, name):
    layers = [{"Name": f"{name}{row}", "LayerType": "Scale", "Note": "x" * 1000} for row in range(2500)]
    printed = trtview("report", "--json", write(tmp_path, "layers.json", json.dumps({"Layers": layers}))).stdout
    assert printed.isascii() and printed.startswith('{"schema": 1, "runs": [{')
    assert [each["name"] for each in json.loads(printed)["runs"][0]["layers"]] == [each["Name"] for each in layers]
