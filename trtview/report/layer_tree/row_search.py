"""Which rows of a tree a filter matches."""

from __future__ import annotations

from collections.abc import Iterable

from trtview.analysis.structure.kernel_names import readable
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.layer_members import Op, Region
from trtview.analysis.structure.tree import Tree
from trtview.analysis.structure.tree_node import Node
from trtview.report.layer_tree.short_names import leaf_title
from trtview.report.layer_tree.text_filter import TextFilter


def _haystack(words: Iterable[str | None]) -> str:
    return "\n".join(filter(None, words)).lower()


def described_as(contents: LayerContents, leaf: int) -> list[str | None]:
    """Returns what a report calls a layer or a kernel, beside its own name: its title, module, kind and precision."""
    traits = contents.traits
    words: list[str | None] = [leaf_title(contents, leaf), ".".join(traits.module(leaf)), traits.precision_text(leaf)]
    if traits.kinds[leaf] is not Kind.OTHER:
        words.append(traits.kinds[leaf].value)
    return words


def _own_words(contents: LayerContents, row: int) -> list[str | None]:
    layer = contents.layers[row]
    return [layer.name, contents.label(row).text, layer.type, layer.precision, *described_as(contents, row)]


def layer_haystack(contents: LayerContents, row: int) -> str:
    """Returns all the text in and under a layer."""
    words = _own_words(contents, row)
    for op in contents.members(row).ops:
        words += [op.name, op.type]
    for launch in contents.launches_of.get(row, ()):
        name = contents.launches[launch].name
        words += [name, readable(name).text]
        if row in contents.opaque_rows:
            words += described_as(contents, len(contents.layers) + launch)
    # Every key press searches all of this, so each word is kept once.
    return _haystack(dict.fromkeys(words))


class RowSearch:
    """A filter, applied to the rows of one tree."""

    def __init__(self, tree: Tree, accepts: TextFilter) -> None:
        self._tree = tree
        self.accepts = accepts

    def matches_itself(self, node: Node) -> bool:
        contents = self._tree.contents
        words: list[str | None]
        if node.kind == "layer":
            words = _own_words(contents, node.leaves[0])
        elif node.kind == "kernel":
            words = [node.label, contents.launches[node.leaves[0] - self._tree.layer_count].name]
            if node.parent and node.parent.kind != "layer":  # a layer speaks for its own kernels
                for leaf in node.leaves:
                    words += described_as(contents, leaf)
        elif isinstance(node.source, Op):
            words = [node.label, node.source.type]
        elif node.kind == "op":
            words = [node.label]
        elif isinstance(node.source, Region) and node.source.is_opaque:
            # Its name holds two of its operations, which must not hide the others that match.
            return not any(map(self._holds_match, node.children))
        else:
            return False
        return self.accepts(_haystack(words))

    def matches_apart_from_layers(self, node: Node) -> bool:
        """Says whether a row holds a match that is in the text of none of its layers."""
        if node.kind != "region":
            return self._holds_match(node)
        assert isinstance(node.source, Region)
        if node.source.is_opaque:
            return False
        loose_ops = self._tree.contents.loose_members(node.source).ops
        return any(self.accepts(f"{op.name}\n{op.type or ''}".lower()) for op in loose_ops)

    def _holds_match(self, node: Node) -> bool:
        return self.matches_itself(node) or any(map(self._holds_match, node.children))
