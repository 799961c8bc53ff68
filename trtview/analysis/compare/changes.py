"""What differs between the two sides of a group of aligned layers."""

from __future__ import annotations

import math
import re
from functools import cached_property
from typing import NamedTuple

from trtview.analysis.compare.alignment import Match
from trtview.analysis.structure.kernel_names import readable
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.model.layer import Layer, shape_text


class Change(NamedTuple):
    kind: str  # "tactic", "kernel", "precision", "format", "fusion", "added" or "removed"
    before: str
    after: str


class Changes:
    def __init__(self, a: LayerContents, b: LayerContents, match: Match) -> None:
        self._sides = ((a, match.a), (b, match.b))
        self._a, self._b = [a.layers[row] for row in match.a], [b.layers[row] for row in match.b]

    @cached_property
    def _kernels(self) -> tuple[list[str], list[str]] | None:
        if not all(side.has_placed_launches for side, _ in self._sides):
            return None
        # Myelin 8 numbers its kernels by their place in the region.
        ours, theirs = (
            [re.sub(r"bb\d+_\d+_", "", side.launches[i].name) for row in rows for i in side.launches_of.get(row, ())]
            for side, rows in self._sides
        )
        return ours, theirs

    @property
    def is_tactic_known(self) -> bool:
        """False where a names-only build or a closed region hides how the work is done, and no trace shows it."""
        layers = (*self._a, *self._b)
        return not self._a or not self._b or self._kernels is not None or all(map(_shows_tactic, layers))

    @property
    def are_shapes_known(self) -> bool:
        """A dynamic engine's description has -1 where a run would have a size."""
        return all(layer.outputs and min(layer.outputs[0].dimensions, default=0) > 0 for layer in (*self._a, *self._b))

    @property
    def shapes(self) -> tuple[str, str] | None:
        """Set where the two sides do not work on tensors of the same size."""
        if len(self._a) != 1 or len(self._b) != 1:
            return None
        ours, theirs = (_size_text(layer) for layer in (self._a[0], self._b[0]))
        # Myelin can reorder and merge dimensions, so only the number of elements is compared.
        sizes = [
            [math.prod(t.dimensions) for t in (*layer.inputs[:1], *layer.outputs[:1])] for layer in (*self._a, *self._b)
        ]
        is_resized = sizes[0] != sizes[1]
        is_other_kernel = "," in ours and "," in theirs and ours.partition(",")[2] != theirs.partition(",")[2]
        return (ours, theirs) if ours and theirs and (is_resized or is_other_kernel) else None

    def listed(self) -> list[Change]:
        a, b = self._a, self._b
        if not a or not b:
            return [Change("removed" if a else "added", "", "")]
        changes = []
        if len(a) > 1 or len(b) > 1:
            changes.append(Change("fusion", f"{len(a)} layer(s)", f"{len(b)} layer(s)"))
        elif a[0].info is not b[0].info and a[0].info != b[0].info:
            changes += _tactic_change(a[0], b[0]) + _format_change(a[0], b[0])
        if self._kernels and sorted(self._kernels[0]) != sorted(self._kernels[1]):
            changes.append(_kernel_change(*self._kernels))
        if changes or a[0].info != b[0].info:
            ours, theirs = ("+".join(sorted({layer.precision or "" for layer in side} - {""})) for side in (a, b))
            if ours and theirs and ours != theirs:
                changes.append(Change("precision", ours, theirs))
        return changes


def _shows_tactic(layer: Layer) -> bool:
    return layer.tactic is not None or layer.type in ("NoOp", "Constant", "signal", "wait", "shape_call")


def _size_text(layer: Layer) -> str:
    text = " > ".join(shape_text(tensor.dimensions) for tensor in (*layer.inputs[:1], *layer.outputs[:1]))
    kernel = layer.info.get("Kernel")
    return f"{text}, kernel {shape_text(kernel)}" if text and isinstance(kernel, list) else text


def _tactic_id(layer: Layer) -> int | None:
    """A build log prints ids in signed decimal where layer information has hex, and prints 0 where it has none."""
    try:
        return int(layer.text("TacticValue") or "", 0) % 2**64
    except ValueError:
        return None


def _tactic_change(a: Layer, b: Layer) -> list[Change]:
    if not a.tactic or not b.tactic:
        return []
    ours, theirs = _tactic_id(a), _tactic_id(b)
    if ours is not None and theirs is not None:
        if ours == theirs:
            return []
        names = (a.tactic, b.tactic) if a.tactic != b.tactic else (f"{ours:#x}", f"{theirs:#x}")
        return [Change("tactic", *names)]
    names_a, names_b = a.text("TacticName"), b.text("TacticName")
    return [Change("tactic", a.tactic, b.tactic)] if names_a != names_b else []


def _layout(description: str) -> str | None:
    """A format without its data type. None where the text gives only the type, as TensorRT 10's does."""
    words = re.sub(r"(?i)\b(b?fp\d+|b?float\d*|half|u?int\d+|bool|format)\b|\(\w+\)", "", description).lower().split()
    return " ".join(words) or None


def _format_change(a: Layer, b: Layer) -> list[Change]:
    for ours, theirs in (*zip(a.inputs, b.inputs), *zip(a.outputs, b.outputs)):
        layouts = _layout(ours.format), _layout(theirs.format)
        is_retyped = a.precision == b.precision and ours.precision != theirs.precision
        if (all(layouts) and layouts[0] != layouts[1]) or (is_retyped and ours.precision and theirs.precision):
            return [Change("format", ours.format, theirs.format)]
    return []


def _kernel_change(ours: list[str], theirs: list[str]) -> Change:
    def summary(names: list[str], others: list[str]) -> str:
        shared = set(others)
        own = [name for name in names if name not in shared] or names
        texts = list(dict.fromkeys(readable(name).text for name in own))
        return (", ".join(texts[:3]) or "none") + (f" ({len(names)} kernels)" if len(names) > 1 else "")

    before, after = summary(ours, theirs), summary(theirs, ours)
    return Change("kernel", *((ours[0], theirs[0]) if before == after else (before, after)))
