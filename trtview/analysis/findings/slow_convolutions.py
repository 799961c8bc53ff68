"""Convolutions far below their floor, by cause."""

from __future__ import annotations

from math import prod

from trtview.analysis.cost.convolutions import Convolution
from trtview.analysis.cost.lost_time import FEW_CHANNELS
from trtview.analysis.findings.affected_layers import AffectedLayers, are_layer_times_sound
from trtview.analysis.findings.rule import Finding
from trtview.analysis.findings.snippets import for_pytorch_model
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.layer import shape_text
from trtview.wording.quantities import counted, number_text

# For each cause, the share of the peak rate below which a convolution is slow, and the share of its time that the
# change saves. The shares saved come from the advice benchmark.
_SLOW_STEM = 0.12
_SAVED_OF_A_STEM = 0.7
_SLOW_PATCHES = 0.2
_SAVED_OF_PATCHES = 0.85
_SLOW_MISALIGNED = 0.3
_SAVED_OF_MISALIGNED = 0.5
_SLOW_DEPTHWISE = 0.25
_SAVED_OF_DROPPED_WEIGHTS = 0.9  # of the share of a depthwise kernel that lies outside 3x3
_SLOW_DILATED = 0.5
_SAVED_OF_DILATED = 0.3

_LARGE_KERNEL = 5  # space-to-depth measured no gain on a 3x3 stem
_STEM_KERNEL = "first_layer"  # in a tactic's name
_SMALLEST_PATCH = 4
_LEAST_DILATED_SHARE = 0.02  # of the layer time
_CHANNEL_MULTIPLE = {"TF32": 4, "FP16": 8, "BF16": 8, "INT8": 16, "FP8": 16}
_MOST_COUNTS_NAMED = 3
_RETRAIN = "This changes the network, so it needs fine-tuning and a check of its accuracy."

Convolutions = dict[int, Convolution]  # by row


def _candidates(analysis: RunAnalysis) -> Convolutions:
    """Returns the convolutions that these rules can judge."""
    if not are_layer_times_sound(analysis):
        return {}
    candidates = {}
    for row, conv in analysis.timed_convolutions.items():
        if conv.is_transposed:
            continue
        # The other causes are about the tensor cores, which plain FP32 does not use.
        if conv.is_depthwise or analysis.contents.traits.precision(row) != "FP32":
            candidates[row] = conv
    return candidates


def _slower_than(analysis: RunAnalysis, convolutions: Convolutions, share_of_peak: float) -> Convolutions:
    """Returns those of the convolutions that run below that share of the GPU's peak.

    Where the device is unknown, the engine's own fastest convolution stands in for its peak.
    """
    if not convolutions:
        return {}
    measured_ms = analysis.shares.measured_ms
    rates = {row: conv.flops / measured_ms[row] for row, conv in analysis.timed_convolutions.items()}
    best_rate = max(rates.values())
    slow = {}
    for row, conv in convolutions.items():
        own_share = analysis.floors.share_of_peak(row) or rates[row] / best_rate
        if own_share < share_of_peak:
            slow[row] = conv
    return slow


def _evidence(analysis: RunAnalysis, affected: AffectedLayers) -> str:
    """Returns the time and the rate of those convolutions, as what they "take" in a sentence."""
    measured_ms = affected.measured_ms
    flops = sum(analysis.workload.of(row).flops or 0 for row in affected.leaves)
    text = f"{affected.share:.0%} of the layer time at {number_text(flops / measured_ms / 1e9)} TFLOP/s"
    floors = [analysis.floors.of(row) for row in affected.leaves]
    if all(floors):
        floor_ms = sum(floor.ms for floor in floors if floor)
        text += f", which is {floor_ms / measured_ms:.0%} of what the GPU could do"
    return text


def _name(analysis: RunAnalysis, row: int) -> str:
    """Returns the name by which a convolution's author knows it: its module's, its operation's or its layer's."""
    contents = analysis.contents
    if module := ".".join(contents.traits.module(row)):
        return module
    return next(iter(contents.main_ops(row)), contents.layers[row].name)


def _in_channels(conv: Convolution) -> int:
    return conv.source[1]


def _channel_counts(conv: Convolution) -> tuple[int, int]:
    """Returns the channels of the input and of the output."""
    return conv.source[1], conv.result[1]


def _reads_an_image(conv: Convolution) -> bool:
    return _in_channels(conv) <= FEW_CHANNELS and conv.groups == 1


