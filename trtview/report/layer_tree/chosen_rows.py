"""The tree as the options ask for it."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import Tree, cell_values, tree_bases
from trtview.report.layer_tree.sorted_rows import TreeOptions, TreeRows
from trtview.report.layer_tree.text_filter import REPORT_BUDGET_S


def chosen_rows(analysis: RunAnalysis, options: TreeOptions) -> tuple[TreeRows, str | None]:
    """Grouped, sorted and filtered, and the basis of their times."""
    run = analysis.run
    basis = options.basis or next(iter(tree_bases(run)), None)
    view, values = TreeRows(Tree(analysis.contents, options.grouping, basis)), cell_values(run, basis)
    view.sort_key = options.sort_key or "time"
    view.open_heaviest_path(values)
    view.sort(values, run.times.p99_ms)
    view.set_filter(options.filter, REPORT_BUDGET_S)
    return view, basis
