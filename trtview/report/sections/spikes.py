"""The slowest warm runs."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.phases import phase_id, phase_name
from trtview.report.cell_values import finite_or_none
from trtview.report.document import (
    Block,
    Heading,
    Json,
    Section,
    Table,
)
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import (
    spikes_text,
)
from trtview.wording.quantities import duration_text

_MOST_LISTED = 5


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    if not len(analysis.run.samples):
        return []
    largest = sorted(analysis.spikes.listed, key=lambda spike: -spike.ms)[:_MOST_LISTED]
    rows = [
        [
            f"{spike.iteration:,}",
            f"{spike.at_s:.3f} s",
            duration_text(spike.ms),
            phase_name(spike.phase) if spike.phase else "",
            spike.cause,
        ]
        for spike in largest
    ]
    listed = [Table(["iteration", "at", "took", "phase", "cause"], rows, (3, 4))] if rows else []
    return [Heading("Spikes", spikes_text(analysis)), *listed]


def data(analysis: RunAnalysis) -> Json:
    spikes = analysis.spikes
    return {
        "spikes": [
            {
                "iteration": s.iteration,
                "at_s": finite_or_none(s.at_s),
                "ms": s.ms,
                "phase": s.phase and phase_id(s.phase),
                "cause": s.cause,
            }
            for s in spikes.listed
        ],
        "spike_count": spikes.total,
        "spike_period_s": spikes.period_s,
        "modes": spikes.modes
        and [
            {"median_ms": spikes.modes.fast_ms, "share": 1 - spikes.modes.slow_share},
            {"median_ms": spikes.modes.slow_ms, "share": spikes.modes.slow_share},
        ],
    }


SECTION = Section(100, blocks, data)
