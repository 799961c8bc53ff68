"""How a program uses the engine."""

from __future__ import annotations

import dataclasses

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.input_sizes import InputSize, input_sizes
from trtview.analysis.timing.phases import phase_id, phase_name
from trtview.analysis.timing.sharing import sharing_of
from trtview.analysis.timing.watching_cost import medians_around_cupti, most_watching_ms
from trtview.model.run import Run
from trtview.model.samples import HOST_PHASES
from trtview.model.stats import Stats, summarise
from trtview.report.cell_values import ms_text, stats_json
from trtview.report.document import INDENT, Bar, Block, Cell, Heading, Json, Paragraph, Section, Table
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import latency_caveat
from trtview.wording.quantities import bytes_text, counted, duration_text, in_one_unit

_PHASES = (*HOST_PHASES, "between_ms")


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    run = analysis.run
    facts = run.program
    if not facts or facts.is_outside:
        return []
    used = [f"process {facts.pid}", counted(facts.threads, "thread")]
    if facts.streams:
        used.append(counted(facts.streams, "stream"))
    shown: list[Block] = [Heading("On the host", ", ".join(used))]
    if rows := _phase_rows(analysis):
        shown.append(Table(["ms", "median", "p99", ""], rows, left_columns=(0, 3)))
    if caveat := latency_caveat(run):
        shown.append(Paragraph(caveat, lead=INDENT))
    shown += [Paragraph(text, lead=INDENT) for text in (sharing_text(run), watching_text(run)) if text]
    return [*shown, *size_blocks(run)]


def size_blocks(run: Run) -> list[Block]:
    sizes = input_sizes(run)
    if not sizes:
        return []
    header = ["input", "share", "median", "p99", "on the GPU"]
    return [Heading("Input sizes", "told apart by their copies and grids"), Table(header, list(map(_size_row, sizes)))]


def _size_row(size: InputSize) -> list[Cell]:
    times_ms = (size.latency_ms.median, size.latency_ms.p99, size.compute_ms)
    copied = bytes_text(size.input_bytes) if size.input_bytes else "not copied"
    return [copied, f"{size.share:.0%}", *in_one_unit(*times_ms)]


def sharing_text(run: Run) -> str | None:
    sharing = sharing_of(run)
    if sharing is None:
        return None
    text = (
        f"{sharing.share:.0%} of its inferences share the GPU with another stream, and take "
        f"{duration_text(sharing.beside_ms)} there."
    )
    if sharing.slowdown is not None:
        return f"{text} That is {sharing.slowdown:+.0%} on the {duration_text(sharing.alone_ms)} of the others."
    return f"{text} Too few run alone to say what that costs, which `trtview diff` against the engine does."


def watching_text(run: Run, least_share: float = 0) -> str | None:
    """Says how the watching may have slowed the program, unless that is under this share of the enqueue."""
    if run.program and run.program.captured_by:
        return f"{run.program.captured_by} can slow launches by over half. `trtview run` adds less to them."
    if around := medians_around_cupti(run):
        return (
            f"CUPTI was loaded to trace its kernels. The median was {duration_text(around.before_ms)} before that and "
            f"{duration_text(around.after_ms)} after, and the figures are from {around.figures_are_from}. "
            "--no-kernels leaves it out."
        )
    watching_ms = most_watching_ms(run)
    if watching_ms and watching_ms >= least_share * (run.median_ms("enqueue_ms") or 0):
        return f"Up to {duration_text(watching_ms)} of the enqueue may be the cost of watching."
    return None


def _warm_stats(run: Run, phase: str) -> Stats | None:
    return summarise(run.samples[phase][run.warm])


def _phase_rows(analysis: RunAnalysis) -> list[list[Cell]]:
    whole_ms = analysis.warm.get("wall_ms") or sum(analysis.warm.get(phase, 0) for phase in _PHASES)
    if not whole_ms:
        return []
    rows: list[list[Cell]] = []
    for phase in _PHASES:
        if stats := _warm_stats(analysis.run, phase):
            bar = Bar((stats.median or 0) / whole_ms, beside_width=50, most_width=30)
            rows.append([phase_name(phase, analysis.method), ms_text(stats.median), ms_text(stats.p99), bar])
    return rows


def data(analysis: RunAnalysis) -> Json:
    run = analysis.run
    if not run.program:
        return {"application": None}
    fields = dataclasses.asdict(run.program)
    del fields["is_command_vetted"], fields["follows_streams"]
    sharing = sharing_of(run)
    around = medians_around_cupti(run)
    fields["sharing"] = {**sharing._asdict(), "slowdown": sharing.slowdown} if sharing else None
    fields["around_cupti"] = around._asdict() if around else None
    fields["input_sizes"] = [{**size._asdict(), "latency_ms": stats_json(size.latency_ms)} for size in input_sizes(run)]
    fields["phases_ms"] = {phase_id(phase): stats_json(_warm_stats(run, phase)) for phase in _PHASES}
    return {"application": fields}


SECTION = Section(32, blocks, data)
