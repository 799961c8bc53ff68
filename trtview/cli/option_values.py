"""Reads the values of options: numbers, times, lists and shapes. Each function is a `type` for argparse."""

from __future__ import annotations

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any

from trtview.model.size_ladder import shapes_between

_TOO_LARGE = 1e9
_MS_PER_UNIT = {"ms": 1, "us": 0.001, "s": 1000}  # "s" comes last, as the others end in it too
_NAMED_VALUE = re.compile(r"""(?:'(?P<single>[^']*)'|"(?P<double>[^"]*)"|(?P<bare>[^,]+)):(?P<value>[^,]*)(?:,|$)""")
_RANGE_OF_SIZES = re.compile(r"(?<=[:x])(?P<low>[0-9]{1,9})\.\.(?P<high>[0-9]{1,9})(?=[x,]|$)")
_SIZES = re.compile(r"-?\d{1,18}(x-?\d{1,18})*")


def number(kind: type, least: float) -> Callable[[str], Any]:
    """Returns a reader of an `int` or a `float` of at least `least`."""
    noun = "whole number" if kind is int else "number"

    def read(text: str) -> Any:
        value = _converted(text, kind)
        if not least <= value < _TOO_LARGE:
            raise ArgumentTypeError(f"{text!r} is not a {noun} of at least {least:g}")
        return value

    return read


def positive(text: str) -> float:
    value: float = _converted(text, float)
    if not 0 < value < _TOO_LARGE:
        raise ArgumentTypeError(f"{text!r} is not a number above 0")
    return value


def _converted(text: str, kind: type) -> Any:
    """Returns the number, or else NaN, which lies within no bounds."""
    try:
        return kind(text)
    except ValueError:
        return math.nan


count: Callable[[str], int] = number(int, 0)
not_negative: Callable[[str], float] = number(float, 0)


def percent(text: str) -> float:
    """Reads `5%` or `5` as a fraction."""
    value = not_negative(text.removesuffix("%"))
    if 0 < value < 1 and not text.endswith("%"):
        raise ArgumentTypeError(f"{text!r} could be a fraction or a percentage. Write it with a % sign")
    return value / 100


def milliseconds(text: str) -> float:
    """Reads `10`, `10ms`, `500us` or `0.5s`."""
    for unit, ms_per_unit in _MS_PER_UNIT.items():
        if text.endswith(unit):
            return positive(text.removesuffix(unit)) * ms_per_unit
    return positive(text)


def seconds(text: str) -> float:
    """Reads `90`, `90s` or `2m`."""
    if text.endswith("m"):
        return not_negative(text.removesuffix("m")) * 60
    return not_negative(text.removesuffix("s"))


def list_of(choices: tuple[str, ...]) -> Callable[[str], list[str]]:
    """Returns a reader of some of the choices, with commas between them."""

    def read(text: str) -> list[str]:
        items = text.split(",")
        if not set(items) <= set(choices):
            raise ArgumentTypeError(f"{text!r} is not a comma-separated list out of {', '.join(choices)}")
        return items

    return read


def named_values(text: str) -> dict[str, str]:
    """Reads trtexec's `a:1,b:2`. A name ends at its last colon, or is quoted."""
    values: dict[str, str] = {}
    position = 0
    while position < len(text) or not values:
        item = _NAMED_VALUE.match(text, position)
        if not item:
            raise ArgumentTypeError(f"{text!r} is not of the form name:value[,name:value]")
        name = item["single"] or item["double"] or item["bare"]
        values[name] = item["value"]
        position = item.end()
    return values


def shapes(text: str) -> dict[str, list[int]]:
    """Reads trtexec's `a:1x3x224x224,b:scalar`."""
    return {name: _shape(value) for name, value in named_values(text).items()}


def shape_sets(text: str) -> list[dict[str, list[int]]]:
    """Reads shapes in which a size can be a range, as in `a:1x32..512`. The largest come first, to be built for."""
    low = shapes(_RANGE_OF_SIZES.sub(r"\g<low>", text))
    high = shapes(_RANGE_OF_SIZES.sub(r"\g<high>", text))
    if low == high:
        return [low]
    if any(not 0 < least <= most for name in low for least, most in zip(low[name], high[name])):
        raise ArgumentTypeError(f"{text!r}: a range goes from a size of at least 1 to a larger one, as in 32..512")
    *smaller, largest = shapes_between(low, high)
    return [largest, *smaller]


def _shape(text: str) -> list[int]:
    if text in ("", "scalar"):
        return []
    if not _SIZES.fullmatch(text):
        raise ArgumentTypeError(f"{text!r} is not a shape such as 1x3x224x224")
    return [int(size) for size in text.split("x")]
