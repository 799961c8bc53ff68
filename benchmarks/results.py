"""A measured figure and its target."""

from typing import NamedTuple


class Result(NamedTuple):
    what: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def is_met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def __str__(self) -> str:
        bounds = [
            f"{sign} {bound:g}" for sign, bound in ((">=", self.at_least), ("<=", self.at_most)) if bound is not None
        ]
        verdict = ("met" if self.is_met else "MISSED") if bounds else ""
        return f"{self.value:9.3f}  {verdict:<7}{', '.join(bounds):<17} {self.what}" + (
            f"  [{self.note}]" if self.note else ""
        )
