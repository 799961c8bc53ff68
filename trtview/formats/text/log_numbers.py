"""Numbers as a log prints them, in the C locale or in one with a decimal comma."""

from __future__ import annotations

# With both marks the last is the decimal one. A mark alone is always decimal.
NUMBER = r"(?:\d{1,3}(?:(?:,\d{3})+\.|(?:\.\d{3})+,)\d+|\d{1,15}(?:[.,]\d+)?(?:e[-+]?\d{1,2})?|-?nan)"
COUNT = r"(?:\d{1,3}(?:[.,]\d{3}){1,4}|\d{1,15})"


def number_in(text: str) -> float:
    if "," not in text:
        return float(text)
    return float(
        text.replace(",", "") if text.rfind(".") > text.rfind(",") else text.replace(".", "").replace(",", ".")
    )


def count_in(text: str) -> int:
    return int(text.replace(",", "").replace(".", ""))
