"""A document as plain text."""

from __future__ import annotations

from trtview.report.document import Document, Format, Output
from trtview.report.layout import lay_out
from trtview.report.lines import plain_text
from trtview.report.summary.fitting import chosen_pages


def render(document: Document, output: Output) -> str:
    width = document.prose_width
    if output.terminal_width:
        width = min(width, output.terminal_width)
    pages = [lay_out(blocks, width, output.terminal_width) for blocks in chosen_pages(document, output)]
    return "\n\n".join(plain_text(lines, output.is_ascii) for lines in pages)


FORMAT = Format("text", render)
