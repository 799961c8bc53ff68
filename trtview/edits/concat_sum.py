"""A convolution of a concatenation, as a sum of convolutions over its parts, so that nothing is copied."""

from __future__ import annotations

import onnx_ir as ir

from trtview.edits.concatenation import terms_by_reader
from trtview.edits.convolution import Replacement


def apply(model: ir.Model) -> int:
    """Rewrites the convolutions that read concatenations, and returns their number."""
    readers = terms_by_reader(model)
    for node, (first, *others) in reversed(readers.items()):  # one's result may be a part of a later one
        new = Replacement(model.graph, node)
        total = new.add("Conv", first.part, first.weights, first.bias, **node.attributes)
        for term in others:
            total = new.add("Add", new.add("Conv", term.part, term.weights, **node.attributes), total)
        new.finish(total)
    return len(readers)
