"""Strips what precedes each line of a log: trtexec's stamp, and whatever a CI system or a forum put before that."""

from __future__ import annotations

import re
from typing import NamedTuple

from trtview.formats.text_source import without_colours

_TIME = r"\[\d\d/\d\d/\d{4}-\d\d:\d\d:\d\d\] ?"
_SEVERITY = r"(?:\[TRT\] )?\[([FEWIV])\](?: |$)(?:\[TRT\](?: |$))?"
_STAMP = re.compile(rf"{_TIME}{_SEVERITY}")
_BARE_STAMP = re.compile(_SEVERITY)
_BARE_STAMP_ANYWHERE = re.compile(rf"(?<!\S){_SEVERITY}")
_LONGEST_PREFIX = 400


class LogLine(NamedTuple):
    severity: str  # empty on a continuation line
    text: str


def prefix_pattern(prefix: str) -> re.Pattern[str]:
    """Matches the same prefix on another line, where counters and clocks have moved on."""
    pieces = re.findall(r"\d+|\s+|.", prefix.strip()[:_LONGEST_PREFIX])
    pattern = "".join(r"\d+" if p.isdigit() else r"\s+" if p.isspace() else re.escape(p) for p in pieces)
    return re.compile(rf"\s*{pattern} ?" if pattern else "")


def split_log(text: str) -> list[LogLine]:
    # Not splitlines(), which breaks at the 0x1E between ONNX names.
    raw_lines = without_colours(text).replace("\xa0", " ").split("\n")
    outer, outer_text = None, ""
    lines = []
    for raw in raw_lines:
        stamp = _STAMP.search(raw, 0, _LONGEST_PREFIX) or _BARE_STAMP.match(raw)
        if not stamp and "[I] " in raw[:_LONGEST_PREFIX]:
            stamp = _BARE_STAMP_ANYWHERE.search(raw, 0, _LONGEST_PREFIX)
        if stamp:
            if bool(stamp.start()) != bool(outer_text):
                outer_text = raw[: stamp.start()]
                outer = prefix_pattern(outer_text) if outer_text else None
            lines.append(LogLine(stamp[1], raw[stamp.end() :].rstrip(" \t\r")))
        else:
            known = outer.match(raw) if outer else None
            lines.append(LogLine("", raw[known.end() if known else 0 :].rstrip(" \t\r")))
    return lines
