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
QUANTISED = ("INT8", "FP8", "INT4", "FP4")
QUANTISED_TO_8_BITS = ("INT8", "FP8")
_INDEX_PRECISIONS = ("INT32", "INT64", "BOOL", None)
_MYELIN_ROW = re.compile(r"_myl(\d{1,12})_\d{1,12}$")
_PLACEHOLDER_TACTIC = "__myelin_CASK_STUB"


@lru_cache(maxsize=1024)
def precision_in(description: str) -> str | None:
    """Returns the precision that a description of a tensor's format names."""
    for name, pattern in _PRECISIONS:
        if re.search(pattern, description, re.IGNORECASE):
            return name
    return None


def onnx_names_in(metadata: str) -> list[str]:
    """Returns the node names in a run of `[ONNX Layer: name]` items, each once."""
    items = metadata.split("[ONNX Layer: ")[1:]  # after each comes a separator, or a remark of Myelin's
    names = [item.rpartition("]")[0] for item in items if "]" in item]
    return list(dict.fromkeys(names))


def shape_text(dimensions: Any) -> str:
    return "x".join(map(str, dimensions)) or "scalar"


def _format_of(record: dict[str, Any]) -> str:
    """Returns a tensor's type and layout, which some versions give in one field and others in two."""
    combined = record.get("Format/Datatype")
    if combined is not None:
        return str(combined)
    datatype = record.get("Datatype") or record.get("DataType") or ""
    layout = record.get("Format") or ""
    return f"{datatype} {layout}".strip()


def _dimensions_of(record: dict[str, Any]) -> tuple[int, ...]:
    dimensions = record.get("Dimensions")
    if not isinstance(dimensions, (list, tuple)):
        return ()
    return tuple(size for size in dimensions if isinstance(size, int))


@lru_cache(maxsize=4096)  # an engine has many tensors but few shapes
def _sized(dimensions: tuple[Any, ...], tensor_format: Any) -> tuple[tuple[int, ...], str]:
    record = {"Dimensions": dimensions, "Format/Datatype": tensor_format}
    return _dimensions_of(record), _format_of(record)


class Tensor(NamedTuple):
    """An input, an output or a constant of a layer."""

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
        self.is_opaque_region = name.startswith("{ForeignNode[") and self.region_number is None

    def __repr__(self) -> str:
        return f"Layer({self.name!r})"

    def text(self, key: str) -> str | None:
        """Returns a field of the record as text, or None where it is missing or empty."""
        value = self.info.get(key)
        if value is None or value == "":
            return None
        return str(value)

    @property
    def tactic(self) -> str | None:
        name = self.text("TacticName")
        if name and name != _PLACEHOLDER_TACTIC:
            return name
        if self.is_opaque_region:
            return None  # Myelin's id is always zero, whatever it compiled
        return self.text("TacticValue")

    @property
    def inputs(self) -> list[Tensor]:
        return self._tensors("Inputs")

    @property
    def outputs(self) -> list[Tensor]:
        return self._tensors("Outputs")

    @property
    def precision(self) -> str | None:
        """The type of the first tensor that holds data rather than indices. TensorRT states no layer's precision."""
        fallback = None
        for side in ("Inputs", "Outputs"):
            for record in self._records(side):
                precision = precision_in(_format_of(record))
                if precision not in _INDEX_PRECISIONS:
                    return precision
                fallback = fallback or precision
        return fallback

    @property
    def output_precision(self) -> str | None:
        """The type of the first output that holds data rather than indices, or else that of the first output."""
        precisions = [precision_in(_format_of(record)) for record in self._records("Outputs")]
        for precision in precisions:
            if precision not in _INDEX_PRECISIONS:
                return precision
        return precisions[0] if precisions else None

    @property
    def constants(self) -> list[Tensor]:
        return self._tensors("Constants")

    @property
    def onnx_names(self) -> list[str]:
        if self._onnx_names is None:
            self._onnx_names = onnx_names_in(self.text("Metadata") or "")
        return self._onnx_names

    def sized(self, side: str) -> list[tuple[tuple[int, ...], str]]:
        """Returns the dimensions and format of each of its "Inputs", "Outputs" or "Constants"."""
        try:
            records = self.info.get(side, ())
            return [_sized(tuple(record["Dimensions"]), record["Format/Datatype"]) for record in records]
        except (KeyError, TypeError):  # the records have another form, or are damaged
            return [(_dimensions_of(record), _format_of(record)) for record in self._records(side)]

    def tensor_names(self, side: str) -> list[str]:
        """Returns the names of its "Inputs", "Outputs" or "Constants"."""
        return [str(record.get("Name", "")) for record in self._records(side)]

    def _records(self, side: str) -> list[dict[str, Any]]:
        records = self.info.get(side)
        if not isinstance(records, list):
            return []
        return [record for record in records if isinstance(record, dict)]

    def _tensors(self, side: str) -> list[Tensor]:
        return [Tensor(name, *sized) for name, sized in zip(self.tensor_names(side), self.sized(side))]


def occurrence_keys(names: list[str]) -> list[tuple[str, int]]:
    """Pairs each name with how often it came before, which keeps repeats apart."""
    seen: dict[str, int] = {}
    keys = []
    for name in names:
        count = seen.get(name, 0)
        seen[name] = count + 1
        keys.append((name, count))
    return keys


def describe_rows(names: list[str], described: list[Layer]) -> list[Layer]:
    """Returns a layer for each profiled name, with the inspector's record where it has one."""
    described_names = [layer.name for layer in described]
    if names == described_names:
        return described
    by_key = dict(zip(occurrence_keys(described_names), described))
    layers = []
    for name, occurrence in occurrence_keys(names):
        # A loop's body is described once and can be profiled once per trip.
        layer = by_key.get((name, occurrence)) or by_key.get((name, 0))
        layers.append(layer or Layer(name))
    return layers
