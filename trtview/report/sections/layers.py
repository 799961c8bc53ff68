"""The tree of regions, layers, kernels and operations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.layer_members import Op, Region
from trtview.analysis.structure.tree_node import Node
from trtview.analysis.timing.accounting import total_ms
from trtview.model.kernel_trace import NO_LAYER
from trtview.report.document import (
    INDENT,
    Bar,
    Block,
    Cell,
    Heading,
    Json,
    Label,
    Name,
    OnlyOnTheWeb,
    Paragraph,
    Section,
    Table,
)
from trtview.report.figures.layers import layer_figures
from trtview.report.layer_records import kernels_json, layers_json
from trtview.report.layer_tree.cells import INFERRED_MARK, is_closed_region, label_and_suffix, node_ms, stall_mark
from trtview.report.layer_tree.chosen_rows import chosen_rows
from trtview.report.layer_tree.column import Column, Figures
from trtview.report.layer_tree.columns import COLUMNS, SHARE, TIME
from trtview.report.layer_tree.sorted_rows import DEFAULT_TOP, TreeOptions, TreeRows
from trtview.report.phrases import accounting_text, layer_hint, overlap_text
from trtview.wording.quantities import counted

_WIDER_THAN_ANY_PAGE = 1000
_SUMMARY_KEYS = ("time", "share", "kind", "precision", "error")
_MOST_NAMED_OP_TYPES = 3
_OPS_THAT_DO_NOTHING = ("Identity", "Constant", "Flatten")


class _ListedRow(NamedTuple):
    """A row of the tree that the report lists."""

    node: Node
    label: Label


class _FilledColumn(NamedTuple):
    """A column of the report's table, with its cells."""

    heading: str
    cells: list[Cell]
    is_left: bool = False
    is_minor: bool = False


def blocks(analysis: RunAnalysis, options: TreeOptions) -> list[Block]:
    run = analysis.run
    shown: list[Block] = [Heading("Layers", accounting_text(analysis) or "")]
    if run.layers or run.trace:
        shown.append(OnlyOnTheWeb(partial(layer_figures, analysis, options)))
        shown.append(_tree_table(analysis, options))
        shown += _overlap_note(analysis, options.basis or analysis.basis)
    if hint := layer_hint(run):
        shown.append(Paragraph(hint, lead=INDENT))
    return shown


def _tree_table(analysis: RunAnalysis, options: TreeOptions) -> Table:
    rows, times = chosen_rows(analysis, options)
    figures = Figures(analysis, rows.tree, times)
    listed = list(_Listing(rows, figures, options).under(rows.tree.root, is_filtered=bool(options.filter)))
    return _table_of(listed, _figure_columns(figures, [row.node for row in listed], options.sort_key))


def asks_for_rows(options: TreeOptions) -> bool:
    """Says whether the options choose the rows, which a summary otherwise does."""
    return options.top is not None or options.expand or bool(options.filter)


def first_row_tables(analysis: RunAnalysis, options: TreeOptions, counts: Sequence[int]) -> list[list[Block]]:
    """Returns a table for each count, with that many of the first rows and the columns that a summary has."""
    rows, times = chosen_rows(analysis, options)
    figures = Figures(analysis, rows.tree, times)
    tables: list[list[Block]] = []
    for count in counts:
        listed = _Listing(rows, figures, options).first(count)
        nodes = [row.node for row in listed]
        keys = {*_SUMMARY_KEYS, options.sort_key}
        columns = _figure_columns(figures, nodes, options.sort_key, [each for each in COLUMNS if each.key in keys])
        tables.append([_table_of(listed, columns), *_region_note(nodes), *_overlap_note(analysis, times.basis)])
    return tables


def _region_note(nodes: list[Node]) -> list[Block]:
    """Says what a fused region is, where one is listed whose contents are unknown."""
    for node in nodes:
        if notes := [child.label for child in node.children if child.kind == "note"]:
            return [Paragraph(" ".join(notes), lead=INDENT)]
    return []


