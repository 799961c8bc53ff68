"""Which sizes of a tensor are the same in every runtime, at every shape of the inputs."""

from __future__ import annotations

import onnx_ir as ir

from trtview.edits.operators import constant_of, input_of, subgraphs_of

_SCALES = 2  # among a resize's inputs
_SIZES = 3


class FixedSizes:
    """Trusts shape inference, but not after a node whose size the runtimes round in different ways."""

    def __init__(self, graph: ir.Graph) -> None:
        self._doubtful: set[ir.Value] = set()
        for node in graph:
            if _rounds_its_size(node) or not self._doubtful.isdisjoint(node.inputs):
                self._doubtful.update(node.outputs)

    def of(self, value: ir.Value, axis: int) -> int | None:
        if value in self._doubtful or value.shape is None or axis >= len(value.shape):
            return None
        size = value.shape[axis]
        if isinstance(size, int) and size > 0:
            return size
        return None


def is_given_sizes(resize: ir.Node) -> bool:
    """Says whether a resize has sizes, and not scales. An empty tensor may stand for the one that it lacks."""
    sizes = input_of(resize, _SIZES)
    return sizes is not None and sizes.shape != [0]


def scales_of(resize: ir.Node) -> list[float]:
    """Returns none unless they are constant."""
    scales = constant_of(input_of(resize, _SCALES))
    return [] if scales is None else list(scales)


def _rounds_its_size(node: ir.Node) -> bool:
    if node.op_type == "Resize":
        return not is_given_sizes(node) and not _has_whole_scales(node)
    if node.op_type == "ConvTranspose":
        return node.attributes.get_string("auto_pad", "NOTSET").startswith("SAME")
    return bool(node.attributes.get_int("ceil_mode", 0)) or any(True for _ in subgraphs_of(node))


def _has_whole_scales(resize: ir.Node) -> bool:
    scales = scales_of(resize)
    return bool(scales) and all(scale % 1 == 0 for scale in scales)
