"""From a fresh process to its first result."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.phases import phase_id
from trtview.analysis.timing.startup import Startup
from trtview.model.stats import Stats
from trtview.report.cell_values import stats_json
from trtview.report.document import INDENT, Bar, Block, Cell, Heading, Json, Paragraph, Section, Styled, Table
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.wording.quantities import counted, duration_text, in_one_unit

_STARTUP_NAMES = {
    "python": "Python and numpy",
    "imports": "import TensorRT",
    "cuda_init": "start CUDA",
    "read": "read the plan",
    "deserialize": "deserialize",
    "context": "create context",
    "allocate": "allocate",
}
_STAYS_WARM = "A fresh process still finds the plan in the page cache, the driver loaded and any JIT cache on disk."


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    startup = analysis.startup
    if not startup or not startup.phases_ms:
        return []
    phases = {_STARTUP_NAMES.get(name, name): stats for name, stats in startup.phases_ms.items()}
    phases["first inference"] = startup.first_run_ms
    total_ms = sum(stats.median or 0 for stats in phases.values()) or 1.0
    has_spread = startup.samples > 1
    source = f"median of {startup.samples} processes" if has_spread else "1 process"
    return [
        Heading("Cold start", f"{duration_text(total_ms)} to the first result, {source}"),
        _waterfall(phases, total_ms, has_spread),
        *_notes(startup),
    ]


def _waterfall(phases: dict[str, Stats], total_ms: float, has_spread: bool) -> Table:
    beside_width = 54 if has_spread else 32
    rows = []
    elapsed_ms = 0.0
    for name, stats in phases.items():
        ms = stats.median or 0
        median, least, most = in_one_unit(stats.median, stats.min, stats.max)
        row: list[Cell] = [name, median]
        if has_spread:
            row.append(Styled(f"{least} to {most}", "dim"))
        row.append(Bar(ms / total_ms, start=elapsed_ms / total_ms, beside_width=beside_width, most_width=70))
        rows.append(row)
        elapsed_ms += ms
    column_count = len(rows[0])
    return Table([""] * column_count, rows, left_columns=(0, column_count - 1))


def _notes(startup: Startup) -> list[Block]:
    notes: list[Block] = []
    if startup.runs_to_settle:
        text = f"Steady after {counted(startup.runs_to_settle, 'run')}"
        if startup.settling_ms:
            text += f", which adds {duration_text(startup.settling_ms)} after the first"
        notes.append(Paragraph(f"{text}.", lead=INDENT))
    if startup.uncached_context_ms is not None:
        text = (
            f"trtview's runtime cache served this start. With none, creating the context took "
            f"{duration_text(startup.uncached_context_ms)}. --cold-starts and --no-runtime-cache leave the cache out."
        )
        notes.append(Paragraph(text, "warn", INDENT))
    notes.append(Paragraph(_STAYS_WARM, "dim", INDENT))
    return notes


def data(analysis: RunAnalysis) -> Json:
    return {"startup": _startup_json(analysis.startup)}


def _startup_json(startup: Startup | None) -> Json | None:
    if startup is None:
        return None
    spreads = {**startup.phases_ms, "first_run": startup.first_run_ms}
    return {
        "phases_ms": {name: stats.median for name, stats in startup.phases_ms.items()},
        "first_run_ms": startup.first_run_ms.median,
        "samples": startup.samples,
        "spread_ms": {name: stats_json(stats) for name, stats in spreads.items()},
        "first_run_phases_ms": {phase_id(column): ms for column, ms in startup.first_run.items()},
        "runs_to_settle": startup.runs_to_settle,
        "uncached_context_ms": startup.uncached_context_ms,
    }


SECTION = Section(80, blocks, data)
