"""A document as one web page."""

from __future__ import annotations

from trtview.report.document import Document, Format, Output


def render(document: Document, _output: Output) -> str:
    from trtview.report.web.page import web_page  # the other formats need no templates

    return web_page(document)


FORMAT = Format("html", render, [".html", ".htm"])
