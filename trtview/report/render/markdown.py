"""A document as Markdown, for an issue or a pull request."""

from __future__ import annotations

import re

from trtview.report.document import (
    Advice,
    Aside,
    Bar,
    Block,
    Cell,
    Command,
    Document,
    Figure,
    Format,
    Heading,
    Label,
    Legend,
    OnlyOnTheWeb,
    Output,
    Paragraph,
    Row,
    Scatter,
    StackedBar,
    Table,
    Title,
)
from trtview.wording.escaping import printable

_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~!#$@]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?!\d)")


def escaped(text: str) -> str:
    """Nothing in the result is markup, a link or a mention."""
    return _ACTIVE.sub(lambda match: "\\" + match[0], printable(text))


def render(document: Document, _output: Output) -> str:
    return "\n\n".join(filter(None, (_markdown(block) for page in document.pages() for block in page))) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Title(text, note):
            return f"## {escaped(text)}" + (note and f"\n\n{escaped(note)}")
        case Heading(text, note):
            return f"### {escaped(text)}" + (note and f"\n\n{escaped(note)}") if text else ""
        case Paragraph(text, style, lead):
            words = f"**{escaped(text)}**" if style in ("bold", "good", "bad") else escaped(text)
            return f"- **{escaped(lead.text.strip())}** {words}" if lead.text.strip() else words
        case Aside(text):
            return escaped(text)
        case Row(cells):
            return (words := " ".join(filter(None, map(_cell, cells)))) and f"- {words}"
        case Table():
            return _table(block)
        case Advice(title, stake, evidence, _, change, code, name):
            about = escaped(", ".join(filter(None, (stake, name))))
            # Indented, as nothing in the code can end such a block.
            shown = "".join(f"\n      {printable(line)}" for line in code.split("\n")) if code else ""
            return f"- **{escaped(title)}** ({about}): {escaped(evidence)} {escaped(change)}" + (shown and f"\n{shown}")
        case Command(text):
            return f"<!-- -->\n\n    {printable(text)}"  # the comment ends any list, in which this would be prose
        case Legend() | Scatter() | Figure() | OnlyOnTheWeb():
            return ""  # drawings are left out


def _cell(cell: Cell) -> str:
    if isinstance(cell, Label):
        # Markdown drops leading spaces, but not em spaces.
        return "\u2003" * cell.depth + escaped(f"{cell.text}  {cell.remark}".strip())
    return "" if isinstance(cell, Bar | StackedBar) else escaped((cell if isinstance(cell, str) else cell.text).strip())


def _table(table: Table) -> str:
    if not table.rows:
        return ""
    first = table.rows[0]
    columns = [column for column, cell in enumerate(first) if not isinstance(cell, Bar | StackedBar)]
    columns.sort(key=lambda column: not isinstance(first[column], Label))
    lines = [
        [table.header[column] for column in columns],
        ["---" if column in table.left_columns or isinstance(first[column], Label) else "---:" for column in columns],
        *([_cell(row[column]) for column in columns] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


FORMAT = Format("markdown", render, [".md", ".markdown"])