def _overlap_note(analysis: RunAnalysis, basis: str | None) -> list[Block]:
    if basis == "kernel" and (text := overlap_text(analysis)):
        return [Paragraph(text, "dim", INDENT)]
    return []


def _table_of(listed: list[_ListedRow], columns: list[_FilledColumn]) -> Table:
    columns.append(_FilledColumn("layer", [row.label for row in listed]))
    return Table(
        header=[column.heading for column in columns],
        rows=[list(cells) for cells in zip(*(column.cells for column in columns))],
        left_columns=[place for place, column in enumerate(columns) if column.is_left],
        wide_only_columns=[place for place, column in enumerate(columns) if column.is_minor],
        ends_in_layers=True,
    )


def _figure_columns(
    figures: Figures, nodes: list[Node], sort_key: str | None, columns: Sequence[Column] = COLUMNS
) -> list[_FilledColumn]:
    filled = []
    for column in columns:
        if not column.is_offered(figures.run) or not column.is_shown(column.in_text, sort_key):
            continue
        cells = [_cell(column, figures, node) for node in nodes]
        if any(cells) or not column.is_minor:
            heading = column.heading_text(figures)
            is_minor = column.is_minor and column.key != sort_key
            filled.append(_FilledColumn(heading, cells, is_left=column.is_word, is_minor=is_minor))
        if column is SHARE:
            filled.append(_FilledColumn("", [_bar(figures, node) for node in nodes], is_left=True))
    return filled


def _cell(column: Column, figures: Figures, node: Node) -> Cell:
    text = column.cell(figures, node)
    if text and column.widest_text:
        return Name(text, _WIDER_THAN_ANY_PAGE, column.widest_text)
    return text


def _bar(figures: Figures, node: Node) -> Cell:
    percent = node_ms(node, figures.times.percents) or 0
    return Bar(percent / 100)


