"""Lays a document's blocks out as lines, for the text format and the screen."""

from __future__ import annotations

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

_NARROW_CELLS = 100
_LEAST_BAR_CELLS = 8
_MOST_STACKED_CELLS = 60
_MOST_NAMED_LAYERS = 3


def lay_out(blocks: Sequence[Block], width: int, terminal_cells: int | None = None) -> list[Line]:
    """Prose is wrapped at `width`. Labels are cut only where there is a terminal."""
    return [line for block in blocks for line in _lines(block, width, terminal_cells)]


def _lines(block: Block, width: int, terminal_cells: int | None) -> list[Line]:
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
        case Legend(meanings):
            return [
                [
                    span
                    for glyph, meaning in meanings
                    for span in ((f"  {glyph.text}", glyph.style), (f" {meaning}", "dim"))
                ]
            ]
        case Table():
            return _table(block, width, terminal_cells)
        case Advice():
            return _advice(block, width)


def _advice(advice: Advice, width: int) -> list[Line]:
    lines = wrap(advice.title, width, "bold", ("! ", "warn"))
    lines += wrap(", ".join(filter(None, (advice.stake, advice.name))), width, "dim", ("  ", ""))
    lines += wrap(advice.evidence, width, lead=("  ", ""))
    lines += [[("    " + shorten(name, width - 4), "dim")] for name in advice.layers[:_MOST_NAMED_LAYERS]]
    if more := advice.layers[_MOST_NAMED_LAYERS:]:
        lines.append([(f"    and {counted(len(more), 'more layer')}", "dim")])
    lines += wrap(advice.change, width, lead=("  Next: ", "good"))
    return lines + [
        each for line in advice.code.split("\n") if line for each in wrap(line, width, "accent", ("    ", ""))
    ]


def _span(cell: Cell, width: int) -> Span:
    match cell:
        case Styled(text, style):
            return text, style
        case Name(text, beside_cells, least_cells):
            return shorten(text, max(width - beside_cells, least_cells)), ""
        case Bar(share, start, beside_cells, most_cells):
            room = max(min(width - beside_cells, most_cells), _LEAST_BAR_CELLS)
            if start is None:
                return bar(share, room), "accent"
            offset = min(max(round(start * room), 0), room - 1)
            return (" " * offset + (bar(share, room).rstrip() or "▏"))[:room], "accent"
    return str(cell), ""


def _table(block: Table, width: int, terminal_cells: int | None) -> list[Line]:
    has_tail = bool(block.rows) and isinstance(block.rows[0][-1], Label | StackedBar)
    hidden = block.wide_only_columns if terminal_cells and terminal_cells < _NARROW_CELLS else ()
    kept = [column for column in range(len(block.header) - has_tail) if column not in hidden]
    lines = table(
        [block.header[column] for column in kept],
        [[_span(row[column], width) for column in kept] for row in block.rows],
        [place for place, column in enumerate(kept) if column in block.left_columns],
    )
    if has_tail:
        lines[0].append((f"  {block.header[-1]}", "dim"))
        for line, row in zip(lines[1:], block.rows):
            line += _tail(row[-1], width, terminal_cells - line_width(line) - 3 if terminal_cells else 1 << 30)
    return lines


def _tail(cell: Cell, width: int, left_cells: int) -> Line:
    if isinstance(cell, StackedBar):
        room = max(min(width - cell.beside_cells, _MOST_STACKED_CELLS), _LEAST_BAR_CELLS)
        return [("  ", ""), *((glyph.text * round(share * room), glyph.style) for share, glyph in cell.parts)]
    assert isinstance(cell, Label)
    indent = "  " * cell.depth
    room = max(left_cells - len(indent), cell.least_cells)
    line = [(f"  {indent}{shorten(cell.text, room)}", "")]
    if cell.remark and (spare := room - width_of(cell.text)) >= 12:
        line.append((f"  {shorten(cell.remark, spare - 2)}", "dim"))
    return line
