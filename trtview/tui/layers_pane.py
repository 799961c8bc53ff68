"""The layer tree. Only the rows on screen are formatted."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

import numpy as np

from trtview.analysis.structure.tree import GROUPINGS, Tree, cell_percents, cell_values, tree_bases
from trtview.analysis.structure.tree_node import Node
from trtview.model.errors import InputError
from trtview.model.run import Run
from trtview.report import phrases
from trtview.report.layer_tree.cells import (
    BASIS_TITLES,
    Unit,
    floor_texts,
    label_and_suffix,
    node_ms,
    percent_text,
    unit_for,
)
from trtview.report.layer_tree.sorted_rows import SORT_KEYS, TreeOptions, TreeRows
from trtview.report.lines import Line, bar, fit, pad, shorten, spread_apart, width_of, wrap
from trtview.tui.pane import Cursor, Pane, TextPane, highlighted
from trtview.tui.plots import sparkline
from trtview.tui.row_detail import RowDetail, full_name
from trtview.tui.scene import Scene

_SIDE_DETAIL_FROM_WIDTH = 150
_SIDE_DETAIL_WIDTH = 45
_NARROWEST_NAME = 40
# A live table re-sorts itself while its times are still settling, and then holds its order.
_SORTS_ITSELF_BELOW_INFERENCES = 60


class Column(NamedTuple):
    key: str
    title: str
    width: int
    is_number: bool = True


class LayersPane(Pane):
    title = "Layers"
    footer_actions = ("filter", "open", "detail", "group")

    def __init__(self, scene: Scene, options: TreeOptions) -> None:
        self._scene = scene
        self._grouping = options.grouping
        self._chosen_basis = options.basis
        self._filter = options.filter
        self._cursor = Cursor()
        self._title_spans: list[tuple[int, str]] = []
        self._detail = RowDetail(scene.latest.contents)
        self._view = TreeRows(Tree(scene.latest.contents))
        self._view.sort_key = options.sort_key or "time"
        self._run: Run | None = None
        self._basis: str | None = None
        self._is_touched = False
        self._values = self._percents = self._profiler_values = np.zeros(0)
        self._total_ms = 0.0

    @property
    def node(self) -> Node | None:
        self._follow_scene()
        rows = self._view.rows
        return rows[min(self._cursor.position, len(rows) - 1)] if rows else None

    @property
    def name(self) -> str | None:
        return full_name(self._view.tree, self.node) if self.node else None

    def prepare(self) -> None:
        """Builds what the first filter, sort or detail would otherwise wait for."""
        self._follow_scene()
        self._view.prepare()
        self._detail.prepare()

    def _follow_scene(self) -> None:
        run, contents = self._scene.run, self._scene.latest.contents
        bases = tree_bases(run)
        basis = self._chosen_basis if self._chosen_basis in bases else next(iter(bases), None)
        tree = self._view.tree
        is_new_tree = tree.contents is not contents or tree.grouping != self._grouping or self._run is None
        if run is self._run and basis == self._basis and not is_new_tree:
            return
        is_new_basis, self._run, self._basis = basis != self._basis, run, basis
        self._values, self._profiler_values = cell_values(run, basis), cell_values(run, "profiler")
        self._percents = cell_percents(run, basis)
        if is_new_tree or (is_new_basis and (run.has_unplaced_trace or not self._is_touched)):
            self._new_tree()
        elif is_new_basis or (not self._is_touched and (run.times.inferences or 0) < _SORTS_ITSELF_BELOW_INFERENCES):
            self._sort()
        self._total_ms = self._view.tree.total_ms(self._values)

    def _new_tree(self) -> None:
        contents, old = self._scene.latest.contents, self._view
        self._view = TreeRows(Tree(contents, self._grouping, self._basis), old)
        self._detail = self._detail if self._detail.contents is contents else RowDetail(contents)
        self._view.open_heaviest_path(self._values)
        self._view.sort(self._values, self._scene.run.times.p99_ms)
        with contextlib.suppress(InputError):  # too slow for these rows, and so left off
            self._view.set_filter(self._filter)
        self._cursor.position = 0

    def _sort(self) -> None:
        rows = self._view.rows
        selected = rows[self._cursor.position] if self._is_touched and self._cursor.position < len(rows) else None
        self._view.sort(self._values, self._scene.run.times.p99_ms)
        if selected and self._cursor.position:
            self._cursor.position = self._view.rows.find(selected) or 0

    def set_filter(self, text: str) -> None:
        self._follow_scene()
        self._view.set_filter(text)
        self._filter, self._cursor.position, self._is_touched = text, 0, True

    def reveal(self, row: int) -> None:
        self._follow_scene()
        node = self._view.tree.root
        while node.kind != "layer" and (inner := next((child for child in node.children if row in child.cells), None)):
            node.is_open, node = True, inner
        self._view.refresh()
        self._cursor.position, self._is_touched = self._view.rows.find(node) or 0, True

    def detail_pane(self) -> Pane | None:
        """The page follows the selected row, so that it never outlives the run or the figures that it was opened on."""

        def lines(width: int) -> list[Line]:
            node = self.node
            return self._detail.lines(self._scene.latest, self._view.tree, node, width) if node else []

        return TextPane("Detail", lines, ("back",)) if self.node else None

    def act(self, action: str) -> bool:
        node, view = self.node, self._view
        if action == "group":
            self._grouping = GROUPINGS[(GROUPINGS.index(self._grouping) + 1) % len(GROUPINGS)]
        elif action == "basis" and len(tree_bases(self._scene.run)) > 1:
            self._chosen_basis = next(basis for basis in tree_bases(self._scene.run) if basis != self._basis)
        elif action in ("sort_next", "sort_previous"):
            keys = [key for key in SORT_KEYS if key != "p99" or self._scene.run.times.p99_ms is not None]
            at = keys.index(view.sort_key) if view.sort_key in keys else 0
            self._sort_by(keys[(at + (1 if action == "sort_next" else -1)) % len(keys)], False)
        elif action in ("reverse", "resort"):
            self._sort_by(view.sort_key, view.is_reversed ^ (action == "reverse"))
        elif node and action in ("open", "right") and node.children:
            view.set_open(node, action == "right" or not view.is_open(node))
        elif node and action == "left":
            self._close_or_go_to_parent(node)
        elif not self._cursor.move(action, len(view.rows)):
            return False
        self._is_touched = True
        return True

    def _sort_by(self, key: str, is_reversed: bool) -> None:
        self._view.sort_key, self._view.is_reversed, self._is_touched = key, is_reversed, True
        self._sort()

    def _close_or_go_to_parent(self, node: Node) -> None:
        if self._view.is_open(node) and node.children:
            self._view.set_open(node, False)
            return
        while node.depth and self._view.rows[self._cursor.position].depth >= node.depth:
            self._cursor.position -= 1

    def click(self, x: int, y: int) -> None:
        key = next((key for end, key in self._title_spans if x < end), None)
        if y == 0 and key in SORT_KEYS:
            self._sort_by(key, key == self._view.sort_key and not self._view.is_reversed)
        elif y > 0 and key and self._cursor.top + y - 1 < len(self._view.rows):
            was_selected = self._cursor.position == self._cursor.top + y - 1
            self._cursor.position, self._is_touched = self._cursor.top + y - 1, True
            if was_selected:
                self.act("open")

    def draw(self, width: int, height: int) -> list[Line]:
        node, run = self.node, self._scene.run
        if not run.layers and not run.trace:
            return [[], *wrap(phrases.layer_hint(run) or "", width - 1, lead=(" ", ""))]
        if width < _SIDE_DETAIL_FROM_WIDTH:
            return self._table(width, height)
        table_width = width - _SIDE_DETAIL_WIDTH
        detail = self._detail.lines(self._scene.latest, self._view.tree, node, _SIDE_DETAIL_WIDTH - 3) if node else []
        padded = zip([*self._table(table_width, height), *[[]] * height], [*detail, *[[]] * height][:height])
        return [[*fit(left, table_width), ("│ ", "dim"), *right] for left, right in padded]

    @property
    def _is_quantised(self) -> bool:
        return any(layer.precision in ("INT8", "FP8") for layer in self._scene.run.layers[:50])

    def _columns(self, width: int, unit: Unit) -> list[Column]:
        run = self._scene.run
        columns = [Column("time", f"{BASIS_TITLES[self._basis]} {unit.name}", 12 if self._basis == "profiler" else 10)]
        columns += [Column("share", "%", 5), Column("bar", "", 8, False)]
        has_info = any(layer.info for layer in run.layers[:50])
        optional = [  # most wanted first
            (self._basis == "kernel" and run.times.mean_ms is not None, Column("profiler", "profiler", 8)),
            (has_info, Column("precision", "prec", 9 if self._is_quantised else 5, False)),
            (
                run.times.p99_ms is not None,
                Column("p99", "p99" if self._basis == "profiler" else "prof p99", 9 if self._basis == "kernel" else 7),
            ),
            (has_info and bool(self._scene.analysis.floors.peaks.bytes_per_ms), Column("peak", "of peak", 7)),
            (has_info, Column("kind", "kind", 13, False)),
            (run.times.trend_ms is not None, Column("trend", "trend", 8, False)),
            (has_info, Column("type", "type", 13, False)),
        ]
        for is_there, column in sorted(optional, key=lambda pair: pair[1].key != self._view.sort_key):
            if (
                is_there
                and sum(each.width + 1 for each in (*columns, column)) + max(_NARROWEST_NAME, 0.45 * width) <= width
            ):
                columns.append(column)
        order = ("time", "share", "bar", "profiler", "p99", "trend", "peak", "precision", "kind", "type")
        columns.sort(key=lambda column: order.index(column.key))
        title = "layer" + ("" if self._grouping == "structure" else f", by {self._grouping}")
        title += ", in execution order" if self._view.sort_key == "order" else ""
        return [Column("name", title, width - sum(column.width + 1 for column in columns) - 2, False), *columns]

    def _table(self, width: int, height: int) -> list[Line]:
        view, unit = self._view, unit_for(self._total_ms)
        columns = self._columns(width, unit)
        titles: Line = []
        self._title_spans = []
        for column in columns:
            is_sorted = column.key == view.sort_key or (column.key, view.sort_key) == ("name", "order")
            title = column.title + ("▲" if view.is_reversed else "▼") * is_sorted
            titles.append((" " + pad(title, column.width, column.is_number), "bold" if is_sorted else "dim"))
            self._title_spans.append((sum(width_of(text) for text, _ in titles), column.key))
        rows = []
        for position in self._cursor.window(len(view.rows), height - 2):
            line = self._row(view.rows[position], columns, unit)
            rows.append(highlighted(line, width) if position == self._cursor.position else line)
        return [titles, *rows, *[[]] * (height - 2 - len(rows)), self._summary(width)]

    def _row(self, node: Node, columns: list[Column], unit: Unit) -> Line:
        tree, times = self._view.tree, self._scene.run.times
        if not node.cells:  # an operation has no figures, so its name can have their room
            columns = [columns[0]._replace(width=sum(column.width + 1 for column in columns) - 1)]
        ms, percent = node_ms(node, self._values), node_ms(node, self._percents)
        is_layers = bool(node.cells) and node.cells[0] < tree.layer_count
        label, suffix = label_and_suffix(tree, node)
        marker = " " if not node.has_children else "▾" if self._view.is_open(node) else "▸"
        lead = f" {' ' * min(2 * node.depth, columns[0].width // 3)}{marker} "
        room = columns[0].width + 1 - len(lead)
        suffix = suffix if room - len(suffix) >= 16 else suffix.replace(" (inferred)", " (inf.)")
        label = shorten(label, room - len(suffix))
        spare = room - width_of(label) - len(suffix) - 2
        remark = tree.remark(node) if spare >= 12 else ""
        suffix += f"  {shorten(remark, spare)}" if remark else ""
        line = [
            (lead + label, "bold" if node.kind == "region" else "" if node.cells else "dim"),
            (pad(suffix, room - width_of(label)), "dim"),
        ]
        for column in columns[1:]:
            text, style = "", "dim"
            if column.key == "time":
                text, style = unit.text(ms), ""
            elif column.key == "share":
                text, style = percent_text(percent), ""
            elif column.key == "bar" and percent:
                text, style = bar(percent / 100, column.width), "accent"
            elif column.key == "profiler" and is_layers:
                text = unit.text(node_ms(node, self._profiler_values))
            elif column.key == "p99" and is_layers and len(node.cells) == 1 and times.p99_ms is not None:
                text = unit.text(times.p99_ms[node.cells[0]])
            elif column.key == "trend" and is_layers and times.trend_ms is not None:
                text = sparkline(times.trend_ms[-column.width :, node.cell_array].sum(axis=1))
            elif column.key == "peak" and self._scene.analysis.contents is tree.contents:
                text = floor_texts(self._scene.analysis, node)[0]
            elif column.key in ("kind", "type", "precision"):
                text = tree.attribute(node, column.key) or ""
            line.append((" " + pad(text, column.width, column.is_number), style))
        return line

    def _summary(self, width: int) -> Line:
        view, run = self._view, self._scene.run
        text = phrases.accounting_text(self._scene.analysis) or ""
        if view.matching is not None:
            share = percent_text(float(np.nan_to_num(self._percents) @ view.matching) or None)
            text = f"Filter {self._filter}: in {int(view.matching.sum()):,} of {len(run.layers):,} layers" + (
                f", which take {share}%" if share else ""
            )
        position = f" {min(self._cursor.position + 1, len(view.rows)):,}/{len(view.rows):,} "
        return spread_apart([(f" {text}", "dim" if view.matching is None else "warn")], [(position, "dim")], width)
