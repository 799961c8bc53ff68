"""A document as plain text."""

from __future__ import annotations

from trtview.report.document import Document, Format, Output
from trtview.report.layout import lay_out
from trtview.report.lines import plain_text


def render(document: Document, output: Output) -> str:
    width = min(output.terminal_cells or document.prose_cells, document.prose_cells)
    return "\n\n".join(
        plain_text(lay_out(page, width, output.terminal_cells), output.is_ascii) for page in document.pages()
    )


FORMAT = Format("text", render)
