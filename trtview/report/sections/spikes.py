"""The slowest warm runs."""

from __future__ import annotations

from datetime import datetime

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.phases import phase_id, phase_name
from trtview.analysis.timing.spike_causes import CURES, Explanation
from trtview.analysis.timing.spike_explainer import Spike
from trtview.analysis.timing.spikes import Spikes
from trtview.model.time_of_day import time_of_day
from trtview.report.cell_values import finite_or_none
from trtview.report.document import Block, Heading, Json, Section, Table
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import spikes_text
from trtview.wording.quantities import duration_text

_MOST_LISTED = 5


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    if not len(analysis.run.samples) or not (analysis.spikes.total or analysis.spikes.modes):
        return []
    shown: list[Block] = [Heading("Spikes", spikes_text(analysis))]
    if largest := sorted(analysis.spikes.listed, key=lambda spike: -spike.ms)[:_MOST_LISTED]:
        rows = [_row(analysis.run.origin, spike) for spike in largest]
        shown.append(Table(["iteration", "at", "took", "phase", "cause"], rows, left_columns=(3, 4)))
    return shown


def _row(origin: datetime | None, spike: Spike) -> list[str]:
    phase = phase_name(spike.phase) if spike.phase else ""
    return [f"{spike.iteration:,}", moment_text(origin, spike.at_s), duration_text(spike.ms), phase, spike.why.text]


def moment_text(origin: datetime | None, at_s: float) -> str:
    """Gives the time of day, to set beside a log, or else the seconds since the start."""
    moment = time_of_day(origin, at_s)
    return moment.time().isoformat("milliseconds") if moment else f"{at_s:.3f} s"


def cause_json(origin: datetime | None, at_s: float, why: Explanation) -> Json:
    moment = time_of_day(origin, at_s)
    return {
        "time": moment.isoformat(timespec="milliseconds") if moment else None,
        "cause": why.text,
        "cause_id": why.cause.value,
        "cure": CURES[why.cause].advice if why.cause in CURES else None,
    }


def data(analysis: RunAnalysis) -> Json:
    spikes = analysis.spikes
    return {
        "spikes": [_spike_json(analysis.run.origin, spike) for spike in spikes.listed],
        "spike_count": spikes.total,
        "spike_period_s": spikes.period_s,
        "modes": _modes_json(spikes),
    }


def _spike_json(origin: datetime | None, spike: Spike) -> Json:
    phase = phase_id(spike.phase) if spike.phase else None
    return {
        "iteration": spike.iteration,
        "at_s": finite_or_none(spike.at_s),
        "ms": spike.ms,
        "phase": phase,
        **cause_json(origin, spike.at_s, spike.why),
    }


def _modes_json(spikes: Spikes) -> list[Json] | None:
    modes = spikes.modes
    if modes is None:
        return None
    return [
        {"median_ms": modes.fast_ms, "share": 1 - modes.slow_share},
        {"median_ms": modes.slow_ms, "share": modes.slow_share},
    ]


SECTION = Section(100, blocks, data)
