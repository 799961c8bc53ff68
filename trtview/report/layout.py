"""Lays a document's blocks out as lines, for the text format and the screen."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from trtview.report.document import (
    Advice,
    Aside,
    Bar,
    Block,
    Cell,
    Command,
    Figure,
    Heading,
    Label,
    Legend,
    Name,
    OnlyOnTheWeb,
    Paragraph,
    Row,
    Scatter,
    StackedBar,
    Styled,
    Table,
    Title,
)
from trtview.report.lines import Line, Span, bar, heading, line_width, shorten, table, width_of, wrap
from trtview.wording.quantities import counted

_NARROW_BELOW = 100
_NARROWEST_BAR = 8
_WIDEST_STACKED_BAR = 60
_NARROWEST_REMARK = 12
_MOST_NAMED_LAYERS = 3


def lay_out(blocks: Sequence[Block], width: int, terminal_width: int | None = None) -> list[Line]:
    """Turns blocks into lines. Prose is wrapped at `width`, and labels are cut only where there is a terminal."""
    lines = []
    for block in blocks:
        lines += _lines(block, width, terminal_width)
    return lines


def _lines(block: Block, width: int, terminal_width: int | None) -> list[Line]:
    match block:
        case Title(text, note):
            return [[(text, "bold"), (f"  {note}", "")]]
        case Heading(text, note):
            return heading(text, note)
        case Paragraph(text, style, lead):
            return wrap(text, width, style, (lead.text, lead.style))
        case Aside() | Scatter() | Figure() | OnlyOnTheWeb():
            return []
        case Command(text):
            return [[(f"  {text}", "accent")]]
        case Row(cells):
            return [[_span(cell, width) for cell in cells]]
        case Legend():
            return [_legend(block)]
        case Table():
            return _table(block, width, terminal_width)
        case Advice():
            return _advice(block, width)


def _legend(legend: Legend) -> Line:
    line = []
    for glyph, meaning in legend.meanings:
        line += [(f"  {glyph.text}", glyph.style), (f" {meaning}", "dim")]
    return line


def _advice(advice: Advice, width: int) -> list[Line]:
    lines = wrap(advice.title, width, "bold", lead=("! ", "warn"))
    if advice.subtitle:
        lines += wrap(advice.subtitle, width, "dim", lead=("  ", ""))
    lines += wrap(advice.evidence, width, lead=("  ", ""))
    for name in advice.layers[:_MOST_NAMED_LAYERS]:
        lines.append([("    " + shorten(name, width - 4), "dim")])
    if more := advice.layers[_MOST_NAMED_LAYERS:]:
        lines.append([(f"    and {counted(len(more), 'more layer')}", "dim")])
    lines += wrap(advice.change, width, lead=("  Next: ", "good"))
    for code_line in filter(None, advice.code.split("\n")):
        lines += wrap(code_line, width, "accent", lead=("    ", ""))
    return lines


def _span(cell: Cell, width: int) -> Span:
    match cell:
        case Styled(text, style):
            return text, style
        case Name(text, beside_width, least_width):
            return shorten(text, max(width - beside_width, least_width)), ""
        case Bar():
            return _bar(cell, width), "accent"
    return str(cell), ""


def _bar(cell: Bar, width: int) -> str:
    room = max(min(width - cell.beside_width, cell.most_width), _NARROWEST_BAR)
    drawn = bar(cell.share, room)
    if cell.start is None:
        return drawn
    offset = min(max(round(cell.start * room), 0), room - 1)
    visible = drawn.rstrip() or "▏"
    return (" " * offset + visible)[:room]


def _table(block: Table, width: int, terminal_width: int | None) -> list[Line]:
    """Lays out a table. A last column of labels or stacked bars is its tail, which is not padded."""
    columns = list(range(len(block.header)))
    has_tail = bool(block.rows) and isinstance(block.rows[0][-1], Label | StackedBar)
    if has_tail:
        columns.pop()
    if terminal_width and terminal_width < _NARROW_BELOW:
        columns = [column for column in columns if column not in block.wide_only_columns]
    lines = table(
        header=[block.header[column] for column in columns],
        rows=[[_span(row[column], width) for column in columns] for row in block.rows],
        left_columns=[place for place, column in enumerate(columns) if column in block.left_columns],
    )
    if has_tail:
        _add_tails(lines, block, width, terminal_width or sys.maxsize)
    return lines


def _add_tails(lines: list[Line], block: Table, width: int, edge: int) -> None:
    lines[0].append((f"  {block.header[-1]}", "dim"))
    for line, row in zip(lines[1:], block.rows):
        tail = row[-1]
        if isinstance(tail, StackedBar):
            line += _stacked_bar(tail, width)
        else:
            assert isinstance(tail, Label)
            line += _label(tail, room=edge - line_width(line) - 3)


def _stacked_bar(cell: StackedBar, width: int) -> Line:
    room = max(min(width - cell.beside_width, _WIDEST_STACKED_BAR), _NARROWEST_BAR)
    parts = [(glyph.text * round(share * room), glyph.style) for share, glyph in cell.parts]
    return [("  ", ""), *parts]


def _label(label: Label, room: int) -> Line:
    indent = "  " * label.depth
    room = max(room - len(indent), label.least_width)
    line = [(f"  {indent}{shorten(label.text, room)}", "")]
    spare = room - width_of(label.text)
    if label.remark and spare >= _NARROWEST_REMARK:
        line.append((f"  {shorten(label.remark, spare - 2)}", "dim"))
    return line
