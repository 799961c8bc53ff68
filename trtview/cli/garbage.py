"""Keeps Python's cycle collector away from work that makes many objects and no garbage."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For importing, reading or reporting. What is made inside is never walked, so its cycles last until exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def keep_until_exit(result: object) -> None:
    """Inside `collector_paused`. Freeing a large report piece by piece takes a tenth as long as making it."""
    cycle = [result]
    cycle.append(cycle)
