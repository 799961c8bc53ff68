"""What a report says, apart from how any format writes it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.run import Run
from trtview.model.studies import CapacitySearch
from trtview.report.layer_tree.sorted_rows import TreeOptions

SCHEMA = 1
Json = dict[str, Any]


class Styled(NamedTuple):
    """Text, and the name of its style."""

    text: str
    style: str


class Name(NamedTuple):
    """Text that gives way on a narrow page."""

    text: str
    beside_width: int  # what the rest of its row needs
    least_width: int = 16


class Label(NamedTuple):
    """A row's last cell, which is cut only by a terminal's edge. Formats that draw a grid put it first."""

    text: str
    depth: int = 0
    remark: str = ""
    least_width: int = 20


class Bar(NamedTuple):
    """A share of the whole, drawn as a bar."""

    share: float
    start: float | None = None  # in a waterfall
    beside_width: int = 0
    most_width: int = 8


class StackedBar(NamedTuple):
    """A bar of several parts, which is a row's last cell."""

    parts: Sequence[tuple[float, Styled]]  # each share of the full width, and its glyph
    beside_width: int


Cell = str | Styled | Name | Label | Bar | StackedBar


class Title(NamedTuple):
    """The name of a page."""

    text: str
    note: str = ""
    text_on_the_web: str | None = None  # where a page, which is made to be passed on, must say less


class Heading(NamedTuple):
    """The name of a section."""

    text: str
    note: str = ""


class Paragraph(NamedTuple):
    """Prose, which is wrapped."""

    text: str
    style: str = ""
    lead: Styled = Styled("", "")  # an indent, or a word that the text hangs from

    @property
    def is_warning(self) -> bool:
        return self.lead == _WARNING


class Aside(NamedTuple):
    """A message that also goes to standard error. Only a format that is read away from the terminal writes it."""

    text: str


class Command(NamedTuple):
    """A line to copy, which is never wrapped or cut."""

    text: str


class Row(NamedTuple):
    """One line that is never wrapped."""

    cells: Sequence[Styled | Name]


class Legend(NamedTuple):
    """What each glyph of the bars above stands for."""

    meanings: Sequence[tuple[Styled, str]]


class Link(NamedTuple):
    """Where a cell or a mark leads on a web page."""

    place: str = ""  # within a page of the document. With none, it is the top
    pages_ahead: int = 0

    @classmethod
    def to_rows_of(cls, kind_or_module: str) -> Link:
        """Leads to the table of layers, with only those rows."""
        return cls(f"only-{kind_or_module}")


class Table(NamedTuple):
    """Rows of cells. Columns are aligned to the right unless they are listed."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left_columns: Sequence[int] = (0,)
    wide_only_columns: Sequence[int] = ()  # left out in a narrow terminal, and on a phone
    ends_in_layers: bool = False  # its last column names layers, which a web page puts first
    links: Mapping[tuple[int, int], Link] = {}  # by row and column


class Advice(NamedTuple):
    """A finding, as it is shown."""

    title: str
    worth: str  # what it gains or costs
    evidence: str
    layers: Sequence[str]
    change: str
    code: str = ""
    name: str = ""  # the finding's id
    rows: Sequence[int] = ()  # where its layers are in the run

    @property
    def subtitle(self) -> str:
        return ", ".join(filter(None, (self.worth, self.name)))


class Mark(NamedTuple):
    """A point of a scatter plot."""

    x: float
    y: float
    series: str
    text: str
    is_chosen: bool = False
    label: str = ""  # written beside it, where there is room to draw
    is_hollow: bool = False  # it was measured, and does not count
    link: Link | None = None


class Scatter(NamedTuple):
    """A plot with a logarithmic y axis. Only the formats that can draw show it, so a table has the same figures."""

    x_title: str
    y_title: str
    marks: Sequence[Mark]
    y_limit: tuple[float, str] | None = None
    hues: Mapping[str, str] = {}  # of the series whose colour has a meaning
    chosen_name: str = "chosen"  # in a legend
    is_curve: bool = False  # a web page joins its marks, over an axis that starts at zero


class Figure(NamedTuple):
    """What the web page's script of that kind draws."""

    kind: str
    data: Json
    replaces_next: bool = False  # the block after it says the same, for print and where scripts are off


