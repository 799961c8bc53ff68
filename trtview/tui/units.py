"""One unit for times that stand side by side."""

from __future__ import annotations

from typing import NamedTuple

from trtview.wording.quantities import duration_text, number_text

_PER_MS = {"us": 1000.0, "ms": 1.0, "s": 0.001}


class SharedUnit(NamedTuple):
    """The unit of a row or a column."""

    name: str

    def number(self, ms: float) -> str:
        return number_text(ms * _PER_MS[self.name])

    def text(self, ms: float) -> str:
        return f"{self.number(ms)} {self.name}"

    def signed_text(self, ms: float) -> str:
        if ms > 0:
            return f"+{self.text(ms)}"
        return self.text(ms)


def unit_of(ms: float) -> SharedUnit:
    """Returns the unit in which this time is written everywhere else."""
    name = duration_text(ms).rpartition(" ")[2]
    if name not in _PER_MS:
        return SharedUnit("ms")
    return SharedUnit(name)
