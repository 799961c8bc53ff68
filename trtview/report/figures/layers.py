"""The icicle of modules, and the layer tree in every grouping."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trtview.analysis.findings.ranking import findings_of
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.layer_members import Op
from trtview.analysis.structure.module_tree import module_tree
from trtview.analysis.structure.tree import GROUPINGS, Tree
from trtview.analysis.structure.tree_node import Node
from trtview.analysis.timing.cold_means import cold_rows
from trtview.model.layer import Tensor, shape_text
from trtview.report.document import Block, Figure, Json
from trtview.report.figures.rows import PageCell, PageColumn, row_json, searched, table_json
from trtview.report.hues import hue_of
from trtview.report.layer_tree.cells import label_and_suffix, node_ms, percent_text, stall_mark
from trtview.report.layer_tree.chosen_rows import chosen_times
from trtview.report.layer_tree.colouring import Colouring
from trtview.report.layer_tree.column import Column, Figures, Shown
from trtview.report.layer_tree.columns import BY_NAME, COLUMNS, EXECUTION_ORDER, KIND, TIME, TYPE
from trtview.report.layer_tree.leaf_times import LeafTimes
from trtview.report.layer_tree.row_detail import LONGEST_NAME, RowDetail, full_name, is_one_layer
from trtview.report.layer_tree.row_search import described_as
from trtview.report.layer_tree.short_names import compact, leaf_title
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.plain_words import plain_format, plain_type
from trtview.wording.escaping import printable
from trtview.wording.quantities import duration_text

_MOST_LEVELS = 30
_MOST_TENSORS = 6
_PLACE_OF_NAMES = -1  # as the page's script numbers its columns


def layer_figures(analysis: RunAnalysis, options: TreeOptions) -> list[Block]:
    times = chosen_times(analysis, options)
    colouring = Colouring(analysis.contents, times.basis, "kind")
    figures: list[Block] = []
    if icicle := _Icicle(analysis, times, colouring).data():
        figures.append(Figure("icicle", icicle))
    table = _LayerTable(analysis, times, colouring, options).data()
    figures.append(Figure("table", table, replaces_next=True))
    return figures


def brief_layer_table(analysis: RunAnalysis, options: TreeOptions) -> Figure:
    """Returns the table without each layer's neighbours and parameters, for a page that has many tables."""
    times = chosen_times(analysis, options)
    colouring = Colouring(analysis.contents, times.basis, "kind")
    data = _LayerTable(analysis, times, colouring, options).data()
    for row in data["rows"]:
        row.pop("links", None)
        row["facts"] = [(title, text) for title, text in row["facts"] if title != "parameters"]
    return Figure("table", data)


class _Icicle:
    """Makes the blocks of the icicle, each as wide as its module's time."""

    def __init__(self, analysis: RunAnalysis, times: LeafTimes, colouring: Colouring) -> None:
        self._contents = analysis.contents
        self._times = times
        self._colouring = colouring

    def data(self) -> Json | None:
        basis = self._times.basis
        if cold_rows(self._times.run):
            return None
        if basis == "kernel" and not self._contents.has_placed_launches:
            return None
        top = module_tree(self._contents, self._contents.traits.finest_leaves(basis))
        if not top.leaves:
            return None
        kinds = self._colouring.ms_by_name(top, self._times.ms)
        if not kinds:
            return None
        return {"top": self._block(top), "legend": [(kind, hue_of(kind)) for kind in kinds]}

    def _block(self, node: Node) -> Json:
        ms = float(np.nan_to_num(node_ms(node, self._times.ms) or 0))
        percent = percent_text(node_ms(node, self._times.percents)) or "n/a"
        _, hue = self._colouring.parts(node, self._times.ms)[0]
        children = []
        if node.depth < _MOST_LEVELS:
            children = [self._block(child) for child in node.children]
        return {
            "label": printable(node.label or leaf_title(self._contents, node.leaves[0])),
            "ms": ms,
            "text": f"{duration_text(ms)}, {percent}%",
            "hue": hue,
            "cell": int(node.leaves[0]),
            "children": [child for child in children if child["ms"] > 0],
        }


