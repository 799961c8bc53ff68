"""How alike two engines' layers are, by their names."""

from __future__ import annotations

SAME_ENGINE_ABOVE = 0.5


def layer_overlap(ours: set[str], theirs: set[str]) -> float:
    """Returns the share of all the names that both sets have."""
    return len(ours & theirs) / max(len(ours | theirs), 1)
