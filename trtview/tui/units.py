"""One unit for times that stand side by side."""

from __future__ import annotations

from typing import NamedTuple

from trtview.wording.quantities import number_in, unit_name


class SharedUnit(NamedTuple):
    """The unit of a row or a column."""

    name: str

    def number(self, ms: float) -> str:
        return number_in(self.name, ms)

    def text(self, ms: float) -> str:
        return f"{self.number(ms)} {self.name}"

    def signed_text(self, ms: float) -> str:
        if ms > 0:
            return f"+{self.text(ms)}"
        return self.text(ms)


def unit_of(ms: float) -> SharedUnit:
    """Returns the unit in which this time is written everywhere else."""
    return SharedUnit(unit_name(ms))
