"""Myelin names its signals, its waits and some of its kernels' rows alike."""

import pytest

from tests.helpers import SAMPLES
from tests.synthetic import layer, layer_run
from trtview import open_runs
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.layer_names import is_bookkeeping


def rows_named_like_signals(sample):
    """Returns the analysis of a program's second engine, whose layers have no types, and those rows of it."""
    (run,) = [run for run in open_runs(SAMPLES / "programs" / sample) if run.name == "engine 2"]
    return RunAnalysis(run), [row for row, each in enumerate(run.layers) if is_bookkeeping(each)]


def test_a_row_with_a_kernel_is_called_after_it_and_is_not_free_of_work():
    analysis, (row,) = rows_named_like_signals("pipeline.trtview")
    assert analysis.contents.label(row)[0].startswith("gemm")
    assert analysis.workload.of(row).flops is None


def test_rows_that_the_trace_shows_to_launch_nothing_are_signals():
    analysis, rows = rows_named_like_signals("torch-a.trtview")
    assert {analysis.contents.label(row)[0] for row in rows} == {"stream signal or wait"}


@pytest.mark.parametrize(
    ("row", "label"),
    [
        (layer("__mye12_myl0_1", "wait"), "stream signal or wait"),
        (layer("__mye12_myl0_1", "gemm"), "gemm"),
        ("__mye12_myl0_1", "__mye12_myl0_1"),
        (layer("__mye12_0_myl0_0", "shape_call"), "shape call"),
        ("__mye12_0_myl0_0", "shape call"),
    ],
)
def test_with_no_trace_only_its_type_makes_a_row_a_signal(row, label):
    assert RunAnalysis(layer_run((row, 1))).contents.label(0)[0] == label
