"""Several things as text."""

from __future__ import annotations

from collections.abc import Sequence


def listed_text(items: Sequence[str]) -> str:
    """Returns the items as a sentence has them, such as "a, b and c"."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"
