"""A dense block with no concatenations: one convolution of each part, with the filters of all that read the part.

The arithmetic is the same, in convolutions with more filters, which fill the tensor cores better.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import onnx_ir as ir

from trtview.edits.concatenation import Term, readers_among, terms_by_node
from trtview.edits.convolution import Replacement


class _Stack(NamedTuple):
    """What the terms of one convolution have in common."""

    part: ir.Value
    geometry: tuple[object, ...]


class _Share(NamedTuple):
    reader: ir.Node
    term: Term


def apply(model: ir.Model) -> int:
    """Rewrites the convolutions of the model's dense blocks, and returns their number."""
    readers = _readers_in_blocks(model)
    replacements = {node: Replacement(model.graph, node) for node in readers}
    results: dict[ir.Node, list[ir.Value]] = defaultdict(list)
    for stack, shares in _stacks_of(readers).items():
        first_reader = shares[0].reader
        weights = np.concatenate([share.term.weights for share in shares])
        bias = np.concatenate([share.term.bias for share in shares])
        stacked = replacements[first_reader].add("Conv", stack.part, weights, bias, **first_reader.attributes)
        start = 0
        for reader, term in shares:
            end = start + len(term.weights)
            results[reader].append(replacements[reader].add("Slice", stacked, [start], [end], [1]))
            start = end
    for node, new in replacements.items():
        new.finish(new.add("Sum", *results[node]))
    return len(readers)


def _readers_in_blocks(model: ir.Model) -> dict[ir.Node, list[Term]]:
    """Returns the convolutions that share a part with another. A block's first reads its part with no Concat."""
    all_terms = terms_by_node(model)
    readers = readers_among(all_terms)
    shared = {stack for stack, shares in _stacks_of(readers).items() if len(shares) > 1}
    in_blocks = {}
    for node, terms in all_terms.items():
        if (node in readers or len(terms) == 1) and any(_stack_of(node, term) in shared for term in terms):
            in_blocks[node] = terms
    return in_blocks


def _stacks_of(readers: dict[ir.Node, list[Term]]) -> dict[_Stack, list[_Share]]:
    stacks = defaultdict(list)
    for node, terms in readers.items():
        for term in terms:
            stacks[_stack_of(node, term)].append(_Share(node, term))
    return stacks


def _stack_of(node: ir.Node, term: Term) -> _Stack:
    given = node.attributes
    steps_and_pads = [tuple(given.get_ints(name, [])) for name in ("strides", "dilations", "pads")]
    kernel = term.weights.shape[2:]
    return _Stack(term.part, (kernel, given.get_string("auto_pad", "NOTSET"), *steps_and_pads))
