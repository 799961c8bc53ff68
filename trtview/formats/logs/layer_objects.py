"""The inspector's JSON for one layer at a time, as a loop over `get_layer_information` prints it."""

from __future__ import annotations

import json
import re
from typing import Any

from trtview.formats.exports.layer_info import read_layer_info
from trtview.formats.fragment import Fragment, Reader
from trtview.formats.text import loose_json
from trtview.formats.text.log_lines import split_log, without_quoting

_OBJECT_START = re.compile(r'\{\s*"\w+"\s*:')


def is_layer_object(value: Any) -> bool:
    return isinstance(value, dict) and "Name" in value and "LayerType" in value


def read_layer_objects(text: str) -> list[Fragment]:
    """Whatever stands between the objects is passed over."""
    if '"LayerType"' not in text:
        return []
    text = "\n".join(line.text for line in split_log(without_quoting(text)))
    loose_json.check_nesting(text)
    decoder, records = json.JSONDecoder(strict=False), []
    starts = [found.start() for found in _OBJECT_START.finditer(text)]
    read_to = 0
    for start in starts:
        if start >= read_to:
            record, size = _object_at(text, start, decoder)
            if is_layer_object(record):
                records.append(record)
                read_to = start + size
    if not records:
        return []
    fragment = read_layer_info({"Layers": records})
    if (lost := text.count('"LayerType"') - len(records)) > 0:
        fragment.cut_short(f"{lost} of its layers are cut short or damaged, and were left out")
    return [fragment]


def _object_at(text: str, start: int, decoder: json.JSONDecoder) -> tuple[Any, int]:
    """On a slice, as an error counts the lines of all the text before it."""
    for size in (1 << 13, 1 << 20):
        try:
            return decoder.raw_decode(text[start : start + size])
        except ValueError:
            pass
    return None, 0


READER = Reader(read_layer_objects, rb'"LayerType"')