class _Listing:
    """Walks a tree in the order in which the report lists it."""

    def __init__(self, rows: TreeRows, figures: Figures, options: TreeOptions) -> None:
        self._rows = rows
        self._ms = figures.times.ms
        self._has_times = bool(np.nansum(self._ms))
        self._is_stalled = figures.times.is_stalled
        self._top = DEFAULT_TOP if options.top is None else options.top
        self._opens_all = options.expand
        self._lists_all = options.expand or options.top == 0 or bool(options.filter)

    def under(self, parent: Node, is_filtered: bool) -> Iterator[_ListedRow]:
        """Yields the top rows, then one for the rest together, and then those that have no time."""
        children = self._rows.shown_children(parent, is_filtered)
        if not self._lists_all:
            children = [child for child in children if not self._is_empty(child)]
        timed = [child for child in children if child.leaves]
        top = self._top or len(timed)
        for child in timed[:top]:
            yield from self._with_children(child, is_filtered)
        if rest := timed[top:]:
            yield _row_for_the_rest(rest, parent.depth + 1)
        for child in children:
            if not child.leaves:
                yield from self._with_children(child, is_filtered)

    def first(self, count: int) -> list[_ListedRow]:
        """Lists that many rows, under the open ones that hold them, and then one for all the others together."""
        innermost = list(self._innermost(self._rows.tree.root))
        if self._rows.sort_key == TIME.key:
            innermost.sort(key=lambda node: -np.nansum(self._ms[node.leaf_array]))
        if len(innermost) == count + 1:  # the row for the rest would take the last one's line
            count += 1
        shown = {holder for node in innermost[:count] for holder in _with_holders(node)}
        listed = list(self._among(shown, self._rows.tree.root))
        if rest := innermost[count:]:
            listed.append(_row_for_the_rest(rest, depth=min(node.depth for node in rest)))
        return listed

    def _innermost(self, parent: Node) -> Iterator[Node]:
        """Yields the timed rows that are not open."""
        for child in self._timed_children(parent):
            if self._is_open(child) and self._timed_children(child):
                yield from self._innermost(child)
            else:
                yield child

    def _among(self, shown: set[Node], parent: Node) -> Iterator[_ListedRow]:
        children = [child for child in self._timed_children(parent) if child in shown]
        for child in children:
            yield self._row(child)
            if is_closed_region(child) and child is children[0]:
                yield from self._contents_of(child)
            if self._is_open(child):
                yield from self._among(shown, child)

    def _timed_children(self, parent: Node) -> list[Node]:
        children = self._rows.shown_children(parent, is_filtered=False)
        return [child for child in children if child.leaves and not self._is_empty(child)]

    def _is_empty(self, node: Node) -> bool:
        """Says whether a row takes no time at all, or lists only operations that do nothing."""
        if not node.leaves:
            return _says_nothing(node)
        return self._has_times and node_ms(node, self._ms) == 0

    def _is_open(self, node: Node) -> bool:
        return self._opens_all or self._rows.is_open(node) or is_closed_region(node)

    def _contents_of(self, region: Node) -> list[_ListedRow]:
        """Says in a line what a closed region holds, as its name misleads."""
        untimed = [child for child in region.children if not child.leaves and child.kind != "note"]
        if untimed and untimed[0].kind == "untied":
            untimed = untimed[0].children
        untimed = [op for op in untimed if not _says_nothing(op)]
        if not untimed:
            return []
        names = [f"{op.label} x{op.count}" if op.count > 1 else op.label for op in untimed[:_MOST_NAMED_OP_TYPES]]
        text = f"has {', '.join(names)}"
        if untimed[0].is_inferred:
            text += INFERRED_MARK
        return [_ListedRow(untimed[0], Label(text, region.depth + 1))]

    def _row(self, node: Node) -> _ListedRow:
        tree = self._rows.tree
        label = label_and_suffix(tree, node)
        text = label.text + label.suffix + stall_mark(node, self._is_stalled)
        return _ListedRow(node, Label(text, node.depth, tree.remark(node)))

    def _with_children(self, node: Node, is_filtered: bool) -> Iterator[_ListedRow]:
        yield self._row(node)
        if self._is_open(node) or node.kind == "untied":
            yield from self.under(node, is_filtered and not self._rows.matches_itself(node))


def _says_nothing(node: Node) -> bool:
    if node.kind == "untied":
        return all(map(_says_nothing, node.children))
    op_type = node.source.type if isinstance(node.source, Op) else node.label
    return node.kind == "op" and op_type in _OPS_THAT_DO_NOTHING


def _with_holders(node: Node) -> Iterator[Node]:
    while node.parent:
        yield node
        node = node.parent


def _row_for_the_rest(rest: list[Node], depth: int) -> _ListedRow:
    together = Node("group", "", [leaf for node in rest for leaf in node.leaves])
    return _ListedRow(together, Label(f"{counted(len(rest), 'more row')} (--top 0 shows all)", depth))


def data(analysis: RunAnalysis) -> Json:
    run = analysis.run
    sum_of_means_ms = None if run.times.is_partial else total_ms(run.times.mean_ms)
    return {
        "layers_partial": run.times.is_partial,
        "profile_iterations": run.times.inferences,
        "accounting": analysis.accounting._replace(profiler_sum_ms=sum_of_means_ms)._asdict(),
        "basis": analysis.basis,
        "kernels_problem": None if run.trace else run.trace_problem,
        "layers": layers_json(analysis),
        "regions": [_region_json(analysis, region) for region in analysis.contents.regions],
        "unattributed_kernels": kernels_json(analysis, NO_LAYER),
    }


def _region_json(analysis: RunAnalysis, region: Region) -> Json:
    untied_ops = [] if region.is_opaque else analysis.contents.loose_members(region).ops
    return {
        "name": region.name,
        "foreign_node": region.foreign_node,
        "layer_index": region.rows,
        "untied_ops": [op._asdict() for op in untied_ops],
    }


SECTION = Section(40, blocks, data)
