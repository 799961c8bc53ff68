"""Git commits as text."""

from __future__ import annotations

import re

_WHOLE_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHOWN_DIGITS = 7


def commit_text(commit: str) -> str:
    """Returns a whole hash as short as git shows it, and a tag or any other name as it is."""
    if _WHOLE_HASH.fullmatch(commit):
        return commit[:_SHOWN_DIGITS]
    return commit
