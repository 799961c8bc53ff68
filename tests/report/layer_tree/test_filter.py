"""`--filter` finds a row by what the report calls it."""

import csv
import io

import pytest

from tests.helpers import SAMPLES, in_process
from trtview.report.layer_tree.text_filter import TextFilter

VIT = SAMPLES / "recordings/vit.trtview"


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("patch_embed.proj", 2),
        ("data movement", 1),
        ("blocks.0.mlp.fc1", 1),
        ("fused attention ", 12),
        ("blocks.*/mlp/fc1", 12),
    ],
)
def test_a_name_from_the_report_finds_its_layers(text, count):
    assert len(found_by(text)) == count


@pytest.mark.parametrize(
    ("name", "is_found"),
    [("blocks.11/fc1", True), ("blocks.*/fc1", True), ("blocks.a/fc1", False), ("blocks_1/fc1", False)],
)
def test_a_star_stands_for_a_number(name, is_found):
    assert TextFilter("blocks.*/fc1")(name) == is_found


def found_by(text):
    written = in_process("report", VIT, "--filter", text, "--format", "csv").stdout
    return list(csv.DictReader(io.StringIO(written)))
