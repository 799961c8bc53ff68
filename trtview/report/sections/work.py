"""Time by kind and by module, and the work against the device's floor."""

from __future__ import annotations

from itertools import zip_longest

from trtview.analysis.cost.onnx_work import can_infer_shapes
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.structure.tree import UNATTRIBUTED
from trtview.analysis.timing.cold_means import cold_rows
from trtview.report.document import INDENT, Block, Cell, Heading, Json, Name, Paragraph, Section, Table
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.wording.quantities import duration_text, number_text

_MOST_MODULES = 6


def blocks(analysis: RunAnalysis, options: TreeOptions) -> list[Block]:
    are_shares_unknown = analysis.run.times.is_partial or cold_rows(analysis.run)
    has_known_kinds = any(kind is not Kind.OTHER for kind in analysis.shown_shares.ms_by_kind)
    if options.filter or are_shares_unknown or not has_known_kinds:
        return []
    shown: list[Block] = [Heading("Work"), _shares_table(analysis)]
    if text := _work_text(analysis):
        shown.append(Paragraph(text, lead=INDENT))
    return shown


def _shares_table(analysis: RunAnalysis) -> Table:
    """Sets the shares of the kinds beside those of the largest modules, if any are known."""
    shares = analysis.shown_shares
    kinds: list[list[Cell]] = [[name, f"{100 * share:.1f}"] for name, share in shares.share_by_kind_name.items()]
    if all(name == UNATTRIBUTED for name in shares.ms_by_module):
        return Table(["kind", "%"], kinds)
    percent_per_ms = 100 * shares.share(shares.of_kind(*Kind)) / sum(shares.ms_by_kind.values())
    modules: list[list[Cell]] = [
        [Name(name, beside_width=40), f"{ms * percent_per_ms:.1f}"] for name, ms in shares.ms_by_module.items()
    ]
    pairs = zip_longest(kinds, modules[:_MOST_MODULES], fillvalue=["", ""])
    rows: list[list[Cell]] = [[*kind, "", *module] for kind, module in pairs]
    return Table(["kind", "%", "", "module", "%"], rows, left_columns=(0, 3))


def _work_text(analysis: RunAnalysis) -> str:
    flops = analysis.workload.total_flops
    if not flops:
        return _how_to_count_flops(analysis)
    text = f"{number_text(flops / 1e9)} GFLOP"
    if compute_ms := analysis.run.median_ms("compute_ms"):
        text += f" at {number_text(flops / compute_ms / 1e9)} TFLOP/s"
    if floor_ms := analysis.floors.total_ms:
        return f"{text}. At the GPU's peak rates these layers would take {duration_text(floor_ms)}."
    peaks = analysis.floors.peaks
    if peaks.bytes_per_ms and peaks.flops_per_ms:
        return f"{text}."
    return f"{text}. To compare with the GPU's peak, add trtexec's log, or --peak-tflops and --peak-gbps."


def _how_to_count_flops(analysis: RunAnalysis) -> str:
    """Says what would give the FLOPs, if anything would."""
    graph = analysis.run.origins.graph
    if graph and graph.skeleton:
        if can_infer_shapes():
            return ""
        return "To count FLOPs from the model, install the onnx extra: pip install 'trtview[onnx]'."
    if analysis.workload.total_flops == 0 or not analysis.run.seen.shapes:
        return ""
    if graph:
        return "The FLOPs are unknown, as this copy of the graph has no shapes. Add the ONNX file to count them."
    return "The FLOPs are unknown. Add the ONNX model to count them."


def data(analysis: RunAnalysis) -> Json:
    workload = analysis.workload
    keys: Json = {
        "work": {"flops": workload.total_flops, "bytes": workload.total_bytes, "floor_ms": analysis.floors.total_ms},
        "by_kind": {},
        "by_module": {},
    }
    if not cold_rows(analysis.run):
        keys["by_kind"] = {kind.value: ms for kind, ms in analysis.shares.ms_by_kind.items()}
        keys["by_module"] = analysis.shares.ms_by_module
    return keys


SECTION = Section(35, blocks, data)
