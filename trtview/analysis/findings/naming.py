"""Layers' names as a finding's sentences give them."""

from __future__ import annotations

from collections.abc import Sequence

from trtview.wording.lists import listed_text

_MOST_NAMED = 3
_LONGEST_NAME = 120


def short_name(name: str) -> str:
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_LONGEST_NAME]}..."


def named(names: Sequence[str]) -> str:
    """Returns the first few names, and how many more there are."""
    shown = [short_name(name) for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        shown.append(f"{len(names) - _MOST_NAMED:,} more")
    return listed_text(shown)
