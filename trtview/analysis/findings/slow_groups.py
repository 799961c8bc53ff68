"""Findings about whatever loses most time, where no rule knows the cause. They give evidence, and claim no gain."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from math import prod

from trtview.analysis.cost.floors import Bound
from trtview.analysis.cost.lost_time import SlowGroup, Sort
from trtview.analysis.findings.affected_layers import are_layer_times_sound, rows_of
from trtview.analysis.findings.naming import named
from trtview.analysis.findings.rule import Finding, Scope
from trtview.analysis.findings.slow_convolutions import can_folding_pay
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kernel_names import readable
from trtview.analysis.timing.cold_means import cold_rows
from trtview.model.kernel_trace import Launch
from trtview.model.layer import shape_text
from trtview.wording.quantities import counted, duration_text

_EXPLAINED_SHARE = 0.5  # of a group's lost time
_TILE = 64
_FEW_BLOCKS_SHARE = 0.5
_LONGEST_SMALL_LAYER_MS = 0.05  # a longer one has work enough, and its kernel chooses so few blocks
_PLURALS = {
    Sort.STEM: "convolutions on few channels",
    Sort.COPY: "layers that move data",
    Sort.REDUCTION: "reductions and pooling layers",
}
_TO_TRY = {
    Sort.STEM: (
        "So few channels leave the tensor cores nearly empty. Fold neighbouring positions into channels, as "
        "pixel_unshuffle does before a layer and pixel_shuffle after one."
    ),
    Sort.DEPTHWISE: "Try dense convolutions in their place, with fine-tuning. They can be faster despite more FLOPs.",
    Sort.GROUPED: (
        "If it is 1D with a long kernel, `trtview tune` tries it as a matrix product, with the same result. "
        "Otherwise try a shorter kernel or a dense convolution, with fine-tuning."
    ),
    Sort.TRANSPOSED: "Try a plain convolution followed by pixel_shuffle.",
    Sort.CONVOLUTION: "Try a build with a larger workspace, or a newer TensorRT.",
    Sort.PRODUCT: "Merge matmuls that share an input, if there are any. A newer TensorRT may have a better kernel.",
    Sort.ATTENTION: (
        "A newer TensorRT or a plugin may have a better kernel for this GPU. Drop any mask that hides nothing."
    ),
    Sort.NORM: (
        "Keep each norm's input in the layout of its neighbours, with no transpose or cast around it. A plugin that "
        "fuses it with its activation is the usual fix."
    ),
    Sort.RESIZE: (
        "`trtview tune` tries a bilinear resize of a fixed size as matrix products, with the same result. "
        "Otherwise resize later, when there are fewer channels, or to a smaller size."
    ),
    Sort.COPY: "Keep one layout across each block, and keep the last dimension in place where you transpose.",
    Sort.ELEMENTWISE: "Look for a transpose, a slice or a broadcast that is fused into them, and move it out.",
    Sort.REDUCTION: "Reduce along the last dimension where you can.",
    Sort.OTHER: "Look at their formats in a detailed build.",
}
_BUILD_AGAIN = "Build it again on a quiet GPU, in case the builder missed a faster kernel, or try a newer TensorRT."
_FILL_THE_GPU = "Try a larger batch, or several inferences at once."


def with_slow_groups(analysis: RunAnalysis, findings: list[Finding]) -> list[Finding]:
    """Adds a finding for each group that none explains. One that explains a group ranks by the time that it loses."""
    if not are_layer_times_sound(analysis) or analysis.run.times.is_partial or cold_rows(analysis.run):
        return findings
    findings = list(findings)
    left_share = _share_left_by_a_broad_change(findings)
    for group in analysis.slow_groups:
        lost_ms = _lost_in_an_inference_ms(analysis, group)
        place = next((n for n, finding in enumerate(findings) if _explains(analysis, finding, group)), None)
        if place is None:
            findings.append(_finding_of(analysis, group, lost_ms, left_share))
        else:
            findings[place] = _speaking_for_a_group(findings[place], left_share * lost_ms)
    return findings


def _share_left_by_a_broad_change(findings: list[Finding]) -> float:
    for finding in findings:
        if finding.is_broad and finding.gain_ms and finding.cost_ms:
            return 1 - finding.gain_ms / finding.cost_ms
    return 1.0


def _speaking_for_a_group(finding: Finding, lost_ms: float) -> Finding:
    """One that saves no time, as a larger batch does not, keeps its rank."""
    ranks_as_ms = max(finding.ranks_as_ms, lost_ms if finding.gain_ms else 0)
    return replace(finding, ranks_as_ms=ranks_as_ms, is_about_a_slow_group=True)


def _lost_in_an_inference_ms(analysis: RunAnalysis, group: SlowGroup) -> float:
    shares = analysis.shares
    if shares.cost_ms is None:
        return sum(group.lost_ms.values())
    return float(sum(ms * shares.cost_ms[leaf] / shares.measured_ms[leaf] for leaf, ms in group.lost_ms.items()))


def _explains(analysis: RunAnalysis, finding: Finding, group: SlowGroup) -> bool:
    if finding.is_broad or finding.is_general or finding.scope is not Scope.STEADY:
        return False
    rows = set(finding.layers)
    row_of = analysis.contents.traits.row_of
    covered_ms = sum(ms for leaf, ms in group.lost_ms.items() if row_of(leaf) in rows)
    return covered_ms >= _EXPLAINED_SHARE * sum(group.lost_ms.values())


def _finding_of(analysis: RunAnalysis, group: SlowGroup, lost_ms: float, left_share: float) -> Finding:
    leaves = list(group.lost_ms)
    floors = [floor for floor in map(analysis.floors.of, leaves) if floor]
    share_of_peak = sum(floor.ms for floor in floors) / analysis.shares.measured_ms[leaves].sum()
    ((bound, _),) = Counter(floor.bound for floor in floors).most_common(1)
    peak = "peak arithmetic" if bound is Bound.COMPUTE else "memory bandwidth"
    what = counted(len(leaves), group.sort.value, _PLURALS.get(group.sort, f"{group.sort.value}s"))
    take, lose = ("takes", "loses") if len(leaves) == 1 else ("take", "lose")
    sentences = [
        f"{what} {take} {analysis.shares.share(leaves):.0%} of the layer time at {share_of_peak:.0%} of the GPU's "
        f"{peak}, and {lose} {duration_text(lost_ms)} against what such layers usually reach.",
        _costliest_text(analysis, leaves[0]),
    ]
    if left_share < 1:
        sentences.append("The possible gain is what would remain of that loss in FP16.")
    advice = _TO_TRY[group.sort]
    if group.sort is Sort.STEM and not can_folding_pay(analysis, analysis.contents.traits.row_of(leaves[0])):
        advice = _BUILD_AGAIN
    if group.sort in (Sort.CONVOLUTION, Sort.PRODUCT) and _misses_the_tiles(analysis, leaves[0]):
        advice = f"Try widths that are multiples of {_TILE}. {advice}"
    if blocks := _too_few_blocks(analysis, group):
        sentences.append(f"It launches {counted(blocks, 'block')} for {analysis.run.environment.device.sm_count} SMs.")
        if analysis.shares.measured_ms[leaves[0]] < _LONGEST_SMALL_LAYER_MS:
            advice = f"{_FILL_THE_GPU} {advice}"
    return Finding(
        id="far-from-floor",
        title=f"Look at the slow {what.partition(' ')[2]}",
        message=" ".join(filter(None, sentences)),
        advice=advice,
        scope=Scope.STEADY,
        layers=rows_of(analysis, leaves),
        cost_ms=left_share * lost_ms,
        ranks_as_ms=left_share * lost_ms,
        is_about_a_slow_group=True,
        is_general=True,
    )


def _costliest_text(analysis: RunAnalysis, leaf: int) -> str:
    contents = analysis.contents
    facts = []
    if leaf < len(contents.layers):
        layer = contents.layers[leaf]
        convolution = analysis.timed_convolutions.get(leaf)
        if layer.inputs and layer.outputs:
            largest = max((tensor.dimensions for tensor in layer.inputs), key=lambda shape: abs(prod(shape)))
            source = convolution.source if convolution else largest
            facts.append(f"takes {shape_text(source)} to {shape_text(layer.outputs[0].dimensions)}")
        if convolution:
            groups = f" in {convolution.groups} groups" if convolution.groups > 1 else ""
            facts.append(f"has a filter of {shape_text(convolution.kernel)}{groups}")
    runs = []
    if precision := contents.traits.precision(leaf):
        runs.append(f"in {precision}")
    if launch := _longest_launch(analysis, leaf):
        runs.append(f"as {readable(launch.name).text}")
    elif leaf < len(contents.layers) and contents.layers[leaf].tactic:
        runs.append(f"with the tactic {contents.layers[leaf].tactic}")
    if runs:
        facts.append(f"runs {' '.join(runs)}")
    if not facts:
        return ""
    module = ".".join(contents.traits.module(leaf))
    subject = f"The costliest, in the module {module}," if module else "The costliest"
    return f"{subject} {named(facts)}."


def _misses_the_tiles(analysis: RunAnalysis, leaf: int) -> bool:
    widths = []
    if convolution := analysis.timed_convolutions.get(leaf):
        widths = [convolution.source[1], convolution.result[1]]
    elif leaf < len(analysis.run.layers):
        layer = analysis.run.layers[leaf]
        widths = [tensor.dimensions[-1] for tensor in (*layer.inputs[:1], *layer.outputs[:1]) if tensor.dimensions]
    return any(width > 1 and width % _TILE for width in widths)


def _longest_launch(analysis: RunAnalysis, leaf: int) -> Launch | None:
    trace = analysis.run.trace
    layer_count = len(analysis.run.layers)
    if trace is None:
        return None
    if leaf >= layer_count:
        return trace.launches[leaf - layer_count]
    launches = analysis.contents.launches_of.get(leaf)
    return trace.launches[max(launches, key=lambda launch: trace.usual_ms[launch])] if launches else None


def _too_few_blocks(analysis: RunAnalysis, group: SlowGroup) -> int | None:
    """Returns the costliest's blocks, where those leave many of the SMs idle."""
    launch = _longest_launch(analysis, next(iter(group.lost_ms)))
    sm_count = analysis.run.environment.device.sm_count
    if launch and launch.grid and sm_count and prod(launch.grid) <= _FEW_BLOCKS_SHARE * sm_count:
        return prod(launch.grid)
    return None