def narrow_stem(analysis: RunAnalysis) -> Finding | None:
    stems = {}
    for row, conv in _candidates(analysis).items():
        if _is_a_narrow_stem(conv) and can_folding_pay(analysis, row):
            stems[row] = conv
    slow = _slower_than(analysis, stems, _SLOW_STEM)
    affected = AffectedLayers.evenly(analysis, slow, saved_share=_SAVED_OF_A_STEM)
    if not affected.is_worth_a_change:
        return None
    row = affected.leaves[0]
    conv = slow[row]
    channels = _in_channels(conv)
    folded_channels = 4 * channels
    spare_channels = -folded_channels % _CHANNEL_MULTIPLE["FP16"]
    return affected.finding(
        id="narrow-stem",
        title=f"Rewrite the {channels}-channel stem, {_name(analysis, row)}, with space-to-depth",
        message=(
            f"A {shape_text(conv.kernel)} stride-2 convolution on {counted(channels, 'channel')} takes "
            f"{_evidence(analysis, affected)}. So few channels leave the tensor cores nearly empty."
        ),
        advice=(
            "Fold each 2x2 of pixels into channels, and use a stride-1 convolution on "
            f"{folded_channels + spare_channels} channels. The result is the same, so nothing is retrained. Padding "
            "the channels alone does not help."
        ),
        code=for_pytorch_model(analysis, _space_to_depth_code(conv, spare_channels)),
    )


def _is_a_narrow_stem(conv: Convolution) -> bool:
    return _reads_an_image(conv) and set(conv.strides) == {2} and conv.kernel[-1] >= _LARGE_KERNEL


def can_folding_pay(analysis: RunAnalysis, row: int) -> bool:
    """Says whether folding pixels into channels can speed up a stem.

    TensorRT 8 runs the fold as layers of its own, which cost more than it saves. A kernel made for stems beats it too.
    """
    if analysis.run.environment.api_version[:1] == (8,):
        return False
    return _STEM_KERNEL not in (analysis.contents.layers[row].tactic or "")


