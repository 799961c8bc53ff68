"""Findings about small layers that a fusion would absorb, and about data that is only moved."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from trtview.analysis.findings.rule import Finding
from trtview.analysis.findings.stake import Stake
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.attention import unfused_attention_in_kernels, unfused_attention_in_layers
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.structure.layer_names import is_reformat
from trtview.wording.quantities import counted

_LEAST_SHARE = 0.1
_MOST_ROWS_TO_AN_ACTIVATION = 4
_NORM_CURES = {
    "LayerNorm": (
        "Export each nn.LayerNorm as one operator, which TensorRT 8.6 and later run as one kernel.",
        "opset_version=17",
    ),
    "RMSNorm": (
        "Use nn.RMSNorm, and export it as one operator for a TensorRT that reads opset 23. On older versions, put a "
        "plugin in the chain's place.",
        "opset_version=23, dynamo=True",
    ),
    "GroupNorm": (
        "Export each nn.GroupNorm as one operator, with no casts around it, for TensorRT 10 or later to fuse. On "
        "older versions, put a GroupNorm plugin with its activation in the chain's place.",
        "opset_version=21, dynamo=True",
    ),
}


def unfused_norms(analysis: RunAnalysis) -> Finding | None:
    traits, measured_ms = analysis.contents.traits, analysis.shares.measured_ms
    saved: dict[int, float] = {}
    names: Counter[str] = Counter()
    for chain in traits.norm_chains:
        rows = [row for row in _with_its_activation(analysis, chain.rows) if measured_ms[row] > 0]
        if len(rows) > 1:
            names[chain.name] += 1
            # One fused kernel takes about as long as the slowest step.
            saved |= dict.fromkeys(rows, 1 - measured_ms[rows].max() / measured_ms[rows].sum())
    stake = Stake(analysis, saved)
    if not stake.is_worth_a_change:
        return None
    name = names.most_common(1)[0][0]
    advice, export_options = _NORM_CURES[name]
    return stake.finding(
        "unfused-normalization",
        f"Fuse the {name} chains",
        f"In {counted(names.total(), 'place')} a normalization runs as a chain of small layers. With the activations "
        "and "
        f"copies around them, those {len(stake.cells)} layers take {stake.share:.0%} of the layer time.",
        advice,
        f'torch.onnx.export(model, inputs, "model.onnx", {export_options})',
    )


def _with_its_activation(analysis: RunAnalysis, chain: range) -> range:
    kinds, layer_count = analysis.contents.traits.kinds, len(analysis.run.layers)
    start, stop = chain.start, chain.stop
    while start > 0 and chain.start - start < _MOST_ROWS_TO_AN_ACTIVATION and kinds[start - 1] is Kind.DATA_MOVEMENT:
        start -= 1
    while stop < min(layer_count, chain.stop + _MOST_ROWS_TO_AN_ACTIVATION) and kinds[stop] is Kind.DATA_MOVEMENT:
        stop += 1
    return range(start, stop + 1 if stop < layer_count and kinds[stop] is Kind.ELEMENTWISE else chain.stop)


def unfused_elementwise(analysis: RunAnalysis) -> Finding | None:
    """Myelin has fused whatever it can, so its rows are left alone."""
    layers, contents, measured_ms = analysis.run.layers, analysis.contents, analysis.shares.measured_ms
    rows = [
        row for row in analysis.shares.of_kind(Kind.ELEMENTWISE) if row < len(layers) and not contents.is_generated(row)
    ]
    saved: dict[int, float] = {}
    for first, second in pairwise(rows):
        written = set(layers[first].tensor_names("Outputs"))
        if written & set(layers[second].tensor_names("Inputs")):
            saved.setdefault(first, 0.0)
            saved[second] = min(1.0, measured_ms[first] / measured_ms[second]) * 0.8
    stake = Stake(analysis, saved)
    if not stake.is_worth_a_change:
        return None
    return stake.finding(
        "unfused-elementwise",
        "Fuse the chains of elementwise layers",
        f"{len(stake.cells)} elementwise layers feed one another directly, and each writes its tensor out for the "
        f"next to read. They take {stake.share:.0%} of the layer time.",
        "Fold constant scales and shifts into the weights before them, and keep each chain in one type, with no "
        "other reader of its intermediate tensors.",
        "conv = torch.nn.utils.fuse_conv_bn_eval(conv, batch_norm)",
    )


def unfused_attention(analysis: RunAnalysis) -> Finding | None:
    contents = analysis.contents
    if analysis.basis == "kernel":
        count, launches = unfused_attention_in_kernels(contents)
        finest, first = set(analysis.shares.cells), contents.traits.layer_count
        cells = {
            first + each
            if first + each in finest or contents.launches[each].layer < 0
            else contents.launches[each].layer
            for each in launches
        }
    else:
        count, cells = unfused_attention_in_layers(contents)
    stake = Stake.evenly(analysis, sorted(cells), 0.5)
    if stake.share < 0.05:
        return None
    return stake.finding(
        "unfused-attention",
        "Let attention fuse into one kernel",
        f"In {counted(count, 'place')} a softmax runs on its own between two matrix products, with no fused "
        f"attention kernel. Those steps take {stake.share:.0%} of the layer time.",
        "Write it as plain MatMul, scale, mask, Softmax, MatMul in FP16 or BF16, with a head size that is a "
        "multiple of 8. TensorRT fuses few such patterns before 8.6.",
        "out = F.scaled_dot_product_attention(q, k, v, attn_mask=mask)",
        gives_way=False,
    )


def _reformats(analysis: RunAnalysis) -> Stake:
    layers, waits = analysis.run.layers, analysis.dla_waits
    rows = analysis.shares.of_kind(Kind.DATA_MOVEMENT, Kind.QUANTIZE)
    return Stake.evenly(
        analysis, [row for row in rows if row < len(layers) and is_reformat(layers[row]) and row not in waits], 0.5
    )


def reformat_cost(analysis: RunAnalysis) -> Finding | None:
    stake = _reformats(analysis)
    if stake.share < _LEAST_SHARE:
        return None
    change = analysis.contents.reformat_change(stake.cells[0])
    message = (
        f"Reformats take {stake.share:.0%} of the layer time, in {counted(len(stake.cells), 'copy', 'copies')} "
        "between precisions or layouts."
    )
    constants, layers = analysis.contents.constant_tensors, analysis.run.layers
    of_weights = [row for row in stake.cells if constants.intersection(layers[row].tensor_names("Inputs"))]
    if analysis.shares.share(of_weights) > 0.5 * stake.share:
        message = (
            f"Reformats take {stake.share:.0%} of the layer time. {len(of_weights)} of the {len(stake.cells)} copy a "
            "constant again in every inference."
        )
        advice = (
            "Fold the model's constants before building. Exporters leave such Identity nodes where weights are equal."
        )
        code = "polygraphy surgeon sanitize model.onnx --fold-constants -o folded.onnx"
        return stake.finding("reformat-cost", "Fold the copies of constants", message, advice, code, gives_way=False)
    if any(analysis.contents.traits.kinds[row] is Kind.QUANTIZE for row in stake.cells[:3]):
        advice = (
            "The costliest are Q/DQ nodes that did not fuse. Feed INT8 inputs, and quantise around adds and pools, "
            "so that INT8 runs unbroken."
        )
    else:
        advice = (
            "Give inputs and outputs the format that the engine uses inside (--inputIOFormats), and keep "
            "neighbouring layers in one precision."
        )
    message += f" The costliest is {change}." if change else ""
    return stake.finding(
        "reformat-cost", "Remove conversions between types and layouts", message, advice, gives_way=False
    )


def data_movement(analysis: RunAnalysis) -> Finding | None:
    reformats = _reformats(analysis)
    elsewhere = {*analysis.dla_waits, *(reformats.cells if reformats.share >= _LEAST_SHARE else ())}
    stake = Stake.evenly(
        analysis, [cell for cell in analysis.shares.of_kind(Kind.DATA_MOVEMENT) if cell not in elsewhere], 0.4
    )
    if stake.share < _LEAST_SHARE:
        return None
    return stake.finding(
        "data-movement",
        "Move less data between layers",
        f"Shuffles, slices and copies compute nothing, and take {stake.share:.0%} of the layer time in "
        f"{counted(len(stake.cells), 'step')}.",
        "Start with those listed. Keep one layout across each block, fold fixed permutations into the next weights, "
        "and split the weights rather than their result.",
        "weight = weight[:, order.argsort()]  # in place of x = x[:, order]",
    )


RULES = (unfused_norms, unfused_elementwise, unfused_attention, reformat_cost, data_movement)
