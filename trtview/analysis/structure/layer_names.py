"""What TensorRT's layer names say. The grammar is a convention, so whatever comes from it counts as inferred."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from trtview.model.layer import Layer
from trtview.trace.range_names import without_myelin_ending, without_profile_mark

FOREIGN_NODE = "{ForeignNode["
GENERATED_PREFIXES = ("__my", "_gemm_mha", "entry^", "init_hvar^", "$$myelin")
KERNEL_PREFIXES = ("__myl_", "_gemm_mha")  # of the rows that are named after their kernel
DIGITS = re.compile(r"\d+")
NUMBER_OR_TEXT = re.compile(r"\d+|\D+")

# Layers that TensorRT adds.
_REFORMAT = re.compile(
    r"Reformatting CopyNode for "
    r"(?:(?P<layer_side>Input|Output) Tensor (?P<slot>\d+) to|Network (?P<network_side>Input|Output)) (?P<target>.*)",
    re.S,
)
_OLD_REFORMAT = re.compile(
    r"(?P<target>.*) (?P<side>input|output) (?:reformatter|to nvm|from nvm) ?(?P<slot>\d*)", re.S
)
_NUMBERED_TENSOR = r"\w+\.\d+(_clone_\d+)?"
_MOVES_A_NUMBERED_TENSOR = re.compile(
    rf"{_NUMBERED_TENSOR} copy|Reformatting CopyNode for Network \w+ {_NUMBERED_TENSOR}"
)
_BOOKKEEPING_NAME = re.compile(r"__mye\d+(_0)?_myl|entry\^")
_SHAPE_CALL_NAME = re.compile(r"__mye\d+_0_myl")
_NO_WORK_TYPES = ("signal", "wait", "shape_call")

# The members of a fused layer.
_TOKEN = re.compile(r"(PWN\(|fusedPointwiseNode\(| \+ | \|\| |, |[()\[\]{}])")
_POINTWISE = ("PWN(", "fusedPointwiseNode(")
_JOINERS = (" + ", " || ")
_OPENERS = ("(", "[", "{", *_POINTWISE)
_CLOSERS = (")", "]", "}")
_HELPER = r"(copied_|un)?(squeeze|reshape|shuffle)(_node)?_(after|before|between)_"
_NOT_A_NODE = re.compile(
    "|".join(
        [
            *map(re.escape, GENERATED_PREFIXES),
            r"\(Unnamed Layer\* |ONNXTRT_|\[trainStation|\{ForeignNode",
            _HELPER,
            r".*\.(weight|bias|running_mean|running_var)(_clone_\d+)?$",  # weights
            r"onnx::|\d+$|.*_output_\d+(_clone_\d+)?$",  # tensors
        ]
    )
)

# The type and the modules in a node's name.
_TORCH_NAME = re.compile(r"\[[A-Z_\d]+\]-\[\w+\.(?P<type>\w+)[\w.]*\]-\[(?P<node>.*)\]", re.S)
_TYPE_IN_NAME = re.compile(r"(?:node_+([A-Za-z]\w*?)|([A-Z][A-Za-z]*(?:\dd)?))(?:[_-]+\d+)*")
_HELPER_PREFIX = re.compile(_HELPER)
_INDEX = re.compile(r"(?<=[._])\d+(?=$|[._])")
_TRAILING_INDICES = re.compile(r"(\.\d+)+$")
_DOTTED_PART = re.compile(r"[^.]+(?:\.\d+(?=\.|$))*")
_REPEATED_PART = re.compile(r"/([^/]+)(?=/+\1\.)")
_DEEPEST_MODULE = 24


class Reformat(NamedTuple):
    """What a reformat's name says of it."""

    side: str  # "input" or "output"
    slot: str
    target: str  # the layer that it serves, or the network's tensor


def reformat_of(name: str) -> Reformat | None:
    if match := _REFORMAT.match(name):
        side = match["layer_side"] or match["network_side"]
        return Reformat(side.lower(), match["slot"] or "", match["target"])
    # The old pattern has to try every place in a name, so only likely names get that far.
    if " reformatter" not in name and " nvm" not in name:
        return None
    if match := _OLD_REFORMAT.fullmatch(name):
        return Reformat(match["side"], match["slot"], match["target"])
    return None


def is_reformat(layer: Layer) -> bool:
    return layer.type in ("Reformat", "MyelinReformat") or reformat_of(layer.name) is not None


def is_copy(layer: Layer) -> bool:
    """Says whether it is `<tensor> copy`, which TensorRT adds for a concatenation or a split that is not in place."""
    return not layer.type and stem(layer.name).endswith(" copy")


