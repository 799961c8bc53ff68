"""The filter's syntax: a substring, or after `re:` a regular expression that is given only so much time."""

from __future__ import annotations

import math
import time

from trtview.model.errors import InputError

REGEX_PREFIX = "re:"
KEY_PRESS_BUDGET_S = 0.5
REPORT_BUDGET_S = 5.0
_MOST_UNROLLED_REPEATS = 10_000


class TextFilter:
    """Takes lower-case text. Once a pattern has used up its time it matches nothing, and `check` raises."""

    def __init__(self, text: str, budget_s: float = KEY_PRESS_BUDGET_S) -> None:
        self.wanted = text.lower()
        self.is_pattern = text.startswith(REGEX_PREFIX)
        self._budget_s = self._left_s = budget_s
        if self.is_pattern:
            import regex  # unlike `re`, it can be stopped

            try:
                # It unrolls a counted repeat when it compiles, which nothing can stop.
                counts = regex.findall(r"\{(\d+)", text)
                if math.prod(max(float(count), 1) for count in counts) > _MOST_UNROLLED_REPEATS:
                    raise ValueError("its repeat counts are too large")
                self._search = regex.compile(text.removeprefix(REGEX_PREFIX), regex.IGNORECASE | regex.MULTILINE).search
            except (regex.error, ValueError, OverflowError, RecursionError, KeyError) as error:
                raise InputError(f"The filter is not a valid regular expression: {error}.") from error

    def __call__(self, haystack: str) -> bool:
        if not self.is_pattern:
            return self.wanted in haystack
        if self._left_s <= 0:
            return False
        started = time.perf_counter()
        try:
            is_found = bool(self._search(haystack, timeout=self._left_s))
        except (TimeoutError, MemoryError):
            self._left_s = 0
            return False
        self._left_s -= time.perf_counter() - started
        return is_found

    def check(self) -> None:
        if self._left_s <= 0:
            raise InputError(
                f"The filter took over {self._budget_s:g} s, and was stopped. Avoid a repeat within a repeat."
            )
        self.renew()

    def renew(self) -> None:
        self._left_s = self._budget_s
