"""The JSON files in which TREx keeps what trtexec's log said."""

from __future__ import annotations

from typing import Any

from trtview.formats.fragment import Fragment, Reader


def _read(document: Any) -> list[Fragment]:
    from trtview.formats.logs.echoed_options import is_sidecar, read_sidecar  # slow to import, and seldom needed

    return [read_sidecar(document)] if is_sidecar(document) else []


READER = Reader(_read, rb'"(?:performance_summary|build_options|inference_options)"')
