"""JSON as TensorRT's tools write it: unescaped names, bare `nan`, several documents in a file, or cut short."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

import numpy as np

from trtview.formats.text.decoding import without_colours
from trtview.model.errors import InputError

MAX_NESTING = 64
_FEWEST_CHARACTERS_WORTH_MSGSPEC = 2 << 20
ObjectHook = Callable[[dict[str, Any]], Any]

_COMMA_FIRST_ROW = re.compile(r'^[ \t]*, \{ "name" : "', re.MULTILINE)
_ROW_START = re.compile(r'^([ \t]*(?:, )?\{ "name" : )"', re.MULTILINE)
_NAME_END = '", "timeMs" : '
_NAME_LINE = re.compile(r'^([ \t]*(?:"[Nn]ame" ?: ?|\{"Layers": \[|,))"(.*)"(,?[ \t]*)$', re.MULTILINE)
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_STRING_OR_NAN = re.compile(rf"{_STRING}|([-+]?\b(?:nan|inf)\b(?:\(ind\))?)", re.DOTALL)
_STRING_OR_COMMA = re.compile(rf"{_STRING}|( : \d+),(?=\d)", re.DOTALL)
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_ROWS_OPEN = re.compile(r'\[|\{.*?"Layers"\s*:\s*\[', re.DOTALL)
_HALF_A_TOKEN = re.compile(r"[\w.+\\-]{0,12}\s*\Z")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class Parsed(NamedTuple):
    documents: list[Any]
    is_cut_short: bool
    rest: str  # text after the last document


def starts_like_json(text: str) -> bool:
    start = _skip_space(text, 0)
    head = without_colours(text[start : start + 4096])
    return bool(re.match(r'\s*(\[\s*(?:[\[\]{"]|\Z)|\{\s*(?:["}]|\Z))', head))


def parse(text: str, object_hook: ObjectHook | None = None) -> Parsed:
    if _has_comma_first_rows(text):
        text = _escape_rows(text)
    elif "\x1b" in text:
        text = without_colours(text)
        if _has_comma_first_rows(text):
            text = _escape_rows(text)
    check_nesting(text)
    if len(text) >= _FEWEST_CHARACTERS_WORTH_MSGSPEC and object_hook is None and starts_like_json(text):
        import msgspec.json

        with contextlib.suppress(msgspec.DecodeError, UnicodeError):  # it needs one of the repairs
            return Parsed([msgspec.json.decode(text)], False, "")
    decoder = json.JSONDecoder(strict=False, object_hook=object_hook)
    first_error = None
    for repair in (str, _null_for_nan, _decimal_points, _escape_name_lines):
        text = repair(text)
        try:
            return _documents(text, decoder)
        except json.JSONDecodeError as error:
            first_error = error if first_error is None or error.lineno > first_error.lineno else first_error
        except RecursionError as error:
            raise _too_deep() from error
        except ValueError as error:
            raise InputError(f"its JSON holds a value that cannot be read ({str(error)[:80]})") from error
    assert first_error
    raise InputError(f"its JSON is invalid at line {first_error.lineno} ({first_error.msg.removesuffix(' at')})")


def _has_comma_first_rows(text: str) -> bool:
    # The pattern is tried at every character, so a plain search first rules out the large files that lack it.
    return '{ "name" : "' in text and bool(_COMMA_FIRST_ROW.search(text))


def _escape_rows(text: str) -> str:
    """In trtexec's own layout a name is raw text, even where the row happens to parse."""
    head, *pieces = _ROW_START.split(text)
    out = [without_colours(head)]
    for start, row in zip(pieces[::2], pieces[1::2]):
        name, found, numbers = row.rpartition(_NAME_END)
        if found:
            out += [start, encode_basestring_ascii(name), _NAME_END[1:], without_colours(numbers)]
        elif row is pieces[-1] and "\n" not in row.strip():
            out.append(start)  # cut inside the name, whose quotes would read as damage
        else:
            out += [start, '"', row]
    return "".join(out)


def _null_for_nan(text: str) -> str:
    if "nan" not in text and "inf" not in text:
        return text
    return _STRING_OR_NAN.sub(lambda match: "null" if match[1] else match[0], text)


def _decimal_points(text: str) -> str:
    """A program that has set its locale can write 0,25."""
    return _STRING_OR_COMMA.sub(lambda match: f"{match[1]}." if match[1] else match[0], text)


def _escape_name_lines(text: str) -> str:
    """Torch-TensorRT and older inspectors put each name on a line of its own, unescaped."""

    def escaped(match: re.Match[str]) -> str:
        try:
            json.loads(f'{{"": "{match[2]}"}}', strict=False)
        except (ValueError, RecursionError):
            return f"{match[1]}{json.dumps(match[2])}{match[3]}"
        return match[0]

    return _NAME_LINE.sub(escaped, text)


def _too_deep() -> InputError:
    return InputError(f"its JSON is nested deeper than the limit of {MAX_NESTING} levels")


def check_nesting(text: str) -> None:
    def depth(of: str) -> int:
        brackets = np.frombuffer(of.encode(errors="replace").translate(None, _NOT_BRACKETS), np.uint8)
        # Bit 1 is set in "[" and "{", and clear in "]" and "}".
        return int(np.cumsum((brackets & 2).astype(np.int8) - 1, dtype=np.int32).max(initial=0))

    if depth(text[:4096].partition('"')[0]) > MAX_NESTING:
        raise _too_deep()
    # The first count takes in brackets inside names, but is much the quicker.
    if depth(text) > MAX_NESTING and depth(re.sub(_STRING + "?", "", text, flags=re.DOTALL)) > MAX_NESTING:
        raise _too_deep()


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _documents(text: str, decoder: json.JSONDecoder) -> Parsed:
    documents: list[Any] = []
    position = _skip_space(text, 0)
    while position < len(text) and starts_like_json(text[position : position + 4096]):
        try:
            document, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            ends_in_string = error.msg.startswith("Unterminated") and "\n" not in text[error.pos :].strip()
            if not ends_in_string and not _HALF_A_TOKEN.match(text, error.pos):
                raise
            return Parsed([*documents, _whole_rows(text, position, decoder)], True, "")
        documents.append(document)
        position = _skip_space(text, position)
    return Parsed(documents, False, text[position:])


def _whole_rows(text: str, position: int, decoder: json.JSONDecoder) -> Any:
    opening = _ROWS_OPEN.match(text, position)
    rows = []
    position = opening.end() if opening else len(text)
    while position < len(text):
        try:
            row, position = decoder.raw_decode(text, _skip_space(text, position))
        except json.JSONDecodeError:
            break
        rows.append(row)
        position = _skip_space(text, position)
        if not text.startswith(",", position):
            break
        position += 1
    return {"Layers": rows} if opening and opening[0] != "[" else rows