def _space_to_depth_code(conv: Convolution, spare_channels: int) -> str:
    """Returns the rewritten stem, or nothing unless its kernel is square, odd and padded by half."""
    size = conv.kernel[-1]
    is_padded_by_half = conv.source[2:] == tuple(2 * side for side in conv.result[2:])
    if conv.kernel != (size, size) or size % 2 == 0 or not is_padded_by_half:
        return ""
    reach = size // 2
    lead = reach % 2  # the kernel gets one row and column of zeros, on the side that aligns it with the 2x2 blocks
    weight_padding = (lead, 1 - lead) * 2
    input_padding = ((reach + 1) // 2, reach // 2) * 2 + (0, spare_channels)
    return f"""\
w = F.pixel_unshuffle(F.pad(conv.weight, {weight_padding}), 2)
w = F.pad(w, (0, 0, 0, 0, 0, {spare_channels}))  # once, before export
x = x.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).permute(0, 1, 3, 5, 2, 4).flatten(1, 3)
y = F.conv2d(F.pad(x, {input_padding}), w, conv.bias)"""


def patch_convolution(analysis: RunAnalysis) -> Finding | None:
    embeddings = {row: conv for row, conv in _candidates(analysis).items() if _embeds_patches(conv)}
    slow = _slower_than(analysis, embeddings, _SLOW_PATCHES)
    affected = AffectedLayers.evenly(analysis, slow, saved_share=_SAVED_OF_PATCHES)
    if not affected.is_worth_a_change:
        return None
    row = affected.leaves[0]
    conv = slow[row]
    return affected.finding(
        id="patch-convolution",
        title=f"Make the patch-embedding stem, {_name(analysis, row)}, a matrix product",
        message=(
            f"A {shape_text(conv.kernel)} convolution with a stride of its own size, on "
            f"{counted(_in_channels(conv), 'channel')}, takes {_evidence(analysis, affected)}."
        ),
        advice=(
            "Its patches do not overlap, so cut them out with a reshape and multiply them by the same weights. The "
            "result is the same."
        ),
        code=for_pytorch_model(analysis, _patch_product_code(conv)),
    )


def _embeds_patches(conv: Convolution) -> bool:
    return _reads_an_image(conv) and conv.cuts_patches and conv.kernel[-1] >= _SMALLEST_PATCH


def _patch_product_code(conv: Convolution) -> str:
    if len(conv.kernel) != 2:
        return ""
    height, width = conv.kernel
    return f"""\
x = x.unflatten(3, (-1, {width})).unflatten(2, (-1, {height})).permute(0, 2, 4, 1, 3, 5).flatten(3)
y = F.linear(x, conv.weight.flatten(1), conv.bias).permute(0, 3, 1, 2)"""


def misaligned_channels(analysis: RunAnalysis) -> Finding | None:
    misaligned = {row: conv for row, conv in _candidates(analysis).items() if _is_misaligned(analysis, row, conv)}
    slow = _slower_than(analysis, misaligned, _SLOW_MISALIGNED)
    affected = AffectedLayers.evenly(analysis, slow, saved_share=_SAVED_OF_MISALIGNED)
    if not affected.is_worth_a_change:
        return None
    multiple = _channel_multiple(analysis, affected.leaves[0])
    convolutions = [slow[row] for row in affected.leaves]
    return affected.finding(
        id="misaligned-channels",
        title=f"Round channel counts up to multiples of {multiple}",
        message=(
            f"Channel counts such as {_odd_counts_text(convolutions, multiple)} miss the tensor cores' multiple of "
            f"{multiple} in {counted(len(convolutions), 'convolution')}, taking {_evidence(analysis, affected)}."
        ),
        advice="Widen those layers and their neighbours. Filling the new weights with zeros keeps the result.",
        code=for_pytorch_model(analysis, _channel_padding_code(convolutions, multiple)),
    )


def _channel_multiple(analysis: RunAnalysis, row: int) -> int:
    """Returns what the tensor cores want that layer's channel counts to be a multiple of."""
    return _CHANNEL_MULTIPLE.get(analysis.contents.traits.precision(row) or "", 1)


def _is_misaligned(analysis: RunAnalysis, row: int, conv: Convolution) -> bool:
    counts = _channel_counts(conv)
    if min(counts) <= FEW_CHANNELS:
        return False
    multiple = _channel_multiple(analysis, row)
    return any(count % multiple != 0 for count in counts)


def _odd_counts_text(convolutions: list[Convolution], multiple: int) -> str:
    """Lists the first few channel counts that are no such multiple."""
    counts = []
    for conv in convolutions:
        counts += [str(count) for count in _channel_counts(conv) if count % multiple != 0]
    distinct = list(dict.fromkeys(counts))
    return ", ".join(distinct[:_MOST_COUNTS_NAMED])


def _channel_padding_code(convolutions: list[Convolution], multiple: int) -> str:
    if any(len(conv.kernel) != 2 or conv.groups != 1 for conv in convolutions):
        return ""
    return f"""\
extra_in, extra_out = -conv.in_channels % {multiple}, -conv.out_channels % {multiple}
weight = F.pad(conv.weight, (0, 0, 0, 0, 0, extra_in, 0, extra_out))
bias = F.pad(conv.bias, (0, extra_out))  # where it has one"""


def large_depthwise(analysis: RunAnalysis) -> Finding | None:
    large = {row: conv for row, conv in _candidates(analysis).items() if _is_a_large_depthwise(conv)}
    slow = _slower_than(analysis, large, _SLOW_DEPTHWISE)
    affected = AffectedLayers(analysis, {row: _share_saved_by_3x3(conv) for row, conv in slow.items()})
    if not affected.is_worth_a_change:
        return None
    costliest = slow[affected.leaves[0]]
    return affected.finding(
        id="depthwise-convolution",
        title=f"Shrink the {shape_text(costliest.kernel)} depthwise convolutions",
        message=(
            "Depthwise convolutions make poor use of the tensor cores, so a large kernel is paid for in full: "
            f"{len(affected.leaves)} of them take {_evidence(analysis, affected)}."
        ),
        advice=f"Use 3x3 kernels, first in the slowest layers. {_RETRAIN}",
        code=for_pytorch_model(analysis, "nn.Conv2d(channels, channels, 3, stride, padding=1, groups=channels)"),
    )


def _is_a_large_depthwise(conv: Convolution) -> bool:
    return conv.is_depthwise and len(conv.kernel) == 2 and min(conv.kernel) >= _LARGE_KERNEL


def _share_saved_by_3x3(conv: Convolution) -> float:
    kept_share = 3 * 3 / prod(conv.kernel)
    return _SAVED_OF_DROPPED_WEIGHTS * (1 - kept_share)


def dilated(analysis: RunAnalysis) -> Finding | None:
    costly = {row: conv for row, conv in _candidates(analysis).items() if _is_costly_and_dilated(analysis, row, conv)}
    slow = _slower_than(analysis, costly, _SLOW_DILATED)
    affected = AffectedLayers.evenly(analysis, slow, saved_share=_SAVED_OF_DILATED)
    if not affected.is_worth_a_change:
        return None
    return affected.finding(
        id="dilated-convolution",
        title="Replace the slowest dilated convolutions",
        message=(
            f"A dilation of {analysis.workload.dilation(affected.leaves[0])} gets slower kernels here. Such "
            f"convolutions take {_evidence(analysis, affected)}."
        ),
        advice=f"Get their receptive field from pooling instead, and leave the convolutions undilated. {_RETRAIN}",
    )


def _is_costly_and_dilated(analysis: RunAnalysis, row: int, conv: Convolution) -> bool:
    if conv.kernel[-1] <= 1 or set(conv.strides) != {1}:
        return False
    # Only a large layer is worth reading the model for, which is where Myelin's dilations are.
    if analysis.shares.share([row]) <= _LEAST_DILATED_SHARE:
        return False
    dilation = analysis.workload.dilation(row) or 1
    return dilation > 1


RULES = (narrow_stem, patch_convolution, misaligned_channels, large_depthwise, dilated)