class _LayerTable:
    """Makes the rows of the page's table, in one list that serves every grouping."""

    def __init__(self, analysis: RunAnalysis, times: LeafTimes, colouring: Colouring, options: TreeOptions) -> None:
        self._analysis = analysis
        self._times = times
        self._colouring = colouring
        self._options = options
        self._detail = RowDetail(analysis.contents)
        offered = [column for column in COLUMNS if column.is_offered(analysis.run)]
        self._columns = [column for column in offered if column.on_page is not Shown.NEVER]
        self._rows: list[Json] = []
        self._number_of_layer: dict[tuple[str, int], int] = {}
        self._finding_titles = defaultdict[int, list[str]](list)
        for finding in findings_of(analysis):
            for row in finding.layers:
                self._finding_titles[row].append(finding.title)

    def data(self) -> Json:
        groupings = {}
        for grouping in GROUPINGS:
            figures = Figures(self._analysis, Tree(self._analysis.contents, grouping, self._times.basis), self._times)
            groupings[grouping] = [self._number_of(figures, node) for node in figures.tree.root.children]
        columns = [
            PageColumn(column.heading_text(figures), is_text=column.is_word, is_minor=column.is_minor)
            for column in self._columns
        ]
        options = self._options
        return table_json(
            columns, self._rows, groupings, grouping=options.grouping, sort=self._sorted_place(), filter=options.filter
        )

    def _sorted_place(self) -> int | None:
        """Returns the place of the column by which the page starts out sorted."""
        key = self._options.sort_key or TIME.key
        if key == EXECUTION_ORDER:
            return None
        if key == BY_NAME:
            return _PLACE_OF_NAMES
        if key == TYPE.key:
            key = KIND.key  # the nearest that the page has
        return [column.key for column in self._columns].index(key)

    def _number_of(self, figures: Figures, node: Node) -> int:
        """Adds a row and returns its number. A layer's row, with all that is under it, is added only once."""
        if not is_one_layer(node):
            return self._add(figures, node)
        layer = (node.kind, node.leaves[0])
        if layer not in self._number_of_layer:
            self._number_of_layer[layer] = self._add(figures, node)
        return self._number_of_layer[layer]

    def _add(self, figures: Figures, node: Node) -> int:
        tree = figures.tree
        children = [self._number_of(figures, child) for child in node.children]
        label = self._label(tree, node)
        name = full_name(tree, node)
        facts = self._detail.facts(self._analysis, tree, node)
        row = row_json(
            label,
            [self._cell(column, figures, node) for column in self._columns],
            [(fact.title, fact.text) for fact in facts if not fact.is_link],
            name="" if name == label else name[:LONGEST_NAME],
            remark=compact(tree.remark(node)),
            children=children,
            words=searched(self._words(node)),
            **self._what_it_has(node),
        )
        self._rows.append(row)
        return len(self._rows) - 1

    def _words(self, node: Node) -> list[str | None]:
        """Returns what the filter finds a row by, beside the text that the row shows."""
        contents = self._analysis.contents
        words = []
        if node.kind == "layer":
            layer = contents.layers[node.leaves[0]]
            words += [*described_as(contents, node.leaves[0]), layer.type, plain_type(layer.type or ""), layer.tactic]
        elif is_one_layer(node) and not node.children:
            words += described_as(contents, node.leaves[0])
        elif node.kind == "kernel" and node.parent and node.parent.kind != "layer":
            for leaf in node.leaves:
                words += described_as(contents, leaf)
        elif isinstance(node.source, Op):
            words.append(node.source.type)
        return words

    def _label(self, tree: Tree, node: Node) -> str:
        text, suffix = label_and_suffix(tree, node)
        if is_one_layer(node) or node.kind == "repeat":
            text = compact(text)
        return text + suffix + stall_mark(node, self._times.is_stalled)

    def _cell(self, column: Column, figures: Figures, node: Node) -> PageCell:
        if not column.is_shown(column.on_page, self._options.sort_key):
            return PageCell("", None)  # the script hides a column that is all blank
        value = column.value_of(figures, node)
        return PageCell(column.text(figures, value), value)

    def _what_it_has(self, node: Node) -> Json:
        """Returns the keys that only some kinds of row have."""
        is_layer = is_one_layer(node)
        ms = node_ms(node, self._times.ms)
        keys: Json = {}
        if is_layer or node.kind == "kernel":
            keys["cells"] = [int(leaf) for leaf in node.leaves]
        if ms and not math.isnan(ms):
            keys["bar"] = ms
            keys["hues"] = self._colouring.parts(node, self._times.ms)
        if is_layer or node.kind == "repeat":
            keys["findings"] = self._finding_titles.get(node.leaves[0])
        if is_layer:
            keys["links"] = self._links(node.leaves[0])
        return keys

    def _links(self, row: int) -> list[list[Json]]:
        """Returns a layer's inputs and its outputs, each with the layers at its other end."""
        layer = self._analysis.contents.layers[row]
        inputs = self._tensors(row, "Inputs", layer.inputs)
        outputs = self._tensors(row, "Outputs", layer.outputs)
        if inputs or outputs:
            return [inputs, outputs]
        return []

    def _tensors(self, row: int, side: str, tensors: Sequence[Tensor]) -> list[Json]:
        return [
            {
                "name": printable(tensor.name),
                "text": printable(f"{shape_text(tensor.dimensions)} {plain_format(tensor.format)}"),
                "hue": hue_of(tensor.precision or ""),
                "ends": [
                    (other, self._title_beside(other, row))
                    for other in self._detail.linked_rows(row, side, tensor.name)
                ],
            }
            for tensor in tensors[:_MOST_TENSORS]
        ]

    def _title_beside(self, other: int, row: int) -> str:
        """Names a layer so that it differs from its neighbour. The kernels of one operation share its name."""
        contents = self._analysis.contents
        title = leaf_title(contents, other)
        if title == leaf_title(contents, row):
            title = compact(contents.layers[other].name)
        return printable(title)
