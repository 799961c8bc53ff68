"""Seeded properties: no reader crashes, and what is written reads back equal."""

import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.logs.test_trtexec_log import TABLES
from tests.helpers import DATA, SAMPLES, TRTEXEC, in_process, layer_means, sample_text, write
from tests.synthetic import layer_run, profile_text, times_text
from trtview import InputError, compare, open_run, open_runs, summarize
from trtview.model.profile import Profile
from trtview.report.document import Output
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.render import csv as csv_format
from trtview.report.render import markdown
from trtview.report.render import text as text_format
from trtview.report.render.perfetto import report_perfetto
from trtview.report.render.trtexec import EXPORTS
from trtview.report.run_report import RunReport

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
MODEL = (SAMPLES / "onnx" / "resnet18.onnx").read_bytes()
SEEDS = [
    *(sample_text("encoder-fp16", suffix).encode() for suffix in ("profile.json", "layers.json")),
    "\n".join(line for line in sample_text("encoder-fp16", "log").split("\n") if "Average on" not in line).encode(),
    times_text([1, 2, 3] * 9).encode(),
    *(table.encode() for table in TABLES.values()),
    MODEL,
]
SPLICES = st.binary(max_size=6) | st.sampled_from(
    [b'"', b"\n", b"]", b"}", b"nan", b"-", b"1e999", b"9" * 30, b"null", b"\\"]
)
KEYS = st.sampled_from(
    [
        "name",
        "timeMs",
        "averageMs",
        "count",
        "computeMs",
        "startH2dMs",
        "Layers",
        "Name",
        "Inputs",
        "Outputs",
        "Dimensions",
        "Metadata",
        "LayerType",
        "Bindings",
        "performance_summary",
        "Latency",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)
ROWS = st.lists(st.tuples(st.text(max_size=30), st.floats(0, 1e6)), min_size=1, max_size=6)


def opened(content, *beside):
    with tempfile.TemporaryDirectory() as folder:
        return open_runs(write(Path(folder), "file", content), *beside)


def read_or_refuse(content, *beside):
    try:
        runs = opened(content, *beside)
    except InputError as error:
        assert "file" in str(error)
        return
    for run in runs:
        json.dumps([summarize(run), compare(run, run), report_perfetto([run])], allow_nan=False)
        document = RunReport(Profile([run]), TreeOptions(expand=True))
        assert "\x1b" not in text_format.render(document, Output(80)) + markdown.render(document, Output())
        assert "\x1b" not in text_format.render(RunReport(Profile([run]), TreeOptions()), Output(80, is_summary=True))


@pytest.mark.slow
@seeded
@given(st.sampled_from(SEEDS), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), SPLICES), min_size=1, max_size=4))
def test_damaged_files_are_read_or_refused(seed, edits):
    data = bytearray(seed)
    for place, removed, added in edits:
        start = int(place * len(data))
        data[start : start + removed] = added
    if seed == MODEL:  # it is read only beside results
        read_or_refuse(bytes(data), TRTEXEC / "resnet18-fp32" / "resnet18-fp32.profile.json")
    else:
        read_or_refuse(bytes(data))


@pytest.mark.slow
@seeded
@given(JSON, st.dictionaries(KEYS, JSON, max_size=5))
def test_any_json_is_read_or_refused(value, extra):
    for document in (
        value,
        {"Layers": [{**extra, "Name": "a"}]},
        [{"name": "a", "averageMs": 1, **extra}],
        [{"computeMs": 1, **extra}],
    ):
        read_or_refuse(json.dumps(document))


@pytest.mark.slow
@seeded
@given(ROWS)
def test_any_names_survive_the_exports(rows):
    run = layer_run(*rows)
    assert layer_means(opened(EXPORTS["profile"](run))[0]) == [list(row) for row in rows]
    assert [layer.name for layer in opened(EXPORTS["layers"](run))[0].layers] == [name for name, _ in rows]
    assert [row["name"] for row in json.loads(EXPORTS["profile"](run))[1:]] == [name for name, _ in rows]


@pytest.mark.slow
@seeded
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\n"), max_size=30), min_size=1, max_size=4))
def test_any_raw_names_are_read_from_trtexecs_layout(names):
    assert [layer.name for layer in opened(profile_text([(name, 1) for name in names]))[0].layers] == names


@pytest.mark.slow
@seeded
@given(ROWS)
def test_no_name_acts_as_a_formula_or_an_escape(rows):
    run = layer_run(*((prefix + name, ms) for name, ms in rows for prefix in ("", "=", " @", "\t+")))
    text = csv_format.render(RunReport(Profile([run]), TreeOptions()), Output())
    cells = list(csv.reader(io.StringIO(text)))
    assert len(cells) == 4 * len(rows) + 1
    assert text.replace("\n", "").isprintable()
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in cells for cell in row)


@pytest.mark.parametrize("source", [TRTEXEC / "resnet18-fp16-a", DATA / "format-1.trtview"])
def test_whole_runs_read_back_equal(tmp_path, source):
    in_process("report", source, "--format=trtexec", "-o", tmp_path)
    before = open_run(source)
    after = open_run(tmp_path)
    assert layer_means(after) == layer_means(before)
    assert [layer.info for layer in after.layers] == [layer.info for layer in before.layers]
    assert all(
        after.latency(metric) == before.latency(metric) for metric in ("compute_ms", "h2d_ms", "d2h_ms", "latency_ms")
    )
    assert "already exists" in in_process("report", source, "--format=trtexec", "-o", tmp_path, status=2).stderr


def test_markup_in_names_stays_text_in_markdown():
    text = in_process("report", DATA / "inputs" / "names-like-markup.json", "--format=markdown").stdout
    assert r"\<b\>卷积\</b\>" in text
    assert r"\[bold red\]x\[/\]" in text
    assert "\x1b" not in text
