"""The engine inspector's JSON, which is also trtexec's --exportLayerInfo."""

from __future__ import annotations

from typing import Any

from trtview.formats.fragment import Fragment, FragmentKind, Reader
from trtview.model.errors import InputError
from trtview.model.layer import Layer


def is_layer_info(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("Layers"), list)


def read_layer_info(document: dict[str, Any]) -> Fragment:
    layers = []
    for number, record in enumerate(document["Layers"], 1):
        if isinstance(record, str):
            layers.append(Layer(record))
        elif isinstance(record, dict) and isinstance(record.get("Name"), str):
            layers.append(Layer(record["Name"], record if len(record) > 1 else None))
        else:
            raise InputError(f'layer {number} of its layer information has no "Name"')
    return Fragment(FragmentKind.LAYER_INFO, described=layers, layer_info=document)


def io_tensors(document: dict[str, Any] | None) -> list[dict[str, Any]]:
    """Bindings, to TensorRT 10, have only names. `I/O Tensors` have the rest."""
    listed = (document or {}).get("I/O Tensors") or (document or {}).get("Bindings")
    tensors = []
    for entry in listed if isinstance(listed, list) else []:
        record = entry if isinstance(entry, dict) else {"Name": entry}
        dimensions = record.get("Dimensions")
        is_shape = isinstance(dimensions, list) and all(isinstance(size, int) for size in dimensions)
        tensors.append(
            {
                "name": str(record.get("Name")),
                "mode": str(record.get("IOMode", "")).lower(),
                "dtype": str(record.get("DataType") or record.get("Datatype") or ""),
                "shape": dimensions if is_shape else None,
                "location": str(record.get("Location", "")).lower(),
            }
        )
    return tensors


def _read(document: Any) -> list[Fragment]:
    if not is_layer_info(document):
        return []
    if not document["Layers"]:
        raise InputError("its layer information lists no layers. Build with --profilingVerbosity=detailed")
    return [read_layer_info(document)]


READER = Reader(_read, rb'"Layers"')
