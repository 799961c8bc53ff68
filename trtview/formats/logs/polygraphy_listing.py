"""The layers that `polygraphy inspect model model.engine --show layers attrs` lists."""

from __future__ import annotations

import re
from typing import Any

from trtview.formats.exports.layer_info import read_layer_info
from trtview.formats.fragment import Fragment, Reader
from trtview.formats.text.log_lines import split_log, without_quoting

_TITLE = re.compile(r"==== (TensorRT Engine|TensorRT Network|ONNX Model) ====")
_COUNT = re.compile(r"---- (\d{1,9}) Layer\(s\)")
_LAYER = re.compile(r"Layer \d+ *\| (.*?)(?: \[Op: ([^\[\]]*)\])?$")
_TENSOR = re.compile(r"(-> )?\{?(.*?)(?: \[((?:dtype|shape)=.*)\])?[,}]?$")
_FIELDS = {key: re.compile(pattern) for key, pattern in (("shape", r"shape=\(([^)]*)\)"), ("dtype", r"dtype=(\w+)"))}
_LONGEST_LINE = 20_000


def read_polygraphy_listings(text: str) -> list[Fragment]:
    if "Layer(s)" not in text:
        return []
    # A network's layers look the same, but are the model's and not the engine's.
    first, *titled = _TITLE.split(without_quoting(text))
    listings = [first, *(body for title, body in zip(titled[::2], titled[1::2]) if title == "TensorRT Engine")]
    return [fragment for listing in listings if (fragment := _read_listing(listing))]


def _read_listing(text: str) -> Fragment | None:
    count = _COUNT.search(text)
    if not count:
        return None
    records: list[dict[str, Any]] = []
    side = None  # "Inputs" or "Outputs" while within a layer's tensors
    for line in (line.text.strip(" \t")[:_LONGEST_LINE] for line in split_log(text[count.end() :])):
        if layer := _LAYER.match(line):
            records.append({"Name": layer[1], **({"LayerType": layer[2]} if layer[2] else {})})
            side = None
        elif line.startswith("- Profile:") and records:
            break  # the same layers again, for the next optimisation profile
        elif not records or not line:
            continue
        elif line.startswith(("{", "-> {")) or side:
            side = "Outputs" if line.startswith("->") else side or "Inputs"
            records[-1].setdefault(side, []).extend(_tensors(line))
            side = None if line.endswith("}") else side
        elif " = " in line and "LayerType" in records[-1]:
            key, _, value = line.partition(" = ")
            if key in ("Tactic", "Origin"):
                records[-1]["TacticValue" if key == "Tactic" else key] = value
    if not records:
        return None
    fragment = read_layer_info({"Layers": records})
    if len(records) < int(count[1]):
        fragment.cut_short(
            f"it lists {len(records)} of its {count[1]} layers, so it is cut short or was pasted in part"
        )
    return fragment


def _tensors(line: str) -> list[dict[str, Any]]:
    tensor = _TENSOR.match(line)
    if not tensor or not tensor[2]:
        return []
    about = tensor[3] or ""
    shape, dtype = (found[1] if (found := pattern.search(about)) else "" for pattern in _FIELDS.values())
    dimensions = [int(size) for size in re.findall(r"-?\d{1,18}", shape)]
    return [{"Name": tensor[2], "Dimensions": dimensions, "Format/Datatype": about.partition("Format: ")[2] or dtype}]


READER = Reader(read_polygraphy_listings, rb"Layer\(s\)")
