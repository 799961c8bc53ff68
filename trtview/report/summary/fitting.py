"""Chooses what a summary says, so that it fits on one screen."""

from __future__ import annotations

import math
from collections.abc import Sequence

from trtview.report.document import (
    INDENT,
    AskedFor,
    Block,
    Choice,
    Document,
    Output,
    Paragraph,
    Part,
    Row,
    Table,
    Version,
)
from trtview.report.layout import lay_out
from trtview.report.lines import plain_text, width_of
from trtview.report.summary.ranks import Rank
from trtview.wording.quantities import counted

MOST_LINES = 50
SUMMARY_ROWS = 10  # of a table
FEW_ROWS = 5  # where those do not fit
_NARROWEST_TERMINAL = 80  # a summary is chosen for this, so it says the same at every width
_HOW_TO_SEE_MORE = (Row([]), Paragraph("For more, add --full, --json or -o report.html.", "dim"))


def chosen_pages(document: Document, output: Output) -> list[list[Block]]:
    """Returns the document's summary or all of its pages, whichever the output is for."""
    if output.is_summary:
        return [fitted([*document.summary(output.topics), *_HOW_TO_SEE_MORE])]
    return document.pages()


def fitted(parts: Sequence[Part]) -> list[Block]:
    """Gives each choice its shortest version, and then longer ones by their rank, wherever they still fit."""
    shown = [_shortest(part) for part in parts]
    heights = [_height(blocks) for blocks in shown]
    room = MOST_LINES - sum(height for part, height in zip(parts, heights) if not isinstance(part, AskedFor))
    offers = [
        (place, version) for place, part in enumerate(parts) if isinstance(part, Choice) for version in part.longer
    ]
    for place, version in sorted(offers, key=lambda offer: offer[1].rank):
        height = _height(version.blocks)
        if height - heights[place] <= room:
            room -= height - heights[place]
            shown[place] = version.blocks
            heights[place] = height
    return [block for blocks in shown for block in blocks]


def if_room(rank: int, *blocks: Block) -> Choice:
    """Returns blocks that are shown together or not at all."""
    return Choice([], [Version(rank, blocks)])


def first_rows(table: Table, count: int, noun: str) -> list[Block]:
    """Returns the start of a table, and says how many rows are left out."""
    if len(table.rows) <= count + 1:  # the remark would take the last row's line
        return [table]
    remark = f"and {counted(len(table.rows) - count, f'more {noun}')}"
    return [table._replace(rows=table.rows[:count]), Paragraph(remark, "dim", INDENT)]


def spaced_rows(table: Table, count: int) -> list[Block]:
    """Returns rows at even steps from a sweep's first to its last, and says how many are left out."""
    if len(table.rows) <= count + 1:
        return [table]
    last = len(table.rows) - 1
    rows = [table.rows[round(step * last / (count - 1))] for step in range(count)]
    remark = f"and {counted(len(table.rows) - count, 'row')} between these"
    return [table._replace(rows=rows), Paragraph(remark, "dim", INDENT)]


def rows_that_fit(table: Table, noun: str) -> Choice:
    return Choice(first_rows(table, FEW_ROWS, noun), [Version(Rank.FEW_ROWS, first_rows(table, SUMMARY_ROWS, noun))])


def _shortest(part: Part) -> Sequence[Block]:
    if isinstance(part, Choice):
        return part.shortest
    if isinstance(part, AskedFor):
        return part.blocks
    return [part]


def _height(blocks: Sequence[Block]) -> int:
    """Counts a terminal's rows, which includes those that it adds for a line that is too long."""
    lines = plain_text(lay_out(blocks, _NARROWEST_TERMINAL, _NARROWEST_TERMINAL)).splitlines()
    return sum(max(math.ceil(width_of(line) / _NARROWEST_TERMINAL), 1) for line in lines)