class Folded(NamedTuple):
    """Figures that a web page draws once the reader opens them."""

    place: str  # for a link. It is letters and digits
    title: str
    note: str
    figures: Sequence[Figure]


class OnlyOnTheWeb(NamedTuple):
    """Blocks for which only a web page has room. No other format pays for making them."""

    make: Callable[[], Sequence[Block | Folded]]


Block = Title | Heading | Paragraph | Aside | Command | Row | Legend | Table | Advice | Scatter | Figure | OnlyOnTheWeb
INDENT = Styled("  ", "")
_WARNING = Styled("Warning: ", "warn")


class Version(NamedTuple):
    """One way to say a part of a summary."""

    rank: int  # lower gets room first
    blocks: Sequence[Block]


class Choice(NamedTuple):
    """A part of a summary that says as much as there is room for."""

    shortest: Sequence[Block]
    longer: Sequence[Version]  # each takes the place of the one before


class AskedFor(NamedTuple):
    """Rows that an option such as --top asked for. They are shown whole, and take no room from the other parts."""

    blocks: Sequence[Block]


Part = Block | Choice | AskedFor


class Topic(Enum):
    """An experiment that a command line can ask for."""

    CURES = auto()
    IDLE = auto()
    COLD_START = auto()
    SHAPES = auto()


def is_problem(block: Block) -> bool:
    """Says whether a block is a warning, or tells of a setup or a step that could not be run."""
    return isinstance(block, Paragraph) and block.lead.style == "warn"


def warnings_of(texts: Sequence[str]) -> list[Block]:
    return [Paragraph(text, lead=_WARNING) for text in texts]


class StudyParts(NamedTuple):
    """A search over settings, in the parts that a screen sets side by side."""

    title: Title
    answer: Sequence[Block]
    plot: Scatter
    table: Table
    notes: Sequence[Block]
    heading: str = "Measured"  # of the plot and the table

    def page(self) -> list[Block]:
        blocks: list[Block] = [self.title, *self.answer]
        if self.table.rows:
            blocks += [Heading(self.heading), self.plot, self.table]
        if self.notes:
            blocks += [Heading("Notes"), *self.notes]
        return blocks


class Records(NamedTuple):
    """The document as one flat table of values."""

    columns: Sequence[str]
    rows: Sequence[Json]


class Document(ABC):
    """A report, as pages, as JSON and as records. Each is worked out only when a format asks for it."""

    runs: Sequence[Run] = ()  # for the formats that export measurements
    searches: Sequence[CapacitySearch] = ()
    prose_width = 110

    @abstractmethod
    def pages(self) -> list[list[Block]]: ...

    def summary(self, topics: Collection[Topic]) -> list[Part]:
        """Returns what one screen can say. A short document needs no other summary than its pages."""
        return [block for page in self.pages() for block in page]

    @abstractmethod
    def data(self) -> Json: ...

    @abstractmethod
    def records(self) -> Records: ...


def _no_keys(analysis: RunAnalysis) -> Json:
    return {}


class Section(NamedTuple):
    """A part of a run's report. A module of `sections/` declares one as SECTION."""

    place: int  # lower comes first
    blocks: Callable[[RunAnalysis, TreeOptions], list[Block]]
    data: Callable[[RunAnalysis], Json] = _no_keys  # its keys of the run's JSON, which are never renamed or removed


class Output(NamedTuple):
    """Where a document is going."""

    terminal_width: int | None = None
    is_ascii: bool = False
    is_for_a_person: bool = False
    is_summary: bool = False  # for text and Markdown, as the other formats always hold everything
    topics: Collection[Topic] = ()  # which a summary shows before all else


class Format(NamedTuple):
    """A way to write a document. A module of `render/` declares one as FORMAT."""

    name: str
    render: Callable[[Document, Output], str]
    endings: Sequence[str] = ()  # of an output's name, which choose it
    exports_runs: bool = False  # so it cannot hold a comparison
    holds_warnings: bool = True
