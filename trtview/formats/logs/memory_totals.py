"""Reads the totals of memory that a build logs."""

from __future__ import annotations

import re

from trtview.model.memory import MemoryFacts

_TOTAL = re.compile(r"(?:Total|Max) (?P<part>Activation|Weights|Scratch) Memory: (?P<size>[0-9]{1,15})(?: bytes)?$")
_PLAN = re.compile(r"Loaded engine size: (?P<mib>[0-9]{1,9}) Mi?B$")
_FIELDS = {"Activation": "activations", "Weights": "weights", "Scratch": "scratch"}


def read_memory_total(text: str, facts: MemoryFacts) -> bool:
    """Returns whether the line is one. The last counts, as 8.4 and 8.5 first print a far larger activation total."""
    if plan := _PLAN.search(text):
        facts.plan = int(plan["mib"]) << 20 or None
        return True
    total = _TOTAL.search(text)
    if total:
        setattr(facts, _FIELDS[total["part"]], int(total["size"]))
    return total is not None
