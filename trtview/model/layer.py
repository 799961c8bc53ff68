"""A layer's description, read on demand from the record that TensorRT's inspector gives for it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

# In this order: "BFloat16" contains "Float", and "UInt8" contains "Int8".
_PRECISIONS = (
    ("BF16", r"bfloat16|bf16"),
    ("FP16", r"fp16|half|float16"),
    ("FP8", r"fp8|float8"),
    ("FP4", r"fp4"),
    ("FP32", r"fp32|float"),
    ("UINT8", r"uint8"),
    ("INT8", r"int8"),
    ("INT4", r"int4"),
    ("INT32", r"int32"),
    ("INT64", r"int64"),
    ("BOOL", r"bool"),
)
BITS = {
    "FP32": 32,
    "TF32": 32,
    "FP16": 16,
    "BF16": 16,
    "FP8": 8,
    "FP4": 4,
    "INT8": 8,
    "UINT8": 8,
    "INT4": 4,
    "INT32": 32,
    "INT64": 64,
    "BOOL": 8,
}
_INDEX_PRECISIONS = ("INT32", "INT64", "BOOL", None)
_MYELIN_ROW = re.compile(r"_myl(\d{1,12})_\d{1,12}$")
_PLACEHOLDER_TACTIC = "__myelin_CASK_STUB"


@lru_cache(maxsize=1024)
def precision_in(description: str) -> str | None:
    return next((name for name, pattern in _PRECISIONS if re.search(pattern, description, re.IGNORECASE)), None)


def onnx_names_in(metadata: str) -> list[str]:
    """The node names in a run of `[ONNX Layer: name]` items, each once."""
    items = metadata.split("[ONNX Layer: ")[1:]  # after each comes a separator, or a remark of Myelin's
    names = [item.rpartition("]")[0] for item in items if "]" in item]
    return list(dict.fromkeys(names)) if len(names) > 1 else names


def shape_text(dimensions: Any) -> str:
    return "x".join(map(str, dimensions)) or "scalar"


def _format_of(record: dict[str, Any]) -> str:
    combined = record.get("Format/Datatype")
    if combined is not None:
        return str(combined)
    return f"{record.get('Datatype') or record.get('DataType') or ''} {record.get('Format') or ''}".strip()


def _sizes_in(dimensions: Any) -> tuple[int, ...]:
    return tuple(size for size in dimensions if isinstance(size, int)) if isinstance(dimensions, (list, tuple)) else ()


@lru_cache(maxsize=4096)  # an engine has many tensors but few shapes
def _sized(dimensions: tuple[Any, ...], tensor_format: Any) -> tuple[tuple[int, ...], str]:
    return _sizes_in(dimensions), _format_of({"Format/Datatype": tensor_format})


class Tensor(NamedTuple):
    name: str
    dimensions: tuple[int, ...]
    format: str

    @property
    def precision(self) -> str | None:
        return precision_in(self.format)


class Layer:
    """One row of a profile. `info` is the inspector's record, and is empty for a names-only build."""

    __slots__ = ("_onnx_names", "info", "is_opaque_region", "name", "region_number", "type")

    def __init__(self, name: str, info: dict[str, Any] | None = None) -> None:
        self.name = name
        self.info = info or {}
        self.type = self.text("LayerType")  # nearly every pass over the layers asks for it
        self._onnx_names: list[str] | None = None
        place = _MYELIN_ROW.match(name, name.rfind("_myl"))
        self.region_number = int(place[1]) if place else None  # the N of a `_myl<N>_<M>` row
        # A whole Myelin or DLA subgraph that TensorRT times as one row.
        self.is_opaque_region = name[:13] == "{ForeignNode[" and self.region_number is None

    def __repr__(self) -> str:
        return f"Layer({self.name!r})"

    def text(self, key: str) -> str | None:
        value = self.info.get(key)
        return None if value is None or value == "" else str(value)

    @property
    def tactic(self) -> str | None:
        name = self.text("TacticName")
        if name and name != _PLACEHOLDER_TACTIC:
            return name
        # Myelin's id is always zero, whatever it compiled.
        return None if self.is_opaque_region else self.text("TacticValue")

    @property
    def inputs(self) -> list[Tensor]:
        return self._tensors("Inputs")

    @property
    def outputs(self) -> list[Tensor]:
        return self._tensors("Outputs")

    @property
    def precision(self) -> str | None:
        """TensorRT states none, so this is the type of the first tensor that holds data rather than indices."""
        fallback = None
        for key in ("Inputs", "Outputs"):
            for record in self._records(key):
                precision = precision_in(_format_of(record))
                if precision not in _INDEX_PRECISIONS:
                    return precision
                fallback = fallback or precision
        return fallback

    @property
    def output_precision(self) -> str | None:
        records = self._records("Outputs")
        for record in records:
            if (precision := precision_in(_format_of(record))) not in _INDEX_PRECISIONS:
                return precision
        return precision_in(_format_of(records[0])) if records else None

    @property
    def constants(self) -> list[Tensor]:
        return self._tensors("Constants")

    @property
    def onnx_names(self) -> list[str]:
        if self._onnx_names is None:
            metadata = self.text("Metadata")
            self._onnx_names = onnx_names_in(metadata) if metadata else []
        return self._onnx_names

    def sized(self, side: str) -> list[tuple[tuple[int, ...], str]]:
        """The dimensions and format of each of its "Inputs", "Outputs" or "Constants"."""
        try:
            return [_sized(tuple(each["Dimensions"]), each["Format/Datatype"]) for each in self.info.get(side, ())]
        except (KeyError, TypeError):
            return [(_sizes_in(record.get("Dimensions")), _format_of(record)) for record in self._records(side)]

    def tensor_names(self, side: str) -> list[str]:
        """`side` is "Inputs" or "Outputs"."""
        return [str(record.get("Name", "")) for record in self._records(side)]

    def _records(self, key: str) -> list[dict[str, Any]]:
        records = self.info.get(key)
        if not isinstance(records, list):
            return []
        for record in records:  # a sound list, as nearly all are, needs no copy
            if not isinstance(record, dict):
                return [each for each in records if isinstance(each, dict)]
        return records

    def _tensors(self, key: str) -> list[Tensor]:
        return [Tensor(name, *sized) for name, sized in zip(self.tensor_names(key), self.sized(key))]


def occurrence_keys(names: list[str]) -> list[tuple[str, int]]:
    """A key for each name that keeps repeats apart."""
    seen: dict[str, int] = {}
    keys = []
    for name in names:
        count = seen.get(name, 0)
        seen[name] = count + 1
        keys.append((name, count))
    return keys


def describe_rows(names: list[str], described: list[Layer]) -> list[Layer]:
    """A layer for each profiled name, with the inspector's record where it has one."""
    if names == [layer.name for layer in described]:
        return described
    records = dict(zip(occurrence_keys([layer.name for layer in described]), described))
    # A loop's body is described once and can be profiled once per trip.
    return [records.get(key) or records.get((key[0], 0)) or Layer(key[0]) for key in occurrence_keys(names)]
