"""A reader, a rule, a section and a format are one new file each, and a column is one new definition."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.slow

NEW_FILES = {
    "formats/exports/toy.py": """
from trtview.formats.exports.profile import read_profile
from trtview.formats.fragment import Reader
READER = Reader(lambda document: [read_profile(document["toy"])] if "toy" in document else [], b"toy")""",
    "analysis/findings/toy.py": """
from trtview.analysis.findings.rule import Finding
RULES = [lambda analysis: Finding(id="toy", message="A toy rule fired.", advice="Nothing.")]""",
    "report/sections/toy.py": """
from trtview.report.document import Heading, Section
SECTION = Section(999, lambda analysis, options: [Heading("Toy section")], lambda analysis: {"toy": 1})""",
    "report/render/toy.py": """
import json
from trtview.report.document import Format, OnlyOnTheWeb
from trtview.report.render import csv, text

def render(document, output):
    (page,) = document.pages()
    on_the_web = [made for block in page if isinstance(block, OnlyOnTheWeb) for made in block.make()]
    (table,) = [block.data for block in on_the_web if getattr(block, "kind", "") == "table"]
    faces = {"text": text.render(document, output), "csv": csv.render(document, output)}
    return json.dumps({**faces, "page": table, "json": document.data()})

FORMAT = Format("toy", render, [".toy"])""",
}
NEW_COLUMN = """
LETTERS = Column(
    key="letters",
    heading="letters",
    value=lambda figures, node: len(figures.tree.label(node)[0]),
    format=lambda figures, count: f"{count} long",
    sort=LargestFirst(lambda times, parent: parent.child_sums(np.array([len(x.name) for x in times.run.layers]))),
    field=Field("letters", lambda analysis: [len(layer.name) for layer in analysis.run.layers], is_in_csv=True),
    screen=OnScreen(place=95, width=8, priority=5),
)
COLUMNS = (LETTERS, """
LAYERS = [{"name": "costly", "timeMs": 4, "averageMs": 2}, {"name": "toy layer", "timeMs": 2, "averageMs": 1}]


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    """Every face of a report that was made by a copy of trtview with the additions."""
    folder = tmp_path_factory.mktemp("added")
    package = shutil.copytree(ROOT / "trtview", folder / "trtview")
    for path, source in NEW_FILES.items():
        (package / path).write_text(source)
    columns = package / "report/layer_tree/columns.py"
    columns.write_text(columns.read_text().replace("\nCOLUMNS = (", NEW_COLUMN))
    (folder / "in.json").write_text(json.dumps({"toy": LAYERS}))
    command = [sys.executable, "-m", "trtview", "report", "in.json", "--sort=letters", "--full", "-o", "out.toy"]
    subprocess.run(command, cwd=folder, check=True)
    return json.loads((folder / "out.toy").read_text())


@pytest.mark.parametrize("words", ["toy layer", "toy rule", "Toy section"])
def test_a_reader_a_rule_and_a_section_are_found(faces, words):
    assert words in faces["text"]


def test_a_new_column_is_in_the_text_and_sorts_it(faces):
    assert faces["text"].index("9 long") < faces["text"].index("6 long")


def test_a_new_column_is_on_the_page_and_sorts_it(faces):
    table = faces["page"]
    place = table["sort"]
    assert table["columns"][place]["title"] == "letters"
    assert table["rows"][0]["texts"][place] == "6 long"


def test_a_new_column_is_in_json(faces):
    assert [layer["letters"] for layer in faces["json"]["runs"][0]["layers"]] == [6, 9]


def test_a_new_column_is_in_csv(faces):
    assert '"letters"' in faces["csv"].splitlines()[0]
