"""The filter's syntax: a substring, or after `re:` a regular expression that is given only so much time."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any

from trtview.model.errors import InputError

REGEX_PREFIX = "re:"
KEY_PRESS_BUDGET_S = 0.5
REPORT_BUDGET_S = 5.0
_MOST_UNROLLED_REPEATS = 10_000


def _compiled(pattern: str) -> Any:
    import regex  # unlike `re`, it can be stopped; few commands need it

    try:
        # It unrolls a counted repeat when it compiles, which nothing can stop.
        counts = regex.findall(r"\{(\d+)", pattern)
        if math.prod(max(float(count), 1) for count in counts) > _MOST_UNROLLED_REPEATS:
            raise ValueError("its repeat counts are too large")
        return regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
    except (regex.error, ValueError, OverflowError, RecursionError, KeyError) as error:
        raise InputError(f"The filter is not a valid regular expression: {error}.") from error


def _with_any_index(text: str) -> Any:
    """Compiles text in which a star stands for any number, as it does in a row such as `blocks.*/fc1`."""
    import regex

    return regex.compile(r"[\d*]+".join(map(regex.escape, regex.split(r"\*+", text))))


class TextFilter:
    """A test of lower-case text. Once a pattern has used up its time it matches nothing, and `check` raises."""

    def __init__(self, text: str, budget_s: float = KEY_PRESS_BUDGET_S) -> None:
        self.wanted = text.strip().lower()
        self.is_pattern = text.startswith(REGEX_PREFIX) or "*" in text
        self._budget_s = budget_s
        self._left_s = budget_s
        if text.startswith(REGEX_PREFIX):
            self._pattern = _compiled(text.removeprefix(REGEX_PREFIX))
        elif self.is_pattern:
            self._pattern = _with_any_index(self.wanted)

    def __call__(self, haystack: str) -> bool:
        if not self.is_pattern:
            return self.wanted in haystack
        if self._left_s <= 0:
            return False
        started = time.perf_counter()
        try:
            match = self._pattern.search(haystack, timeout=self._left_s)
        except (TimeoutError, MemoryError):
            self._left_s = 0
            return False
        self._left_s -= time.perf_counter() - started
        return match is not None

    def among(self, haystacks: Sequence[str]) -> list[bool]:
        """Says of each text whether it matches."""
        if self.is_pattern:
            return [self(haystack) for haystack in haystacks]
        return [self.wanted in haystack for haystack in haystacks]

    def check(self) -> None:
        """Raises InputError if the pattern has used up its time, and otherwise renews that."""
        if self._left_s <= 0:
            raise InputError(
                f"The filter took over {self._budget_s:g} s, and was stopped. Avoid a repeat within a repeat."
            )
        self.renew()

    def renew(self) -> None:
        """Gives the pattern its whole time again."""
        self._left_s = self._budget_s
