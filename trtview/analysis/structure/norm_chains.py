"""Recognises a norm that was exported as a chain of small operations."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from trtview.analysis.structure.kinds import Kind, kind_of_operation

_LETTERS = {
    "reducemean": "M",
    "mean": "M",
    "sub": "S",
    "pow": "X",
    "mul": "X",
    "add": "A",
    "sqrt": "Q",
    "rsqrt": "QD",
    "div": "D",
    "reciprocal": "D",
    "instancenormalization": "I",
}
# GroupNorm is exported as an InstanceNormalization between two reshapes, and then its scale and shift.
_CHAIN = re.compile(r"(?P<LayerNorm>MSXMAQD{1,2}X{0,3}A?)|(?P<RMSNorm>XMAQD{1,2}X{0,3})|(?P<GroupNorm>IRXA)")


class NormChain(NamedTuple):
    rows: range
    name: str  # as PyTorch calls it


def find_norm_chains(rows: Iterable[tuple[int, list[str | None]]]) -> list[NormChain]:
    """Takes each row with its operations' types, in running order. Reshapes and casts may lie within a chain."""
    letters: list[str] = []
    owners: list[int] = []
    for row, types in rows:
        for each in filter(None, types):
            if kind_of_operation(each) is Kind.DATA_MOVEMENT:
                added = "R" if letters[-1:] == ["I"] and each.lower() in ("reshape", "view") else ""
            else:
                added = _LETTERS.get(each.lower(), ".")
            letters += added
            owners += [row] * len(added)
    found = _CHAIN.finditer("".join(letters))
    return [NormChain(range(owners[each.start()], owners[each.end() - 1] + 1), each.lastgroup or "") for each in found]
