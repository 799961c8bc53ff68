"""Fits the columns of the layer tree into the screen, and draws its rows as lines."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

from trtview.analysis.structure.layer_members import Region
from trtview.analysis.structure.tree_node import Node
from trtview.model.stats import Array
from trtview.report.layer_tree.cells import RowLabel, label_and_suffix, node_ms, stall_mark
from trtview.report.layer_tree.colouring import Colouring
from trtview.report.layer_tree.column import Column, Figures, OnScreen
from trtview.report.layer_tree.columns import BY_NAME, COLUMNS, ERROR, EXECUTION_ORDER
from trtview.report.layer_tree.short_names import compact, fitted_apart, without_weights
from trtview.report.layer_tree.sorted_rows import TreeRows
from trtview.report.lines import Line, pad, shorten, width_of
from trtview.tui.plots.bars import coloured_bar
from trtview.tui.plots.histogram import sparkline
from trtview.tui.widgets.remarks import FOREIGN_NODE, Keep, Remark, remark_of

_NARROWEST_NAME = 30  # beside a column that the user asked for
_WIDEST_WANTED_NAME = 96
_NARROWEST_LABEL = 16  # before a place in the model
_SAMPLED_ROWS = 20  # from the top, whose names and cells decide the columns
_LEAST_FILLED_SHARE = 0.2
_ROOM_FOR_FIGURES = 48  # the time, the share, the bar, the peak, the bound and the precision
_NARROWEST_BAR = 6
_WIDEST_BAR = 20
_SHALLOW_INDENT_BELOW = 100
_BAR = "bar"
_PLACE_OF_BAR = 60
_TREND_WIDTH = 8
_MARKER_WIDTH = 2

_Setting = TypeVar("_Setting", int, str)


def _trend(figures: Figures, node: Node) -> str | None:
    trend_ms = figures.run.times.trend_ms
    if trend_ms is None or not figures.holds_layers(node):
        return None
    return sparkline(trend_ms[-_TREND_WIDTH:, node.leaf_array].sum(axis=1))


_TREND = Column(  # only a screen follows a run as it goes
    key="trend",
    heading="trend",
    value=_trend,
    has_data=lambda figures: figures.run.times.trend_ms is not None,
    screen=OnScreen(place=120, width=_TREND_WIDTH, priority=80, name_share=0.45),
    is_word=True,
)


class FittedColumn(NamedTuple):
    """A column that has been given room."""

    key: str
    title: str
    width: int
    place: int
    definition: Column | None = None  # the names and the bars have none

    @property
    def is_number(self) -> bool:
        return self.definition is not None and not self.definition.is_word


class _RowName(NamedTuple):
    """The parts of a row's name, from left to right."""

    lead: str  # its indent and its marker
    label: str
    suffix: str  # must follow the label
    remark: Remark  # follows where there is room
    room: int  # for all but the lead


def _setting(setting: _Setting | Callable[[Figures], _Setting], figures: Figures) -> _Setting:
    return setting(figures) if callable(setting) else setting


def _room_taken(columns: list[FittedColumn]) -> int:
    return sum(column.width + 1 for column in columns)


def _needed_by(node: Node, remark: Remark) -> int:
    """Returns the room for which a row's label is written in brief. A region's remark gets only what is left."""
    if isinstance(node.source, Region):
        return 0
    return remark.wanted_width


def _indent_at(width: int) -> int:
    """Returns the indent of one level, in a table of that width."""
    if width < _SHALLOW_INDENT_BELOW:
        return 1
    return 2


