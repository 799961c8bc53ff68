"""Reads the steps of one enqueue: which ranges are layers, and in which each launch was made."""

from __future__ import annotations

import json
import re
import struct
from typing import Any, NamedTuple

from trtview.inject.records import GRAPH_LAUNCH, LAUNCH, NODE_CREATED, POP, PUSH, TEXT_BYTES, Record

_MOST_NAME_BYTES = 48 << 20
_MOST_PIECES = 200
_NOT_LAYERS = ("ExecutionContext::", "myelin")
_HOLD_LAYERS = ("{ForeignNode[", "myelinGraphExecute")  # the second stands between in some runs, and not in others
_PROFILE_MARK = re.compile(r" \[profile \d+\]")
_NAME_IN_JSON = re.compile(r'\{\s*"Name"\s*:\s*"((?:[^"\\]|\\.)*)"')


class Names:
    def __init__(self) -> None:
        self._pieces: dict[int, dict[int, bytes]] = {}
        self._texts: dict[int, str] = {}
        self._bytes = 0

    def add_piece(self, record: Record) -> None:
        piece, name = record[3:5]
        if self._bytes < _MOST_NAME_BYTES and piece < _MOST_PIECES:
            self._bytes += 4 * TEXT_BYTES  # with what Python adds
            self._pieces.setdefault(name, {})[piece] = struct.pack("<6Q", *record[5:])

    def __getitem__(self, name: int) -> str:
        if name in self._pieces:
            pieces = sorted(self._pieces.pop(name).items())
            self._texts[name] = b"".join(piece for _, piece in pieces).rstrip(b"\0").decode(errors="replace")
        return self._texts.get(name) or "?"


class Place(NamedTuple):
    layer: str | None
    region: str | None


class Steps:
    """TensorRT opens a range for each layer. Within a region, newer versions of Myelin open one for each of theirs."""

    def __init__(self, records: list[Record], names: Names) -> None:
        self.top: dict[str, None] = {}
        self.host_ns: dict[str, int] = {}  # by layer, in order; 0 unless this enqueue was stamped
        self.infos: dict[str, str] = {}  # a detailed build's ranges can hold the inspector's JSON
        self.launches: list[tuple[int, int, Place]] = []  # correlation, stream
        self.graph_launches: list[Record] = []
        self.graph_steps: list[tuple[Record, Place]] = []
        opened: set[str] = set()
        stack: list[tuple[str, str | None, int]] = []  # the range, the innermost layer, and when it began
        for record in records:
            kind = record[0]
            if kind == PUSH:
                name = names[record[4]]
                is_inner = bool(stack) and stack[-1][0].startswith(_HOLD_LAYERS)
                layer = stack[-1][1] if stack else None
                if (is_inner or not stack) and not name.startswith(_NOT_LAYERS):
                    if is_inner:
                        opened.add(stack[0][0])
                    name = layer = self._layer_named(name)
                    self.host_ns.setdefault(name, 0)
                    self.top.update({} if stack else {name: None})
                stack.append((name, layer, record[5]))
            elif kind == POP and stack:
                name, layer, start_ns = stack.pop()
                if name == layer and not (stack and stack[-1][1] == layer):
                    self.host_ns[name] += max(record[6] - start_ns, 0)
            elif kind != POP:
                region = stack[0][0] if stack and stack[0][0].startswith("{ForeignNode[") else None
                place = Place(stack[-1][1] if stack else None, region)
                if kind == LAUNCH:
                    self.launches.append((record[3], record[8], place))
                elif kind == GRAPH_LAUNCH:
                    self.graph_launches.append(record)
                else:
                    self.graph_steps.append((record, place))
        self.has_inner_layers = bool(opened)
        self.host_ns = {name: ns for name, ns in self.host_ns.items() if name not in opened}

    def _layer_named(self, text: str) -> str:
        if match := _NAME_IN_JSON.match(text):
            name = _PROFILE_MARK.sub("", match[1])
            self.infos[name] = text
            return name
        return _PROFILE_MARK.sub("", text) if " [profile " in text else text

    @property
    def is_only_a_capture(self) -> bool:
        return not self.graph_launches and any(record[0] == NODE_CREATED for record, _ in self.graph_steps)

    def layer_records(self) -> list[dict[str, Any]]:
        try:
            return [{**json.loads(text, strict=False), "Name": name} for name, text in self.infos.items()]
        except (ValueError, RecursionError):
            return []
