"""Reads the cache that TensorRT's INT8 calibrators write: a header, and then a line with each tensor's scale."""

from __future__ import annotations

import math
import re
import struct

from trtview.formats.text.decoding import decode, is_binary, read_limited
from trtview.model.errors import InputError, naming_file

_HEADER = re.compile(r"TRT-\d+-\w+")  # such as TRT-8503-EntropyCalibration2
_ENTRY = re.compile(r"(?P<name>.+):\s*(?P<bits>[0-9a-fA-F]{1,8})")  # TensorRT writes no leading zeros
_WHOLE_DIGITS = 8
_QUOTED_CHARACTERS = 60


def read_calibration_cache(path: str) -> dict[str, float]:
    """Returns each tensor's scale, which is its largest magnitude over 127. An error names the file.

    A scale that is 0, negative or not finite is left out.
    """
    with naming_file(path), open(path, "rb") as file:
        data = read_limited(file)
        if is_binary(data):
            raise InputError("it is not text, so it is no calibration cache")
        scales = _scales_in(decode(data))
    return {name: scale for name, scale in scales.items() if math.isfinite(scale) and scale > 0}


def _scales_in(text: str) -> dict[str, float]:
    lines = [(number, line.rstrip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise InputError("it is empty")
    number, header = lines[0]
    if not _HEADER.fullmatch(header.strip()):
        raise _line_error(number, header, "is not a calibration cache's header, such as TRT-8503-EntropyCalibration2")
    if len(lines) == 1:
        raise InputError("it has a header and no scales")
    unended_line = text.count("\n") + 1
    scales: dict[str, float] = {}
    for number, line in lines[1:]:
        entry = _ENTRY.fullmatch(line)
        if not entry:
            raise _line_error(number, line, "is not a tensor's name, a colon and a scale in hex, such as 3c010a14")
        bits = int(entry["bits"], 16)
        if number == unended_line and bits and len(entry["bits"]) < _WHOLE_DIGITS:
            raise _line_error(number, line, "is cut short")
        (scale,) = struct.unpack(">f", bits.to_bytes(4, "big"))
        if entry["name"] in scales and scales[entry["name"]] != scale:
            raise _line_error(number, line, "gives a tensor a second scale")
        scales[entry["name"]] = scale
    return scales


def _line_error(number: int, line: str, fault: str) -> InputError:
    return InputError(f"line {number}, {line[:_QUOTED_CHARACTERS]!r}, {fault}")