class LayerTable:
    """The layer tree as the screen draws it."""

    def __init__(self, rows: TreeRows, figures: Figures, colouring: Colouring, marked: Array) -> None:
        """`marked` says of each leaf whether a finding is about it."""
        self._rows = rows
        self._figures = figures
        self._colouring = colouring
        self._marked = marked

    @cached_property
    def _sample(self) -> list[Node]:
        """The first rows that have figures."""
        return [node for node in islice(self._rows.rows, _SAMPLED_ROWS) if node.leaves]

    def _wanted_name_width(self, indent: int) -> int:
        widest = max((self._whole_name_width(node, indent) for node in self._sample), default=0)
        return max(_NARROWEST_NAME, min(widest, _WIDEST_WANTED_NAME))

    def _whole_name_width(self, node: Node, indent: int) -> int:
        """Returns the width of a row's label and what tells it from others. A region's sizes can do without room."""
        tree = self._rows.tree
        lead_width = node.depth * indent + _MARKER_WIDTH
        if isinstance(node.source, Region):
            if node.source.is_opaque:
                return lead_width + width_of(f"{tree.label(node).text}  {FOREIGN_NODE}")
            return _NARROWEST_NAME
        text = "".join(self._briefly(node, compact(without_weights(label_and_suffix(tree, node).text))))
        return lead_width + width_of(text) + remark_of(tree, node).wanted_width

    def wanted_width(self) -> int:
        return self._wanted_name_width(indent=2) + _ROOM_FOR_FIGURES

    def columns(self, width: int, has_colour: bool) -> list[FittedColumn]:
        """Returns the columns from left to right. The names get their room first, and the bar gets what is left."""
        wanted_name_width = self._wanted_name_width(_indent_at(width))
        bar = FittedColumn(_BAR, "", max(_NARROWEST_BAR, width // 12), _PLACE_OF_BAR)
        fitted = [self._fitted(column) for column in COLUMNS if column.screen.priority is None]
        for column in self._optional_columns(has_colour):
            widened = [*fitted, self._fitted(column)]
            name_width = max(wanted_name_width, column.screen.name_share * width)
            if self._is_asked_for(column, has_colour):
                name_width = _NARROWEST_NAME
            if _room_taken([*widened, bar]) + name_width + 1 <= width:
                fitted = widened
        spare = width - _room_taken([*fitted, bar]) - wanted_name_width - 1
        fitted.append(bar._replace(width=min(bar.width + max(spare, 0) // 2, _WIDEST_BAR)))
        names = FittedColumn(BY_NAME, self._title_of_names(), width - _room_taken(fitted) - 1, place=0)
        return [names, *sorted(fitted, key=lambda column: column.place)]

    def _is_asked_for(self, column: Column, has_colour: bool) -> bool:
        """Says whether the rows are sorted by a column, were opened for it, or need it in place of their colours."""
        stands_for_colour = not has_colour and column.key == self._colouring.by
        return column.key in (self._rows.sort_key, ERROR.key) or stands_for_colour

    def _optional_columns(self, has_colour: bool) -> list[Column]:
        """Returns the columns that are shown if there is room, with the most wanted first."""

        def rank(column: Column) -> tuple[bool, bool, int | None]:
            return column.key != self._rows.sort_key, not self._is_asked_for(column, has_colour), column.screen.priority

        def is_wanted(column: Column) -> bool:
            if not column.has_data(self._figures) or not column.screen.is_worth_room(self._figures):
                return False
            return self._is_asked_for(column, has_colour) or self._is_filled(column)

        optional = [column for column in (*COLUMNS, _TREND) if column.screen.priority is not None]
        return sorted(filter(is_wanted, optional), key=rank)

    def _is_filled(self, column: Column) -> bool:
        """Says whether enough of the first rows have something in a column."""
        needed = math.ceil(len(self._sample) * _LEAST_FILLED_SHARE)
        filled = (node for node in self._sample if self._text(node, column))
        return len(list(islice(filled, needed))) == needed

    def _fitted(self, column: Column) -> FittedColumn:
        screen = column.screen
        title = _setting(screen.heading or column.heading, self._figures)
        return FittedColumn(column.key, title, _setting(screen.width, self._figures), screen.place, column)

    def _title_of_names(self) -> str:
        title = "layer"
        if self._rows.tree.grouping != "structure":
            title += f", by {self._rows.tree.grouping}"
        if self._rows.sort_key == EXECUTION_ORDER:
            title += ", in execution order"
        return title

    def titles(self, columns: list[FittedColumn]) -> Line:
        sorted_key = BY_NAME if self._rows.sort_key == EXECUTION_ORDER else self._rows.sort_key
        arrow = "▲" if self._rows.is_reversed else "▼"
        line = []
        for column in columns:
            if column.key == sorted_key:
                line.append((" " + pad(column.title + arrow, column.width, column.is_number), "bold"))
            else:
                line.append((" " + pad(column.title, column.width, column.is_number), "dim"))
        return line

    def lines(self, nodes: list[Node], columns: list[FittedColumn]) -> list[Line]:
        largest_ms = self._rows.rows.largest_closed(self._figures.times.ms)
        names = [self._name(node, columns) for node in nodes]
        labels = fitted_apart([name.label for name in names], [name.room - len(name.suffix) for name in names])
        lines = []
        for node, name, label in zip(nodes, names, labels):
            line = self._name_spans(node, name._replace(label=label))
            if node.leaves:
                for column in columns[1:]:
                    line += [(" ", ""), *self._cell(node, column, largest_ms)]
            lines.append(line)
        return lines

    def _name(self, node: Node, columns: list[FittedColumn]) -> _RowName:
        tree = self._rows.tree
        # An operation has no figures, so its name can have their room.
        width = columns[0].width if node.leaves else _room_taken(columns) - 1
        lead = self._lead(node, width, _indent_at(_room_taken(columns)))
        room = width - len(lead)
        label, suffix = label_and_suffix(tree, node)
        if isinstance(node.source, Region):
            label, remark = self._region_name(node, node.source, room)
        else:
            label = compact(without_weights(label))
            remark = remark_of(tree, node)
        stall = stall_mark(node, self._figures.times.is_stalled)
        if width_of(label + suffix + stall) + _needed_by(node, remark) > room:
            label, suffix = self._briefly(node, label)
        if remark.is_place:  # the place is the name that the user knows, so the label gives way to it
            label = shorten(label, max(room - len(suffix + stall) - remark.wanted_width, _NARROWEST_LABEL))
        return _RowName(lead, label, suffix + stall, remark, room)

    def _briefly(self, node: Node, label: str) -> RowLabel:
        """Returns a label and its suffix for a row that is short of room. A `~` stands for "(inferred)"."""
        if self._rows.tree.label(node).is_inferred:
            label = f"~{label}"
        if node.count > 1:
            return RowLabel(label, f"  x{node.count}")
        return RowLabel(label, "")

    def _region_name(self, node: Node, region: Region, room: int) -> tuple[str, Remark]:
        """Returns a region's label and remark. Where room is short, the label has only the first of its sizes."""
        tree = self._rows.tree
        title = tree.region_title(region)
        sizes = tree.region_sizes(region)
        label = tree.label(node).text
        if not region.is_opaque:
            title = compact(title)
            label = compact(label)
        elif module := ".".join(tree.contents.traits.module(node.leaves[0])):
            return f"{title} {module}", Remark(", ".join(sizes), Keep.START)
        if sizes and len(label) > room:
            label = f"{title}: {sizes[0]}"
        return label, Remark(node.remark, Keep.BOTH_ENDS)

    def _lead(self, node: Node, width: int, per_level: int) -> str:
        indent = " " * min(node.depth * per_level, width // 3)
        if not node.has_children:
            return f"{indent}  "
        marker = "▾" if self._rows.is_open(node) else "▸"
        return f"{indent}{marker} "

    def _name_spans(self, node: Node, name: _RowName) -> Line:
        left = name.room - width_of(name.label)
        after = name.suffix
        if remark := name.remark.cut_to(left - len(name.suffix) - 2):
            after += f"  {remark}"
        style = ""
        if node.kind == "region":
            style = "bold"
        elif not node.leaves:
            style = "dim"
        mark = "!" if self._has_finding(node) else " "
        return [(mark, "bold warn"), (name.lead + name.label, style), (pad(after, left), "dim")]

    def _has_finding(self, node: Node) -> bool:
        """Says whether a finding is about a layer, or about something that a row hides."""
        if not node.leaves:
            return False
        if node.kind != "layer" and self._is_opened_into_times(node):
            return False
        return bool(self._marked[node.leaf_array].any())

    def _is_opened_into_times(self, node: Node) -> bool:
        return self._rows.is_open(node) and any(child.leaves for child in node.children[:1])

    def _cell(self, node: Node, column: FittedColumn, largest_ms: float) -> Line:
        definition = column.definition
        if definition is None:
            return self._bar(node, column.width, largest_ms)
        style = "dim" if definition.screen.is_dim else ""
        return [(pad(self._text(node, definition), column.width, column.is_number), style)]

    def _text(self, node: Node, column: Column) -> str:
        is_single_layer = self._figures.holds_layers(node) and len(node.leaves) == 1
        if column.screen.is_for_single_layers and not is_single_layer:
            return ""
        return column.cell(self._figures, node)

    def _bar(self, node: Node, width: int, largest_ms: float) -> Line:
        if not largest_ms or self._is_opened_into_times(node):
            return [(" " * width, "dim")]
        ms = self._figures.times.ms
        share = (node_ms(node, ms) or 0) / largest_ms
        return coloured_bar(share, width, self._colouring.parts(node, ms))
