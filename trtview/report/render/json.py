"""A document's data as JSON."""

from __future__ import annotations

from trtview.report.document import Document, Format, Output
from trtview.wording.strict_json import strict_json


def render(document: Document, output: Output) -> str:
    # Indenting needs Python's slow encoder, so it is kept for a person to read.
    return strict_json(document.data(), indent=2 if output.is_for_a_person else None) + "\n"


FORMAT = Format("json", render, [".json"])
