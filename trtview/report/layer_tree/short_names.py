"""Names for a narrow column: without their repetitions, and cut so that neighbours stay distinct."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix

from trtview.analysis.structure.kernel_names import readable
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.layer_names import reformat_of, stem, without_repeated_parts
from trtview.report.lines import shorten, width_of
from trtview.report.plain_words import plain_type

_PATH = re.compile(r"(?<![^\s(,])/[^\s,()]+")
_QUANTIZED_WEIGHTS = re.compile(r"^[^/\s]\S* \+ \S*QuantizeLinear\S* \+ (?=\S*(?:Conv|Gemm|MatMul))")
_LAST_WORD = re.compile(r"\w*$")
_LONGEST_READ = 2000


def compact(name: str) -> str:
    """Drops what a name repeats: `/a/a.0/conv/Conv + /a/a.0/relu/Relu` gives `a.0/conv/Conv + relu/Relu`."""
    earlier_modules: list[str] = []

    def shortened(path: re.Match[str]) -> str:
        nonlocal earlier_modules
        parts = without_repeated_parts(path[0]).lstrip("/").split("/")
        modules = parts[:-1]
        shared = len(commonprefix([earlier_modules, modules]))
        earlier_modules = modules
        return "/".join(parts[shared:])

    reformat = reformat_of(name) if name.startswith("Reformatting") else None
    if reformat:
        name = f"Reformat ({reformat.side} of {reformat.target})"
    return _PATH.sub(shortened, stem(name)[:_LONGEST_READ])


def without_weights(name: str) -> str:
    """Drops the weights and their Q node from the start of a layer's name: `w + w_QuantizeLinear + Conv_3`."""
    return _QUANTIZED_WEIGHTS.sub("", name[:_LONGEST_READ], count=1)


def layer_title(contents: LayerContents, row: int) -> str:
    """Names a layer by its place in the model, where TensorRT's own name for it says little."""
    layer = contents.layers[row]
    if layer.is_opaque_region:
        module = ".".join(contents.traits.module(row))
        if module:
            return f"Fused region {module}"
        return layer.name
    label = contents.label(row).text
    is_generated = layer.name.startswith("_")
    place = next(iter(contents.main_ops(row)), "") if is_generated else ""
    if not place:
        if label == layer.type:
            return plain_type(label)
        return compact(label)
    if contents.traits.kinds[row] is Kind.DATA_MOVEMENT:
        return f"{label} for {compact(place)}"  # the operation may have a layer of its own too
    return compact(place)


def leaf_title(contents: LayerContents, leaf: int) -> str:
    """Names a layer or a kernel."""
    if leaf < len(contents.layers):
        return layer_title(contents, leaf)
    launch = leaf - len(contents.layers)
    return _product_of(contents, launch) or readable(contents.launches[launch].name).text


def _product_of(contents: LayerContents, launch: int) -> str:
    return compact(contents.traits.product_of_launch.get(launch, ""))


def place_of_launch(contents: LayerContents, launch: int) -> str:
    """Says where in the model a kernel is. A `~` marks a place that is inferred."""
    row = contents.launches[launch].layer
    if row < 0:
        return "unattributed"
    if not contents.layers[row].is_opaque_region:
        return layer_title(contents, row)
    place = _product_of(contents, launch) or ".".join(contents.traits.module(contents.traits.layer_count + launch))
    return f"~{place}" if place else "fused region"


def fitted_apart(texts: Sequence[str], rooms: Sequence[int]) -> list[str]:
    """Cuts each text to its room. Where cutting the middle would make two the same, their difference is kept."""
    shown = list(map(shorten, texts, rooms))
    places_of = defaultdict[str, list[int]](list)
    for place, text in enumerate(shown):
        places_of[text].append(place)
    for places in places_of.values():
        whole = {place: texts[place][:_LONGEST_READ] for place in places}
        distinct = list(set(whole.values()))
        if len(distinct) < 2:
            continue
        head = _shared_words(distinct)
        tail = 0
        if head:
            tail = _shared_words([text[head:][::-1] for text in distinct])
        for place, text in whole.items():
            shown[place] = _around_difference(text, head, tail, rooms[place])
    return shown


def _shared_words(texts: list[str]) -> int:
    """Returns the length of the whole words with which all the texts begin."""
    return len(_LAST_WORD.sub("", commonprefix(texts), count=1))


def _around_difference(text: str, head: int, tail: int, room: int) -> str:
    """Keeps all but the first `head` and the last `tail` characters, and as many of those as fit."""
    end = len(text) - tail
    difference = text[head:end]
    spare = max(room - width_of(difference) - 2, 0)
    if width_of(text) != len(text):
        spare //= 2  # some characters take two columns
    before = text[max(head - spare * 2 // 3, 0) : head]
    after = text[end:][: spare - len(before)]
    if tail:
        after += "…"
    return shorten(f"…{before}{difference}{after}", room)
