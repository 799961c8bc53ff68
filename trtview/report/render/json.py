"""A document's data as JSON."""

from __future__ import annotations

import contextlib

from trtview.report.document import Document, Format, Output
from trtview.wording.strict_json import strict_json

_FEWEST_LAYERS_WORTH_MSGSPEC = 2000  # below that, importing it takes longer than it saves


def render(document: Document, output: Output) -> str:
    indent = 2 if output.is_for_a_person else None
    if sum(len(run.layers) for run in document.runs) >= _FEWEST_LAYERS_WORTH_MSGSPEC:
        import msgspec.json

        # Only the standard library escapes what is not ASCII, which keeps a name from acting on a terminal.
        with contextlib.suppress(UnicodeError):
            return (
                str(
                    msgspec.json.format(msgspec.json.encode(document.data(), enc_hook=float), indent=indent or 0),
                    "ascii",
                )
                + "\n"
            )
    return strict_json(document.data(), indent) + "\n"


FORMAT = Format("json", render, [".json"])
