"""What a report says, apart from how any format writes it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.run import Run
from trtview.report.layer_tree.sorted_rows import TreeOptions

SCHEMA = 1
Json = dict[str, Any]


@dataclass(frozen=True)
class Styled:
    text: str
    style: str


@dataclass(frozen=True)
class Name:
    """Text that gives way on a narrow page."""

    text: str
    beside_cells: int  # what the rest of its row needs
    least_cells: int = 16


@dataclass(frozen=True)
class Label:
    """A row's last cell, which is cut only by a terminal's edge. Formats that draw a grid put it first."""

    text: str
    depth: int = 0
    remark: str = ""
    least_cells: int = 20


@dataclass(frozen=True)
class Bar:
    share: float
    start: float | None = None  # in a waterfall
    beside_cells: int = 0
    most_cells: int = 8


@dataclass(frozen=True)
class StackedBar:
    """A row's last cell."""

    parts: Sequence[tuple[float, Styled]]  # each share of the full width, and its glyph
    beside_cells: int


Cell = str | Styled | Name | Label | Bar | StackedBar


@dataclass(frozen=True)
class Title:
    text: str
    note: str = ""


@dataclass(frozen=True)
class Heading:
    text: str
    note: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""
    lead: Styled = Styled("", "")  # an indent, or a word that the text hangs from


@dataclass(frozen=True)
class Aside:
    """Said on standard error too, so only a format that is read away from the terminal writes it."""

    text: str


@dataclass(frozen=True)
class Row:
    """One line that is never wrapped."""

    cells: Sequence[Styled | Name]


@dataclass(frozen=True)
class Legend:
    """What each glyph of the bars above stands for."""

    meanings: Sequence[tuple[Styled, str]]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left_columns: Sequence[int] = (0,)
    wide_only_columns: Sequence[int] = ()  # left out in a narrow terminal


@dataclass(frozen=True)
class Advice:
    title: str
    stake: str
    evidence: str
    layers: Sequence[str]
    change: str
    code: str = ""
    name: str = ""  # the finding's id


Block = Title | Heading | Paragraph | Aside | Row | Legend | Table | Advice
INDENT = Styled("  ", "")


def warnings_of(texts: Sequence[str]) -> list[Block]:
    return [Paragraph(text, lead=Styled("Warning: ", "warn")) for text in texts]


class Records(NamedTuple):
    """The document as one flat table of values."""

    columns: Sequence[str]
    rows: Sequence[Json]


class Document(ABC):
    """Each of its three faces is worked out only when a format asks for it."""

    runs: Sequence[Run] = ()  # for the formats that export measurements
    prose_cells = 110

    @abstractmethod
    def pages(self) -> list[list[Block]]: ...

    @abstractmethod
    def data(self) -> Json: ...

    @abstractmethod
    def records(self) -> Records: ...


class Section(NamedTuple):
    """A module of `sections/` declares one as SECTION."""

    place: int  # lower comes first
    blocks: Callable[[RunAnalysis, TreeOptions], list[Block]]
    data: Callable[[RunAnalysis], Json]  # its keys of the run's JSON, which are never renamed or removed


class Output(NamedTuple):
    """Where a document is going."""

    terminal_cells: int | None = None
    is_ascii: bool = False
    is_for_a_person: bool = False


class Format(NamedTuple):
    """A module of `render/` declares one as FORMAT."""

    name: str
    render: Callable[[Document, Output], str]
    endings: Sequence[str] = ()  # of an output's name, which choose it
    exports_runs: bool = False  # so it cannot hold a comparison
    holds_warnings: bool = True