def moves_a_numbered_tensor(name: str) -> bool:
    """Says whether it copies or reformats a tensor such as PyTorch's `input.52`, whose dot marks no module."""
    return _MOVES_A_NUMBERED_TENSOR.fullmatch(stem(name)) is not None


def is_bookkeeping(layer: Layer) -> bool:
    """Says whether it has the type, or else the name, of one of Myelin's rows that launch nothing."""
    if layer.type:
        return layer.type in _NO_WORK_TYPES
    return _BOOKKEEPING_NAME.match(layer.name) is not None


def is_shape_call(layer: Layer) -> bool:
    if layer.type:
        return layer.type == "shape_call"
    return _SHAPE_CALL_NAME.match(layer.name) is not None


def stem(name: str) -> str:
    """Returns a name without the marks of its place in a Myelin region or an optimisation profile."""
    return without_profile_mark(without_myelin_ending(name))


def split_members(name: str) -> list[str]:
    """Returns the members of `A + B`, `A || B` and `PWN(A, B)`, however they nest.

    Other brackets protect what is in them.
    """
    if not any(mark in name for mark in (*_JOINERS, *_POINTWISE)):
        return [name]
    members = [""]
    open_fusions = 0
    open_brackets = 0
    for token in _TOKEN.split(name):
        if open_brackets:
            members[-1] += token
            if token in _OPENERS:
                open_brackets += 1
            elif token in _CLOSERS:
                open_brackets -= 1
        elif token in _POINTWISE and not members[-1]:
            open_fusions += 1
        elif token in _CLOSERS and open_fusions:
            open_fusions -= 1
            members.append("")
        elif token in _JOINERS or (token == ", " and open_fusions):
            members.append("")
        else:
            members[-1] += token
            if token in _OPENERS:
                open_brackets += 1
    return [member for member in members if member]


def node_names(name: str) -> list[str]:
    """Returns the members that may be the model's own nodes: no weights, helpers or generated kernels."""
    if reformat_of(name) or name.startswith(("__my", "{ForeignNode")):
        return []
    nodes = [member for member in split_members(stem(name)) if not _NOT_A_NODE.match(member)]
    return list(dict.fromkeys(nodes))


def region_ends(name: str) -> list[list[str]]:
    """Returns the members that `{ForeignNode[first...last]}` names at each of its ends."""
    inside = stem(name).removeprefix(FOREIGN_NODE).removesuffix("]}")
    return [split_members(end) for end in inside.split("...")]


def type_in_name(name: str) -> str | None:
    """Returns the operator that an exporter named a node after."""
    if match := _TORCH_NAME.match(name):
        return match["type"]
    last_part = name.rpartition("/")[2]
    first_product = last_part.partition("+")[0]  # Myelin joins the products that it merges with a bare plus
    return _type_in_part(first_product)


@lru_cache(maxsize=4096)
def _type_in_part(part: str) -> str | None:
    if match := _TYPE_IN_NAME.fullmatch(part):
        return match[1] or match[2]
    return None


def module_path(node: str) -> tuple[str, ...]:
    """Returns the modules that a node or a weight is in, from the outermost.

    `/blocks/blocks.0/qkv/MatMul` and `blocks.0.qkv.weight` both give ("blocks.0", "qkv").
    """
    if match := _TORCH_NAME.match(node):
        node = match["node"]
    if helper := _HELPER_PREFIX.match(node):
        node = node[helper.end() :]
    if "/" in node:
        return _parts_of_scope(node.rpartition("/")[0])
    parts = _DOTTED_PART.findall(node.rpartition(".")[0])
    return tuple(parts[:_DEEPEST_MODULE])


@lru_cache(maxsize=16384)  # all the nodes of a module share their scope
def _parts_of_scope(scope: str) -> tuple[str, ...]:
    parts = [part for part in without_repeated_parts(scope).split("/") if part]
    return tuple(parts[:_DEEPEST_MODULE])


def without_repeated_parts(path: str) -> str:
    """Drops `blocks` from `blocks/blocks.0`, as the second part says all that the first does."""
    if "." not in path:
        return path
    return _REPEATED_PART.sub("", f"/{path}")


def without_indices(text: str) -> str:
    """Puts a star for each number that stands as an index, as in `blocks.*.fc1`."""
    return _INDEX.sub("*", text)


@lru_cache(maxsize=4096)
def container_of(part: str) -> str:
    """Returns the list that a module is a member of: `blocks` for `blocks.3.1`. Any other is its own container."""
    return _TRAILING_INDICES.sub("", part)


def is_list_member(part: str) -> bool:
    return container_of(part) != part
