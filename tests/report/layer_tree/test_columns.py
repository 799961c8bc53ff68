"""The columns of the layer tree: their cells, their sorts, and their room on a screen."""

import dataclasses

import numpy as np
import pytest

from tests.synthetic import layer, layer_run
from trtview.analysis.run_analysis import RunAnalysis
from trtview.report.layer_tree import columns
from trtview.report.layer_tree.chosen_rows import chosen_rows
from trtview.report.layer_tree.colouring import Colouring
from trtview.report.layer_tree.column import Figures
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.tui.widgets.layer_table import LayerTable


@pytest.fixture
def run():
    made = layer_run(
        (layer("b", "Scale", "Half"), 1),
        (layer("c", "CaskConvolution", "Int8"), 3),
        (layer("a", "Pooling", "Float"), 4),
    )
    made.times = dataclasses.replace(made.times, p99_ms=np.array([9.0, 4.0, 5.0]))
    return made


def rows_and_figures(run, **options):
    analysis = RunAnalysis(run)
    rows, times = chosen_rows(analysis, TreeOptions(**options))
    return rows, Figures(analysis, rows.tree, times)


def keys_on_screen(run, width, **options):
    rows, figures = rows_and_figures(run, **options)
    colouring = Colouring(rows.tree.contents, figures.basis, "kind")
    table = LayerTable(rows, figures, colouring, marked=np.zeros(len(run.layers), bool))
    return [column.key for column in table.columns(width, has_colour=True)]


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (columns.TIME, "3000.0"),
        (columns.SHARE, "37.5"),
        (columns.P99, "4000.0"),
        (columns.KIND, "convolution"),
        (columns.TYPE, "convolution"),
        (columns.PRECISION, "INT8"),
    ],
)
def test_a_cell_gives_its_layers_value(run, column, text):
    rows, figures = rows_and_figures(run)
    assert column.cell(figures, rows.tree.root.children[1]) == text


@pytest.mark.parametrize("column", [columns.PROFILER, columns.HOST, columns.PEAK, columns.BOUND])
def test_a_column_without_data_is_blank(run, column):
    rows, figures = rows_and_figures(run)
    assert column.cell(figures, rows.tree.root.children[1]) == ""


def test_the_heading_of_the_times_names_their_basis_and_unit(run):
    _, figures = rows_and_figures(run)
    assert columns.TIME.heading_text(figures) == "profiler us"


@pytest.mark.parametrize(
    ("sort_key", "names"),
    [("time", "acb"), ("order", "bca"), ("name", "abc"), ("p99", "bac"), ("type", "cab"), ("precision", "bac")],
)
def test_each_sort_key_orders_the_rows(run, sort_key, names):
    rows, _ = rows_and_figures(run, sort_key=sort_key)
    top_rows = rows.shown_children(rows.tree.root, is_filtered=False)
    assert [rows.tree.label(node)[0] for node in top_rows] == list(names)


def test_a_run_without_percentiles_is_not_offered_a_sort_by_them():
    assert not columns.SORTS["p99"].is_offered(layer_run(("a", 1)))


def test_a_wide_screen_has_every_column_that_has_data(run):
    assert keys_on_screen(run, 200) == ["name", "kind", "precision", "type", "time", "share", "bar", "p99"]


def test_a_narrow_screen_keeps_the_names_and_the_times(run):
    assert keys_on_screen(run, 60) == ["name", "time", "share", "bar"]


def test_the_sorted_column_is_given_room_first(run):
    assert "p99" not in keys_on_screen(run, 60)
    assert "p99" in keys_on_screen(run, 75, sort_key="p99")
