"""Names, made short."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import SAMPLES
from trtview import open_run
from trtview.analysis.run_analysis import RunAnalysis
from trtview.report.layer_tree.short_names import compact, fitted_apart, layer_title, without_weights
from trtview.report.lines import width_of


@pytest.mark.parametrize(
    ("raw", "short"),
    [
        ("/a/a.0/conv/Conv + /a/a.0/relu/Relu", "a.0/conv/Conv + relu/Relu"),
        ("/conv1/Conv_myl0_1", "conv1/Conv"),
        ("PWN(/m/act/Sigmoid, /m/act/Mul)", "PWN(m/act/Sigmoid, Mul)"),
        ("Reformatting CopyNode for Input Tensor 0 to /fc/Gemm", "Reformat (input of fc/Gemm)"),
        ("Conv_3 + Relu_4", "Conv_3 + Relu_4"),
    ],
)
def test_a_name_loses_only_what_it_repeats(raw, short):
    assert compact(raw) == short


@pytest.mark.slow
@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("ab./卷", max_size=60), st.text("ab./", max_size=60), st.integers(12, 50))
def test_names_that_differ_in_one_number_stay_distinct_and_fit(before, after, room):
    shown = fitted_apart([f"{before}.{number}.{after}" for number in (1, 2, 11)], [room] * 3)
    assert len(set(shown)) == 3
    assert max(map(width_of, shown)) <= room


@pytest.mark.slow
def test_a_layer_that_only_moves_an_operations_data_is_told_from_the_operation():
    contents = RunAnalysis(open_run(SAMPLES / "recordings/resnet50-b32.trtview")).contents
    assert [layer_title(contents, row) for row in (0, 1)] == ["Concat for conv1/Conv", "conv1/Conv"]


@pytest.mark.parametrize(
    ("raw", "short"),
    [
        ("conv1.weight + /conv1/QuantizeLinear + /conv1/Conv + /relu/Relu", "/conv1/Conv + /relu/Relu"),
        ("/relu/Relu + /fc/QuantizeLinear + /fc/Gemm", "/relu/Relu + /fc/QuantizeLinear + /fc/Gemm"),
        ("scale + QuantizeLinear_2 + Add_3", "scale + QuantizeLinear_2 + Add_3"),
    ],
)
def test_only_quantized_weights_are_dropped_from_a_name(raw, short):
    assert without_weights(raw) == short
