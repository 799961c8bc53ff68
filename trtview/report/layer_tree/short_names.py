"""Names for a narrow column: without their repetitions, and cut so that neighbours stay distinct."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix

from trtview.analysis.structure.kernel_names import readable
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.analysis.structure.layer_names import reformat_of, stem, without_repeated_steps
from trtview.report.lines import shorten, width_of
from trtview.report.plain_words import plain_type

_PATH = re.compile(r"(?<![^\s(,])/[^\s,()]+")
_LAST_WORD = re.compile(r"\w*$")
_LONGEST_READ = 2000


def compact(name: str) -> str:
    """`/a/a.0/conv/Conv + /a/a.0/relu/Relu` gives `a.0/conv/Conv + relu/Relu`."""
    earlier: list[str] = []

    def shortened(path: re.Match[str]) -> str:
        steps = without_repeated_steps(path[0]).lstrip("/").split("/")
        shared = len(commonprefix([earlier[:-1], steps[:-1]]))
        earlier[:] = steps
        return "/".join(steps[shared:])

    if name.startswith("Reformatting") and (reformat := reformat_of(name)):
        name = f"Reformat ({reformat.side} of {reformat.target})"
    return _PATH.sub(shortened, stem(name)[:_LONGEST_READ])


def layer_title(contents: LayerContents, row: int) -> str:
    layer = contents.layers[row]
    if layer.is_opaque_region:
        module = ".".join(contents.traits.module(row))
        return f"Fused region {module}" if module else layer.name
    label = contents.label(row).text
    place = next(iter(contents.main_ops(row)), "") if layer.name.startswith("_") else ""
    if not place:
        return plain_type(label) if label == layer.type else compact(label)
    if contents.traits.kinds[row] is Kind.DATA_MOVEMENT:
        return f"{label} for {compact(place)}"  # the operation may have a layer of its own too
    return compact(place)


def cell_title(contents: LayerContents, cell: int) -> str:
    launch = cell - len(contents.layers)
    if launch < 0:
        return layer_title(contents, cell)
    return compact(contents.traits.product_of_launch.get(launch, "")) or readable(contents.launches[launch].name).text


def place_of_launch(contents: LayerContents, launch: int) -> str:
    row, traits = contents.launches[launch].layer, contents.traits
    if row < 0 or not contents.layers[row].is_opaque_region:
        return layer_title(contents, row) if row >= 0 else "unattributed"
    place = compact(traits.product_of_launch.get(launch, "")) or ".".join(traits.module(traits.layer_count + launch))
    return f"~{place}" if place else "fused region"


def fitted_apart(texts: Sequence[str], rooms: Sequence[int]) -> list[str]:
    """Where cutting the middle would make two the same, the part in which they differ is kept instead."""
    shown = list(map(shorten, texts, rooms))
    alike = defaultdict[str, list[int]](list)
    for place, text in enumerate(shown):
        alike[text].append(place)
    for places in alike.values():
        whole = list({texts[place][:_LONGEST_READ] for place in places})
        if len(whole) < 2:
            continue
        start = len(_LAST_WORD.sub("", commonprefix(whole), 1))
        end = len(_LAST_WORD.sub("", commonprefix([text[: start - 1 : -1] for text in whole]), 1)) if start else 0
        for place in places:
            text, room = texts[place][:_LONGEST_READ], rooms[place]
            core = text[start : len(text) - end]
            spare = max(room - width_of(core) - 2, 0) // (1 if width_of(text) == len(text) else 2)
            before, after = text[max(start - spare * 2 // 3, 0) : start], text[len(text) - end :]
            shown[place] = shorten(f"…{before}{core}{after[: spare - len(before)]}{'…' * bool(end)}", room)
    return shown
