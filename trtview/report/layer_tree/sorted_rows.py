"""The visible rows of a tree, sorted and filtered."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trtview.analysis.structure.kernel_names import readable
from trtview.analysis.structure.layer_contents import Op, Region
from trtview.analysis.structure.tree import Tree
from trtview.analysis.structure.tree_node import Node
from trtview.model.errors import InputError
from trtview.model.stats import Array
from trtview.report.layer_tree.text_filter import KEY_PRESS_BUDGET_S, TextFilter
from trtview.report.layer_tree.visible_rows import VisibleRows

SORT_KEYS = ("time", "order", "name", "p99", "type", "precision")
DEFAULT_TOP = 20
_OPEN_FIRST_SHARE = 0.3
_MOST_LAYERS_OPENED_BY_FILTER = 100


@dataclass
class TreeOptions:
    top: int | None = None  # rows under each parent; 0 for all
    expand: bool = False
    grouping: str = "structure"
    sort_key: str | None = None
    filter: str = ""
    basis: str | None = None
    cold_layers: int = 5  # how many are set against their warm times


class TreeRows:
    def __init__(self, tree: Tree, earlier: TreeRows | None = None) -> None:
        """The sort order carries over from `earlier`, and so does the text index if the layers are the same."""
        self.tree = tree
        self.rows = VisibleRows()
        self.sort_key: str = earlier.sort_key if earlier else "time"
        self.is_reversed: bool = earlier.is_reversed if earlier else False
        self._haystacks: list[str] | None = (
            earlier._haystacks if earlier and earlier.tree.contents is tree.contents else None
        )
        self.matching: Array | None = None  # by cell, while a filter is set
        self._accepts: TextFilter | None = None
        self._filter = ""
        self._opens_matches = False
        self._closed_under_filter: set[Node] = set()
        self._orders: dict[Node, Array] = {}
        self._text_children: dict[Node, list[int]] = {}
        self._text_ranks: dict[tuple[Node, str], Array] = {}
        self._values = self._p99 = np.zeros(0)

    def sort(self, values: Array, p99_ms: Array | None = None) -> None:
        """Takes the order from these times. It then holds until the next call, however the times move."""
        self._values = np.nan_to_num(values)
        self._p99 = np.zeros(len(values))
        if p99_ms is not None:
            self._p99[: len(p99_ms)] = p99_ms
        self._orders.clear()
        self.refresh()

    def open_heaviest_path(self, values: Array) -> None:
        values = np.nan_to_num(values)
        node, total = self.tree.root, self.tree.total_ms(values)
        while node.children:
            sums = node.child_sums(values)
            heaviest = node.children[int(np.argmax(sums))]
            is_holder = node is self.tree.root and heaviest.kind in ("region", "group")
            if heaviest.kind == "repeat" or not (is_holder or (total > 0 and sums.max() >= _OPEN_FIRST_SHARE * total)):
                break
            node, heaviest.is_open = heaviest, True

    def prepare(self) -> None:
        """Does ahead of time what the first filter or text sort would wait for."""
        self.text_index()
        for parent in (self.tree.root, *(row for row in self.rows if row.is_open)):
            self._searched_by_text(parent)
            for key in ("name", "type", "precision"):
                self._text_rank(parent, key)

    def text_index(self) -> list[str]:
        """For each layer, all the text in and under it."""
        if self._haystacks is not None:
            return self._haystacks
        contents = self.tree.contents
        texts = []
        for row, layer in enumerate(contents.layers):
            words = [layer.name, contents.label(row).text, layer.type, layer.precision]
            words += [word for op in contents.members(row).ops for word in (op.name, op.type)]
            for index in contents.launches_of.get(row, ()):
                words += [contents.launches[index].name, readable(contents.launches[index].name).text]
            # Every key press searches all of this, so each word is kept once.
            texts.append("\n".join(filter(None, dict.fromkeys(words))).lower())
        self._haystacks = texts
        return texts

    def set_filter(self, text: str, budget_s: float = KEY_PRESS_BUDGET_S) -> None:
        """Raises InputError for a pattern that is invalid or too slow. A slow one leaves no filter set."""
        accepts = TextFilter(text, budget_s) if text else None
        self._apply_filter(text, accepts)
        try:
            if accepts:
                accepts.check()
        except InputError:
            self._apply_filter("", None)
            raise

    def _apply_filter(self, text: str, accepts: TextFilter | None) -> None:
        self._accepts = accepts
        self._closed_under_filter.clear()
        earlier, self.matching = self.matching, None
        if self._accepts:
            rows, texts = np.arange(self.tree.layer_count), self.text_index()
            if self._accepts.is_pattern:
                hits = list(map(self._accepts, texts))
            else:
                if earlier is not None and text.startswith(self._filter):  # one more letter can only narrow it
                    rows = np.flatnonzero(earlier)
                    texts = texts if len(rows) == len(texts) else list(map(texts.__getitem__, rows.tolist()))
                wanted = text.lower()
                hits = [wanted in haystack for haystack in texts]
            self.matching = np.zeros(len(self._values), bool)
            self.matching[rows] = np.frombuffer(bytes(hits), bool)
            self._opens_matches = int(self.matching.sum()) <= _MOST_LAYERS_OPENED_BY_FILTER
        self._filter = text
        self._list_rows()

    def is_open(self, node: Node) -> bool:
        if self._accepts and self._opens_matches and not node.is_open:
            return node not in self._closed_under_filter and not self.matches_itself(node)
        return node.is_open

    def set_open(self, node: Node, is_open: bool) -> None:
        node.is_open = is_open
        if not is_open:
            self._closed_under_filter.add(node)
        self.refresh()

    def refresh(self) -> None:
        self._list_rows()
        if self._accepts:
            self._accepts.renew()

    def _list_rows(self) -> None:
        self.rows = VisibleRows()
        self._add_children(self.tree.root, self._accepts is not None)

    def _add_children(self, parent: Node, is_filtered: bool) -> None:
        order = self._shown_positions(parent, is_filtered)
        opened = list(parent.open_positions)
        if is_filtered and self._opens_matches:
            opened = [position for position in order.tolist() if self.is_open(parent.children[position])]
        start = 0
        for place in np.flatnonzero(np.isin(order, opened)).tolist() if opened else ():
            child = parent.children[order[place]]
            self.rows.extend(parent, order[start : place + 1])
            self._add_children(child, is_filtered and not self.matches_itself(child))
            start = place + 1
        self.rows.extend(parent, order[start:])

    def shown_children(self, parent: Node, is_filtered: bool) -> list[Node]:
        return [parent.children[position] for position in self._shown_positions(parent, is_filtered).tolist()]

    def _shown_positions(self, parent: Node, is_filtered: bool) -> Array:
        order = self._order(parent)
        if is_filtered and self.matching is not None:
            is_shown = parent.child_sums(self.matching) > 0
            for position in self._searched_by_text(parent):
                child = parent.children[position]
                is_shown[position] |= (
                    self._has_loose_match(child) if child.kind == "region" else self._holds_match(child)
                )
            order = order[is_shown[order]]
        return order

    def _searched_by_text(self, parent: Node) -> list[int]:
        """The children that can match though none of their layers does, or that have no layers."""
        if parent not in self._text_children:
            self._text_children[parent] = [
                position
                for position, child in enumerate(parent.children)
                if child.kind == "region" or not child.cells or child.cells[0] >= self.tree.layer_count
            ]
        return self._text_children[parent]

    def _has_loose_match(self, node: Node) -> bool:
        assert self._accepts and isinstance(node.source, Region)
        loose = [] if node.source.is_opaque else self.tree.contents.loose_members(node.source).ops
        return any(self._accepts(f"{op.name}\n{op.type or ''}".lower()) for op in loose)

    def _holds_match(self, node: Node) -> bool:
        return self.matches_itself(node) or any(map(self._holds_match, node.children))

    def matches_itself(self, node: Node) -> bool:
        assert self._accepts
        contents = self.tree.contents
        words: list[str | None] = [node.label] if node.kind in ("kernel", "op") else []
        if node.kind == "layer":
            layer = contents.layers[node.cells[0]]
            words = [layer.name, contents.label(node.cells[0]).text, layer.type, layer.precision]
        elif node.kind == "kernel":
            words.append(contents.launches[node.cells[0] - self.tree.layer_count].name)
        elif isinstance(node.source, Op):
            words.append(node.source.type)
        elif isinstance(node.source, Region) and node.source.is_opaque:
            # Its name holds two of its operations, which must not hide the others that match.
            return not any(map(self._holds_match, node.children))
        return bool(words and self._accepts("\n".join(filter(None, words)).lower()))

    def _order(self, parent: Node) -> Array:
        if parent not in self._orders:
            if self.sort_key in ("time", "p99"):
                keys = -parent.child_sums(self._values if self.sort_key == "time" else self._p99)
            elif self.sort_key == "order":
                keys = np.arange(len(parent.children))
            else:
                keys = self._text_rank(parent, self.sort_key)
            # A stable sort, so that ties stay in execution order.
            self._orders[parent] = np.argsort(-keys if self.is_reversed else keys, kind="stable")
        return self._orders[parent]

    def _text_rank(self, parent: Node, sort_key: str) -> Array:
        key = (parent, sort_key)
        if key not in self._text_ranks:
            texts = [self._sort_text(child, sort_key) for child in parent.children]
            ranks = {text: rank for rank, text in enumerate(sorted(set(texts)))}
            self._text_ranks[key] = np.array([ranks[text] for text in texts], np.int64)
        return self._text_ranks[key]

    def _sort_text(self, node: Node, sort_key: str) -> str:
        if sort_key == "name":
            return self.tree.label(node)[0].lower()
        return self.tree.attribute(node, sort_key) or "\uffff"
