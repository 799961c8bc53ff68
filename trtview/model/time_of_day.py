"""Turns a run's own seconds into the time of day."""

from __future__ import annotations

import contextlib
from datetime import datetime, timedelta


def origin_text(seconds_ago: float = 0.0) -> str:
    """Returns that moment in ISO 8601, with this machine's zone."""
    return (datetime.now().astimezone() - timedelta(seconds=seconds_ago)).isoformat()


def read_origin(text: str | None) -> datetime | None:
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text or "")
    return None


def time_of_day(origin: datetime | None, at_s: float) -> datetime | None:
    with contextlib.suppress(OverflowError, ValueError):
        return origin + timedelta(seconds=at_s) if origin else None
    return None
