"""Layer lists in a log: --dumpLayerInfo, and the final list of a verbose build."""

from __future__ import annotations

import re
from typing import Any

from trtview.formats.text.log_lines import LogLine
from trtview.model.layer import Layer

_ONE_LINE = re.compile(r"Name: (.*?), LayerType: ([^,]*)(.*)", re.DOTALL)
_ONE_LINE_SECTION = re.compile(r", (Inputs|Outputs|Constants): \[((?: \{ .*? \})?)\](?=, \w+:|$)")
_ONE_LINE_TENSOR = re.compile(r"\{ Name: (.*?), (?:Location: \w+, )?Dimensions: \[([-\d,]*)\](.*?) \}")
_ONE_LINE_FIELD = re.compile(r", ([A-Z][\w/]*): ?(\[[^\]]*\]|\{[^}]*\}|[^,]*)")
_BUILT = re.compile(r"Layer\(([^)]*)\): (.*), Tactic: ([-\w]+)(?:, (.*))?")
_BUILT_TENSOR = re.compile(r"(.*?) ?[(\[]([A-Z][A-Za-z0-9]*)[\[(]([-\d:,]*)(?:\]\)|\)\])(?:, |$)")
_LONGEST_LINE = 200_000


def read_layer_list(lines: list[LogLine], start: int, names_only: bool) -> tuple[list[Layer], int]:
    """The layers on the unstamped lines from `start`, and the line after them."""
    layers = []
    end = start
    while end < len(lines) and not lines[end].severity and lines[end].text not in ("", "Bindings:", "I/O Tensors:"):
        text = lines[end].text
        if "&&&& " in text or len(text) > _LONGEST_LINE or end == len(lines) - 1:  # the last line may be cut
            break
        layer = _one_line_layer(text) or _built_layer(text) or (Layer(text) if names_only else None)
        if layer is None:
            break
        layers.append(layer)
        end += 1
    return layers, end


def _integers(text: str) -> list[int]:
    return [int(size) for size in re.findall(r"(?:^|,)(-?\d{1,18})", text)]


def _one_line_layer(text: str) -> Layer | None:
    match = _ONE_LINE.match(text)
    if not match:
        return None
    info: dict[str, Any] = {"Name": match[1], "LayerType": match[2]}
    rest, has_metadata, metadata = match[3].partition(", Metadata:")
    for section, tensors in _ONE_LINE_SECTION.findall(rest):
        info[section] = [
            {"Name": name, "Dimensions": _integers(dimensions), **dict(_ONE_LINE_FIELD.findall(fields))}
            for name, dimensions, fields in _ONE_LINE_TENSOR.findall(tensors)
        ]
    for key, value in _ONE_LINE_FIELD.findall(_ONE_LINE_SECTION.sub("", rest)):
        info[key] = _integers(value[1:-1]) if re.fullmatch(r"\[[-\d,]*\]", value) else value
    if has_metadata:
        info["Metadata"] = metadata.lstrip(" ")
    return Layer(match[1], info)


def _built_layer(text: str) -> Layer | None:
    match = _BUILT.match(text)
    if not match:
        return None
    info: dict[str, Any] = {"Name": match[2], "LayerType": match[1], "TacticValue": match[3]}
    for key, side in zip(("Inputs", "Outputs"), (match[4] or "").split(" -> ")):
        info[key] = [
            {"Name": name.strip(), "Dimensions": _integers(dimensions), "Format/Datatype": datatype}
            for name, datatype, dimensions in _BUILT_TENSOR.findall(side[:4000])
        ]
    return Layer(match[2], info)
