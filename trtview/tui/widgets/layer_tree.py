"""The layer tree: its grouping, order, filter and open rows, kept as a live run moves on."""

from __future__ import annotations

import contextlib

import numpy as np
from textual.message import Message

from trtview.analysis.structure.tree import GROUPINGS, Tree, tree_bases
from trtview.analysis.structure.tree_node import Node
from trtview.model.errors import InputError
from trtview.model.stats import Array
from trtview.report import phrases
from trtview.report.layer_tree.colouring import Colouring
from trtview.report.layer_tree.column import Figures
from trtview.report.layer_tree.columns import SORT_KEYS, SORTS
from trtview.report.layer_tree.leaf_times import LeafTimes
from trtview.report.layer_tree.sorted_rows import TreeOptions, TreeRows
from trtview.report.lines import Line
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.look import look_of
from trtview.tui.widgets.layer_table import FittedColumn, LayerTable
from trtview.tui.widgets.row_list import RowList

# A live table re-sorts itself while its times are still settling, and then holds its order.
_SORTS_ITSELF_BELOW_INFERENCES = 60


def _colour_by_for(grouping: str) -> str:
    return "precision" if grouping == "precision" else "kind"


class LayerTree(RowList):
    """The list of layers. Its `tree_rows` and `times` catch up with the run whenever they are read."""

    class Rebuilt(Message):
        """The list has other layers, or another grouping."""

    def __init__(self, live: LiveAnalysis, options: TreeOptions) -> None:
        super().__init__()
        self.live = live
        self.filter = options.filter
        self.colour_by = _colour_by_for(options.grouping)
        self._grouping = options.grouping
        self._chosen_basis = options.basis
        self._tree_rows = TreeRows(Tree(live.latest.contents))
        self._tree_rows.sort_key = options.sort_key or "time"
        self._is_touched = False  # once the user has moved or opened anything, the rows hold still
        self._times: LeafTimes | None = None
        self._colouring: Colouring | None = None
        self._columns: list[FittedColumn] = []
        self._columns_made_from: object = None
        self._table: list[Line] = []
        self._table_made_from: object = None

    @property
    def tree_rows(self) -> TreeRows:
        self._catch_up()
        return self._tree_rows

    @property
    def times(self) -> LeafTimes:
        self._catch_up()
        assert self._times
        return self._times

    @property
    def node(self) -> Node | None:
        """The selected node."""
        position = self.position
        return None if position is None else self.tree_rows.rows[position]

    @property
    def colouring(self) -> Colouring:
        """The rows' colours, which are made again when the layers, the basis or the choice of colours changes."""
        wanted = (self.tree_rows.tree.contents, self.times.basis, self.colour_by)
        colouring = self._colouring
        if not colouring or (colouring.contents, colouring.basis, colouring.by) != wanted:
            colouring = Colouring(*wanted)
            self._colouring = colouring
        return colouring

    def _catch_up(self) -> None:
        """Follows the latest snapshot, basis and grouping, and disturbs the rows no more than they need."""
        run = self.live.run
        basis = self._basis()
        earlier = self._times
        tree = self._tree_rows.tree
        is_new_tree = not earlier or tree.contents is not self.live.latest.contents or tree.grouping != self._grouping
        is_new_basis = not earlier or basis != earlier.basis
        is_new_snapshot = not earlier or run is not earlier.run
        if not (is_new_tree or is_new_basis or is_new_snapshot):
            return
        self._times = LeafTimes(run, basis)
        # The structure has the same rows on every basis, so what the user opened in it can stay open.
        can_keep_the_tree = self._is_touched and tree.grouping == "structure" and not run.has_unplaced_trace
        is_settling = not self._is_touched and (run.times.inferences or 0) < _SORTS_ITSELF_BELOW_INFERENCES
        if is_new_tree or (is_new_basis and not can_keep_the_tree):
            self._start_again(self._times)
        elif is_new_basis or is_settling:
            self._sort()

    def _basis(self) -> str | None:
        """Returns the kind of time that the user chose if the run has it, and otherwise the run's best."""
        bases = tree_bases(self.live.run)
        if self._chosen_basis in bases:
            return self._chosen_basis
        return next(iter(bases), None)

    def _start_again(self, times: LeafTimes) -> None:
        """Builds a new tree, with the old one's order and filter."""
        tree = Tree(self.live.latest.contents, self._grouping, times.basis)
        self._tree_rows = TreeRows(tree, self._tree_rows)
        self._tree_rows.open_heaviest_path(times.ms)
        self._tree_rows.sort(times)
        with contextlib.suppress(InputError):  # a filter that is too slow on the new rows is left off
            self._tree_rows.set_filter(self.filter)
        self.cursor = 0
        self.scroll_y = 0
        self.scroll_target_y = 0
        if self.is_mounted:
            self.post_message(self.Rebuilt())

    def _sort(self) -> None:
        """Sorts the rows. The cursor stays with its node, unless it is at the top."""
        selected = self.node if self._is_touched and self.cursor else None
        self._tree_rows.sort(self.times)
        if selected:
            self._go_to(selected)

    def _go_to(self, node: Node) -> None:
        self.move_to(self._tree_rows.rows.find(node) or 0)

    def count(self) -> int:
        return len(self.tree_rows.rows)

    def empty_text(self) -> str:
        run = self.live.run
        if run.layers or run.trace:
            return "Nothing matches. Esc clears the filter."
        return phrases.layer_hint(run) or ""

    def table(self, positions: range, width: int) -> list[Line]:
        # The lines are kept while only the cursor moves. Any sort, filter or opening makes a new `tree_rows.rows`.
        made_from = (self.tree_rows.rows, self.times, self.live.analysis, self.colouring, positions, width)
        if made_from != self._table_made_from:
            self._table = self._new_table(positions, width)
            self._table_made_from = made_from
        return list(self._table)

    @property
    def wanted_width(self) -> int:
        """The width in which the first rows have whole names, beside the columns that matter most."""
        return self._layer_table().wanted_width()

    def _layer_table(self) -> LayerTable:
        rows = self.tree_rows
        figures = Figures(self.live.analysis, rows.tree, self.times)
        return LayerTable(rows, figures, self.colouring, self._leaves_with_findings())

    def _new_table(self, positions: range, width: int) -> list[Line]:
        rows = self.tree_rows
        table = self._layer_table()
        made_from = (rows.rows, self.times, self.live.analysis, self.colouring, width)
        if made_from != self._columns_made_from:  # scrolling changes no column
            self._columns = table.columns(width, look_of(self).has_colour)
            self._columns_made_from = made_from
        nodes = [rows.rows[position] for position in positions]
        return [table.titles(self._columns), *table.lines(nodes, self._columns)]

    def _leaves_with_findings(self) -> Array:
        """Says of each leaf whether a finding is about it."""
        has_finding = np.zeros(len(self.times.ms), bool)
        if self.live.analysis.contents is self.tree_rows.tree.contents:
            for finding in self.live.findings:
                has_finding[list(finding.layers)] = True
        return has_finding

    def move_to(self, position: int) -> None:
        self._is_touched = True
        super().move_to(position)

    def set_filter(self, text: str) -> None:
        self.tree_rows.set_filter(text)
        self.filter = text
        self.move_to(0)

    def reveal(self, leaf: int) -> None:
        """Goes to a layer, or to a kernel of a region that TensorRT times as one row."""
        tree = self.tree_rows.tree
        row = tree.contents.traits.row_of(leaf)
        node = tree.root
        while not self._is_as_deep_as_needed(node, leaf, row):
            inner = next((child for child in node.children if leaf in child.leaves or row in child.leaves), None)
            if inner is None:
                break
            node.is_open = True
            node = inner
        self._tree_rows.refresh()
        self._go_to(node)

    def _is_as_deep_as_needed(self, node: Node, leaf: int, row: int) -> bool:
        """Says whether a node on the way to a leaf stands for it. `row` is the layer that the leaf is or lies in."""
        if node.kind in ("layer", "kernel"):
            return True
        is_region_of_one_layer = node.kind == "region" and len(node.leaves) == 1
        return leaf == row and is_region_of_one_layer and self._tree_rows.tree.contents.layers[row].is_opaque_region

    def set_open(self, is_open: bool) -> None:
        """Opens or closes the selected row. Closing one that is not open goes to its parent."""
        node = self.node
        if not node:
            return
        if node.children and is_open != self._tree_rows.is_open(node):
            self._tree_rows.set_open(node, is_open)
            self._is_touched = True
        elif node.parent and not is_open:
            if node.depth:
                self._go_to(node.parent)
            else:  # the root has no row
                self.move_to(self.cursor)

    def next_grouping(self) -> None:
        self._grouping = GROUPINGS[(GROUPINGS.index(self._grouping) + 1) % len(GROUPINGS)]
        self.colour_by = _colour_by_for(self._grouping)

    def next_basis(self) -> bool:
        """Switches to the other kind of time, and says whether there is one."""
        others = [basis for basis in tree_bases(self.live.run) if basis != self.times.basis]
        self._is_touched = True
        if others:
            self._chosen_basis = others[0]
        return bool(others)

    def sort_by_neighbour(self, offset: int) -> None:
        """Sorts by the next key, or with an offset of -1 by the previous one."""
        keys = [key for key in SORT_KEYS if SORTS[key].is_offered(self.live.run)]
        current = self.tree_rows.sort_key
        index = keys.index(current) if current in keys else 0
        self.sort_by(keys[(index + offset) % len(keys)], is_reversed=False)

    def sort_by(self, key: str, is_reversed: bool) -> None:
        rows = self.tree_rows
        rows.sort_key = key
        rows.is_reversed = is_reversed
        self._is_touched = True
        self._sort()

    def click_title(self, x: int) -> None:
        """Sorts by the column at `x`. A second click reverses the order."""
        key = self._key_of_column_at(x)
        if key in ("share", "bar"):
            key = "time"
        if key not in SORT_KEYS:
            return
        if key == self.tree_rows.sort_key:
            self.sort_by(key, is_reversed=not self.tree_rows.is_reversed)
        else:
            self.sort_by(key, is_reversed=False)

    def _key_of_column_at(self, x: int) -> str:
        end = 0
        for column in self._columns:
            end += column.width + 1
            if x < end:
                return column.key
        return ""
