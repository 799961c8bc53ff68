"""Recognises a norm that was exported as a chain of small operations."""

from __future__ import annotations

import re
from collections.abc import Iterable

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
# LayerNorm, RMSNorm, and GroupNorm as an InstanceNormalization with its scale and shift.
_CHAIN = re.compile(r"MSXMAQD{1,2}X{0,3}A?|XMAQD{1,2}X{0,3}|IXA")


def find_norm_chains(rows: Iterable[tuple[int, list[str | None]]]) -> list[range]:
    """Takes each row with its operations' types, in running order. Reshapes and casts may lie within a chain."""
    letters, owners = "", []
    for row, types in rows:
        for each in types:
            if each and kind_of_operation(each) is not Kind.DATA_MOVEMENT:
                letter = _LETTERS.get(each.lower(), ".")
                letters += letter
                owners += [row] * len(letter)
    return [range(owners[found.start()], owners[found.end() - 1] + 1) for found in _CHAIN.finditer(letters)]
