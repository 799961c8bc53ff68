"""Every engine of a program on one line each, for the report and the screen."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from trtview.model.profile import Program
from trtview.model.run import Run
from trtview.model.samples import headline_metric
from trtview.report.document import Block, Cell, Heading, Label, Link, Paragraph, Table, Title
from trtview.report.layer_tree.short_names import compact
from trtview.report.phrases import LATENCY_ROWS
from trtview.wording.quantities import counted, in_one_unit, number_text

TITLES = ("run", "inferences", "per second", "p50", "p99", "timed", "GPU")
_NO_DECIMALS_FROM = 0.0095  # the least share that rounds to 1%
_GENERATED_NAMES = ("_", "onnx::", "Reformatting")


def figures_of(run: Run) -> list[str]:
    """Returns a run's cells under TITLES."""
    facts = run.program
    inferences = f"{facts.inferences:,}" if facts and facts.inferences else ""
    rate = number_text(run.throughput_qps) if run.throughput_qps else ""
    return [run.name, inferences, rate, *_latency_cells(run), _gpu_share_text(run)]


def _latency_cells(run: Run) -> list[str]:
    metric = headline_metric(run.samples)
    stats = run.latency(metric)
    if not stats:
        return ["", "", ""]
    return [*in_one_unit(stats.median, stats.p99), LATENCY_ROWS[metric]]


def _gpu_share_text(run: Run) -> str:
    if not run.program or run.program.gpu_share is None:
        return ""
    share = run.program.gpu_share
    if share >= _NO_DECIMALS_FROM:
        return f"{share:.0%}"
    return f"{share:.1%}"


def contents_text(run: Run) -> str:
    """Tells one engine from another by its size and its first layer."""
    if run.is_outside_tensorrt:
        launches = run.trace.launches if run.trace else []
        return counted(len(launches), "kernel")
    text = counted(len(run.layers), "layer")
    if first := _first_telling_name(run):
        text += f", from {compact(first)}"
    return text


def _first_telling_name(run: Run) -> str:
    for layer in run.layers:
        if not layer.name.startswith(_GENERATED_NAMES):
            return layer.name
    return run.layers[0].name if run.layers else ""


def overview(program: Program, runs: Sequence[Run], of_frames: Sequence[Block]) -> list[Block]:
    rows: list[list[Cell]] = [[*figures_of(run), Label(contents_text(run))] for run in runs]
    links = {(row, 0): Link(pages_ahead=row + 1) for row in range(len(runs))}  # a page for each run follows
    note = ""
    if len(program.engines) > 1:
        processes = counted(len(program.processes), "process", "processes")
        note = f"{counted(len(program.engines), 'engine')} in {processes}"
    return [
        Title(shlex.join(program.command), note, text_on_the_web=shlex.join(program.shareable_command)),
        *of_frames,
        *([Heading("Engines")] if of_frames else []),
        Table([*TITLES, "contents"], rows, left_columns=(0, 5), links=links),
        Paragraph("Rates and shares of the GPU leave out pauses of over a second.", "dim"),
    ]
