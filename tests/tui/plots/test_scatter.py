import pytest

from trtview.report.document import Mark, Scatter
from trtview.report.lines import plain_text
from trtview.tui.plots.scatter import scatter_lines


def bottom_row(*errors):
    marks = [Mark(1, error, "variant", "") for error in errors]
    lines = scatter_lines(Scatter("ms", "error", marks), width=60, height=10)
    return plain_text(lines).splitlines()[-3]


@pytest.mark.parametrize("errors", [(0,), (0, 0.002)])
def test_zero_has_a_row_of_its_own(errors):
    assert bottom_row(*errors).split() == ["0", "┤", "•"]


def test_a_plot_with_no_zero_has_no_row_for_it():
    assert " 0 ┤" not in bottom_row(0.001, 0.002)
