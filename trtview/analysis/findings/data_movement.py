"""Findings about data that is only converted or moved."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.findings.affected_layers import AffectedLayers
from trtview.analysis.findings.naming import named
from trtview.analysis.findings.plugins import plugin_type
from trtview.analysis.findings.reformat_causes import Cause, costliest_cause, padding_mode
from trtview.analysis.findings.rule import Finding
from trtview.analysis.findings.snippets import for_pytorch_model
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.structure.layer_names import is_reformat
from trtview.wording.quantities import counted

_LEAST_SHARE = 0.1  # of the layer time
_SAVED_OF_REFORMATS = 0.5
_SAVED_BY_ZERO_PADDING = 0.9
_SAVED_OF_MOVES = 0.4
_ZERO_PADDING = (
    "Let the convolution pad with zeros, which needs no layer and no reformat. That changes the result at the "
    "borders, so fine-tune and check the accuracy."
)


class _Remedy(NamedTuple):
    """What to say about one cause of reformats."""

    title: str  # {mode} is that of a padding
    cause: str  # {count} is that of the reformats, and {layers} names what forces them
    advice: str
    code: str = ""


class _Move(NamedTuple):
    """Operations that move data, and the advice that they share."""

    operations: tuple[str, ...]
    advice: str


_REMEDIES = {
    Cause.CONSTANT: _Remedy(
        title="Fold the copies of constants",
        cause="Constants are copied again in every inference by {count}.",
        advice=(
            "Fold the model's constants before building. Exporters leave such Identity nodes where weights are equal."
        ),
        code="polygraphy surgeon sanitize model.onnx --fold-constants -o folded.onnx",
    ),
    Cause.QUANTIZER: _Remedy(
        title="Fuse the Q/DQ nodes that run alone",
        cause="Q/DQ nodes that did not fuse account for {count}.",
        advice="Feed quantised inputs, and quantise around adds and pools, so that the quantised chain runs unbroken.",
    ),
    Cause.PADDING: _Remedy(
        title="Replace the {mode}padding layers with zero padding",
        cause="The {mode}padding in {layers} runs as a layer of its own, and forces {count}.",
        advice=_ZERO_PADDING,
    ),
    Cause.DLA: _Remedy(
        title="Switch less often between the DLA and the GPU",
        cause="The DLA's own formats, at {layers}, force {count}.",
        advice=(
            "Keep the network in one DLA region, and give the engine's inputs and outputs a format that the DLA reads."
        ),
    ),
    Cause.PLUGIN: _Remedy(
        title="Let the plugin take its neighbours' format",
        cause="The plugin {layers} forces {count}, as it takes another type or layout than its neighbours.",
        advice="Accept their type and layout in its supportsFormatCombination, or replace it with built-in operators.",
    ),
    Cause.ENGINE_EDGE: _Remedy(
        title="Give the inputs and outputs the engine's own format",
        cause="The engine's inputs and outputs, at {layers}, account for {count}.",
        advice=(
            "Produce and consume them in the type and layout that those layers use (--inputIOFormats, "
            "--outputIOFormats)."
        ),
    ),
    Cause.PRECISION: _Remedy(
        title="Keep neighbouring layers in one precision",
        cause="FP32 in {layers}, between narrower layers, forces {count}.",
        advice="Remove the casts or precision constraints there, unless the accuracy needs them.",
    ),
    Cause.LAYER: _Remedy(
        title="Replace the layers that force reformats",
        cause="A change of format at {layers} forces {count}.",
        advice=(
            "Such a layer has kernels for few formats. Move it out from between the convolutions or matmuls, or put "
            "those of its kind next to each other."
        ),
    ),
    Cause.UNKNOWN: _Remedy(
        title="Remove conversions between types and layouts",
        cause="The formats at {layers} account for {count}.",
        advice=(
            "Compare the formats on both sides of each in a detailed build. Keep those layers in one precision, with "
            "channel counts that are multiples of 8."
        ),
    ),
}
_MOVES = (
    _Move(
        ("Transpose", "Shuffle"),
        "Keep one layout across each block, and fold fixed permutations into the next weights.",
    ),
    _Move(("Slice", "Split"), "Where a slice cuts up a convolution's or a matmul's result, split the weights instead."),
    _Move(
        ("Concat",), "Where a convolution reads a concatenation, apply its weights to each part and add the results."
    ),
    _Move(("Pad",), _ZERO_PADDING),
    _Move(("Resize",), "Resize fewer channels, as by putting a 1x1 convolution before the resize and not after it."),
    _Move(("Gather",), "Where a gather's indices are fixed, fold it into the next weights."),
)


def reformat_cost(analysis: RunAnalysis) -> Finding | None:
    reformats = _reformats(analysis)
    if reformats.share < _LEAST_SHARE:
        return None
    culprit = costliest_cause(analysis, reformats.leaves)
    remedy = _REMEDIES[culprit.cause]
    code = remedy.code
    mode_and_space = ""
    if culprit.cause is Cause.PADDING:
        rows = [*culprit.reformats, *culprit.forcing]
        affected = AffectedLayers.evenly(analysis, rows, saved_share=_SAVED_BY_ZERO_PADDING)
        if mode := padding_mode(analysis.run.layers[culprit.forcing[0]]):
            mode_and_space = f"{mode} "
            code = _zero_padding_code(analysis, mode)
    else:
        affected = AffectedLayers.evenly(analysis, culprit.reformats, saved_share=_SAVED_OF_REFORMATS)

    count = f"{len(culprit.reformats)} of them"
    if len(culprit.reformats) == len(reformats.leaves):
        count = "all of them"
    cause = remedy.cause.format(count=count, layers=_forcing_text(analysis, culprit.forcing), mode=mode_and_space)
    copies = counted(len(reformats.leaves), "copy", "copies")
    message = f"Reformats take {reformats.share:.0%} of the layer time, in {copies}. {cause}"
    if change := analysis.contents.reformat_change(culprit.reformats[0]):
        message += f" The costliest is {change}."
    return affected.finding(
        id="reformat-cost",
        title=remedy.title.format(mode=mode_and_space),
        message=message,
        advice=remedy.advice,
        code=code,
        gives_way=False,
    )


def _reformats(analysis: RunAnalysis) -> AffectedLayers:
    layers = analysis.run.layers
    rows = []
    for leaf in analysis.shares.of_kind(Kind.DATA_MOVEMENT, Kind.QUANTIZE):
        if leaf < len(layers) and is_reformat(layers[leaf]) and leaf not in analysis.dla_waits:
            rows.append(leaf)
    return AffectedLayers.evenly(analysis, rows, saved_share=_SAVED_OF_REFORMATS)


def _zero_padding_code(analysis: RunAnalysis, mode: str) -> str:
    if mode == "constant":
        return ""
    return for_pytorch_model(analysis, f'conv.padding_mode = "zeros"  # where it is "{mode}"')


def _forcing_text(analysis: RunAnalysis, rows: list[int]) -> str:
    """Names the layers that force reformats. A plugin goes by its type."""
    names = [plugin_type(analysis.contents, row) or analysis.run.layers[row].name for row in rows]
    distinct = list(dict.fromkeys(names))
    return named(distinct) or "the layers beside them"


def data_movement(analysis: RunAnalysis) -> Finding | None:
    elsewhere = analysis.dla_waits | _rows_of_reformat_cost(analysis)
    leaves = [leaf for leaf in analysis.shares.of_kind(Kind.DATA_MOVEMENT) if leaf not in elsewhere]
    affected = AffectedLayers.evenly(analysis, leaves, saved_share=_SAVED_OF_MOVES)
    if affected.share < _LEAST_SHARE:
        return None
    return affected.finding(
        id="data-movement",
        title="Move less data between layers",
        message=(
            f"Shuffles, slices and copies compute nothing, and take {affected.share:.0%} of the layer time in "
            f"{counted(len(affected.leaves), 'step')}."
        ),
        advice=f"Start with the slowest. {_movement_advice(analysis, affected)}",
    )


def _rows_of_reformat_cost(analysis: RunAnalysis) -> set[int]:
    """Returns the rows that the finding about reformats covers."""
    reformats = _reformats(analysis)
    if reformats.share < _LEAST_SHARE:
        return set()
    rows = set(reformats.leaves)
    culprit = costliest_cause(analysis, reformats.leaves)
    if culprit.cause is Cause.PADDING:
        rows.update(culprit.forcing)
    return rows


def _movement_advice(analysis: RunAnalysis, affected: AffectedLayers) -> str:
    """Returns the advice for the operation that takes most of this time, where one takes a third."""
    shares = dict.fromkeys(_MOVES, 0.0)
    for leaf in affected.leaves:
        operations = _operations(analysis, leaf)
        for move in _MOVES:
            if operations.intersection(move.operations):
                shares[move] += analysis.shares.share([leaf])
    costliest = max(shares, key=lambda move: shares[move])
    if shares[costliest] < affected.share / 3:
        return "Look at what the model does at each, and keep one layout across each block."
    return costliest.advice


def _operations(analysis: RunAnalysis, leaf: int) -> set[str | None]:
    """Returns the types of a layer's operations, or its own type where those are unknown."""
    layers = analysis.run.layers
    if leaf >= len(layers):
        return set()
    if padding_mode(layers[leaf]):
        return {"Pad"}
    types = {op.type for op in analysis.contents.members(leaf).ops}
    return types or {layers[leaf].type}


RULES = (reformat_cost, data_movement)
