"""A document as Markdown, for an issue or a pull request."""

from __future__ import annotations

import re
from collections.abc import Sequence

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
from trtview.report.summary.fitting import chosen_pages
from trtview.wording.escaping import printable
from trtview.wording.quantities import counted

_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~!#$@]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?!\d)")
_STRONG_STYLES = ("bold", "good", "bad")
_MOST_NAMED_LAYERS = 3


def escaped(text: str) -> str:
    """Escapes text, so that nothing in it is markup, a link or a mention."""
    return _ACTIVE.sub(lambda match: "\\" + match[0], printable(text))


def render(document: Document, output: Output) -> str:
    paragraphs: list[str] = []
    for page in chosen_pages(document, output):
        paragraphs += filter(None, map(_markdown, page))
    return "\n\n".join(paragraphs) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Title(text, note):
            return _heading("##", text, note)
        case Heading(text, note):
            return _heading("###", text, note) if text else ""
        case Paragraph():
            return _paragraph(block)
        case Aside(text):
            return escaped(text)
        case Row(cells):
            words = " ".join(filter(None, map(_cell, cells)))
            return f"- {words}" if words else ""
        case Table():
            return _table(block)
        case Advice():
            return _advice(block)
        case Command(text):
            return f"<!-- -->\n\n    {printable(text)}"  # the comment ends any list, in which this would be prose
        case Legend() | Scatter() | Figure() | OnlyOnTheWeb():
            return ""  # drawings are left out


def _heading(level: str, text: str, note: str) -> str:
    heading = f"{level} {escaped(text)}"
    if note:
        heading += f"\n\n{escaped(note)}"
    return heading


def _paragraph(paragraph: Paragraph) -> str:
    text = escaped(paragraph.text)
    if paragraph.style in _STRONG_STYLES:
        text = f"**{text}**"
    if lead := paragraph.lead.text.strip():
        return f"- **{escaped(lead)}** {text}"
    return text


def _advice(advice: Advice) -> str:
    item = f"- **{escaped(advice.title)}**"
    if advice.subtitle:
        item += f" ({escaped(advice.subtitle)})"
    item += ": "
    item += " ".join(map(escaped, filter(None, (advice.evidence, _layers_sentence(advice.layers), advice.change))))
    if not advice.code:
        return item
    # Indented, as nothing in the code can end such a block.
    code = "\n".join(f"      {printable(line)}" for line in advice.code.split("\n"))
    return f"{item}\n\n{code}"


def _layers_sentence(layers: Sequence[str]) -> str:
    if not layers:
        return ""
    named = list(layers[:_MOST_NAMED_LAYERS])
    if more := layers[_MOST_NAMED_LAYERS:]:
        named.append(f"and {counted(len(more), 'more layer')}")
    return f"Where: {'; '.join(named)}."


def _cell(cell: Cell) -> str:
    if isinstance(cell, Label):
        indent = "\u2003" * cell.depth  # Markdown drops leading spaces, but not em spaces
        return indent + escaped(f"{cell.text}  {cell.remark}".strip())
    if isinstance(cell, Bar | StackedBar):
        return ""
    text = cell if isinstance(cell, str) else cell.text
    return escaped(text.strip())


def _table(table: Table) -> str:
    """Writes a table with its labels first, and without its bars."""
    if not table.rows:
        return ""
    first_row = table.rows[0]
    labels = [column for column, cell in enumerate(first_row) if isinstance(cell, Label)]
    others = [column for column, cell in enumerate(first_row) if not isinstance(cell, Label | Bar | StackedBar)]
    columns = labels + others

    def alignment(column: int) -> str:
        if column in labels or column in table.left_columns:
            return "---"
        return "---:"

    lines = [[table.header[column] for column in columns], list(map(alignment, columns))]
    for row in table.rows:
        lines.append([_cell(row[column]) for column in columns])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


FORMAT = Format("markdown", render, [".md", ".markdown"])
