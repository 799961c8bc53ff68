"""What follows a row's label in the layer tree, and how it is cut to the room that is left."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from trtview.analysis.structure.tree import Tree
from trtview.analysis.structure.tree_node import Node
from trtview.report.layer_tree.cells import INFERRED_MARK
from trtview.report.layer_tree.short_names import compact
from trtview.report.lines import shorten, width_of

FOREIGN_NODE = "ForeignNode"
_NARROWEST = 10
_NARROWEST_FOREIGN_NODE = 30  # in which a cut name still holds that word


class Keep(Enum):
    """The part of a remark that says most."""

    START = auto()
    END = auto()
    BOTH_ENDS = auto()


class Remark(NamedTuple):
    """A text that is shown where there is room."""

    text: str
    keep: Keep
    is_inferred: bool = False

    @property
    def is_place(self) -> bool:
        """Whether it is a place in the model."""
        return self.keep is Keep.END

    @property
    def wanted_width(self) -> int:
        """The room that it needs after its label."""
        if not self.text:
            return 0
        return width_of(f"  {self._mark}{self.text}")

    @property
    def _mark(self) -> str:
        if self.is_inferred:
            return "~"
        return ""

    def cut_to(self, room: int) -> str:
        whole = self.text
        if self.is_inferred:
            whole += INFERRED_MARK
        if width_of(whole) <= room:
            return whole
        if room < min(_NARROWEST, width_of(self.text) + 1):
            return ""
        if self.keep is Keep.BOTH_ENDS:
            return self._both_ends_in(whole, room)
        if self.keep is Keep.START:
            return shorten(f"{whole[: room - 1]}…", room)
        return self._end_in(room)

    def _both_ends_in(self, whole: str, room: int) -> str:
        if whole.startswith(f"{{{FOREIGN_NODE}") and room < _NARROWEST_FOREIGN_NODE:
            return shorten(FOREIGN_NODE, room)  # the word that the user knows from trtexec
        return shorten(whole, room)

    def _end_in(self, room: int) -> str:
        mark = self._mark
        text = self.text
        if len(mark + text) > room:
            kept = room - len(mark) - 1
            text = f"…{text[-kept:]}"
        return shorten(mark + text, room)


def remark_of(tree: Tree, node: Node) -> Remark:
    """Returns the remark of a row that is no region. A place in the model says most at its end."""
    if place := tree.place(node):
        return Remark(compact(place.text), Keep.END, place.is_inferred)
    return Remark(compact(node.remark), Keep.START)
