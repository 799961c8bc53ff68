"""The layer tree, with its legend, its detail and the icicle."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widget import Widget

from trtview.analysis.structure.tree import tree_bases
from trtview.analysis.structure.tree_node import Node
from trtview.analysis.timing.cold_means import cold_rows
from trtview.model.stats import Array
from trtview.report import phrases
from trtview.report.hues import hue_of
from trtview.report.layer_tree.cells import percent_text
from trtview.report.layer_tree.row_detail import RowDetail, full_name
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.lines import Line, line_width, pad, spread_apart
from trtview.tui.keys import bindings_of
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.look import is_tall
from trtview.tui.plots.bars import plain_bar
from trtview.tui.units import unit_of
from trtview.tui.views.view import DetailedView
from trtview.tui.widgets.answer import Answer
from trtview.tui.widgets.icicle import Icicle
from trtview.tui.widgets.layer_tree import LayerTree
from trtview.tui.widgets.legend import legend
from trtview.tui.widgets.line_view import OptionalLine
from trtview.tui.widgets.run_frame import answer_lines
from trtview.tui.widgets.small_timeline import SmallTimeline
from trtview.tui.widgets.text_page import TextPage

_TREE_ACTIONS = ("left", "right", "open", "detail", "group", "sort_next", "sort_previous", "reverse", "resort", "copy")
_MOST_LAYERS_AT_FIRST_PAINT = 2000
_DETAIL_WIDTH = 43  # in the style sheet, with the list's scrollbar


class LayersView(DetailedView):
    """Shows the tree, or in its place a row's detail or the icicle. A large window has a little of each."""

    BINDINGS: ClassVar[list[BindingType]] = bindings_of("layers")
    rows: LayerTree

    def __init__(self, live: LiveAnalysis, options: TreeOptions) -> None:
        super().__init__()
        self._live = live
        self.rows = LayerTree(live, options)
        self.detail = TextPage(
            self._detail_lines, lambda: (live.analysis, self.rows.node, self.rows.colouring), "detail"
        )
        self._icicle = Icicle(self.rows)
        self._icicle.is_ready = len(live.run.layers) <= _MOST_LAYERS_AT_FIRST_PAINT
        self._row_detail = RowDetail(live.latest.contents)

    def compose(self) -> ComposeResult:
        self._make_room_for_names()
        run = self._live.run
        plots: list[Widget] = [self._icicle]
        if run.measured_by_trtview or len(run.samples):
            plots.append(SmallTimeline(self._live))
        glance = Widget(*plots, id="glance")
        glance.set_class(bool(run.bases) or self._live.is_growing, "-filled")
        yield Answer(self._answer_lines, lambda: (self._live.analysis, self.is_on_detail))
        yield Vertical(glance, self.rows, OptionalLine(self._legend_line, "legend"), id="main")
        yield self.detail

    def _answer_lines(self, width: int) -> list[Line]:
        if self.is_on_detail and not is_tall(self):
            return []
        return answer_lines(self._live, width)

    def on_layer_tree_rebuilt(self) -> None:
        self._make_room_for_names()

    def on_resize(self) -> None:
        self._make_room_for_names()

    def _make_room_for_names(self) -> None:
        """Moves a wide window's detail from the right to the bottom, where it would cut the names."""
        self.set_class(self.rows.wanted_width > self.app.size.width - _DETAIL_WIDTH, "-long-names")

    def prepare(self) -> None:
        """Builds what the first filter, sort or detail would otherwise wait for."""
        self.rows.tree_rows.prepare()
        self._row_detail.prepare()
        self._icicle.is_ready = True

    @property
    def _is_on_icicle(self) -> bool:
        return self.has_class("-icicle")

    @property
    def main(self) -> Widget:
        return self._icicle if self._is_on_icicle else super().main

    @property
    def can_go_back(self) -> bool:
        return self._is_on_icicle or self.is_on_detail

    def go_back(self) -> None:
        if self._is_on_icicle and self._icicle.is_zoomed:
            self._icicle.action_zoom_out()
        else:
            self._show_tree()

    def bring_up(self, key_group: str) -> Widget:
        if key_group == "icicle":
            self._show_icicle()
            return self._icicle
        self._show_tree()
        return self

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._is_on_icicle and action in _TREE_ACTIONS)

    def offers(self, action: str) -> bool:
        run = self._live.run
        if self.is_on_detail or not (run.layers or run.trace):
            return False
        return action != "basis" or len(tree_bases(run)) > 1

    def _show_tree(self) -> None:
        self._put_icicle_away()
        self.show_detail(False)

    def _show_icicle(self) -> None:
        self.add_class("-icicle")
        self._icicle.can_focus = True
        self._icicle.is_ready = True
        self.show_detail(False)

    def _put_icicle_away(self) -> None:
        self.remove_class("-icicle")
        self._icicle.can_focus = False

    def set_filter(self, text: str) -> None:
        self.rows.set_filter(text)
        self._put_icicle_away()

    def reveal(self, leaf: int) -> None:
        self._show_tree()
        self.rows.reveal(leaf)

    def _legend_line(self, width: int) -> Line:
        """Returns the line under the list: what a filter has kept or the colours mean, and the cursor's place."""
        matching = self.rows.tree_rows.matching
        has_usual_colours = self.rows.colour_by == "kind" and not self._is_on_icicle
        if matching is None and has_usual_colours and not is_tall(self):
            return []  # "Time goes to" names the main colours
        right: Line = []
        if not self._is_on_icicle:
            right = self._cursor_place()
        elif matching is not None:
            right = [(" not filtered ", "warn")]
        if matching is not None and not self._is_on_icicle:
            left = [(self._filter_summary(matching), "warn")]
        else:
            left = self._colour_legend(width - line_width(right))
        return spread_apart(left, right, width)

    def _cursor_place(self) -> Line:
        position = self.rows.position
        if position is None:
            return []
        return [(f" {position + 1:,}/{self.rows.count():,} ", "dim")]

    def _filter_summary(self, matching: Array) -> str:
        times = self.rows.times
        text = f" Filter {self.rows.filter}: in {int(matching.sum()):,} of {len(times.run.layers):,} layers"
        percent = float(np.nan_to_num(times.percents) @ matching)
        if percent:
            text += f", which take {percent_text(percent)}%"
        return text

    def _colour_legend(self, width: int) -> Line:
        times = self.rows.times
        ms_by_name = self.rows.colouring.ms_by_name(self.rows.tree_rows.tree.root, times.ms)
        total_ms = sum(ms_by_name.values())
        shares = {name: ms / total_ms for name, ms in ms_by_name.items()}
        are_shares_known = not times.run.times.is_partial and not cold_rows(times.run)
        return legend(shares, width, with_shares=are_shares_known)

    def status(self, width: int) -> Line:
        text = None
        if self._needs_hint():
            text = phrases.layer_hint(self._live.run)
        is_in_the_bar = self._live.analysis.accounting.gaps_ms is not None
        if not text and (is_tall(self) or not is_in_the_bar):
            text = phrases.accounting_text(self._live.analysis)
        return [(f" {text}", "dim")] if text else []

    def _needs_hint(self) -> bool:
        """Says whether the way to learn more of the layers matters more than how their times add up."""
        run = self._live.run
        if run.program:
            return True
        if not run.layers:
            return False
        return not run.bases or not self._live.findings or run.has_unplaced_trace or run.is_names_only

    def _detail_lines(self, width: int) -> list[Line]:
        tree = self.rows.tree_rows.tree
        if self._row_detail.contents is not tree.contents:
            self._row_detail = RowDetail(tree.contents)
        node = self.rows.node
        if node is None:
            return []
        lines = self._row_detail.lines(self._live.analysis, tree, node, min(width, 140))
        bars = self._bar_for_each_colour(node, width)
        if len(bars) > 1:
            return [*lines, [], *bars]
        return lines

    def _bar_for_each_colour(self, node: Node, width: int) -> list[Line]:
        if not node.leaves:
            return []
        ms_by_name = self.rows.colouring.ms_by_name(node, self.rows.times.ms)
        largest_ms = max(ms_by_name.values(), default=0)
        unit = unit_of(largest_ms)
        lines = []
        for name, ms in ms_by_name.items():
            bar = plain_bar(ms / largest_ms, min(width - 25, 40), hue_of(name))
            lines.append([(f"{pad(name, 14)}{unit.text(ms):>9} ", ""), *bar])
        return lines

    def action_open(self) -> None:
        node = self.rows.node
        if node and node.children and not self.is_on_detail:
            self.rows.set_open(not self.rows.tree_rows.is_open(node))
        elif node:
            self.action_detail()

    def action_left(self) -> None:
        self.rows.set_open(False)

    def action_right(self) -> None:
        self.rows.set_open(True)

    def action_group(self) -> None:
        self.rows.next_grouping()

    def action_icicle(self) -> None:
        if self._is_on_icicle:
            self._show_tree()
        else:
            self._show_icicle()

    def action_colour(self) -> None:
        self.rows.colour_by = "precision" if self.rows.colour_by == "kind" else "kind"

    def action_basis(self) -> None:
        has_switched = self.rows.next_basis()
        if not has_switched:
            why = self._live.run.trace_problem or "Kernel times come from a live run."
            self.notify(f"This run has one kind of layer time at most. {why}", markup=False)

    def action_sort_next(self) -> None:
        self.rows.sort_by_neighbour(1)

    def action_sort_previous(self) -> None:
        self.rows.sort_by_neighbour(-1)

    def action_reverse(self) -> None:
        order = self.rows.tree_rows
        self.rows.sort_by(order.sort_key, is_reversed=not order.is_reversed)

    def action_resort(self) -> None:
        order = self.rows.tree_rows
        self.rows.sort_by(order.sort_key, is_reversed=order.is_reversed)

    def action_copy(self) -> None:
        if node := self.rows.node:
            self.copy(full_name(self.rows.tree_rows.tree, node))
